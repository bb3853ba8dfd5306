"""A store that a release wrote opens, whole, in every later one.

Until format 2 is released, `python -m tests.store.test_released_formats` writes its dump anew.
"""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.home import Home
from tests.support.transcripts import Claude
from touchlog.store import migrations
from touchlog.store.connection import APPLICATION_ID, reading
from touchlog.store.exact import ExactText, exact_texts
from touchlog.store.todos import open_todos

DUMP = Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8")
FORMAT_2 = Path(__file__).with_name("format-2.sql")


@pytest.fixture
def released(home):
    home.store.parent.mkdir(parents=True)
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript(DUMP)
    home.scan()
    return home


def test_format_1_answers_queries(released):
    assert [(t["agent"], t["op"], t["prompt"]) for t in released.json("who", "/work/shop/basket.py")] == [
        ("codex", "rename", "Rename the cart, 购物车"),
        ("claude-code", "create", "Add a cart"),
    ]
    assert {view: len(rows) for view, rows in released.public_rows().items()} == {
        "sessions": 4,
        "messages": 5,
        "tool_calls": 5,
        "usage": 5,
        "touches": 4,
    }
    assert [len(released.json("search", word)) for word in ("cart", "购物", "forgotten")] == [5, 1, 0]
    assert [child["agent_session_id"] for child in released.json("show", "claude-1")["subagents"]] == ["a1"]


def test_its_records_are_known_when_they_are_read_again(released):
    """The keys and the hashes of what was forgotten are part of the format."""
    without = ["transcript", "transcript_gone", "kind"]
    before = released.public_rows(without)
    Claude(released).prompt("Add a cart").write("cart.py").save()
    Claude(released, "secret").prompt("Forgotten").save()
    released.scan()
    assert released.public_rows(without) == before


def schema(db):
    return set(db.execute("SELECT name, sql FROM sqlite_master WHERE name NOT GLOB 'search_*'"))


def schema_made_by(script):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(script)
        return schema(db)


def test_the_first_migration_still_makes_format_1():
    first = Path(migrations.__file__).with_name("0001_initial.sql").read_text(encoding="utf-8")
    assert schema_made_by(first) == schema_made_by(DUMP)


def test_a_new_store_and_an_upgraded_one_both_have_format_2(released):
    pinned = schema_made_by(FORMAT_2.read_text(encoding="utf-8"))
    for store in (released.store, released.path / "absent.db"):
        with reading(store) as db:
            assert schema(db) == pinned, __doc__


def format_2_history(home):
    chat = Claude(home).prompt("Add a cart").write("cart.py", "\titems = []").prompt("Rename it")
    chat.edit("cart.py", "items", "cart").call("TaskCreate", subject="Test it").result("Task #1").save()
    Claude(home, "secret").prompt("Forgotten").save()


def test_format_2_gives_its_texts_and_knows_its_records(home):
    home.store.parent.mkdir(parents=True)
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript(FORMAT_2.read_text(encoding="utf-8"))
    with reading() as db:
        (session,) = home.sql("SELECT id FROM sessions")
        written, edited = exact_texts(db, home.sql("SELECT id FROM touches")).values()
        assert [todo.text for todo in open_todos(db, session)] == ["Test it"]
    assert (written, edited.edits[0][:2]) == (ExactText(None, "\titems = []", ()), ("items", "cart"))
    assert home.sql("SELECT turn FROM touches ORDER BY position") == [1, 2]
    without = ["transcript", "transcript_gone"]
    before = home.public_rows(without), home.sql("SELECT hash FROM content")
    format_2_history(home)
    home.scan()
    assert (home.public_rows(without), home.sql("SELECT hash FROM content")) == before


def write_format_2_dump():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ["HOME"] = os.path.realpath(folder)
        home = Home(os.environ["HOME"])
        format_2_history(home)
        home.scan()
        home.cli("forget", "secret")
        with closing(sqlite3.connect(home.store)) as db:
            db.execute("UPDATE owner SET store = 'f2', machine = 'laptop', user = 'dev'")
            db.execute("UPDATE source SET name = replace(name, ?, '/home/dev')", (str(home.path),))
            db.execute(
                "UPDATE source SET path = CAST(name AS BLOB), signature = 0, position = NULL, state = NULL"
            )
            # Python dumps the search index twice: as its own tables, and as rows that cannot be loaded.
            dumped = [line for line in db.iterdump() if not line.startswith('INSERT INTO "search" ')]
    lines = ["-- A store of format 2. Once that is released, this must never change.", *dumped]
    lines += [f"PRAGMA application_id = {APPLICATION_ID};", "PRAGMA user_version = 2;", ""]
    FORMAT_2.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    write_format_2_dump()
