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


def test_a_command_that_succeeded_exited_with_0_unless_it_still_runs(home):
    ended = [
        {"success": True},
        {"success": True, "result": "[Command is still running. Output will continue in /tmp/log]"},
        {"success": False, "error": "Command terminated by signal SIGKILL"},
    ]
    commands = ["grep -q x a && rm one", "rm two", "rm three; make; rm kept"]
    save(home, *step("run_commands", {"commands": commands}, ended))
    home.scan()
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok", "unknown", "failed"]
    touches = home.sql("SELECT path, confidence FROM touches ORDER BY seq")
    assert touches[:2] == [("/work/shop/one", "confirmed"), ("/work/shop/two", "likely")]
    assert [path for path, _ in touches[2:]] == ["/work/shop/three"]


def test_results_that_do_not_pair_up_with_their_commands_prove_none_of_them(home):
    ended = [{"success": True}, {"success": False}]
    save(home, *step("run_commands", {"commands": ["rm a", "rm b", "rm c"]}, ended))
    home.scan()
    assert home.sql("SELECT DISTINCT confidence FROM touches") == ["likely"]


def test_a_bad_message_or_a_value_that_is_nested_too_deeply_costs_only_itself(home):
    path = save(
        home,
        say("user", 'First "]]'),
        {"role": "assistant", "content": [7]},
        *step("editor", {"path": "a", "new_text": "x", "extra": "DEEP"}, report("File created")),
        say("user", "Last"),
    )
    path.write_text(path.read_text().replace('"DEEP"', '{"a":[' * 3000 + "]}" * 3000))
    assert home.scan()["skipped"] == 1
    assert (home.texts("prompt"), home.touches()) == (['First "]]', "Last"], [("create", "/work/shop/a")])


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


def test_a_task_of_the_earlier_generation_is_read_and_not_repeated_when_it_is_resumed(home):
    def blocks(role, *texts):
        return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}

    blocks_of_edit = "------- SEARCH\nx = 1\n=======\nx = 2\n+++++++ REPLACE"
    edit = f"<replace_in_file>\n<path>a.py</path>\n<diff>\n{blocks_of_edit}\n</diff>\n</replace_in_file>"
    hunks = "*** Begin Patch\n*** Update File: b\n@@\n-1\n+2\n*** End Patch"
    patch = f"<apply_patch><input>{hunks}</input></apply_patch>"
    history = [
        blocks(
            "user",
            "<task>\nFix 'a.py' (see below for file content)\n</task>",
            "<environment_details>\n# Current Working Directory (/work/shop) Files\n</environment_details>",
        ),
        blocks("assistant", f"<thinking>Easy.</thinking>\nOn it.\n{edit}"),
        blocks(
            "user",
            "[replace_in_file for 'a.py'] Result:",
            "The content was successfully saved.\n<task>\nNo\n</task>",
        ),
        blocks("assistant", edit),
        blocks(
            "user",
            "[replace_in_file for 'a.py'] Result:\nThe user denied this.\n<feedback>\nNot twice\n</feedback>",
        ),
        blocks("assistant", patch),
        blocks("user", "[apply_patch for patch application] Result:\nSuccessfully applied patch.\n1"),
        blocks("assistant", "<write_to_file><path>c</path><content></content></write_to_file>"),
        blocks("user", "[write_to_file for 'c'] Result:\nThe content was successfully saved."),
        blocks("assistant", "<attempt_completion>\n<result>Fixed.</result>\n</attempt_completion>"),
    ]
    used = json.dumps({"tokensIn": 9, "tokensOut": 7})
    shown = [{"say": "api_req_started", "ts": START, "conversationHistoryIndex": -1, "text": used}]
    shown += [
        {"say": "tool", "conversationHistoryIndex": 7, "text": '{"tool": "newFileCreated", "path": "c"}'}
    ]
    home.write(".cline/data/tasks/s1/api_conversation_history.json", json.dumps(history))
    home.write(".cline/data/tasks/s1/ui_messages.json", json.dumps(shown))
    warning = "Warning: this is a legacy conversation, which means tool names may have changed. Please…"
    save(home, *history, say("user", warning), say("user", "Go on"))
    home.scan()
    assert home.texts("prompt") == ["Fix @/a.py", "Not twice", "Go on"]
    assert home.texts("reply") == ["On it.", "Fixed."]
    assert home.touches() == [("modify", "/work/shop/a.py"), ("create", "/work/shop/c")]
    assert home.sql("SELECT diff FROM touches ORDER BY seq")[0] == "@@ excerpt @@\n-x = 1\n+x = 2\n"
    assert home.sql("SELECT input_tokens, output_tokens FROM usage") == [(9, 7)]


def test_a_tasks_tokens_come_from_its_display_or_else_from_its_messages(home):
    def shown(kind, **used):
        return {"say": kind, "ts": START, "text": json.dumps(used)}

    metrics = {"tokens": {"prompt": 100, "completion": 5, "cached": 60}, "cost": 0.5}
    answer = {"role": "assistant", "content": "Hm", "metrics": metrics}
    answer["modelInfo"] = {"modelId": "m", "providerId": "lmstudio"}
    history = [{"role": "user", "content": "<task>\nGo\n</task>"}, answer] * 3
    home.write(".cline/data/tasks/s1/api_conversation_history.json", json.dumps(history))
    display = [
        shown("api_req_started"),
        shown("api_req_started", tokensIn=9, tokensOut=7, cacheReads=50, cacheWrites=10),
        shown("subagent_usage", tokensIn=3, tokensOut=2, cost=0.25) | {"conversationHistoryIndex": 2},
    ]
    home.write(".cline/data/tasks/s1/ui_messages.json", json.dumps(display))
    home.scan()
    sql = "SELECT input_tokens, output_tokens, cache_read_tokens, cost FROM usage ORDER BY seq, 1 DESC"
    assert home.sql(sql) == [(40, 5, 60, 0.5), (9, 7, 50, None), (3, 2, 0, 0.25), (40, 5, 60, 0.5)]
    assert home.sql("SELECT DISTINCT provider FROM usage") == ["lmstudio"]
