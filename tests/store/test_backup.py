import resource
import sqlite3
from contextlib import closing

import pytest

from tests.support.transcripts import Claude


@pytest.fixture
def good(home):
    """The bytes of a good backup, which lies in copy.db."""
    Claude(home).prompt("Go").write("cart.py").save()
    home.scan()
    assert home.cli("backup", "copy.db").returncode == 0
    return (home.path / "copy.db").read_bytes()


def scribble_on(home, name, change):
    ((page, size),) = home.sql(
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?", name
    )
    data = home.store.read_bytes()
    start, end = (page - 1) * size, page * size
    home.store.write_bytes(data[:start] + change(data[start:end]) + data[end:])


SPOILERS = {
    "a table": lambda home: scribble_on(home, "record", lambda page: b"\xff" * len(page)),
    "an index": lambda home: scribble_on(home, "touch_path", lambda page: page.replace(b"cart", b"dart")),
    "cut short": lambda home: home.store.write_bytes(home.store.read_bytes()[:30_000]),
    "emptied": lambda home: home.store.write_bytes(b""),
}


def copies(home):
    return [path.read_bytes() for path in home.path.glob("*copy.db*")]


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_damaged_store_never_replaces_a_good_backup(home, good, spoiler):
    SPOILERS[spoiler](home)
    done = home.cli("backup", "--force", "copy.db")
    assert (done.returncode, copies(home)) == (1, [good])
    assert ("no store" if spoiler == "emptied" else f"{home.store} is damaged") in done.stderr


def test_a_copy_that_cannot_be_finished_leaves_the_good_backup(home, good):
    limit = (len(good) // 2,) * 2
    done = home.run(
        "backup", "--force", "copy.db", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert (done.returncode, "cannot write" in done.stderr, copies(home)) == (1, True, [good])


def test_the_log_of_the_replaced_file_is_not_applied_to_the_new_one(home, good):
    with closing(sqlite3.connect("copy.db", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; DELETE FROM touch")
        log = (home.path / "copy.db-wal").read_bytes()
    home.write("copy.db-wal", log)
    home.cli("backup", "--force", "copy.db")
    with closing(sqlite3.connect("copy.db")) as db:
        assert db.execute("SELECT count(*) FROM touches").fetchone() == (1,)


@pytest.mark.parametrize("version", [1, 99])
def test_any_format_is_copied_as_it_is(home, good, version):
    home.sql(f"PRAGMA user_version = {version}")
    assert home.cli("backup", "--force", "copy.db").returncode == 0
    with closing(sqlite3.connect("copy.db")) as db:
        assert [*db.execute("PRAGMA user_version"), *home.sql("PRAGMA user_version")] == [(version,), version]
