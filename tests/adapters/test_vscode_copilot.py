"""Copilot's chats in VS Code, in the shapes of its source and of public samples, through the real store."""

import json

from tests.support.parsing import exact_texts
from touchlog_adapters.events import ExactText

START = 1_772_359_200_000
STORAGE = ".config/Code/User/workspaceStorage/abc"
LOG = f"{STORAGE}/chatSessions/s1.jsonl"


def save(home, *requests, session="s1", created=START):
    home.write(f"{STORAGE}/workspace.json", {"folder": "file:///work/shop"})
    chat = {"version": 3, "creationDate": created, "sessionId": session, "requests": list(requests)}
    return home.write(f"{STORAGE}/chatSessions/{session}.jsonl", [{"kind": 0, "v": chat}])


def request(n, text, *parts, rounds=(), **fields):
    made = [{"id": f"{i}__vscode-1", "name": name, "arguments": json.dumps(args)} for i, name, args in rounds]
    result = {"metadata": {"toolCallRounds": [{"toolCalls": made}]}}
    head = {"requestId": f"r{n}", "timestamp": START + n * 1000, "message": {"text": text}}
    return head | {"response": list(parts), "result": result} | fields


def invocation(call_id, tool, **fields):
    return {
        "kind": "toolInvocationSerialized",
        "toolCallId": call_id,
        "toolId": tool,
        "isConfirmed": {"type": 1},
    } | fields


def change(name, text="new"):
    uri, edits = {"scheme": "file", "path": f"/work/shop/{name}"}, []
    for n, line in enumerate(text.split("\n"), 1):
        place = {"startLineNumber": n, "startColumn": 1, "endLineNumber": n, "endColumn": 1}
        edits.append([{"text": f"\n{line}" if edits else line, "range": place}])
    return {"kind": "textEditGroup", "uri": uri, "edits": [*edits, []]}


def terminal(command, code, **fields):
    data = {"commandLine": {"original": command}, "terminalCommandState": {"exitCode": code}}
    return invocation(command, "run_in_terminal", toolSpecificData=data, **fields)


def replacement(name):
    return {"filePath": f"/work/shop/{name}", "oldString": "old", "newString": "new"}


def test_a_chat_without_its_list_of_requests_is_counted_and_an_empty_one_is_not(home):
    save(home, session="empty")
    home.write(LOG, [{"kind": 0, "v": {"sessionId": "s1", "requests": "lost"}}])
    assert home.scan()["skipped"] == 1


def test_prompts_and_replies_leave_out_what_the_editor_adds(home):
    link = {"kind": "inlineReference", "inlineReference": {"path": "/work/shop/a.py"}}
    fence = {"value": "\n```\n"}
    save(
        home,
        request(
            1,
            "Fix it",
            {"value": "See "},
            link,
            {"value": "."},
            {"kind": "undoStop"},
            fence,
            change("a.py"),
            fence,
        ),
        request(2, '@agent Continue: "Continue to iterate?"', confirmation="Continue"),
        request(3, "The command has ended.", isSystemInitiated=True),
        request(4, "", message={"text": "/tests a.py", "parts": [{"kind": "subcommand"}]}),
    )
    home.scan()
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        *(("prompt", "Fix it"), ("reply", "See `a.py`."), ("command", "/tests a.py"))
    ]
    assert home.sql("SELECT agent, cwd FROM sessions") == [("vscode-copilot", "/work/shop")]
    assert home.touches() == [("write", "/work/shop/a.py")]


def test_an_edit_counts_only_if_the_editor_made_it(home):
    rounds = [
        ("1", "replace_string_in_file", replacement("a")),
        ("2", "multi_replace_string_in_file", {"replacements": [replacement("a"), replacement("missed")]}),
        ("3", "create_file", {"filePath": "/work/shop/B", "content": "// filepath: b\none\ntwo"}),
    ]
    shown = [
        invocation("x", "copilot_replaceString"),
        invocation("y", "copilot_multiReplaceString"),
        change("a"),
    ]
    path = save(
        home,
        request(
            1, "Go", *shown, invocation("3", "copilot_createFile"), change("b", "one\ntwo"), rounds=rounds
        ),
    )
    home.scan()
    assert home.touches() == [("modify", "/work/shop/a"), ("create", "/work/shop/b")]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["failed", "ok", "ok"]
    assert exact_texts("vscode-copilot", path) == [None, ExactText(after="one\ntwo")]


