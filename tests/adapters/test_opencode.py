"""What opencode's messages and parts become. They are read from the database of 1.x."""

import pytest

from tests.adapters.opencode_builder import CWD, Database, bash, edit

DIFFS = "SELECT op, path, from_path, diff FROM touches ORDER BY seq, path"
LINKS = """SELECT s.agent_session_id, p.agent_session_id, s.parent_call_id, f.agent_session_id FROM sessions s
    LEFT JOIN sessions p ON p.id = s.parent_id LEFT JOIN sessions f ON f.id = s.forked_from_id ORDER BY 1"""


@pytest.fixture
def agent(home):
    writer = Database(home)
    yield writer
    writer.db.close()


def test_a_turn_gives_its_session_messages_touches_and_usage(home, agent):
    session = agent.session()
    asked = agent.prompt(session, "Fix @cart.py")
    agent.part(asked, "text", text="Called the Read tool", synthetic=True)
    agent.part(asked, "file", url="file:///cart.py")
    step = agent.step(session)
    agent.say(step, "It is the constant.", "reasoning")
    agent.tool(step, *edit("cart.py"), call_id="call_a")
    agent.say(step, "Fixed.")
    agent.end(step)
    agent.retitle(session, "Cart constant")
    home.scan()
    assert home.sql("SELECT agent, agent_session_id, cwd, repo, model, title FROM sessions") == [
        ("opencode", "ses_main", CWD, CWD, "coder", "Cart constant")
    ]
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Fix @cart.py"),
        ("thinking", "It is the constant."),
        ("reply", "Fixed."),
    ]
    assert home.sql("SELECT call_id, diff, text FROM touches JOIN messages m ON m.seq = prompt_seq") == [
        ("call_a", "@@ -1,1 +1,1 @@\n-a = 1\n+a = 2\n", "Fix @cart.py")
    ]
    tokens = "input_tokens, output_tokens, cache_read_tokens, cache_write_tokens"
    assert home.sql(f"SELECT model, {tokens} FROM usage") == [("coder", 100, 25, 7, 3)]


def test_reasoning_that_is_already_in_the_output_is_not_added(home, agent):
    session = agent.session()
    step = agent.step(session)
    agent.say(step, "Hello.")
    agent.end(step, tokens={"total": 30, "input": 10, "output": 20, "reasoning": 5})
    home.scan()
    assert home.sql("SELECT output_tokens FROM usage") == [20]


def test_an_untitled_session_is_named_by_its_prompt_without_the_quotes_of_run(home, agent):
    session = agent.session()
    agent.turn(session, '"rename \\"a\\" now"')
    agent.turn(session, '"a" or "b"')
    home.scan()
    assert home.texts("prompt") == ['rename "a" now', '"a" or "b"']
    assert home.sql("SELECT title FROM sessions") == ['rename "a" now']


def test_writes_and_patches_give_each_operation_with_its_diff(home, agent):
    patch = (
        "*** Begin Patch\n*** Add File: n.py\n+new\n*** Delete File: d.py\n"
        "*** Update File: o.py\n*** Move to: m.py\n@@\n-x\n+y\n*** End Patch"
    )
    files = [
        {"filePath": f"{CWD}/n.py", "type": "add", "patch": "@@ -0,0 +1,1 @@\n+new\n"},
        {"filePath": f"{CWD}/d.py", "type": "delete", "patch": "@@ -1,1 +0,0 @@\n-old\n"},
        {"filePath": f"{CWD}/o.py", "movePath": f"{CWD}/m.py", "patch": "@@ -4,1 +4,1 @@\n-x\n+y\n"},
    ]
    agent.turn(
        agent.session(),
        "Go",
        ("write", {"filePath": "a.py", "content": "1\n2\n"}, {"exists": False}),
        ("write", {"filePath": f"{CWD}/b.py", "content": "3\n"}, {"exists": True}),
        ("apply_patch", {"patchText": patch}, {"files": files}),
    )
    home.scan()
    assert home.sql(DIFFS) == [
        ("create", f"{CWD}/a.py", None, "@@ -0,0 +1,2 @@\n+1\n+2\n"),
        ("modify", f"{CWD}/b.py", None, "@@ -0,0 +1,1 @@\n+3\n"),
        ("delete", f"{CWD}/d.py", None, "@@ -1,1 +0,0 @@\n-old\n"),
        ("rename", f"{CWD}/m.py", f"{CWD}/o.py", "@@ -4,1 +4,1 @@\n-x\n+y\n"),
        ("create", f"{CWD}/n.py", None, "@@ -0,0 +1,1 @@\n+new\n"),
    ]


