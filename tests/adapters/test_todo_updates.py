import json

import pytest

from tests.support.parsing import events_of
from tests.support.transcripts import Claude
from touchlog_adapters.events import Todo, TodoUpdate, ToolCall, ToolResult
from touchlog_adapters.todos import update_of


def whole(*items):
    return TodoUpdate(items, replaces=True)


@pytest.mark.parametrize(
    ("tool_input", "expected"),
    [
        ({"todos": [{"content": "a", "status": "in_progress"}]}, whole(Todo(None, "a", "in_progress"))),
        ({"plan": [{"step": "a", "status": "completed"}]}, whole(Todo(None, "a", "completed"))),
        ({"todos": [{"description": "a", "status": "cancelled"}]}, whole(Todo(None, "a", "cancelled"))),
        (
            {"todos": [{"id": 1, "content": "a", "status": "TODO_STATUS_DONE"}]},
            whole(Todo("1", "a", "completed")),
        ),
        (
            {"todos": "# Plan\n- [x] a\n  - [ ] b\n"},
            whole(Todo(None, "a", "completed"), Todo(None, "b", "pending")),
        ),
        ({"todos": '[{"content": "a", "status": "blocked"}]'}, whole(Todo(None, "a", "pending"))),
        ({"todos": [None, 3, {"content": ["a"]}, {"status": {}}]}, whole()),
        (
            {"merge": True, "todos": [{"id": "a", "status": "done"}]},
            TodoUpdate((Todo("a", None, "completed"),)),
        ),
        ({"subject": "a", "description": "b"}, TodoUpdate((Todo(None, "a"),))),
        ({"taskId": "2", "status": "deleted"}, TodoUpdate((Todo("2", None, "cancelled"),))),
        ({"taskId": "2", "description": "details"}, None),
        ({"taskId": "2"}, None),
        (None, None),
        ("not JSON", None),
    ],
)
def test_an_update_is_read_by_its_shape(tool_input, expected):
    assert update_of(tool_input) == update_of(json.dumps(tool_input)) == expected


def test_a_new_item_gets_its_id_from_the_result(home):
    chat = Claude(home).call("TaskCreate", subject="Fix #1").result("Task #7 created successfully: Fix #1")
    chat.call("TaskUpdate", taskId="7", status="completed").result("Updated task #7").call(
        "Read", text="a"
    ).save()
    assert [event.todos for event in events_of("claude-code", chat.path, ToolCall | ToolResult)] == [
        TodoUpdate((Todo(None, "Fix #1"),)),
        TodoUpdate((Todo("7", "Fix #1"),)),
        TodoUpdate((Todo("7", None, "completed"),)),
        None,
        None,
    ]
