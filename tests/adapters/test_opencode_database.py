"""Following opencode's database while it changes."""

import sqlite3
from contextlib import closing

import pytest

from tests.adapters.opencode_builder import CWD, DATA, Database, DatabaseV2, bash, connect, edit
from touchlog.ingest import readers
from touchlog.ingest.stat import stat_source
from touchlog_adapters import Registry
from touchlog_adapters.agents.opencode import database

with_and_without_the_log = pytest.mark.parametrize("agent", ["log", "no log"], indirect=True)


@pytest.fixture
def agent(home, request):
    writer = Database(home, log=getattr(request, "param", "log") == "log")
    yield writer
    writer.db.close()


@pytest.fixture
def on_open(monkeypatch):
    """Functions that are given each connection to an agent's database."""
    hooks, open_database = [], readers.open_database

    def opened(path):
        db = open_database(path)
        for hook in hooks:
            hook(db)
        return db

    monkeypatch.setattr(readers, "open_database", opened)
    return hooks


def read_afresh(home, monkeypatch):
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / "afresh.db"))
    home.scan()
    return home.public_rows()


def test_a_message_without_its_session_is_a_counted_skip(home, agent):
    lost, kept = agent.session("ses_lost"), agent.session()
    agent.prompt(lost, "One")
    agent.prompt(kept, "Two")
    agent.db.execute("PRAGMA foreign_keys = OFF")
    agent.db.execute("DELETE FROM session WHERE id = ?", (lost["id"],))
    assert (home.scan()["skipped"], home.texts("prompt")) == (1, ["Two"])


def test_a_message_is_read_again_if_the_database_failed_on_it(home, agent, on_open):
    def refuse_data(_action, table, column, *_):
        return sqlite3.SQLITE_DENY if (table, column) == ("message", "data") else sqlite3.SQLITE_OK

    session = agent.session()
    agent.prompt(session, "One")
    on_open.append(lambda db: db.set_authorizer(refuse_data))
    assert home.scan()["skipped"] == 0
    on_open.clear()
    agent.prompt(session, "Two")
    home.scan()
    assert home.texts("prompt") == ["One", "Two"]


def test_a_row_without_an_id_leaves_a_state_that_can_be_restored(home, agent):
    agent.turn(agent.session(), "Go")
    agent.db.execute("INSERT INTO part VALUES (NULL, 'msg_gone', 'ses_main', 1, 1, '{}')")
    path = home.path / DATA / "opencode.db"
    parser, later = (database.Database(Registry().get("opencode"), path) for _ in range(2))
    list(parser.read(agent.db))
    later.restore(*parser.save())
    assert later.state == parser.state


def test_reading_after_every_write_gives_the_rows_of_reading_once(home, monkeypatch):
    home.configure("observe: true")
    agent = Database(home, log=False)
    session = agent.session()
    agent.after_each_write = home.scan
    agent.prompt(session, "Go")
    step = agent.step(session)
    first, second = agent.begin(step, *bash("make")[:2]), agent.begin(step, *edit("a.py")[:2])
    agent.finish(second, edit("a.py")[2])
    agent.finish(first, {"exit": 0})
    agent.say(step, "Done.")
    agent.end(step, changed=["a.py", "built"])
    agent.retitle(session, "Late title")
    assert home.touches() == [("write", f"{CWD}/built"), ("modify", f"{CWD}/a.py")]
    assert home.sql("SELECT title FROM sessions") == ["Late title"]
    assert home.public_rows() == read_afresh(home, monkeypatch)


def test_a_second_update_in_the_same_millisecond_is_seen(home, agent):
    running = agent.begin(agent.step(agent.session()), *edit("a.py")[:2])
    home.scan()
    agent.tick = lambda: agent.now
    agent.finish(running)
    home.scan()
    assert home.touches() == [("modify", f"{CWD}/a.py")]


def test_a_call_that_outlasts_other_sessions_is_still_followed(home, agent):
    running = agent.begin(agent.step(agent.session()), *edit("a.py")[:2])
    agent.now += 3_600_000
    agent.turn(agent.session("ses_other"), "Meanwhile")
    home.scan()
    agent.finish(running)
    home.scan()
    assert home.touches() == [("modify", f"{CWD}/a.py")]


@with_and_without_the_log
def test_rows_that_take_the_places_of_undone_ones_are_read(home, agent):
    session = agent.session()
    agent.turn(session, "Keep")
    undone = agent.turn(session, "Undo", edit("a.py"))
    home.scan()
    agent.undo(*undone)
    agent.turn(session, "Instead", edit("b.py"))
    home.scan()
    assert home.texts("prompt") == ["Keep", "Undo", "Instead"]
    assert home.touches() == [("modify", f"{CWD}/a.py"), ("modify", f"{CWD}/b.py")]


def test_the_log_keeps_a_turn_that_was_undone_before_it_was_read(home, agent, monkeypatch):
    session = agent.session()
    agent.turn(session, "Keep")
    undone = agent.turn(session, "Undo", edit("a.py"), reply="Changed.")
    home.scan()
    before = home.public_rows()
    agent.undo(*undone)
    assert read_afresh(home, monkeypatch) == before
    assert home.touches() == [("modify", f"{CWD}/a.py")]


def test_the_log_tells_of_an_old_sessions_new_title(home, agent, monkeypatch):
    monkeypatch.setattr(database, "_MAX_RECENT", 1)
    old = agent.session()
    agent.turn(old, "Old")
    agent.turn(agent.session("ses_new"), "New")
    home.scan()
    agent.retitle(old, "Renamed")
    home.scan()
    assert home.sql("SELECT title FROM sessions ORDER BY started_at") == ["Renamed", "New"]


