"""A store that a release wrote opens, whole, in every later one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.transcripts import Claude
from touchlog.store import migrations

DUMP = Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8")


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


def test_the_first_migration_still_makes_format_1():
    def schema(script):
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(script)
            return set(db.execute("SELECT name, sql FROM sqlite_master WHERE name NOT GLOB 'search_*'"))

    assert schema(
        Path(migrations.__file__).with_name("0001_initial.sql").read_text(encoding="utf-8")
    ) == schema(DUMP)
