"""What the journal keeps, for how long, and how it comes back."""

import json
import os
import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.journal.conftest import TEXT
from tests.support import wait_for
from touchlog.journal import keeping
from touchlog.journal.events import Events
from touchlog.text.plain import exact_time
from touchlog.trees import PENDING


def moment(desk):
    return exact_time(round(desk.clock.timestamp() * 1000))


def kept(desk):
    desk.scan()
    return {(v["path"].rpartition("/")[2], v["gap"]) for v in desk.home.json("restore") if v["exists"]}


def test_files_come_back_after_a_persons_own_rm_with_their_bytes_and_modes(shop):
    shop.save("lib/tool", b"\0\xff\x01")
    shop.sh("chmod 700 lib/tool; ln -s tool lib/link; echo more >> a.py")
    before, then = shop.files(), moment(shop)
    shop.keeper.vouch()
    shop.keeper = None  # the daemon is down
    shop.sh("rm -r lib a.py b.py; echo newer > c.py")
    assert "+more" in shop.do("restore", "--at", then, "--dry-run").stdout
    said = shop.do("restore", "--at", then, "--yes").stderr
    assert shop.files() == before | {"c.py": (b"newer\n", False)}
    assert (os.readlink(shop.path / "lib/link"), (shop.path / "lib/tool").stat().st_mode & 0o777) == (
        "tool",
        0o700,
    )
    shop.do(*shlex.split(said.partition("takes it back: touchlog")[2]), "--yes")
    assert sorted(shop.files()) == [".gitignore", "c.py", "package.json"]


@pytest.mark.parametrize("fault", ["the disk is full", None])
def test_a_time_in_a_gap_gives_the_last_known_text_and_says_so(shop, fault):
    shop.save("a.py", "kept\n")
    shop.keeper.vouch()
    watched = moment(shop)
    shop.keeper.vouch(fault, is_last=True)
    shop.keeper = None
    shop.save("a.py", "unseen\n")
    in_gap = moment(shop)
    shop.save("a.py", "latest\n")
    assert "last known" not in shop.do("restore", "--at", watched, "--dry-run").stderr
    said = shop.do("restore", "--at", in_gap, "--yes").stderr
    assert "only the last known text of 1 file: a.py" in said and shop.read("a.py") == b"kept\n"
    back = shop.do(*shlex.split(said.partition("takes it back: touchlog")[2]), "--yes")
    assert "last known" not in back.stderr and shop.read("a.py") == b"latest\n"


def test_uncommitted_files_come_back_after_the_whole_work_tree_was_removed(shop, monkeypatch):
    shop.save("a.py", "mine\n")
    then = moment(shop)
    shop.keeper = None
    monkeypatch.chdir(shop.home.path)
    shutil.rmtree(shop.path)
    shop.do("restore", shop.path, "--at", then, "--yes")
    assert shop.files() == {"a.py": (b"mine\n", False)}


def test_each_listed_version_can_be_restored_and_keeps_its_owner(shop):
    shop.agent("one").edit("a.py", "part1", "first")
    texts = [shop.read("a.py"), b"mine\n"]
    shop.save("a.py", texts[1])
    shop.save("a.py", "later\n")
    listed = [line.split()[0] for line in shop.do("restore", "a.py").stdout.splitlines()[2:]]
    for at, text in zip(listed, reversed(texts), strict=True):
        shop.do("restore", "a.py", "--at", at, "--yes")
        assert shop.read("a.py") == text
    assert shop.owners() == {"a.py": [("one", 1, 1, 1)]}