@with_and_without_the_log
def test_work_after_a_backup_was_restored_is_read(home, agent):
    session = agent.session()
    agent.turn(session, "Backed up")
    with closing(sqlite3.connect(":memory:")) as backup:
        agent.db.backup(backup)
        for n in range(3):
            agent.turn(session, f"Lost {n}")
        home.scan()
        backup.backup(agent.db)
    agent.turn(session, "After", edit("a.py"))
    home.scan()
    assert home.texts("prompt") == ["Backed up", "Lost 0", "Lost 1", "Lost 2", "After"]
    assert home.touches() == [("modify", f"{CWD}/a.py")]


def test_small_pages_give_the_same_rows(home, agent, monkeypatch):
    session = agent.session()
    for n in range(3):
        agent.undo(*agent.turn(session, f"Undone {n}", edit("u.py")))
        agent.turn(session, f"Prompt {n}", edit(f"{n}.py"))
    home.scan()
    whole = home.public_rows()
    for limit, value in (("_PAGE_BYTES", 1), ("_PAGE_ROWS", 2), ("_PAGE_EVENTS", 5)):
        monkeypatch.setattr(database, limit, value)
    assert read_afresh(home, monkeypatch) == whole


def test_a_new_turn_costs_no_more_in_a_larger_database(home, agent, on_open):
    def instructions_for_a_turn(more_sessions):
        for _ in range(more_sessions):
            agent.turn(session := agent.session(agent.new_id("ses")), "Earlier", edit("a.py"))
        home.scan()
        agent.undo(*agent.turn(session, "Undone"))
        agent.turn(session, "Now", edit("b.py"))
        counted = []
        on_open[:] = [lambda db: db.set_progress_handler(lambda: counted.append(1), 1)]
        home.scan()
        on_open.clear()
        return len(counted)

    small = instructions_for_a_turn(10)
    assert instructions_for_a_turn(70) < small * 1.2


def test_the_saved_state_holds_no_text(home, agent):
    session = agent.session(title="Marmalade")
    agent.prompt(session, "Marmalade")
    agent.begin(agent.step(session), *bash("echo Marmalade")[:2])
    home.scan()
    ((state, unfinished),) = home.sql("SELECT state, unfinished FROM source")
    assert b"Marmalade" not in state + unfinished


def test_the_login_tables_are_never_read(home, agent, on_open):
    DatabaseV2(home).db.close()
    for table in ("account", "control_account", "credential", "session_share"):
        agent.db.executescript(f"CREATE TABLE {table} (secret text); INSERT INTO {table} VALUES ('x')")
    session = agent.session()
    agent.undo(*agent.turn(session, "Undone"))
    agent.turn(agent.fork(session, "ses_fork"), "Go", bash("make"), changed=["built"])
    tables = set()

    def note(action, table, *_):
        if action == sqlite3.SQLITE_READ:
            tables.add(table)
        return sqlite3.SQLITE_OK

    on_open.append(lambda db: db.set_authorizer(note))
    home.scan()
    assert tables == {"sqlite_master", "project", "session", "message", "part", "event", "session_message"}


def test_rows_that_are_only_in_the_write_ahead_log_are_read(home, agent):
    agent.turn(agent.session(), "Go")
    with closing(sqlite3.connect(f"{agent.path.as_uri()}?immutable=1", uri=True)) as main_file:
        assert main_file.execute("SELECT name FROM sqlite_master").fetchall() == []
    home.scan()
    assert home.texts("prompt") == ["Go"]


def test_a_database_without_side_files_is_read_where_sqlite_cannot_open_it_read_only(
    home, agent, monkeypatch
):
    agent.turn(agent.session(), "Go")
    agent.db.close()
    real_connect = sqlite3.connect

    def like_apples(name, *arguments, **options):
        if str(name).endswith("opencode.db?mode=ro"):
            name = name.replace("opencode.db", "absent.db")
        return real_connect(name, *arguments, **options)

    monkeypatch.setattr(sqlite3, "connect", like_apples)
    home.scan()
    assert home.texts("prompt") == ["Go"]


def test_reading_neither_changes_the_database_nor_looks_like_a_change(home, agent):
    agent.turn(agent.session(), "Go")
    agent.db.close()
    before = agent.path.read_bytes(), stat_source(str(agent.path), is_database=True)
    home.scan()
    assert home.texts("prompt") == ["Go"]
    assert (agent.path.read_bytes(), stat_source(str(agent.path), is_database=True)) == before


def test_every_channels_database_is_read_and_any_other_by_its_tables(home):
    for name in ("opencode-beta.db", "copy.sqlite"):
        agent = Database(home, name=name)
        agent.turn(agent.session(f"ses_{name[:4]}"), name)
        agent.db.close()
    home.scan()
    assert home.texts("prompt") == ["opencode-beta.db"]
    home.scan(agent.path)
    assert home.texts("prompt", "ses_copy") == ["copy.sqlite"]


def test_an_unknown_schema_is_reported_and_an_empty_database_is_not(home):
    with closing(connect(home)) as db:
        db.execute("CREATE TABLE conversation (id text)")
    home.write(f"{DATA}/opencode-dev.db", b"")
    home.scan()
    assert home.sql("SELECT fault FROM source ORDER BY name") == [
        None,
        "its tables are not those of opencode 1 or 2; update touchlog",
    ]


def test_later_tables_are_reported_and_the_frozen_ones_beside_them_are_read(home, agent):
    agent.turn(agent.session(), "Before the upgrade")
    agent.db.execute("CREATE TABLE session_v3 (id text)")
    home.scan()
    assert home.texts("prompt") == ["Before the upgrade"]
    assert home.sql("SELECT fault FROM source") == [
        "its tables are not those of opencode 1 or 2; update touchlog"
    ]
