"""A subagent that works in the background reports later, and the report is its call's output."""

import json

from tests.adapters import test_kimi as kimi
from tests.adapters import test_qwen as qwen
from tests.support.transcripts import Claude, Codex

CALLS = "SELECT status, output FROM tool_calls ORDER BY seq"
REPORT = "Use a < b && c. It ended with exit code 3."


def notification(report, status="completed", task="a1", call="c"):
    escaped = report.replace("&", "&amp;").replace("<", "&lt;")
    tags = {"task-id": task, "tool-use-id": call, "status": status, "result": escaped}
    body = "".join(f"<{name}>{value}</{name}>\n" for name, value in tags.items())
    return f"<task-notification>\n{body}</task-notification>"


def test_claude_code_in_a_message_or_in_mid_turn_and_again_after_more_work(home):
    chat = Claude(home).prompt("Go")
    for agent in ("a1", "a2"):
        chat.call("Agent", prompt="Help").result("Launched.", {"isAsync": True, "agentId": agent})
    chat.prompt("Meanwhile").save()
    home.scan()
    assert home.sql(CALLS) == [("unknown", "Launched.")] * 2
    queued = {"type": "queued_command", "commandMode": "task-notification"}
    chat.record("attachment", attachment=queued | {"prompt": notification("Gave up.", "failed", "a2")})
    chat.prompt(notification(REPORT)).prompt(notification("And more.")).save()
    home.scan()
    assert home.sql(CALLS) == [("ok", REPORT), ("failed", "Gave up.")]
    assert (home.texts("prompt"), home.texts("notice")) == (["Go", "Meanwhile"], ["And more."])


def test_qwen_code(home):
    launch = qwen.step(2, "agent", {"prompt": "Help"}, {"output": "Background agent launched successfully."})
    home.write(
        qwen.LOG, [qwen.user(1, "Go"), *launch, qwen.user(5, notification(REPORT), subtype="notification")]
    )
    home.scan()
    assert home.sql(CALLS) == [("ok", REPORT)]


def test_kimi_code(home):
    call, result = kimi.step("Agent", {"prompt": "Help"}, "task_id: t\nstatus: running\nagent_id: a")
    spawned = {
        "type": "subagent.spawned",
        "subagentId": "a",
        "parentToolCallId": "c",
        "runInBackground": True,
    }
    ended = {"type": "subagent.completed", "subagentId": "a", "resultSummary": REPORT}
    kimi.save(home, kimi.user("Go"), call, spawned, result, ended)
    home.scan()
    assert home.sql(CALLS) == [("ok", REPORT)]


def test_codex_in_both_forms_and_again_after_more_work(home):
    def answer(text):
        head = "Message Type: FINAL_ANSWER\nTask name: /root\nSender: /root/tests\nPayload:\n"
        return {"author": "/root/tests", "content": [{"type": "input_text", "text": head + text}]}

    chat = Codex(home).prompt("Go")
    for spawned in ({"agent_id": "a1"}, {"task_name": "/root/tests"}):
        chat.call("spawn_agent", {"message": "Help"}).output(json.dumps(spawned))
    chat.event("task_complete").save()
    home.scan()
    told = json.dumps({"agent_path": "a1", "status": {"errored": "Gave up."}})
    text = f"<subagent_notification>\n{told}\n</subagent_notification>"
    chat.item("message", role="user", content=[{"type": "input_text", "text": text}])
    chat.item("agent_message", **answer(REPORT)).item("agent_message", **answer("And more.")).save()
    home.scan()
    assert home.sql(CALLS) == [("failed", "Gave up."), ("ok", REPORT)]
    assert (home.texts("prompt"), home.texts("notice")) == (["Go"], ["And more."])
