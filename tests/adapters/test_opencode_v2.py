"""The tables of opencode 2."""

import pytest

from tests.adapters.opencode_builder import CWD, Database, DatabaseV2, edit


@pytest.fixture
def agent(home):
    writer = DatabaseV2(home)
    yield writer
    writer.db.close()


def text(words, kind="text"):
    return {"type": kind, "text": words}


def test_each_kind_of_message_is_read(home, agent):
    agent.session(title="Prices")
    agent.add("model-switched", model={"id": "coder"})
    agent.add("user", text="Go")
    agent.add("user", text="Quickly", created=agent.now)
    agent.add("synthetic", text="A reminder")
    agent.step(text("Hm.", "reasoning"), text("Done."))
    agent.add("shell", command="rm mine.txt", status="exited", exit=0)
    agent.add("compaction", status="completed", reason="auto", summary="So far: prices.")
    agent.add("idle", outcome="succeeded")
    agent.add("hologram")
    home.scan()
    assert home.sql("SELECT cwd, repo, model, title FROM sessions") == [(CWD, CWD, "coder", "Prices")]
    assert home.sql("SELECT kind, text FROM messages ORDER BY seq") == [
        ("prompt", "Go"),
        ("prompt", "Quickly"),
        ("thinking", "Hm."),
        ("reply", "Done."),
        ("command", "!rm mine.txt"),
        ("notice", "So far: prices."),
    ]
    assert home.sql("SELECT count(DISTINCT seq) FROM messages") == [6]
    assert home.sql("SELECT input_tokens, output_tokens FROM usage") == [(100, 25)]
    assert home.sql("SELECT unknown FROM source") == ['{"2.0.5 message/hologram": 1}']
    assert home.touches() == []


def test_calls_give_statuses_and_touches(home, agent):
    agent.session()
    files = [{"file": "c.py", "patch": "--- c.py\n+++ c.py\n@@ -3,1 +3,1 @@\n-x\n+y\n", "status": "modified"}]
    refusal = {"type": "permission.rejected", "message": "No."}
    agent.step(
        agent.tool("write", {"path": "a.py", "content": "1\n"}, "Created file successfully: a.py"),
        agent.tool("write", {"path": "b.py", "content": "2\n"}, "Wrote file successfully: b.py"),
        agent.tool("edit", {"path": "c.py", "oldString": "x", "newString": "y"}, metadata={"files": files}),
        agent.tool("shell", {"command": "rm d.py"}, metadata={"status": "completed", "exit": 0}),
        agent.tool("shell", {"command": "sleep 999 && rm e.py"}, metadata={"timeout": True}),
        agent.tool("shell", {"command": "npm start"}, metadata={"status": "running", "shellID": "sh_1"}),
        agent.tool("write", {"path": "f.py", "content": ""}, status="error", error=refusal),
    )
    home.scan()
    statuses = ["ok", "ok", "ok", "ok", "failed", "unknown", "denied"]
    assert home.sql("SELECT status FROM tool_calls ORDER BY seq") == statuses
    assert home.sql("SELECT op, path, diff FROM touches ORDER BY seq") == [
        ("create", f"{CWD}/a.py", "@@ -0,0 +1,1 @@\n+1\n"),
        ("modify", f"{CWD}/b.py", "@@ -0,0 +1,1 @@\n+2\n"),
        ("modify", f"{CWD}/c.py", "@@ -3,1 +3,1 @@\n-x\n+y\n"),
        ("delete", f"{CWD}/d.py", None),
    ]


def test_a_row_is_followed_as_it_is_updated(home, agent):
    agent.session()
    call = agent.tool("shell", '{"comm', status="streaming")
    step = agent.add("assistant", content=[call])
    seen = []
    for status in ("streaming", "running", "completed"):
        if status != "streaming":
            call["state"] = {"status": status, "input": {"command": "rm a.py"}, "metadata": {"exit": 0}}
        agent.update(step, content=[call])
        home.scan()
        seen.append(home.sql("SELECT status FROM tool_calls"))
    assert seen == [[], ["pending"], ["ok"]]
    assert home.touches() == [("delete", f"{CWD}/a.py")]


def test_forks_and_subagents_are_linked(home, agent):
    agent.session()
    agent.add("user", text="Delegate")
    asked_at = agent.now
    agent.step(agent.tool("subagent", {"description": "x"}, call_id="c1", metadata={"sessionID": "ses_sub"}))
    agent.session("ses_sub", parent="ses_main")
    agent.add("user", "ses_sub", text="You are a subagent spawned by another session.\nLook")
    agent.session("ses_fork", forked_from="ses_main")
    agent.add("user", "ses_fork", created=asked_at, text="Delegate")
    agent.add("user", "ses_fork", text="Otherwise")
    home.scan()
    (main,) = home.sql("SELECT id FROM sessions WHERE agent_session_id = 'ses_main'")
    links = "SELECT parent_id, parent_call_id, forked_from_id FROM sessions ORDER BY started_at"
    assert home.sql(links) == [(None, None, None), (main, "c1", None), (None, None, main)]
    assert home.texts("prompt") == ["Delegate", "Look", "Otherwise"]


def test_relative_paths_follow_a_session_that_moved(home, agent):
    agent.session(folder="/home/dev/new")
    agent.step(agent.tool("write", {"path": "a.py", "content": ""}, "Created file successfully: a.py"))
    agent.add("location-switched", previous={"location": {"directory": CWD}})
    agent.step(agent.tool("write", {"path": "b.py", "content": ""}, "Created file successfully: b.py"))
    home.scan()
    assert home.touches() == [("create", f"{CWD}/a.py"), ("create", "/home/dev/new/b.py")]


@pytest.mark.parametrize("old_tables", ["frozen", "dropped"])
def test_a_session_taken_over_from_1x_is_stored_once(home, old_tables):
    old = Database(home)
    session = old.session()
    asked, step = old.turn(session, "Before", (*edit("a.py"), "c1"), reply="Edited.")
    home.scan()
    new = DatabaseV2(home, now=old.now)
    new.session(created=session["time"]["created"])
    new.add("user", name=asked["id"], created=asked["time"]["created"], text="Before")
    call = new.tool(*edit("a.py")[:2], call_id="c1")
    new.step(call, text("Edited."), name=step["id"], created=step["time"]["created"])
    new.add("user", text="After")
    if old_tables == "dropped":
        new.db.executescript("DROP TABLE part; DROP TABLE message; DROP TABLE session")
    home.scan()
    assert (home.texts("prompt"), home.texts("reply")) == (["Before", "After"], ["Edited."])
    assert home.touches() == [("modify", f"{CWD}/a.py")]
    assert home.sql("SELECT input_tokens FROM usage") == [100]


def test_parts_in_a_table_of_their_own_are_reported_once_as_a_change_of_format(home, agent):
    agent.session()
    agent.db.executescript("CREATE TABLE session_part (id); INSERT INTO session_part VALUES ('p')")
    for words in ("Go", "On"):
        agent.add("user", text=words)
        home.scan()
    assert home.sql("SELECT unknown FROM source") == ['{"2.0.5 table/session_part": 1}']
