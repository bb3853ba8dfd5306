import json

import pytest

from tests.adapters.cursor_files import (
    START,
    TRANSCRIPTS,
    Ide,
    bubble,
    bubble_rows,
    composer_row,
    content_id,
    edit,
    execute,
    headers,
    line,
    prompt,
    query,
    reply,
    rows_read_at_once,
    tool,
    use,
)
from touchlog.ingest import readers

PROMPTS_AND_PATHS = (
    "SELECT m.text, t.path FROM touches t JOIN messages m ON m.seq = t.prompt_seq ORDER BY t.seq"
)


@pytest.fixture
def ide(home):
    return Ide(home)


def test_a_chat_that_is_only_in_the_database(home, ide):
    bubbles = [
        prompt(1, "Keep <user_info>this</user_info>", modelInfo={"modelName": "first"}),
        reply(3, "", thinking={"text": "Hm."}),
        reply(2, "Done.", tokenCount={"inputTokens": 7, "outputTokens": 3}),
        prompt(4, "A task ended", isSimulatedMsg=True),
    ]
    ide.save("chat", bubbles, name="Limits", modelConfig={"modelName": "second"}, text="An unsent draft")
    ide.save("empty", [])
    home.scan()
    assert home.sql("SELECT agent_session_id, cwd, title, model, started_at FROM sessions") == [
        ("chat", "/work/app", "Limits", "second", "2025-10-09T08:53:21.000Z")
    ]
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Keep <user_info>this</user_info>"),
        ("thinking", "Hm."),
        ("reply", "Done."),
        ("notice", "A task ended"),
    ]
    assert home.sql("SELECT model, input_tokens, output_tokens FROM usage") == [("first", 7, 3)]


def test_diffs_come_from_contents_chunks_and_arguments(home, ide):
    one, two = ide.content("a\n"), ide.content("b\n")
    chunk = {"diffString": "  keep\n- old\n+ new", "oldStart": 4, "newStart": 4}
    added = {"diff": {"chunks": [{"diffString": "+ n", "oldStart": 1, "newStart": 1}]}}
    bubbles = [
        edit(1, "new", {"beforeContentId": content_id(""), "afterContentId": one}),
        edit(2, "changed", {"beforeContentId": one, "afterContentId": two}),
        edit(3, "same", {"beforeContentId": one, "afterContentId": one}),
        tool(4, "edit_file", {"relativeWorkspacePath": "chunked"}, {"diff": {"chunks": [chunk]}}),
        tool(5, "write", {}, {}, rawArgs=json.dumps({"file_path": "written", "contents": "w\n"})),
        tool(6, "edit_file", {"relativeWorkspacePath": "born"}, added),
    ]
    born = "file:///work/app/born"
    states = {born: {"isNewlyCreated": True}}
    ide.save("chat", bubbles, originalFileStates=states, codeBlockData={born: [{"bubbleId": "b6"}]})
    home.scan()
    assert home.sql("SELECT op, substr(path, 11), diff FROM touches ORDER BY seq") == [
        ("create", "new", "@@ -0,0 +1,1 @@\n+a\n"),
        ("modify", "changed", "@@ -1 +1 @@\n-a\n+b\n"),
        ("modify", "chunked", "@@ -4,2 +4,2 @@\n keep\n-old\n+new\n"),
        ("write", "written", "@@ -0,0 +1,1 @@\n+w\n"),
        ("create", "born", "@@ -0,0 +1,1 @@\n+n\n"),
    ]


def test_only_calls_that_worked_touch(home, ide):
    def run(second, result, **fields):
        command = f"echo > ran{second}; false && rm kept"
        return tool(second, "run_terminal_command_v2", {"command": command, "cwd": ""}, result, **fields)

    calls = [
        (edit(1, "a", status="error"), "failed"),
        (edit(2, "a", status="cancelled"), "failed"),
        (edit(3, "a", {}, userDecision="rejected"), "denied"),
        (edit(4, "a", status="loading"), "pending"),
        (
            tool(5, "delete_file", {"relativeWorkspacePath": "a"}, {"fileDeletedSuccessfully": False}),
            "failed",
        ),
        (run(6, {"rejected": True}), "denied"),
        (run(7, {}, additionalData={"status": "rejected"}), "denied"),
        (run(8, None, status="error"), "failed"),
        (run(9, {"exitCodeV2": 1}), "failed"),
        (run(10, None, additionalData={"status": "error"}), "failed"),
    ]
    ide.save("chat", [call for call, _ in calls])
    home.scan()
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == [status for _, status in calls]
    assert home.touches() == [("write", "/work/app/ran9"), ("write", "/work/app/ran10")]