def test_ignored_and_excluded_files_are_never_read(shop, monkeypatch):
    read, data_of = [], keeping._data_of
    monkeypatch.setattr(keeping, "_data_of", lambda path, stamp: read.append(path) or data_of(path, stamp))
    shop.keeper._hides = lambda path: "/private" in path
    for name in (".env", "build/x", "private/x", "c.py"):
        shop.write(name, "secret\n")
    shop.keeper.look([".env", "build", "build/x", "private", "private/x", "c.py"])
    assert (kept(shop), set(read)) == ({("c.py", None)}, {str(shop.path / "c.py")})


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude", None])
def test_a_file_is_no_longer_kept_once_it_is_ignored_or_excluded(shop, rules):
    shop.save("local.cfg", "nothing yet\n")
    if rules:
        shop.save(rules, "local.cfg\n")
    else:
        shop.keeper._hides = lambda path: path.endswith("local.cfg")
    for text in ("classified\n", "more classified\n"):
        shop.save("local.cfg", text)
    sql = "SELECT count(hash) FROM version WHERE name = ?"
    assert shop.home.sql(sql, b"local.cfg") == [1]


def test_what_is_too_large_too_restless_or_too_many_leaves_a_gap(shop, monkeypatch):
    monkeypatch.setattr(keeping, "MAX_FILE", 1000)
    monkeypatch.setattr(keeping, "_MAX_NEW_FILES", 20)
    shop.save("big", "x" * 2000)
    shop.sh("mkdir modules; for n in $(seq 30); do echo $n > modules/$n; done")
    for n in range(25):
        shop.write("log", f"{n}\n")
        shop.keeper.look(["log"])
    assert kept(shop) == {
        ("big", "it is too large"),
        ("modules", "it is a folder of very many new files"),
        ("log", None),
        ("log", "it changes all the time"),
    }


def test_a_change_of_branch_stores_no_text(shop):
    shop.keeper = None
    shop.sh(
        "git checkout -qb topic; for n in $(seq 60); do echo $n > f$n; done; git add .; git commit -qm many"
    )
    shop.watch()
    for branch in ("main", "topic"):
        shop.bash(f"git checkout -q {branch}")
        shop.keeper.look([f"f{n}" for n in range(1, 61)])
    assert shop.home.sql("SELECT count(*) FROM version") == [0]


def test_the_files_of_a_slow_checkout_are_held_back_until_git_has_finished(shop):
    names = {f"f{n}" for n in range(60)}
    with closing(Events(shop.keeper, lambda _: False)) as events:
        for name in (".git/index.lock", *names):
            shop.write(name, "")
        assert wait_for(lambda: not events.wait(False) and events._held == names)
        events._held_since -= 30
        assert events.wait(False) == set()
        (shop.path / ".git/index.lock").unlink()
        assert wait_for(lambda: events.wait(False)) == names


def test_a_change_across_a_gap_is_never_credited(shop):
    agent = shop.agent("one")
    shop.keeper.vouch("the daemon was held up")
    agent.run("sed -i -E 's/part[1]/first/' a.py")
    assert shop.owners()["a.py"][-1] == (None, None, 1, 1)
    before = shop.files()
    assert "Left out a.py" in shop.do("undo", "one", "--yes").stderr
    assert shop.files() == before


@pytest.mark.parametrize(("days_ahead", "left"), [(0, {"new"}), (400, {"new"})])
def test_old_versions_go_but_not_because_the_clock_jumped(shop, monkeypatch, days_ahead, left):
    shop.save("old", "old\n")
    shop.save("new", "new\n")
    shop.home.scan()
    with closing(sqlite3.connect(shop.home.store)) as db, db:
        db.execute("UPDATE version SET at = at - 20 * 86400000 WHERE name = CAST('old' AS BLOB)")
    real = keeping.time.time
    monkeypatch.setattr(keeping.time, "time", lambda: real() + days_ahead * 86400)
    shop.home.scan()
    assert {os.fsdecode(name) for name in shop.home.sql("SELECT name FROM version")} == left
    assert shop.home.sql("SELECT count(*) FROM version_text") == [1]


def test_the_oldest_texts_go_when_the_journal_is_full(shop):
    shop.home.configure("journal: {max_mb: 1}")
    for name in ("first", "second", "third"):
        shop.save(name, os.urandom(400_000))
    shop.home.scan()
    assert kept(shop) == {("first", "the journal was full"), ("second", None), ("third", None)}


