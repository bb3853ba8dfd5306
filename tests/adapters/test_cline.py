"""Cline's sessions, in the shapes that it writes, through the real store."""

import json

from tests.support.parsing import exact_texts
from touchlog_adapters.events import Edit, ExactText

START = 1_772_359_200_000


def save(home, *messages, session="s1", name=None, metadata=None, **head):
    folder = f".cline/data/sessions/{session}"
    home.write(f"{folder}/{session}.json", {"cwd": "/work/shop", "metadata": metadata})
    numbered = [{"id": f"{name}-{n}", "ts": START + n} | message for n, message in enumerate(messages)]
    file = {"version": 1, "updated_at": "", "agent": "lead", "sessionId": session} | head
    return home.write(f"{folder}/{name or session}.messages.json", file | {"messages": numbered})


def say(role, text, **fields):
    return {"role": role, "content": [{"type": "text", "text": text}]} | fields


def step(tool, arguments, content, **fields):
    result = {"type": "tool_result", "tool_use_id": "c", "content": content} | fields
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": tool, "input": arguments}]},
        {"role": "user", "content": [result]},
    ]


def report(result="", **fields):
    return json.dumps({"result": result, "success": "error" not in fields} | fields)


def test_only_what_the_person_typed_is_a_prompt(home):
    save(
        home,
        say(
            "user",
            '<user_input mode="act"><mode_notice>Now in act mode.</mode_notice>/var/log is full</user_input>',
        ),
        say("user", "This run is not complete.", metadata={"userRunSpan": 0}),
        say("user", '<user_input mode="act">[TASK RESUMPTION] Please continue.</user_input>'),
        say("user", '<user_input mode="act">/tidy the cart</user_input>'),
        metadata={"title": "Disk", "git": {"branch": "main"}},
    )
    home.scan()
    assert (home.texts("prompt"), home.texts("command")) == (["/var/log is full"], ["/tidy the cart"])
    assert home.sql("SELECT agent, cwd, title, branch FROM sessions") == [
        ("cline", "/work/shop", "Disk", "main")
    ]


def test_the_editor_creates_replaces_inserts_or_fails(home):
    edit = {"path": "a", "old_text": "1", "new_text": "2"}
    path = save(
        home,
        *step("editor", edit, report("File created successfully at: a")),
        *step("editor", edit, report("Edited a")),
        *step("editor", {"path": "a", "new_text": "x", "insert_line": 3}, report("Inserted content")),
        *step("editor", edit, report(error="No replacement performed")),
        *step("editor", edit, json.dumps({"error": 'Tool "editor" was denied by user'}), is_error=True),
    )
    home.scan()
    assert [op for op, _ in home.touches()] == ["create", "modify", "modify"]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq")[3:] == ["failed", "denied"]
    assert exact_texts("cline", path) == [
        ExactText(after="2"),
        ExactText(edits=(Edit("1", "2"),)),
        ExactText(edits=(Edit("", "x\n", "lines", 3),)),
    ]


def test_a_patch_adds_no_last_newline_and_is_not_exact_where_it_matched_loosely(home):
    patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n@@\n-1 \n+2\n*** End Patch"
    path = save(
        home, *step("apply_patch", {"input": patch}, report("a\nb\nNote: Patch applied with fuzz factor 1"))
    )
    assert exact_texts("cline", path) == [ExactText(after="1"), None]


def test_each_command_of_a_call_has_its_own_folder_and_result(home):
    commands = ["cd src && rm a", "false && rm kept", {"command": "rm", "args": ["b c"]}]
    ended = [{"success": True}, {"success": False, "error": "Command exited with code 1"}, {"success": True}]
    save(home, *step("run_commands", {"commands": commands}, ended))
    home.scan()
    assert home.touches() == [("delete", "/work/shop/src/a"), ("delete", "/work/shop/b c")]


def test_subagents_forks_tokens_and_a_rewritten_file(home):
    metrics = {"inputTokens": 100, "outputTokens": 7, "cacheReadTokens": 30, "cacheWriteTokens": 20}
    history = [say("user", "First"), say("assistant", "Done", metrics=metrics, modelInfo={"id": "m"})]
    save(home, history[0])
    home.scan()
    save(home, say("user", "Test it"), name="agent_1", agent="subagent", sessionId="s1__agent_1")
    save(home, *history)
    save(
        home, *history, say("user", "Second"), session="s0", metadata={"fork": {"forkedFromSessionId": "s1"}}
    )
    home.scan()
    assert [home.texts("prompt", name) for name in ("s1", "s1__agent_1", "s0")] == [
        ["First"],
        ["Test it"],
        ["Second"],
    ]
    assert home.sql("SELECT agent_session_id FROM sessions WHERE parent_id IS NOT NULL") == ["s1__agent_1"]
    assert home.sql("SELECT model, input_tokens, cache_read_tokens FROM usage") == [("m", 50, 30)]
