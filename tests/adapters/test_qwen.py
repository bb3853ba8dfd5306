"""Qwen Code's transcripts, in the shapes that it writes, through the real store."""

import pytest

from tests.support.parsing import exact_texts
from touchlog_adapters.events import Edit, ExactText

PROJECT = ".qwen/projects/-work-shop"
LOG = f"{PROJECT}/chats/s1.jsonl"


def record(kind, second, *parts, **fields):
    common = {"uuid": f"u{second}", "sessionId": "s1", "cwd": "/work/shop", "version": "0.24.4"}
    message = {"message": {"parts": list(parts)}} if parts else {}
    return common | {"type": kind, "timestamp": f"2026-03-01T10:00:{second:02}Z"} | message | fields


def user(second, *texts, **fields):
    return record("user", second, *({"text": text} for text in texts), **fields)


def system(second, subtype, **payload):
    return record("system", second, subtype=subtype, systemPayload=payload)


def step(second, tool, arguments, response, shown=None, **fields):
    return [
        record("assistant", second, {"functionCall": {"id": "c", "name": tool, "args": arguments}}, **fields),
        record(
            "tool_result",
            second + 1,
            {"functionResponse": {"id": "c", "name": tool, "response": response}},
            toolCallResult={"resultDisplay": shown},
            **fields,
        ),
    ]


def request(second, **more):
    counts = {"input_token_count": 100, "output_token_count": 5, "cached_content_token_count": 30}
    event = {"event.name": "qwen-code.api_response", "model": "m", "total_token_count": 108} | counts | more
    return system(second, "ui_telemetry", uiEvent=event)


def test_only_what_the_person_typed_is_a_prompt(home):
    home.write(LOG, [
        user(1, "Fix @a.py", "\n--- Content from referenced files ---", "x = 1", "\n--- End of content ---"),
        system(2, "slash_command", phase="invocation", rawCommand="/tidy cart", sentToModel=True),
        user(3, "Follow the house style and tidy cart"),
        user(4, "The build has ended", subtype="notification"),
        user(5, "Check again", subtype="cron"),
        user(6, "Also: Hurry", subtype="mid_turn_user_message", systemPayload={"displayText": "Hurry"}),
        system(7, "custom_title", customTitle="Cart", titleSource="auto"),
    ])  # fmt: skip
    home.scan()
    assert (home.texts("prompt"), home.texts("command")) == (["Fix @a.py", "Hurry"], ["/tidy cart"])
    assert home.sql("SELECT agent, cwd, title FROM sessions") == [("qwen", "/work/shop", "Cart")]


def test_a_write_keeps_the_line_endings_of_the_file_and_a_refused_one_changes_nothing(home):
    arguments = {"file_path": "a.txt", "content": "new\n"}
    shown = {"originalContent": "old\r\n", "newContent": "new\n"}
    path = home.write(LOG, [
        *step(1, "write_file", arguments, {"output": "Successfully overwrote file: a.txt."}, shown),
        *step(3, "write_file", arguments, {"error": "Reason: User did not allow tool call"}, shown),
    ])  # fmt: skip
    home.scan()
    assert home.touches() == [("modify", "/work/shop/a.txt")]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok", "denied"]
    assert exact_texts("qwen", path) == [ExactText("old\r\n", "new\r\n")]


@pytest.mark.parametrize(
    ("removed", "growth", "is_exact"), [("x = '1'", 1, True), ("x = “1”", 1, False), ("x = '1'", -1, False)]
)
def test_an_edit_of_a_large_file_is_exact_only_if_it_matched_to_the_byte(home, removed, growth, is_exact):
    shown = {
        "fileDiff": f"@@ -9,1 +9,1 @@\n-{removed}\n+x = '22'\n",
        "newContent": "cut … short",
        "truncatedForSession": True,
        "originalContentLength": 90_000,
        "newContentLength": 90_000 + growth,
    }
    arguments = {"file_path": "a.py", "old_string": "x = '1'", "new_string": "x = '22'"}
    path = home.write(LOG, step(1, "edit", arguments, {"output": "The file: a.py has been updated."}, shown))
    assert exact_texts("qwen", path) == [
        ExactText(edits=(Edit("x = '1'", "x = '22'"),)) if is_exact else None
    ]


def test_a_command_is_judged_by_its_exit_code(home):
    def run(second, command, code):
        report = f"Command: {command}\nDirectory: (root)\nOutput: (empty)\nError: (none)\nExit Code: {code}"
        response = {"error" if code else "output": f"{report}\nSignal: (none)\nProcess Group PGID: 7"}
        return step(second, "run_shell_command", {"command": command, "directory": "src"}, response)

    home.write(LOG, [*run(1, "rm old", 0), *run(3, "false && rm kept", 1)])
    home.scan()
    assert home.touches() == [("delete", "/work/shop/src/old")]


def test_each_request_is_counted_once_for_the_agent_that_made_it(home):
    repeated = record("assistant", 3, {"text": "Hi"}, usageMetadata={"promptTokenCount": 100})
    others = [request(4, subagent_id="inner"), request(5, subagent_id="memory")]
    home.write(LOG, [user(1, "Go"), request(2), repeated, *others])
    for name, caller in (("outer", None), ("inner", "outer")):
        home.write(f"{PROJECT}/subagents/s1/agent-{name}.jsonl", [user(3, "A task", agentId=name)])
        home.write(f"{PROJECT}/subagents/s1/agent-{name}.meta.json", {"parentAgentId": caller})
    home.scan()
    assert home.sql(
        "SELECT s.agent_session_id, p.agent_session_id, sum(u.input_tokens), sum(u.output_tokens)"
        " FROM sessions s LEFT JOIN sessions p ON p.id = s.parent_id LEFT JOIN usage u ON u.session_id = s.id"
        " GROUP BY 1 ORDER BY 1"
    ) == [("inner", "outer", 70, 8), ("outer", "s1", None, None), ("s1", None, 140, 16)]


def test_a_fork_has_only_its_own_work_and_is_known_outside_its_folder(home):
    copied = user(1, "First", sessionId="s2", forkedFrom={"sessionId": "s1"})
    home.scan(home.write("saved/fork.jsonl", [copied, user(9, "Second", sessionId="s2")]))
    assert (home.sql("SELECT agent FROM sessions"), home.texts("prompt")) == (["qwen"], ["Second"])
