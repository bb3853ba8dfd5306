"""Kimi Code's event logs, in the shapes that it writes, through the real store."""

import hashlib

from tests.support.parsing import exact_texts
from touchlog_adapters.events import Edit, ExactText

START = 1_772_359_200_000
FOLDER = ".kimi-code/sessions/wd_shop_1"


def save(home, *records, session="s1", agent="main", **state):
    home.write(f"{FOLDER}/{session}/state.json", {"cwd": "/work/shop"} | state)
    timed = [{"time": START + n} | record for n, record in enumerate(records)]
    return home.write(f"{FOLDER}/{session}/agents/{agent}/wire.jsonl", timed)


def user(text, kind="user", **origin):
    message = {"role": "user", "content": [{"type": "text", "text": text}], "origin": {"kind": kind} | origin}
    return {"type": "context.append_message", "message": message}


def step(tool, arguments, output="", **result):
    events = [
        {"type": "tool.call", "toolCallId": "c", "name": tool, "args": arguments},
        {"type": "tool.result", "toolCallId": "c", "result": {"output": output} | result},
    ]
    return [{"type": "context.append_loop_event", "event": event} for event in events]


def tracked(path, saved=None):
    entry = {"key": saved and "file-history/x@v1", "contentHash": saved and hashlib.sha256(saved).hexdigest()}
    return {"type": "file_history.tracked", "path": path, "entry": entry}


def test_only_what_the_person_typed_is_a_prompt(home):
    save(
        home,
        {"type": "turn.prompt", "input": [{"type": "text", "text": "Go"}]},
        user("Go"),
        user("Today is Monday.", "injection"),
        user("Check the build.", "cron_job"),
        user("<bash-input>\nmake &amp;&amp; ls\n</bash-input>", "shell_command"),
        user("Follow the style.", "skill_activation", trigger="user-slash", skillName="tidy", skillArgs="it"),
        title="Mine",
        isCustomTitle=True,
    )
    home.scan()
    assert (home.texts("prompt"), home.texts("command")) == (["Go"], ["!make && ls", "/skill:tidy it"])
    assert home.sql("SELECT agent, cwd, title FROM sessions") == [("kimi", "/work/shop", "Mine")]


def test_a_backup_tells_whether_a_file_was_new_and_gives_its_bytes(home):
    before = b"one\r\ntwo\r\n"
    home.write(f"{FOLDER}/s1/agents/main/file-history/x@v1", before)
    edit = {"path": "a", "old_string": "one\n", "new_string": "1\n"}
    path = save(
        home,
        *(tracked("a", before), *step("Edit", edit)),
        *(tracked("a", b"no longer saved"), *step("Edit", edit)),
        *(tracked("b"), *step("Write", {"path": "b", "content": "1\n"})),
        *step("Write", {"path": "b", "content": "2\n", "mode": "append"}),
        *(tracked("a subagent's"), *step("Write", {"path": "c", "content": ""})),
    )
    home.scan()
    assert [op for op, _ in home.touches()] == ["modify", "modify", "create", "write", "write"]
    assert exact_texts("kimi", path)[:4] == [
        ExactText("one\r\ntwo\r\n", "1\r\ntwo\r\n"),
        ExactText(edits=(Edit("one\n", "1\n"),)),
        ExactText(after="1\n"),
        ExactText(edits=(Edit("", "2\n", "end"),)),
    ]


def test_a_background_command_is_judged_when_it_ends_and_a_refused_one_never_ran(home):
    def in_background(command, code):
        task = {"kind": "process", "status": "failed" if code else "completed", "exitCode": code}
        ended = {"type": "task.terminated", "info": task | {"parentToolCallId": "c"}}
        return [*step("Bash", {"command": command}, "task_id: t\npid: 4\nstatus: running"), ended]

    refused = step(
        "Bash", {"command": "rm no"}, 'Tool "Bash" was not run because it was rejected', isError=True
    )
    save(home, *in_background("rm old", 0), *in_background("false && rm kept", 1), *refused)
    home.scan()
    assert home.touches() == [("delete", "/work/shop/old")]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok", "failed", "denied"]


def test_a_command_without_an_error_exited_with_0(home):
    save(home, *step("Bash", {"command": "grep -q x a && rm old"}, "Command executed successfully."))
    home.scan()
    assert home.sql("SELECT path, confidence FROM touches") == [("/work/shop/old", "confirmed")]


def test_subagents_forks_and_tokens(home):
    used = {"type": "usage.record", "model": "alias", "usage": {"inputOther": 5, "output": 7}}
    history = [user("First"), {"type": "llm.request", "model": "k2"}, used]
    task = user("<git-context>main</git-context>Test it", "system_trigger", name="subagent")
    save(home, history[0], {"type": "turn.prompt"}, task, agent="agent-0")
    save(home, *history)
    save(home, *history, {"type": "forked"}, user("Second"), session="s2", forkedFrom="s1")
    home.scan()
    assert [home.texts("prompt", name) for name in ("s1", "s1/agent-0", "s2")] == [
        ["First"],
        ["Test it"],
        ["Second"],
    ]
    assert home.sql("SELECT agent_session_id FROM sessions WHERE parent_id IS NOT NULL") == ["s1/agent-0"]
    assert home.sql("SELECT model, input_tokens, output_tokens FROM usage") == [("k2", 5, 7)]


def test_a_request_has_the_model_that_the_end_of_its_step_names(home):
    def request(model):
        begin, end = ({"type": f"step.{edge}", "model": model} for edge in ("begin", "end"))
        used = {"type": "usage.record", "model": "alias", "usage": {"output": 5}}
        loop = {"type": "context.append_loop_event"}
        return [loop | {"event": begin}, used, loop | {"event": end}]

    kinds = ("environment.set_binding", "changeNotifier.snapshot", "tool_select.initialized")
    records = [*({"type": kind} for kind in kinds), user("Go"), *request("one"), *request("two")]
    for count in range(len(records)):
        save(home, *records[: count + 1])
        home.scan()
    assert home.sql("SELECT model FROM usage ORDER BY seq") == ["one", "two"]
    assert home.sql("SELECT model FROM sessions") == ["two"]
    assert "unknown type" not in home.cli("doctor").stdout


def test_an_imported_conversation_is_no_prompt(home):
    copy = "<system>\nIt was imported.\n</system>\n\n<imported_conversation>\nHi\n</imported_conversation>"
    save(home, user(copy), user("What does <imported_conversation> mean?"))
    home.scan()
    assert home.texts("prompt") == ["What does <imported_conversation> mean?"]
