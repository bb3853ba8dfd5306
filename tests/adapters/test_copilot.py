"""Copilot CLI's events, in the shapes that it writes, through the real store."""

import json

import pytest

from tests.adapters.copilot_files import (
    CONTEXT,
    CWD,
    FIRST,
    FORK,
    LOG,
    TOKENS,
    bash,
    begin,
    create,
    end,
    event,
    prompt,
    said,
    scan,
    shutdown,
    stamped,
    start,
    statuses,
    usage,
)
from tests.support.home import jsonl


def test_messages_are_told_apart(home):
    scan(
        home,
        prompt("Fix <b>it</b>.", transformedContent="<current_datetime>now</current_datetime>Fix"),
        event("assistant.message", content="Looking.", reasoningText="A constant.", model="opus"),
        event("assistant.message", content="", reasoningText="A constant."),
        prompt("Use the skill like so.", source="skill-todo"),
        prompt("Keep going.", isAutopilotContinuation=True),
        event("tool.user_requested", toolCallId="u", toolName="local_shell", arguments={"command": "rm a"}),
        end("u", isUserRequested=True, shellExecution={"exitCode": 0}),
        event("session.compaction_complete", success=True, summaryContent="<summary>Fixed.</summary>"),
        event("skill.invoked", name="todo", trigger="user-invoked"),
        prompt("/todo check"),
        *create("c1", "todo.txt"),
        prompt("/tmp is full"),
    )
    assert said(home) == [
        ("prompt", "Fix <b>it</b>."),
        ("thinking", "A constant."),
        ("reply", "Looking."),
        ("command", "!rm a"),
        ("notice", "Fixed."),
        ("command", "/todo check"),
        ("prompt", "/tmp is full"),
    ]
    behind = "SELECT t.path, m.text FROM touches t JOIN messages m ON m.seq = t.prompt_seq"
    assert home.sql(behind) == [(f"{CWD}/todo.txt", "/todo check")]
    assert home.sql("SELECT cwd, repo, branch, model FROM sessions") == [(CWD, CWD, "main", "opus")]


@pytest.mark.parametrize(
    ("text", "title"),
    [("name: |-\n  Two\n  lines\n", "Two lines"), ("summary: 404\n", "404"), ("name: [\n", "Go.")],
)
def test_the_title_comes_from_the_workspace_file(home, text, title):
    home.write(LOG.replace("events.jsonl", "workspace.yaml"), f"id: {FIRST}\ncwd: /later\n{text}")
    scan(home, prompt("Go."))
    assert home.sql("SELECT title, cwd FROM sessions") == [(title, CWD)]


def test_a_patch_gives_a_touch_and_a_diff_for_each_file(home):
    def section(old, new, hunks):
        return f"\ndiff --git a{CWD}/{old} b{CWD}/{new}\n--- a{CWD}/{old}\n+++ b{CWD}/{new}\n{hunks}\n"

    patch = (
        "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n*** Move to: c\n@@\n-2\n+3\n"
        "*** Delete File: d\n*** Add File: e\n+6\n*** End Patch\n"
    )
    details = (
        section("b", "c", "@@ -7,1 +7,1 @@\n-2\n+3\n")
        + section("d", "d", "@@ -1,2 +1,0 @@\n-4\n-\n")
        + section("e", "e", "@@ -1,1 +1,1 @@\n-5\n+6\n")
    )
    kinds = {"a": "create", "c": "create", "b": "delete", "d": "delete", "e": "edit"}
    edits = [{"path": f"{CWD}/{name}", "kind": kind} for name, kind in kinds.items()]
    scan(home, begin("c1", "apply_patch", patch), end("c1", details=details, fileEdits=edits))
    assert home.sql("SELECT op, path, from_path, diff FROM touches ORDER BY path") == [
        ("create", f"{CWD}/a", None, "@@ -0,0 +1,1 @@\n+1\n"),
        ("rename", f"{CWD}/c", f"{CWD}/b", "@@ -7,1 +7,1 @@\n-2\n+3\n"),
        ("delete", f"{CWD}/d", None, "@@ -1,1 +0,0 @@\n-4\n"),
        ("modify", f"{CWD}/e", None, "@@ -1,1 +1,1 @@\n-5\n+6\n"),
    ]