def test_a_growing_log_gives_each_call_once_and_keeps_a_turn_that_was_taken_back(home):
    done = request(1, "Go", rounds=[("1", "replace_string_in_file", replacement("a"))])
    save(home, done | {"result": None, "modelState": {"value": 0}})
    home.append(
        LOG,
        [
            {
                "kind": 2,
                "k": ["requests", 0, "response"],
                "v": [invocation("1", "copilot_replaceString"), change("a")],
            }
        ],
    )
    home.scan()
    assert home.touches() == [("write", "/work/shop/a")]
    home.append(LOG, [
        {"kind": 1, "k": ["requests", 0, "result"], "v": done["result"]},
        {"kind": 2, "k": ["requests"], "i": 0, "v": [request(2, "Instead")]},
    ])  # fmt: skip
    home.append(LOG, '{"kind": 1, "k": ["custo')
    home.scan()
    assert (home.texts("prompt"), home.touches()) == (["Go", "Instead"], [("modify", "/work/shop/a")])
    assert home.sql("SELECT tool FROM tool_calls") == ["replace_string_in_file"]
    assert len(exact_texts("vscode-copilot", home.path / LOG)) == 1


def test_the_terminal_keeps_its_folder_so_relative_paths_are_unknown_after_a_cd(home):
    skipped = terminal("rm skipped", None, isConfirmed={"type": 5})
    save(
        home,
        request(1, "Go", terminal("rm a", 0), skipped, terminal("cd src", 0), terminal("rm b /work/c", 0)),
    )
    home.scan()
    assert home.touches() == [("delete", "/work/shop/a"), ("delete", "/work/c")]


def test_subagents_forks_and_tokens(home):
    task = invocation("t", "runSubagent", toolSpecificData={"kind": "subagent", "prompt": "Tidy up"})
    totals = [{"model": "m", "inputTokens": 100, "cachedTokens": 30, "outputTokens": 7}]
    first = request(1, "First", task, terminal("rm a", 0, subAgentInvocationId="t"), modelTotals=totals)
    save(home, first, request(2, "Second"))
    save(home, first, request(9, "Third"), session="s0", created=START + 5000)
    home.scan()
    assert [home.texts("prompt", name) for name in ("s1", "s1/t", "s0")] == [
        ["First", "Second"],
        ["Tidy up"],
        ["Third"],
    ]
    assert home.touches() == home.touches("s1/t") == [("delete", "/work/shop/a")]
    assert home.sql("SELECT model, input_tokens, cache_read_tokens FROM usage") == [("m", 70, 30)]


def test_the_log_of_events_gives_likely_touches_until_the_chat_is_there(home):
    events = [
        ("session.start", {"sessionId": "s1", "vscodeVersion": "1.119.0"}),
        ("user.message", {"content": "Go"}),
        (
            "tool.execution_start",
            {"toolCallId": "1", "toolName": "replace_string_in_file", "arguments": replacement("a")},
        ),
        ("tool.execution_complete", {"toolCallId": "1", "success": True}),
    ]
    lines = [{"type": kind, "data": data, "id": kind, "parentId": None} for kind, data in events]
    home.scan(home.write("saved/s1.jsonl", lines))
    assert home.sql("SELECT s.agent, confidence FROM touches JOIN sessions s ON s.id = session_id") == [
        ("vscode-copilot", "likely")
    ]
    save(home, request(1, "Go"))
    home.scan()
    assert (home.texts("prompt"), home.touches()) == (["Go"], [])


def test_other_extensions_folders_are_not_searched(home):
    home.write(f"{STORAGE}/other.extension/chatSessions/s2.json", {"requests": [request(1, "Not Copilot's")]})
    save(home, request(1, "Go"))
    home.scan()
    assert home.texts("prompt") == ["Go"]


def test_each_change_goes_to_the_last_call_that_still_waits_for_its_file(home):
    names = ["a.py", "A.py", "b.py"]
    rounds = [(n, "replace_string_in_file", replacement(name)) for n, name in enumerate(names)]
    shown = [invocation(str(n), "copilot_replaceString") for n in range(len(names))]
    save(home, request(1, "Go", *shown, *map(change, ("a.py", "a.py", "c.py")), rounds=rounds))
    home.scan()
    assert home.sql("SELECT call_id, path FROM touches ORDER BY seq") == [
        ("0", "/work/shop/a.py"),
        ("1", "/work/shop/a.py"),
        ("2", "/work/shop/c.py"),
    ]
