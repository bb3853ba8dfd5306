import json

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.store.connection import reading
from touchlog.store.todos import todo_items, todos_of


def pairs(items):
    return [(item["text"], item["status"]) for item in items]


@pytest.mark.parametrize(
    ("tool_input", "expected"),
    [
        ({"todos": [{"content": "a", "activeForm": "b", "status": "in_progress"}]}, [("a", "in_progress")]),
        ({"explanation": "b", "plan": [{"step": "a", "status": "completed"}]}, [("a", "completed")]),
        ({"todos": [{"description": "a", "status": "cancelled"}]}, [("a", "cancelled")]),
        ({"todos": [{"id": 1, "content": "a", "status": "TODO_STATUS_IN_PROGRESS"}]}, [("a", "in_progress")]),
        ({"todos": "# Plan\n- [x] a\n  - [ ] b\n"}, [("a", "completed"), ("b", "pending")]),
        ({"todos": '[{"content": "a", "status": "blocked"}]'}, [("a", "pending")]),
        ({"subject": "a", "description": "b"}, [("a", "pending")]),
        ({"taskId": "2", "status": "deleted"}, [("#2", "cancelled")]),
        ({"taskId": "2"}, []),
        ({"todos": [None, 3, {"content": ["a"]}, {"status": {}}]}, []),
        (None, []),
        ("not JSON", []),
    ],
)
def test_items_are_read_by_shape(tool_input, expected):
    assert pairs(todo_items(tool_input)) == expected
    assert pairs(todo_items(json.dumps(tool_input))) == expected


def final_list(home):
    home.scan()
    with reading() as db:
        return pairs(todos_of(db, home.sql("SELECT id FROM sessions")[0]))


def test_a_whole_list_replaces_the_one_before(home):
    chat = Codex(home).prompt("Plan.")
    for step in ("old", "new"):
        chat.call("update_plan", {"plan": [{"step": step, "status": "pending"}]}).output("Plan updated")
    chat.save()
    assert final_list(home) == [("new", "pending")]


def test_a_merge_changes_only_the_items_it_names(home):
    chat = Claude(home).prompt("Plan.")
    chat.call("TodoWrite", todos=[{"id": name, "content": name.upper()} for name in "ab"]).result()
    chat.call("TodoWrite", merge=True, todos=[{"id": "a", "status": "completed"}]).result().save()
    assert final_list(home) == [("A", "completed"), ("B", "pending")]


def test_single_items_are_followed_by_the_number_in_their_result(home):
    chat = Claude(home).prompt("Plan.")
    for number, subject in ((7, "Fix #1"), (8, "Test")):
        chat.call("TaskCreate", subject=subject, description="Details")
        chat.result(f"Task #{number} created successfully: {subject}")
    chat.call("TaskUpdate", taskId="7", status="completed").result()
    chat.call("TaskUpdate", taskId="8", description="Other details").result()
    chat.call("TaskUpdate", taskId="8", status="completed").result("No.", error=True)
    chat.call("TaskList").result().save()
    assert final_list(home) == [("Fix #1", "completed"), ("Test", "pending")]
