"""Gemini CLI's transcripts, in the shapes that it writes, through the real store."""

import json

import pytest

from tests.adapters.gemini_files import (
    CONTEXT,
    CWD,
    HASH,
    LOG,
    PROJECT,
    SUMMARY,
    call,
    copied_reply,
    forget_everything,
    gemini,
    header,
    message,
    run,
    said,
    scan,
    snapshot,
    user,
    write,
)
from tests.support.home import jsonl


def test_a_message_written_again_is_stored_once_with_its_last_calls(home):
    tokens = {"input": 100, "output": 7, "cached": 60, "thoughts": 3, "tool": 0}
    more = {"tokens": tokens, "thoughts": [{"subject": "Plan", "description": "One file."}]}
    scan(
        home,
        snapshot(user(0, CONTEXT)),
        user(1, "Add a file."),
        gemini(2, "Adding.", **more),
        gemini(2, "Adding.", write("c1", "a.py") | {"status": "executing"}, **more),
    )
    assert (home.sql("SELECT status FROM tool_calls"), home.touches()) == (["pending"], [])

    done = gemini(2, "Adding.", write("c1", "a.py"), **more)
    results = message("user", 3, write("c1", "a.py")["result"])
    home.append(LOG, [done, done, results, {"$set": {"summary": "A new file"}}])
    home.scan()

    assert said(home) == [("prompt", "Add a file."), ("thinking", "Plan\nOne file."), ("reply", "Adding.")]
    assert home.sql("SELECT op, path, diff FROM touches") == [
        ("create", f"{CWD}/a.py", "@@ -0,0 +1,1 @@\n+x\n")
    ]
    assert home.sql("SELECT input_tokens, output_tokens, cache_read_tokens FROM usage") == [(40, 10, 60)]
    assert home.sql("SELECT cwd, model, title FROM sessions") == [(CWD, "gemini-pro", "A new file")]


def test_a_rewound_turn_is_kept(home):
    turn = [user(1, "Add a file."), gemini(2, "", write("c1", "a.py"))]
    scan(home, *turn, {"$rewindTo": "user-1"}, user(3, "Add a file."))
    assert said(home) == [
        ("prompt", "Add a file."),
        ("notice", "Conversation rewound"),
        ("prompt", "Add a file."),
    ]
    assert home.touches() == [("create", f"{CWD}/a.py")]


@pytest.mark.parametrize("context", [[CONTEXT], []], ids=["from the start", "after a rewind"])
@pytest.mark.parametrize("end", ["$set", "$patch"])
def test_history_written_again_under_new_ids_is_not_stored_again(home, context, end):
    turns = [user(1, "One."), gemini(2, "Did one."), user(3, "Two."), gemini(4, "Did two.")]
    copies = [
        user(5, *context, "One."),
        copied_reply(6, "Did one."),
        user(7, "Two."),
        copied_reply(8, "Did two."),
    ]
    closing = snapshot(*copies) if end == "$set" else {"$patch": {"removeIds": ["user-1"]}}
    scan(home, *[user(0, text) for text in context], *turns)
    for records in (copies[:1], copies[1:2], [*copies[2:], closing, user(9, "Two.")]):
        home.append(LOG, records)
        home.scan()
    assert [text for _, text in said(home)] == ["One.", "Did one.", "Two.", "Did two.", "Two."]
    assert home.sql("SELECT unknown FROM source") == [None]


def test_the_first_prompt_typed_again_is_a_prompt(home):
    scan(home, user(1, "Go on."), gemini(2, "One."), user(3, "Go on."))
    home.append(LOG, [gemini(4, "Two.")])
    home.scan()
    assert [text for _, text in said(home)] == ["Go on.", "One.", "Go on.", "Two."]


