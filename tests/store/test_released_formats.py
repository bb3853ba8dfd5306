"""A store that a release wrote opens, whole, in every later one. The dumps never change."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.transcripts import Claude
from touchlog.store import migrations
from touchlog.store.exact import ExactText, exact_texts
from touchlog.store.journal import acts, versions
from touchlog.store.opening import reading
from touchlog.store.reading.todos import open_todos


def dump_of_format(version):
    return Path(__file__).with_name(f"format-{version}.sql").read_text(encoding="utf-8")


def put_in_place(home, version):
    home.store.parent.mkdir(parents=True)
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript(dump_of_format(version))


def restore(home, version):
    put_in_place(home, version)
    home.scan()


@pytest.fixture
def released(home):
    restore(home, 1)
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
    without = ["transcript", "transcript_gone", "kind", "branch"]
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


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_migrations_still_make_each_released_format(version):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrations.migrate(db, 0, migrations.MIGRATIONS[:version])
        assert schema(db) == schema_made_by(dump_of_format(version))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_upgraded_store_has_the_schema_of_a_new_one(home, version):
    restore(home, version)
    with reading() as upgraded, reading(home.path / "absent.db") as new:
        assert schema(upgraded) == schema(new)


def format_2_history(home):
    chat = Claude(home).prompt("Add a cart").write("cart.py", "\titems = []").prompt("Rename it")
    chat.edit("cart.py", "items", "cart").call("TaskCreate", subject="Test it").result("Task #1").save()
    Claude(home, "secret").prompt("Forgotten").save()


def test_format_2_gives_its_texts_and_knows_its_records(home):
    restore(home, 2)
    with reading() as db:
        (session,) = home.sql("SELECT id FROM sessions")
        written, edited = exact_texts(db, home.sql("SELECT id FROM touches")).values()
        assert [todo.text for todo in open_todos(db, session)] == ["Test it"]
    assert (written, edited.edits[0][:2]) == (ExactText(None, "\titems = []", ()), ("items", "cart"))
    assert home.sql("SELECT turn FROM touches ORDER BY position") == [1, 2]
    without = ["transcript", "transcript_gone", "branch"]
    before = home.public_rows(without), home.sql("SELECT hash FROM content")
    by_branch = [(row["branch"], row["requests"]) for row in home.json("report", "--by", "branch")]
    assert by_branch == [("main", len(home.sql("SELECT seq FROM usage WHERE branch IS NULL")))]
    format_2_history(home)
    home.scan()
    assert (home.public_rows(without), home.sql("SELECT hash FROM content")) == before
    assert home.sql("SELECT DISTINCT branch FROM usage") == ["main"]


def test_format_3_gives_its_versions_and_acts_and_knows_its_records(home):
    put_in_place(home, 3)  # a scan would drop a version as old as this
    without = ["transcript", "transcript_gone"]
    before = home.public_rows(without)
    with reading() as db:
        (version,) = versions.versions_at(db, "/work/shop", ["notes.md"])
        assert versions.stored_data(db, version) == b"By hand\n"
        assert [(act.kind, act.turn) for act in acts.acts_on(db, [2])] == [("undo", 2)]
    format_2_history(home)
    home.scan()
    assert (home.public_rows(without), len(before["touches"])) == (before, 2)