def test_a_file_that_fills_the_journal_loses_its_own_texts_first(shop):
    shop.home.configure("journal: {max_mb: 1}")
    shop.save("notes", "mine\n")
    for _ in range(8):
        shop.save("dump", os.urandom(200_000))
    shop.home.scan()
    assert kept(shop) == {("notes", None), ("dump", None), ("dump", "the journal was full")}


def test_a_write_that_may_hide_a_persons_save_is_not_credited(shop, home):
    home.write("spec", "generated = 1\n")
    shop.keeper.awake_at = 0
    shop.write("a.py", TEXT + "mine = 1\n")
    shop.agent("one").run("rev ~/spec | rev >> a.py")
    assert shop.owners()["a.py"][-1] == (None, None, 2, 0)


def test_a_change_without_an_event_is_kept_and_ends_the_watch(shop):
    shop.write("a.py", "mine\n")
    shop.keeper.caught_up_at = 2**62
    with pytest.raises(keeping.LostEventsError):
        shop.keeper.look_everywhere()
    assert shop.home.sql("SELECT follows FROM version WHERE hash IS NOT NULL") == [0]


def test_doctor_names_gaps_an_interrupted_command_and_old_copies(shop, monkeypatch):
    monkeypatch.setattr(keeping, "MAX_FILE", 1000)
    shop.save("big", "x" * 2000)
    shop.keeper.vouch("the daemon was held up")
    shop.write(".git/touchlog/copy", ""), shop.write(f"{PENDING}/plan", "[]")

    def said():
        findings = json.loads(shop.run("doctor", "--json").stdout)
        return " ".join(one["message"] for one in findings if one["area"] == "journal")

    monkeypatch.setattr(keeping.time, "time", lambda: shop.clock.timestamp())
    for words in ("too large: ~/shop/big", "held up", "killed while it replaced", "~/shop/.git/touchlog"):
        assert words in said()
    shop.do("restore")
    assert "while it replaced" not in said()


def test_forgetting_a_folder_takes_its_versions_whoever_wrote_them(shop):
    shop.save("private/notes", "mine\n")
    shop.save("other", "kept\n")
    shop.agent("two").run("true")
    shop.do("forget", "--repo", shop.path / "private", "--yes")
    assert kept(shop) == {("notes", "it was forgotten"), ("other", None)}


def test_forgetting_a_session_takes_the_versions_that_hold_its_lines(shop):
    shop.agent("one").edit("a.py", "part1", "first")
    shop.save("a.py", shop.read("a.py").decode() + "mine\n")
    shop.save("b.py", TEXT + "discarded\n")
    shop.sh("git checkout -q .")
    shop.do("forget", "one", "--yes")
    assert shop.home.sql("SELECT count(*) FROM version_text") == [0]


def test_forgetting_follows_a_file_that_a_person_renamed(shop):
    stays = shop.agent("two")
    shop.agent("one").create("plan.py", "classified = 1\n").create("empty.py", "")
    shop.sh("mv plan.py moved.py; touch mine.py")
    shop.save("moved.py", "classified = 1\nmore = 2\n")
    shop.save("mine.py", "mine = 1\n")
    stays.turn()
    shop.do("forget", "one", "--yes")
    assert set(shop.home.sql("SELECT name FROM version WHERE hash NOT NULL")) == {b"mine.py"}


def test_an_act_saves_an_ignored_file_and_a_staged_text_before_it_overwrites_them(shop):
    shop.save(".env", "KEY=1\n")
    shop.save("n.py", "only = 'in the index'\n")
    shop.sh("git add n.py")
    shop.agent("one").edit(".env", "KEY=1", "KEY=2", with_original=True).run("rm n.py")
    shop.do("stage", "one")
    said = shop.do("undo", "one", ".env", "--yes").stderr
    shop.do(*shlex.split(said.partition("So does: touchlog")[2]), "--yes")
    saved = next(v for v in shop.home.json("restore", "n.py") if v["exists"])
    shop.do("restore", "n.py", "--at", saved["at"], "--yes")
    assert (shop.read(".env"), shop.read("n.py")) == (b"KEY=2\n", b"only = 'in the index'\n")