@pytest.mark.parametrize("as_lines", [False, True], ids=["in a snapshot", "as lines"])
def test_compression_leaves_one_notice(home, as_lines):
    kept = [user(3, SUMMARY), copied_reply(4, "Got it."), user(5, "One."), copied_reply(6, "Did one.")]
    whole = snapshot(user(0, CONTEXT), *kept)
    compression = [*kept, {"$patch": {"removeIds": ["user-1"]}}] if as_lines else [whole]
    scan(home, user(1, "One."), gemini(2, "Did one."), *compression, user(7, "Two."), whole)
    assert said(home) == [
        ("prompt", "One."),
        ("reply", "Did one."),
        ("notice", "Limits raised."),
        ("prompt", "Two."),
    ]


def test_only_what_the_person_typed_is_a_prompt(home):
    attached = "\n--- Content from referenced files ---"
    own_command = "I ran the following shell command:\n```sh\ntouch \\`date\\` b\n```\n\nThis produced"
    scan(
        home,
        user(
            1, "See @a.py", attached, "x", "\n--- End of content ---", displayContent=[{"text": "See @a.py"}]
        ),
        user(2, own_command),
        user(3, "Here is the user's editor context as a JSON object. {}"),
        user(4, "Please continue.", displayContent=[{"text": "See @a.py"}]),
        user(5, "System: Potential loop detected. Details: none."),
        user(6, "User steering update:\n<user_input>\nUse tabs.\n</user_input>\nInternal instruction"),
        message("error", 7, "Quota exceeded."),
        user(8, "Write a changelog about tabs", displayContent=[{"text": "/log tabs"}]),
        gemini(9, "", write("c1", "LOG.md")),
    )
    assert said(home) == [
        ("prompt", "See @a.py"),
        ("command", "!touch `date` b"),
        ("prompt", "Use tabs."),
        ("notice", "Quota exceeded."),
        ("command", "/log tabs"),
    ]
    behind = "SELECT t.path, m.text FROM touches t JOIN messages m ON m.seq = t.prompt_seq"
    assert home.sql(behind) == [(f"{CWD}/LOG.md", "/log tabs")]


def test_edits_have_the_diff_of_what_was_written(home):
    def change(name, before, after, hunks):
        diff = f"Index: {name}\n--- {name}\tOriginal\n+++ {name}\tWritten\n{hunks}"
        return {
            "filePath": f"{CWD}/src/{name}",
            "originalContent": before,
            "newContent": after,
            "fileDiff": diff,
        }

    overwritten = change("a", "1\n2\n", "1\n3\n", "@@ -1,2 +1,2 @@\n 1\n-2\n+3\n")
    indented = change("b", "if\nx\n", "if\n  x\n", "")
    new = {"file_path": "c", "old_string": "", "new_string": "y\n"}
    calls = [
        call("c1", "write_file", {"file_path": "src/a", "content": "1\n3\n"}, resultDisplay=overwritten),
        call(
            "c2",
            "replace",
            {"file_path": "b", "old_string": "x", "new_string": "  x"},
            resultDisplay=indented,
        ),
        call("c3", "replace", new, f"Created new file: {CWD}/c", resultDisplay="Created c"),
        call("c4", "read_file", {"file_path": "d"}, "text"),
        call("c5", "replace", new, "Could not find an exact match", "error"),
        call("c6", "replace", new, "Tool execution denied by policy.", "error"),
    ]
    scan(home, user(1, "Edit."), gemini(2, "", *calls))
    assert home.sql("SELECT op, path, diff FROM touches ORDER BY seq") == [
        ("modify", f"{CWD}/src/a", "@@ -1,2 +1,2 @@\n 1\n-2\n+3\n"),
        ("modify", f"{CWD}/src/b", "@@ -1,2 +1,2 @@\n if\n-x\n+  x\n"),
        ("create", f"{CWD}/c", "@@ -0,0 +1,1 @@\n+y\n"),
    ]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok"] * 4 + ["failed", "denied"]