def test_an_old_chat_holds_its_bubbles_and_calls_inline(home, ide):
    conversation = [
        {"bubbleId": "x", "type": 1, "text": "Drop it"},
        {"bubbleId": "a", "type": 2, "text": "Gone.", "timingInfo": {"clientStartTime": 5120.5}},
    ]
    calls = {"a": {"tool": 11, "status": "completed", "params": '{"relativeWorkspacePath": "a.py"}'}}
    capabilities = [{"type": 15, "data": {"bubbleDataMap": json.dumps(calls)}}]
    ide.save("old", [], conversation=conversation, capabilities=capabilities)
    home.scan()
    assert home.sql(PROMPTS_AND_PATHS) == [("Drop it", "/work/app/a.py")]
    assert home.sql("SELECT text, at FROM messages WHERE kind = 'reply'") == [
        ("Gone.", "2025-10-09T08:53:20.000Z")
    ]


def test_the_list_of_bubbles_can_lie_in_chunks(home, ide):
    bubbles = [prompt(1, "Go"), reply(3, "One", bubbleId="u/s:0"), reply(2, "Two", bubbleId="u/s:1")]
    ide.put(composer_row("chat", []) | bubble_rows("chat", bubbles))
    home.scan()
    ide.put({f"composerConvHeaders:chat:{n:06}": headers(bubbles[2 * n : 2 * n + 2]) for n in (1, 0)})
    home.scan()
    assert home.texts("reply") == ["One", "Two"]


@pytest.mark.parametrize(
    ("uri", "cwd"),
    [
        ("file:///work/my%20app", "/work/my app"),
        ("vscode-remote://ssh-remote%2Bbox/srv/app", "/srv/app"),
        ("file://wsl.localhost/Debian/srv/app", "/srv/app"),
        ("file:///c%3A/app", "C:/app"),
    ],
)
def test_a_workspace_that_lists_the_chat_later_gives_its_folder(home, ide, uri, cwd):
    ide.workspace("aa", "file:///other", ["another"])
    ide.save(
        "chat", [prompt(1, "Go"), edit(2, "a.py", {})], cwd=None, trackedGitRepos=[{"repoPath": "/guess"}]
    )
    home.scan()
    assert home.touches() == [("write", "/guess/a.py")]
    ide.workspace("bb", uri, ["chat"])
    ide.put({"unrelated": "1"})
    home.scan()
    assert home.sql("SELECT cwd FROM sessions") == [cwd]
    assert home.touches() == [("write", f"{cwd}/a.py")]


def test_the_global_list_of_chats_gives_the_folder(home, ide):
    ide.workspace("aa", "file:///work/b", [])
    heads = json.dumps({"allComposers": [{"composerId": "chat", "workspaceIdentifier": {"id": "aa"}}]})
    execute(ide.path, "INSERT INTO ItemTable VALUES ('composer.composerHeaders', ?)", [(heads,)])
    ide.save("chat", [prompt(1, "Go")], cwd=None)
    home.scan()
    assert home.sql("SELECT cwd FROM sessions") == ["/work/b"]


def test_subagents_are_linked_from_either_end(home, ide):
    ide.save(
        "one", [prompt(2, "First")], cwd=None, subagentInfo={"parentComposerId": "main", "toolCallId": "t"}
    )
    ide.save("main", [prompt(1, "Delegate")], subagentComposerIds=["two"])
    ide.save("two", [prompt(3, "Second")])
    home.scan()
    sql = "SELECT s.agent_session_id, p.agent_session_id, s.parent_call_id, s.cwd FROM sessions s"
    assert home.sql(f"{sql} JOIN sessions p ON p.id = s.parent_id ORDER BY 1") == [
        ("one", "main", "t", "/work/app"),
        ("two", "main", None, "/work/app"),
    ]


def test_a_duplicated_chat_is_credited_only_with_its_own_work(home, ide):
    first = [prompt(1, "One"), edit(2, "a", {})]
    ide.save("copy", [*first, prompt(11, "Two"), edit(12, "b", {})], createdAt=START + 10_000)
    ide.save("original", [*first, reply(3, "More")])
    home.scan()
    assert home.touches("original") == [("write", "/work/app/a")]
    assert home.touches("copy") == [("write", "/work/app/b")]


def test_the_database_corrects_the_transcript_whichever_is_read_first(home, ide):
    writes = [use("Write", {"path": f"/work/app/{name}", "contents": ""}) for name in "ab"]
    home.write(f"{TRANSCRIPTS}/chat/chat.jsonl", [line("user", query("Go")), line("assistant", *writes)])
    home.scan()
    ide.save("chat", [prompt(1, "Go"), edit(2, "a", {}), edit(3, "b", status="error")])
    home.scan()
    assert home.sql(PROMPTS_AND_PATHS) == [("Go", "/work/app/a")]
    transcript_first = home.public_rows()
    (home.path / ".cursor").rename(home.path / "aside")
    rows_read_at_once(home)
    (home.path / "aside").rename(home.path / ".cursor")
    home.scan()
    assert home.public_rows() == transcript_first


