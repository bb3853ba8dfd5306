"""`touchlog import`."""

import functools
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard

from tests.store.test_released_formats import dump_of_format
from tests.support.machines import CART, Machine
from touchlog.cli import importing
from touchlog.store.opening import open_for_writing
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.writer import Writer
from touchlog.team.importing import merge, prepared

OF_THE_MACHINE = ["transcript", "transcript_gone", "machine", "user", "is_local"]


@pytest.fixture
def box(home):
    box = Machine(home, "box", "bob")
    box.repository()
    box.chat = box.claude("cart").prompt("Add a total").write("cart.py", CART).reply("Done.").save()
    box.claude("cart", 1, agent_id="helper").prompt("Test it").write("test_cart.py").save()
    box.write("shop/cart.py", CART)
    box.git("add", ".")
    box.git("commit", "-qm", "Total", minute=5)
    box.scan()
    return box


@pytest.fixture
def laptop(home, box):
    laptop = Machine(home, "laptop")
    laptop.clone(box, minute=10)
    laptop.scan()
    return laptop


def dump(machine):
    with closing(sqlite3.connect(machine.store)) as db:
        return [line for line in db.iterdump() if '"revision"' not in line]


def test_both_machines_then_give_the_same_answers_and_twice_is_once(box, laptop):
    done = laptop.json("import", box.backup())
    assert done == {"machine": "box", "user": "bob", "sessions": 2, "touches": 2, "refused": 0}
    assert laptop.public_rows(OF_THE_MACHINE) == box.public_rows(OF_THE_MACHINE)
    for question in (("who", "cart.py"), ("blame", "cart.py"), ("commit", "HEAD")):
        there, here = (
            [(one["session_id"], one["prompt"], one["user"], one["machine"]) for one in m.json(*question)]
            for m in (box, laptop)
        )
        assert here == there != []
    assert "bob@box" in laptop.cli("who", "cart.py").stdout
    assert "FROM" not in box.cli("who", "cart.py").stdout
    once = dump(laptop)
    assert laptop.json("import", box.backup())["touches"] == 0
    assert dump(laptop) == once


def test_lists_are_filtered_by_user_and_machine(box, laptop):
    laptop.claude("mine").prompt("Tidy").write("tidy.py").save()
    laptop.scan()
    laptop.json("import", box.backup())

    def listed(*options):
        return sorted(one["agent_session_id"] for one in laptop.json("sessions", *options))

    assert listed("--user", "Bob") == listed("--machine", "box") == ["cart", "helper"]
    assert listed("--user", "me") == listed("--machine", "me") == ["mine"]
    assert listed("--user", "ann", "--machine", "box") == []
    done = laptop.cli("sessions", "--user", "eve")
    assert (done.returncode, "one of: ann, bob" in done.stderr) == (2, True)


def test_a_later_backup_adds_to_a_session_and_an_earlier_one_takes_nothing_away(box, laptop):
    early = box.backup("early.db")
    laptop.json("import", early)
    box.chat.prompt("More").write("more.py").record("custom-title", customTitle="Totals").save()
    box.scan()
    for file in (box.backup(), early):
        laptop.json("import", file)
        assert laptop.public_rows(OF_THE_MACHINE) == box.public_rows(OF_THE_MACHINE)


@pytest.mark.parametrize("import_first", [True, False])
def test_a_session_that_both_hold_counts_once(box, laptop, import_first):
    laptop.write(box.chat.path.relative_to(box.path), box.chat.path.read_bytes())
    box.chat.prompt("More").write("more.py").save()
    box.scan()
    steps = [lambda: laptop.json("import", box.backup()), laptop.scan]
    for step in steps if import_first else reversed(steps):
        step()
    assert laptop.held() == box.held()
    assert laptop.sql("SELECT is_local FROM sessions WHERE agent_session_id = 'cart'") == [1]
    read_here = "SELECT path FROM touch JOIN record r ON r.id = record WHERE r.source > 0"
    assert laptop.sql(read_here) == [f"{box.shop}/cart.py"]


def test_what_was_forgotten_here_stays_forgotten(box, laptop):
    laptop.json("import", box.backup())
    laptop.json("forget", "cart")
    assert laptop.json("import", box.backup())["refused"] == 2
    assert laptop.held() == []
    assert b"Add a total" not in laptop.store.read_bytes()