@pytest.mark.parametrize(
    ("output", "recorded", "status", "confidence"),
    [
        (
            "<untrusted_context>\nOutput: (empty)\nProcess Group PGID: 9\n</untrusted_context>",
            "success",
            "ok",
            "confirmed",
        ),
        ("Output: Exit Code: 3\nand more\nProcess Group PGID: 9", "success", "ok", "confirmed"),
        (
            "Command: rm a\nDirectory: src\nOutput: (empty)\nError: (none)\nExit Code: 0\nSignal: 0",
            "success",
            "ok",
            "confirmed",
        ),
        ("Output: rm: cannot remove 'a': No such file or directory\nExit Code: 1", "success", "failed", None),
        ("Command moved to background (PID: 9). Output hidden.", "success", "unknown", "likely"),
        ("[Operation Cancelled] Reason: User denied execution.", "cancelled", "denied", None),
        ("[Operation Cancelled] Reason: Operation cancelled", "cancelled", "failed", None),
    ],
)
def test_a_command_is_judged_by_its_output(home, output, recorded, status, confidence):
    scan(home, user(1, "Tidy."), gemini(2, "", run("rm a", output, recorded, dir_path="src")))
    assert home.sql("SELECT status FROM tool_calls") == [status]
    expected = [("delete", f"{CWD}/src/a", confidence)] if confidence else []
    assert home.sql("SELECT op, path, confidence FROM touches") == expected


def test_a_masked_result_does_not_undo_a_known_failure(home):
    failed = run("rm a", "Output: rm: cannot remove 'a': No such file or directory\nExit Code: 1")
    scan(home, user(1, "Tidy."), gemini(2, "", failed), gemini(2, "", run("rm a", "<tool_output_masked>")))
    assert (home.sql("SELECT status FROM tool_calls"), home.touches()) == (["failed"], [])


def test_a_subagent_is_credited_and_names_the_call_that_started_it(home):
    work = [user(3, "Write a.py."), gemini(4, "", write("c2", "a.py")), {"$set": {"summary": "Done"}}]
    home.write(f"{PROJECT}/chats/s1/child.jsonl", [header("child", 3, kind="subagent"), *work])
    scan(home, user(1, "Delegate."), gemini(2, "", call("c1", "invoke_agent", {}, agentId="child")))
    assert home.sql(
        "SELECT c.agent_session_id, p.agent_session_id, c.parent_call_id, c.cwd, c.title"
        " FROM sessions c JOIN sessions p ON p.id = c.parent_id"
    ) == [("child", "s1", "c1", CWD, "Write a.py.")]
    assert (home.touches("child"), home.touches("s1")) == ([("create", f"{CWD}/a.py")], [])


def test_an_older_subagent_with_its_parents_id_is_a_session_of_its_own(home):
    work = [user(3, "Write a.py."), gemini(4, "", write("c2", "a.py"))]
    home.write(f"{PROJECT}/chats/session-later-s1.json", header(second=3, kind="subagent", messages=work))
    scan(home, user(1, "Delegate."))
    assert (home.texts("prompt", "s1"), home.touches("s1")) == (["Delegate."], [])
    assert home.sql(
        "SELECT t.path, p.agent_session_id FROM touches t"
        " JOIN sessions c ON c.id = t.session_id JOIN sessions p ON p.id = c.parent_id"
    ) == [(f"{CWD}/a.py", "s1")]


def test_a_fork_holds_only_its_own_work_even_if_read_before_its_origin(home):
    history = [user(1, "One."), gemini(2, "", write("c1", "a.py"), tokens={"output": 5})]
    imported = message("info", 5, f"Imported session from /elsewhere/{LOG}", id="import-5")
    own = [user(6, "Two."), gemini(7, "", write("c2", "b.py"))]
    home.write(f"{PROJECT}/chats/session-5-s2.jsonl", [header("s2", 5), imported, *history, *own])
    home.scan()
    assert home.touches() == [("create", f"{CWD}/b.py")]

    scan(home, *history)
    assert (home.texts("prompt", "s2"), home.touches("s1")) == (["Two."], [("create", f"{CWD}/a.py")])
    assert home.sql("SELECT output_tokens FROM usage") == [5]
    origins = """SELECT f.agent_session_id, o.agent_session_id
        FROM sessions f JOIN sessions o ON o.id = f.forked_from_id"""
    assert home.sql(origins) == [("s2", "s1")]