@pytest.mark.parametrize("in_place", [False, True])
def test_reading_live_gives_the_same_rows_as_reading_at_once(home, ide, in_place):
    done = edit(2, "a", {"beforeContentId": content_id(""), "afterContentId": content_id("a\n")})
    bubbles = [prompt(1, "Go"), done, edit(3, "b", {}), reply(4, "All done.")]
    review = {"file:///work/app/b": {"k": {"bubbleId": "b3", "status": "rejected"}}}
    for rows in (
        bubble_rows("chat", bubbles[:1]),
        composer_row("chat", bubbles[:2]),
        bubble_rows("chat", [edit(2, "a", status="loading")]),
        bubble_rows("chat", [done, bubbles[2], reply(4, "All")]),
        {content_id("a\n"): "a\n"},
        composer_row("chat", bubbles),
        bubble_rows("chat", bubbles[3:]),
        composer_row("chat", bubbles, name="Named", codeBlockData=review),
    ):
        ide.put(rows, in_place)
        home.scan()
    assert home.sql("SELECT op, path, added FROM touches") == [("create", "/work/app/a", 1)]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == ["ok", "denied"]
    assert home.texts("reply") == ["All done."]
    assert home.public_rows() == rows_read_at_once(home)


def test_a_rewound_turn_is_kept_and_an_unlisted_copy_is_not(home, ide):
    copies = [prompt(1, "Hello"), reply(2, "Hi")]
    rewound = [prompt(5, "Try"), edit(6, "a", {})]
    ide.put(bubble_rows("chat", copies + rewound))
    ide.save("chat", [prompt(3, "Hello"), reply(4, "Hi"), prompt(7, "Try"), edit(8, "b", {})])
    home.scan()
    assert (home.texts("prompt"), home.texts("reply")) == (["Hello", "Try", "Try"], ["Hi"])
    assert home.sql(PROMPTS_AND_PATHS) == [("Try", "/work/app/a"), ("Try", "/work/app/b")]


@pytest.mark.parametrize("cleanup", ["", "VACUUM"])
def test_rowids_that_are_used_again_hide_nothing(home, ide, cleanup):
    ide.save("kept", [prompt(1, "Kept")])
    ide.save("gone", [prompt(n, "Gone") for n in range(2, 12)])
    home.scan()
    execute(ide.path, f"DELETE FROM cursorDiskKV WHERE instr(key, 'gone'); {cleanup}")
    ide.save("new", [prompt(20, "New")])
    ide.put({f"checkpointId:{n}": "{}" for n in range(20)})
    home.scan()
    assert home.texts("prompt") == ["Kept", *["Gone"] * 10, "New"]


def test_a_live_read_costs_the_same_however_large_the_database_is(home, ide, monkeypatch):
    steps, open_database = [], readers.open_database

    def counting(path):
        db = open_database(path)
        db.set_progress_handler(lambda: steps.append(1), 10)
        return db

    def cost_of_a_turn(number):
        home.scan()
        ide.save(f"live{number}", [prompt(number, "Secret words")])
        steps.clear()
        home.scan()
        return len(steps)

    def add_history(chats):
        for chat in chats:
            bubbles = [reply(100 * chat + n, "Old") for n in range(50)]
            ide.save(f"old{chat}", bubbles)

    monkeypatch.setattr(readers, "open_database", counting)
    add_history([1])
    small = cost_of_a_turn(1)
    add_history(range(2, 40))
    assert 0 < cost_of_a_turn(2) < 1.5 * small
    assert len(home.texts("reply")) == 39 * 50
    assert home.texts("prompt") == ["Secret words"] * 2
    (state,) = home.sql("SELECT state FROM source")
    assert b"Secret" not in state
    assert len(state) < 10_000


def test_bad_and_unknown_rows_are_counted_and_passed(home, ide):
    ide.save("chat", [prompt(1, "Cut"), bubble(2, 9, "?"), edit(3, "a", status="paused"), reply(4, "Fine")])
    ide.put({"bubbleId:chat:b1": '{"text": "Cu', "composerData:null": None, "composerData:bad": "[]"})
    home.scan()
    assert home.sql("SELECT skipped, json(unknown) FROM source") == [
        (2, '{"? bubble 9":1,"? status paused":1}')
    ]
    assert (home.texts("reply"), home.touches()) == (["Fine"], [])


def test_an_unknown_schema_is_reported(home, ide):
    execute(ide.path, "ALTER TABLE cursorDiskKV RENAME TO chats")
    home.scan()
    assert home.sql("SELECT fault FROM source") == ["unknown schema: no table cursorDiskKV(key, value)"]


def test_the_database_is_recognized_anywhere(home):
    ide = Ide(home, "saved")
    ide.save("chat", [prompt(1, "Found")])
    home.scan(ide.path.rename(home.path / "backup"))
    assert home.texts("prompt", "chat") == ["Found"]
