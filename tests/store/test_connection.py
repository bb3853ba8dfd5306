import os
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from tests.support.transcripts import Claude
from touchlog.errors import StoreError
from touchlog.store.connection import FORMAT, integrity_fault
from touchlog.store.migrations import MIGRATIONS, migrate
from touchlog.store.opening import open_for_writing


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def scribble(path):
    data = path.read_bytes()
    path.write_bytes(data[:20_000] + b"\xff" * (len(data) - 20_000))


SPOILERS = {
    "garbage": (lambda path: path.write_bytes(b"no database at all" * 100), "is damaged .*move it aside"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "is damaged"),
    "scribbled on": (scribble, "is damaged"),
    "newer": (lambda path: execute(path, "PRAGMA user_version = 99"), "newer release.*upgrade touchlog"),
    "foreign": (lambda path: execute(path, "PRAGMA application_id = 0"), "not a touchlog store"),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_store_that_cannot_be_trusted_is_refused_and_left_as_it_is(home, spoiler):
    spoil, message = SPOILERS[spoiler]
    chat = Claude(home).prompt("Go").save()
    home.scan()
    spoil(home.store)
    before = home.store.read_bytes()
    chat.prompt("More").save()
    with pytest.raises(StoreError, match=message):
        home.scan()
    for command in ("sessions", "doctor"):
        assert home.cli(command).returncode == 1
    assert home.store.read_bytes() == before


def test_a_migration_is_applied_whole_or_not_at_all(home):
    Claude(home).prompt("Go").save()
    home.scan()
    (version,) = home.sql("PRAGMA user_version")

    def faulty(db, _):
        db.execute("DELETE FROM record")
        db.execute("SELECT nonsense")

    with closing(open_for_writing(home.store)) as db:
        with pytest.raises(sqlite3.Error):
            migrate(db, version, [*MIGRATIONS, faulty])
        assert (home.sql("PRAGMA user_version"), home.texts("prompt")) == ([FORMAT], ["Go"])
        migrate(db, version, [*MIGRATIONS, lambda db, _: db.execute("CREATE TABLE extra (x)")])
    assert (home.sql("PRAGMA user_version"), home.texts("prompt")) == ([version + 1], ["Go"])


def test_the_search_index_follows_corrected_and_erased_rows(home):
    chat = Claude(home).prompt("walrus").reply("penguin").save()
    Claude(home, "other").prompt("narwhal").save()
    home.scan()
    home.write(chat.path, chat.path.read_text().replace("walrus", "dolphin"))
    home.scan()
    home.cli("forget", "other")
    Claude(home, "third").prompt("orca").save()
    home.scan()
    words = ("walrus", "dolphin", "penguin", "narwhal", "orca")
    assert [len(home.json("search", word)) for word in words] == [0, 1, 1, 0, 1]
    execute(home.store, "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")


def test_a_write_that_fails_part_way_leaves_neither_rows_nor_a_cursor(home):
    home.scan()
    execute(home.store, "CREATE TRIGGER fault BEFORE INSERT ON touch BEGIN SELECT RAISE(ABORT, 'no'); END")
    Claude(home).prompt("Go").write("a").save()
    with pytest.raises(StoreError):
        home.scan()
    assert home.sql("SELECT count(*) FROM record UNION ALL SELECT count(*) FROM source") == [0, 0]
    execute(home.store, "DROP TRIGGER fault")
    home.scan()
    assert (home.texts("prompt"), len(home.touches())) == (["Go"], 1)


@pytest.mark.parametrize("command", ["scan", "sessions"])
def test_side_files_that_kept_a_read_only_mode_are_put_right(home, command):
    chat = Claude(home).prompt("Go").save()
    home.scan()
    with closing(sqlite3.connect(home.store)) as reader:  # which keeps the side files in place
        reader.execute("SELECT * FROM sessions").fetchall()
        side_files = list(home.store.parent.glob("touchlog.db-*"))
        for file in side_files:
            file.chmod(0o400)
        chat.prompt("More").save()
        assert home.run(command).returncode == 0
        assert [file.stat().st_mode & 0o777 for file in side_files] == [0o600, 0o600]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write to any file")
def test_a_store_that_was_read_only_works_once_its_mode_is_restored(home):
    chat = Claude(home).prompt("Go").save()
    home.scan()
    home.store.chmod(0o400)
    chat.prompt("More").save()
    assert (home.run("sessions").returncode, "is read-only" in home.run("scan").stderr) == (0, True)
    home.store.chmod(0o600)
    assert (home.run("scan").returncode, home.texts("prompt")) == (0, ["Go", "More"])


@pytest.mark.parametrize("reason", ["attempt to write a readonly database", "database is locked"])
def test_a_check_that_sqlite_could_not_make_is_no_damage_and_hides_none(reason):
    """These are the words of SQLite 3.44.0, which cannot be loaded beside the one that Python has."""
    unchecked = (f"unable to validate the inverted index for FTS5 table main.search: {reason}",)
    db = mock.Mock()
    db.execute().fetchall.side_effect = [[unchecked], [unchecked, ("row 3 missing from index touch_path",)]]
    assert [integrity_fault(db), integrity_fault(db)] == [None, "row 3 missing from index touch_path"]