def test_a_forks_own_work_is_kept_if_the_clock_was_set_back(home):
    history = [user(3, "One."), gemini(4, "", write("c1", "a.py"))]
    imported = message("info", 5, f"Imported session from /elsewhere/{LOG}", id="import-5")
    own = [{"$set": {"sessionId": "s2"}}, user(1, "Two."), gemini(2, "", write("c2", "b.py"))]
    home.write(f"{PROJECT}/chats/session-5-s2.jsonl", [header("s2", 5), imported, *history, *own])
    home.scan()
    assert (home.texts("prompt"), home.touches()) == (["Two."], [("create", f"{CWD}/b.py")])


def test_the_files_of_an_upgraded_and_resumed_session_merge_in_either_order(home):
    old = [message("user", 1, "One."), gemini(2, "Did one.", run("rm a", "Output: (empty)"))]
    files = {
        f".gemini/tmp/{HASH}/chats/session-1.json": header(messages=old),
        LOG.removesuffix("l"): header(messages=old),
        LOG: [header(second=5), snapshot(user(5, CONTEXT)), header(), *old, user(6, "Two.")],
    }
    home.write(f"{PROJECT}/chats/session-stub.jsonl", [header(second=7), snapshot(user(7, CONTEXT))])
    home.write(f"{PROJECT}/.project_root", CWD)
    home.write(".gemini/projects.json", {"projects": {CWD: "shop"}})
    outcomes = []
    for order in (list(files), list(files)[::-1]):
        for name in order:
            home.write(name, files[name])
            home.scan()
        assert said(home) == [("prompt", "One."), ("reply", "Did one."), ("prompt", "Two.")]
        assert home.touches() == [("delete", f"{CWD}/a")]
        outcomes.append(home.public_rows())
        forget_everything(home)
        for name in order:
            (home.path / name).unlink()
    assert outcomes[0] == outcomes[1]


def test_a_whole_file_gets_its_folder_from_a_path_that_matches_the_hash(home):
    name = f".gemini/tmp/{HASH}/chats/session-1.json"
    messages = [message("user", 1, "Tidy /work/other."), gemini(2, "", run("rm a", "Output: (empty)"))]
    home.write(name, header(messages=messages))
    home.scan()
    assert (home.sql("SELECT cwd FROM sessions"), home.touches()) == ([None], [])

    home.write(name, header(messages=[*messages, gemini(3, "", write("c2", "src/b.py"))], summary="Tidying"))
    home.scan()
    assert home.sql("SELECT cwd, title FROM sessions") == [(CWD, "Tidying")]
    assert home.touches() == [("delete", f"{CWD}/a"), ("create", f"{CWD}/src/b.py")]


def test_rows_outlive_a_transcript_that_gemini_deletes(home):
    scan(home, user(1, "One."), gemini(2, "", write("c1", "a.py")))
    (home.path / LOG).unlink()
    home.scan()
    assert home.sql("SELECT agent_session_id, transcript_gone FROM sessions") == [("s1", 1)]
    assert home.touches() == [("create", f"{CWD}/a.py")]


@pytest.mark.parametrize("whole", [False, True], ids=["lines", "whole file"])
def test_a_file_elsewhere_is_recognized_by_its_content(home, whole):
    messages = [user(1, "One."), gemini(2, "", write("c1", "a.py"))]
    home.scan(home.write("saved/full.jsonl", header(messages=messages) if whole else [header(), *messages]))
    assert home.sql("SELECT agent, agent_session_id, cwd FROM sessions") == [("gemini", "s1", CWD)]
    assert home.touches() == [("create", f"{CWD}/a.py")]


def test_unknown_and_damaged_records_are_counted_and_the_rest_is_read(home):
    odd = [{"$merge": {}}, message("hint", 2, ""), gemini(3, toolCalls="none")]
    home.write(LOG, jsonl([header(), user(1, "One."), *odd]) + b'{"id":"cut\n' + jsonl([user(4, "Two.")]))
    home.scan()
    assert home.texts("prompt") == ["One.", "Two."]
    [(skipped, unknown)] = home.sql("SELECT skipped, unknown FROM source")
    assert (skipped, json.loads(unknown)) == (2, {"jsonl $merge": 1, "jsonl hint": 1})