def test_the_indentation_that_opencode_cuts_from_a_diff_is_put_back(home, agent):
    cut = "@@ -7,3 +7,3 @@\n if x:\n-    go(1)\n+    go(2)\n \n"
    agent.turn(agent.session(), "Go", edit("a.py", "if x:\n        go(1)", "if x:\n        go(2)", cut))
    home.scan()
    assert home.sql("SELECT diff FROM touches") == [
        "@@ -7,3 +7,3 @@\n     if x:\n-        go(1)\n+        go(2)\n \n"
    ]


def test_only_calls_that_ran_change_files(home, agent):
    session = agent.session()
    agent.prompt(session, "Go")
    step = agent.step(session)
    agent.tool(step, *edit("missed.py")[:2], error="Could not find oldString in the file.")
    agent.tool(step, *edit("ruled.py")[:2], error="The user has specified a rule which prevents you")
    agent.tool(step, *bash("touch refused")[:2], error="The user rejected permission to use this tool")
    agent.tool(step, *bash("touch unapproved")[:2], {"interrupted": True}, error="Tool execution aborted")
    agent.tool(step, *bash("sleep 99 && touch late", None))
    agent.tool(step, *bash("touch early; false", 1))
    agent.tool(step, "bash", {"command": "rm x", "workdir": "src"}, {"exit": 0})
    agent.begin(step, *edit("waiting.py")[:2])
    home.scan()
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == [
        *("failed", "denied", "denied", "failed", "failed", "failed", "ok", "pending")
    ]
    assert home.touches() == [("write", f"{CWD}/early"), ("delete", f"{CWD}/src/x")]


def test_calls_that_share_an_id_are_kept_apart(home, agent):
    session = agent.session()
    agent.turn(session, "One", (*edit("a.py"), "call_0"), (*edit("b.py"), "call_0"))
    agent.turn(session, "Two", (*edit("c.py"), "call_0"))
    home.scan()
    assert home.touches() == [("modify", f"{CWD}/{name}.py") for name in "abc"]


def test_the_persons_own_shell_command_is_a_command_and_no_touch(home, agent):
    session = agent.session()
    agent.turn(session, "Hello")
    agent.prompt(session, "The following tool was executed by the user", synthetic=True)
    answer = agent.message(session, "assistant")
    running = agent.begin(answer, "bash", {"command": "rm mine.txt"}, "01K5QW3ZB7N8XJ4M2R6T9VCDEF")
    home.scan()
    agent.finish(running, {"output": ""})
    home.scan()
    assert (home.texts("prompt"), home.texts("command")) == (["Hello"], ["!rm mine.txt"])
    assert (home.touches(), home.sql("SELECT * FROM tool_calls")) == ([], [])


def test_compaction_interruption_and_subtasks_are_commands_and_notices(home, agent):
    session = agent.session()
    agent.part(agent.message(session, "user"), "subtask", command="review", prompt="Review it all")
    agent.part(agent.message(session, "user"), "compaction", auto=False)
    agent.part(agent.message(session, "user"), "compaction", auto=True)
    summary = agent.step(session, summary=True)
    agent.say(summary, "So far: nothing.")
    agent.end(summary)
    agent.prompt(session, "Continue if you have next steps", synthetic=True)
    agent.end(agent.step(session), error={"name": "MessageAbortedError", "data": {"message": "Aborted"}})
    home.scan()
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("command", "/review"),
        ("command", "/compact"),
        ("notice", "Conversation compacted"),
        ("notice", "So far: nothing."),
        ("notice", "Aborted"),
    ]


def test_a_prompt_typed_during_a_step_is_not_behind_that_steps_changes(home, agent):
    session = agent.session()
    agent.prompt(session, "First")
    step = agent.step(session)
    agent.prompt(session, "Queued")
    agent.tool(step, *edit("a.py"))
    home.scan()
    assert home.sql("SELECT text FROM touches JOIN messages m ON m.seq = prompt_seq") == ["First"]


def test_a_subagent_has_its_own_work_and_names_the_call_that_started_it(home, agent):
    home.configure("observe: true")
    session = agent.session()
    agent.prompt(session, "Delegate")
    step = agent.step(session)
    task = agent.begin(step, "task", {"description": "Generate"}, "call_task")
    child = agent.session("ses_sub", parentID="ses_main")
    agent.turn(child, "Generate it", bash("python gen.py"), changed=["made.py"])
    agent.finish(task, {"sessionId": "ses_sub"})
    agent.tool(step, *bash("make"))
    agent.end(step, changed=["made.py"])
    home.scan()
    assert home.sql(LINKS) == [("ses_main", None, None, None), ("ses_sub", "ses_main", "call_task", None)]
    assert (home.touches("ses_main"), home.touches("ses_sub")) == ([], [("write", f"{CWD}/made.py")])