def test_failed_refused_and_aborted_calls_change_nothing(home):
    edit = {"path": "a", "old_str": "1", "new_str": "2"}
    scan(
        home,
        begin("c1", "edit", edit),
        end("c1", success=False, error={"message": "No match found", "code": "failure"}),
        begin("c2", "bash", {"command": "rm a"}),
        end("c2", success=False, error={"message": "Denied by a rule", "code": "denied"}),
        *bash("c3", "rm a", "rm: cannot remove 'a': No such file\n<shellId: 0 completed with exit code 1>"),
        begin("c4", "bash", {"command": "rm a && make"}),
        event("permission.requested", permissionRequest={"toolCallId": "c4"}),
        event("permission.completed", toolCallId="c4", result={"kind": "cancelled"}),
        begin("c5", "edit", edit),
        event("permission.requested", permissionRequest={"toolCallId": "c5"}),
        event("permission.completed", toolCallId="c5", result={"kind": "approved"}),
        event("abort"),
    )
    assert statuses(home) == ["failed", "denied", "failed", "denied", "failed"]
    assert (home.touches(), said(home)) == ([], [("notice", "Interrupted")])


def test_a_call_that_ends_in_spite_of_an_abort_counts(home):
    started, ended = create("c1", "a")
    scan(home, started, event("abort"), ended)
    assert (statuses(home), home.touches()) == (["ok"], [("create", f"{CWD}/a")])


def notified(code):
    return event("system.notification", kind={"type": "shell_completed", "shellId": "7", "exitCode": code})


def asked(tool, content):
    return [begin("c2", tool, {"shellId": "7"}), end("c2", content)]


@pytest.mark.parametrize(
    ("later", "status", "confidences"),
    [
        ([], "unknown", ["likely"]),
        ([notified(0)], "ok", ["confirmed"]),
        ([notified(2), *asked("read_bash", "make: *** Error 2\n<exited with exit code 2>")], "failed", []),
        (asked("read_bash", "built\n<shellId: 7 completed with exit code 0>"), "ok", ["confirmed"]),
        ([*asked("stop_bash", "<command with id: 7 stopped>"), notified(0)], "failed", []),
        ([event("session.resume"), notified(0)], "unknown", ["likely"]),
    ],
)
def test_a_background_command_is_judged_when_its_end_is_told(home, later, status, confidences):
    running = "<command with shellId: 7 is still running after 30 seconds. Use read_bash.>"
    scan(home, *bash("c1", "make && touch built", running), *later)
    assert statuses(home)[0] == status
    assert home.sql("SELECT confidence FROM touches") == confidences


@pytest.mark.parametrize(
    ("remark", "folder"),
    [("<exited with exit code 0>", f"{CWD}/src"), ("<shellId: w completed with exit code 0>", CWD)],
)
def test_cd_lasts_only_in_the_named_shells_of_older_releases(home, remark, folder):
    scan(
        home,
        *bash("c1", "cd src", remark, shellId="w"),
        *bash("c2", "rm a", remark, shellId="w"),
        event("session.context_changed", cwd=f"{CWD}/tests"),
        *bash("c3", "rm b", remark),
    )
    assert home.touches() == [("delete", f"{folder}/a"), ("delete", f"{CWD}/tests/b")]
    assert home.sql("SELECT cwd FROM sessions") == [CWD]


FAMILY = """SELECT c.agent_session_id, p.agent_session_id, c.parent_call_id, c.cwd
    FROM sessions c JOIN sessions p ON p.id = c.parent_id ORDER BY c.started_at"""


def test_subagents_are_split_from_their_parents_events(home):
    scan(
        home,
        begin("c1", "task", {"description": "docs"}),
        event("subagent.started", "child", toolCallId="c1"),
        prompt("Write docs.", "child", source=f"agent-{FIRST}"),
        begin("c2", "task", {"description": "index"}, "child"),
        event("subagent.started", "grandchild", toolCallId="c2"),
        *create("c3", "index.md", "grandchild"),
        *create("c4", "main.py"),
    )
    assert home.sql(FAMILY) == [("child", FIRST, "c1", CWD), ("grandchild", "child", "c2", CWD)]
    assert home.texts("prompt", "child") == ["Write docs."]
    assert home.touches("grandchild") == [("create", f"{CWD}/index.md")]
    assert home.touches(FIRST) == [("create", f"{CWD}/main.py")]


def test_an_older_subagent_is_named_by_its_call(home):
    started = [begin("c1", "task", {}), event("subagent.started", toolCallId="c1")]
    scan(home, *started, *create("c2", "a", parentToolCallId="c1"), end("c1"))
    assert home.sql(FAMILY) == [("c1", FIRST, "c1", CWD)]
    assert (home.touches("c1"), home.touches(FIRST)) == ([("create", f"{CWD}/a")], [])


