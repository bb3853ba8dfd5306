"""opencode's older JSON tree, and its exports."""

import json
import shutil

import pytest

from tests.adapters.opencode_builder import CWD, DATA, Database, Writer, bash, edit


def write_all(home, files):
    for name, item in files.items():
        home.write(name, item)


def forked_history():
    agent = Writer()
    session = agent.session(version="1.1.53")
    tool, arguments, _ = edit("a.py")
    versions = {"filediff": {"before": "# top\na = 1\n", "after": "# top\na = 2\n"}}
    agent.turn(session, "One", (tool, arguments, versions), reply="Edited.")
    agent.retitle(session, "Work")
    fork = agent.fork(session, "ses_fork")
    agent.turn(fork, "Two", bash("rm b.py"), reply="Removed.")
    return agent, session, fork


def test_the_tree_is_read_and_a_forks_copies_are_left_out(home):
    write_all(home, forked_history()[0].tree())
    home.write(f"{DATA}/storage/session_diff/ses_main.json", "[]")
    home.scan()
    assert home.sql("SELECT agent_session_id, cwd, repo, model, title FROM sessions ORDER BY started_at") == [
        ("ses_main", CWD, CWD, "coder", "Work"),
        ("ses_fork", CWD, CWD, "coder", "Work (fork #1)"),
    ]
    assert home.sql("SELECT text FROM messages ORDER BY seq") == ["One", "Edited.", "Two", "Removed."]
    assert home.touches("ses_fork") == [("delete", f"{CWD}/b.py")]
    assert home.sql("SELECT diff FROM touches WHERE op = 'modify'") == [
        "@@ -1,2 +1,2 @@\n # top\n-a = 1\n+a = 2\n"
    ]
    assert home.sql("SELECT input_tokens FROM usage") == [100, 100]
    assert home.sql("SELECT name FROM source WHERE skipped OR yields_nothing OR unknown IS NOT NULL") == []


def test_the_order_in_which_the_trees_files_appear_does_not_matter(home, monkeypatch):
    files = forked_history()[0].tree()
    for kind in ("prt_", "msg_", "ses_"):
        write_all(home, {name: item for name, item in files.items() if item["id"].startswith(kind)})
        home.scan()
    backwards = home.public_rows()
    shutil.rmtree(home.path / DATA)
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "forwards.db"))
    for kind in ("ses_", "msg_", "prt_"):
        write_all(home, {name: item for name, item in files.items() if item["id"].startswith(kind)})
        home.scan()
    assert home.texts("prompt") == ["One", "Two"]
    assert home.public_rows() == backwards


def test_a_tree_read_while_it_is_written_gives_the_rows_of_reading_once(home, monkeypatch):
    agent = Writer()
    agent.store = lambda item: home.write(next(n for n, i in agent.tree().items() if i is item), item)
    agent.after_each_write = home.scan
    agent.turn(agent.session(), "Go", edit("a.py"))
    live = home.public_rows()
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "afresh.db"))
    home.scan()
    assert home.touches() == [("modify", f"{CWD}/a.py")]
    assert home.public_rows() == live


def test_a_part_is_read_again_once_its_half_written_message_is_whole(home):
    agent = Writer()
    asked = agent.prompt(agent.session(), "Go")
    write_all(home, agent.tree())
    name = f"{DATA}/storage/message/ses_main/{asked['id']}.json"
    home.write(name, json.dumps(asked)[:20])
    home.scan()
    home.write(name, asked)
    home.scan()
    assert home.texts("prompt") == ["Go"]


def test_the_database_wins_for_its_sessions_and_the_tree_keeps_the_others(home):
    agent = Database(home, log=False)
    session = agent.session()
    agent.turn(session, "In both", edit("a.py"))
    write_all(home, agent.tree())
    agent.turn(session, "Only in the database", edit("b.py"))
    left = Writer()
    left.now = agent.now
    left.turn(left.session("ses_left"), "Never imported", edit("c.py"))
    write_all(home, left.tree())
    home.scan()
    assert home.texts("prompt") == ["In both", "Only in the database", "Never imported"]
    assert home.touches() == [("modify", f"{CWD}/{name}.py") for name in "abc"]
    assert home.sql("SELECT count(*) FROM usage") == [3]


def test_a_tree_outside_opencodes_folder_is_told_by_its_content(home):
    write_all(home, {f"backup/{name}": item for name, item in forked_history()[0].tree().items()})
    home.scan(home.path / "backup")
    assert home.texts("prompt") == ["One", "Two"]


def test_exports_are_told_by_their_content_and_a_bad_message_costs_only_itself(home):
    agent, session, fork = forked_history()
    export = agent.export(fork)
    export["messages"].insert(0, {"info": {}})
    home.scan(home.write("main.jsonl", agent.export(session)), home.write("fork.txt", json.dumps(export)))
    assert (home.texts("prompt", "ses_main"), home.texts("prompt", "ses_fork")) == (["One"], ["Two"])
    assert home.touches() == [("modify", f"{CWD}/a.py"), ("delete", f"{CWD}/b.py")]
    assert home.sql("SELECT skipped FROM source ORDER BY name") == [1, 0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_powershell_has_redirected_to_a_file_is_recognized(home, encoding):
    agent = Writer()
    session = agent.session()
    agent.turn(session, "Grüße")
    home.scan(
        home.write("export.json", json.dumps(agent.export(session), ensure_ascii=False).encode(encoding))
    )
    assert home.texts("prompt") == ["Grüße"]


def test_an_export_of_a_session_in_the_database_adds_nothing(home):
    agent = Database(home)
    session = agent.session()
    agent.turn(session, "Go", edit("a.py"))
    home.scan()
    before = home.public_rows()
    home.scan(home.write("export.json", agent.export(session)))
    assert home.public_rows() == before