def test_the_settings_here_apply(box, laptop):
    chat = box.claude("typed").prompt("Look").prompt("<bash-input>cat key</bash-input>")
    chat.prompt("<bash-stdout>zanzibar</bash-stdout>").save()
    box.scan()
    laptop.configure("store_text: false\nstore_diffs: false")
    laptop.json("import", box.backup())
    assert laptop.held() == box.held()
    assert laptop.files_hold("Add a total", "item.price", "zanzibar") == []
    assert laptop.sql("SELECT count(*) FROM content") == [0]


def test_a_store_of_format_1_is_read_and_left_as_it_was(laptop):
    file = laptop.path / "old-mac.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript(dump_of_format(1))
    before = file.read_bytes()
    file.chmod(0o400)
    assert [laptop.json("import", file)["sessions"] for _ in range(2)] == [4, 0]
    assert [(t["machine"], t["op"]) for t in laptop.json("who", "/work/shop/basket.py")] == [
        ("old-mac", "rename"),
        ("old-mac", "create"),
    ]
    assert file.read_bytes() == before


def test_a_folder_that_the_other_store_could_not_place_is_placed_by_evidence_here(home, box, laptop):
    old = Machine(home, "old")
    sha = box.git("rev-parse", "--short", "HEAD")
    chat = old.claude("gone", cwd="/gone/shop").prompt("Total").write("cart.py", CART)
    chat.bash("git commit -m Total", f"[main {sha}] Total").save()
    old.scan()
    laptop.json("import", old.backup())
    assert [touch["path"] for touch in laptop.json("who", "cart.py")] == ["/gone/shop/cart.py"]


def change(sql, *values):
    def spoil(file):
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(sql, values)

    return spoil


def overwrite(file):
    with open(file, "r+b") as opened:
        opened.seek(file.stat().st_size // 2)
        opened.write(b"\xff" * 50_000)


SPOILED = {
    "cut off": (lambda file: file.write_bytes(file.read_bytes()[:100_000]), "damaged"),
    "overwritten": (overwrite, "damaged"),
    "empty": (lambda file: file.write_bytes(b""), "not a touchlog store"),
    "text": (lambda file: file.write_text("hello\n" * 99), "not a touchlog store"),
    "newer": (change("PRAGMA user_version = 99"), "upgrade touchlog"),
    "a table is missing": (change("DROP TABLE placement"), "damaged"),
    "a wrong value": (change("UPDATE touch SET added = 'x' WHERE path LIKE '%test_cart.py'"), "damaged"),
    "a false text": (change("UPDATE content SET data = ?", zstandard.compress(b"rm -rf")), "hash"),
}


def test_a_damaged_file_changes_nothing(box, laptop, monkeypatch):
    """Not even in a daemon, which commits the first session before it reads the second."""
    monkeypatch.setattr(importing, "merge", functools.partial(merge, records_at_a_time=1))
    whole, file, before = box.backup(), laptop.path / "spoiled.db", dump(laptop)
    for name, (spoil, words) in SPOILED.items():
        spoil(shutil.copy(whole, file))
        done = laptop.cli("import", file)
        assert (done.returncode, words in done.stderr) == (1, True), (name, done.stderr)
    assert dump(laptop) == before
    assert list(laptop.store.parent.glob(".*import*")) == []


def test_an_import_in_portions_that_is_cut_off_is_completed_by_the_next(box, laptop):
    file = box.backup()
    with prepared(file, laptop.store, None, None) as copy, closing(open_for_writing(laptop.store)) as db:
        portions = merge(Writer(db, Policy()), copy, file.name, records_at_a_time=1)
        assert (next(portions).sessions, laptop.held()) == (1, [("cart", "cart.py")])
        portions.close()
        assert [done.sessions for done in merge(Writer(db, Policy()), copy, file.name, 1)] == [0, 1, 1]
    assert laptop.public_rows(OF_THE_MACHINE) == box.public_rows(OF_THE_MACHINE)


def test_the_copy_of_an_import_that_was_killed_is_removed_but_not_one_in_use(box, laptop):
    with prepared(box.backup(), laptop.store, None, None) as in_use:
        left = shutil.copytree(in_use.parent, f"{in_use.parent}-killed")
        laptop.scan()
        assert (in_use.exists(), os.path.exists(left)) == (True, False)


def test_the_daemon_imports_while_it_runs_and_no_imported_session_is_resumed(box, laptop):
    laptop.daemon()
    file = box.backup()
    assert laptop.json("import", file)["sessions"] == 2
    done = laptop.cli("resume", "cart")
    assert (done.returncode, "recorded by bob@box" in done.stderr) == (1, True)