def test_history_that_a_fork_copied_is_credited_to_the_original_alone(home, agent):
    session = agent.session()
    agent.turn(session, "One", edit("a.py"))
    fork = agent.fork(session, "ses_second")
    agent.turn(fork, "Two", edit("b.py"))
    agent.turn(agent.fork(fork, "ses_third"), "Three")
    home.scan()
    assert home.sql(LINKS) == [
        ("ses_main", None, None, None),
        ("ses_second", None, None, "ses_main"),
        ("ses_third", None, None, "ses_second"),
    ]
    assert [home.texts("prompt", f"ses_{n}") for n in ("main", "second", "third")] == [
        *(["One"], ["Two"], ["Three"])
    ]
    assert home.touches("ses_second") == [("modify", f"{CWD}/b.py")]
    assert home.sql("SELECT sum(input_tokens) FROM usage") == [300]
    assert home.sql("SELECT count(*) FROM record WHERE hidden") == [0]


def test_work_done_after_the_clock_was_set_back_is_no_copy(home, agent):
    session = agent.session()
    agent.turn(session, "One", edit("a.py"))
    fork = agent.fork(session, "ses_fork")
    agent.now -= 600_000
    agent.turn(fork, "Two", edit("b.py"))
    agent.turn(session, "Three")
    home.scan()
    assert (home.texts("prompt", "ses_fork"), home.touches("ses_fork")) == (
        ["Two"],
        [("modify", f"{CWD}/b.py")],
    )
    assert sorted(home.texts("prompt", "ses_main")) == ["One", "Three"]


@pytest.mark.parametrize("observe", [True, False])
def test_a_file_that_only_a_script_explains_is_observed_if_the_user_wants(home, agent, observe):
    home.configure(f"observe: {observe}")
    calls = (edit("a.py"), bash("git status"), bash("python gen.py > gen.log && mv old new"))
    agent.turn(agent.session(), "Go", *calls, changed=["a.py", "gen.log", "made.py", "new/inner.py"])
    home.scan()
    observed = """SELECT path, op, confidence, summary FROM touches JOIN tool_calls USING (call_id)
        WHERE via = 'observed'"""
    expected = [(f"{CWD}/made.py", "write", "likely", "python gen.py > gen.log && mv old new")]
    assert home.sql(observed) == (expected if observe else [])


def test_a_file_that_something_else_may_explain_is_not_observed(home, agent):
    home.configure("observe: true")
    session, other = agent.session(), agent.session("ses_other")
    elsewhere = agent.session("ses_far", directory="/home/dev/blog")
    agent.turn(session, "Two writers", bash("make"), bash("python gen.py"), changed=["two"])
    agent.turn(session, "A plug-in", bash("make"), ("files_save", {"name": "x"}), changed=["plugin"])
    agent.turn(session, "Only reads", bash("ls"), changed=["person"])
    agent.turn(session, "A switch", bash("git checkout other"), changed=["switched"])
    for rival, name in ((elsewhere, "alone"), (other, "contested")):
        running = agent.begin(agent.step(rival), *bash("python slow.py")[:2])
        agent.turn(session, "Beside another", bash("make"), changed=[name])
        agent.finish(running, {"exit": 0})
    home.scan()
    assert home.touches() == [("write", f"{CWD}/alone")]


def test_unknown_types_and_bad_rows_are_counted_and_the_rest_is_read(home, agent):
    session = agent.session()
    broken = agent.prompt(session, "Lost")
    agent.db.execute("UPDATE message SET data = '{' WHERE id = ?", (broken["id"],))
    step = agent.step(session)
    agent.part(step, "hologram")
    agent.part(step, "tool", tool="edit", state=None)
    cut = agent.part(step, "text", text="Lost too")
    agent.db.execute("UPDATE part SET data = '[' WHERE id = ?", (cut["id"],))
    agent.say(step, "Half an emoji: \ud83d")
    agent.end(step)
    agent.log("ses_main", "message.teleported.1", {})
    home.scan()
    assert home.sql("SELECT text FROM messages") == ["Half an emoji: \ufffd"]
    assert home.sql("SELECT skipped, fault FROM source") == [(3, None)]
    assert home.sql("SELECT key, value FROM source, json_each(unknown) ORDER BY 1") == [
        ("1.18.33 event/message.teleported.1", 1),
        ("1.18.33 part/hologram", 1),
    ]