def test_requests_are_counted_and_the_totals_are_not(home):
    scan(
        home,
        prompt("Go."),
        event("session.usage_record", usage=usage(100, 5, 60, 10)),
        event("assistant.message", content="Done.", outputTokens=5),
        event("session.compaction_complete", success=True, compactionTokensUsed=usage(20, 2)),
        shutdown(100, 5, 60, 10),
    )
    assert home.sql(TOKENS) == [(50, 7, 60, 10)]


@pytest.mark.parametrize("totals", [(400, 14, 160), (300, 9, 100)], ids=["of all runs", "of the last run"])
def test_older_releases_have_their_input_counted_at_shutdown(home, totals):
    first = [event("assistant.message", content="One.", outputTokens=5), shutdown(100, 5, 60)]
    second = [event("assistant.message", content="Two.", outputTokens=9), shutdown(*totals)]
    scan(home, *first, event("session.resume", context=CONTEXT), *second)
    assert home.sql(TOKENS) == [(240, 14, 160, 0)]


def test_a_fork_holds_only_its_own_work_even_without_its_origin(home):
    history = stamped([prompt("One."), *create("c1", "a"), event("session.usage_record", usage=usage(9, 1))])
    marker = event("session.info", infoType="fork", message=f'Forked from "One." ({FIRST}) as "x" ({FORK}).')
    own = stamped([marker, prompt("Two."), *create("c2", "b")], 11)
    home.write(LOG.replace(FIRST, FORK), start(FORK, 10) + history + own)
    home.scan()
    assert (said(home), home.touches()) == ([("prompt", "Two.")], [("create", f"{CWD}/b")])

    note = event("session.info", infoType="fork", message=f'Forked this session into "x" ({FORK}).')
    home.write(LOG, start() + history + stamped([note], 20))
    home.scan()
    assert (home.touches(FIRST), home.sql(TOKENS)) == ([("create", f"{CWD}/a")], [(9, 1, 0, 0)])
    origins = """SELECT f.agent_session_id, o.agent_session_id
        FROM sessions f JOIN sessions o ON o.id = f.forked_from_id"""
    assert home.sql(origins) == [(FORK, FIRST)]


def test_a_turn_that_a_rewind_removes_from_the_file_is_kept(home):
    scan(home, prompt("One."), prompt("Two."), *create("c1", "a"))
    home.write("rewound", start() + stamped([prompt("One.")]) + stamped([prompt("Three.")], 9)).replace(
        home.path / LOG
    )
    home.scan()
    assert (home.texts("prompt"), home.touches()) == (["One.", "Two.", "Three."], [("create", f"{CWD}/a")])


def test_a_record_cut_short_and_written_again_on_the_same_line_is_read(home):
    started, ended = (jsonl([record]) for record in stamped(create("c1", "a")))
    home.write(LOG, jsonl(start()) + started[:70] + started + ended)
    assert home.scan()["skipped"] == 1
    assert home.touches() == [("create", f"{CWD}/a")]


def test_an_event_split_by_raw_newlines_is_rejoined(home):
    events = stamped([*bash("c1", "rm -v a", "one\ntwo\n<exited with exit code 0>"), prompt("Next.")])
    for line in jsonl(start() + events).replace(b"\\n", b"\n").splitlines(keepends=True):
        home.append(LOG, line)
        home.scan()
    assert home.sql("SELECT status, output FROM tool_calls") == [("ok", "one\ntwo")]
    assert (home.texts("prompt"), home.sql("SELECT skipped FROM source")) == (["Next."], [0])


def test_half_an_emoji_does_not_lose_its_event(home):
    scan(home, prompt("Cut \ud83d"))
    assert home.texts("prompt") == ["Cut \ufffd"]


def test_unknown_events_are_counted_by_version(home):
    scan(home, event("hook.start"), event("session.idle") | {"ephemeral": True}, event("session.teleport"))
    assert [json.loads(counts) for counts in home.sql("SELECT unknown FROM source")] == [
        {"1.0.102 session.teleport": 1}
    ]


@pytest.mark.parametrize("name", ["saved/full.jsonl", f".copilot/session-state/{FIRST}.jsonl"])
def test_a_file_under_another_name_is_recognized(home, name):
    home.scan(home.write(name, start() + stamped([prompt("Go.")])))
    assert home.sql("SELECT agent, agent_session_id, title FROM sessions") == [("copilot", FIRST, "Go.")]


def test_a_forks_totals_count_without_those_of_its_origin(home):
    history, own = (
        stamped([prompt("One."), shutdown(100, 5)]),
        stamped([prompt("Two."), shutdown(130, 7)], 11),
    )
    home.write(LOG.replace(FIRST, FORK), start(FORK, 10) + history + own)
    assert (home.scan()["skipped"], home.sql(TOKENS)) == (0, [(30, 2, 0, 0)])
