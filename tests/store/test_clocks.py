"""A wrong clock never loses, deletes or reorders work."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.transcripts import START, Claude

UNSET = datetime(2001, 1, 1, tzinfo=UTC)


def names(home):
    return home.sql("SELECT agent_session_id FROM sessions ORDER BY 1")


@pytest.mark.parametrize("wrong", ["the last", "the last, after one in the future", "all"])
def test_retention_spares_a_current_session_with_wrong_times(home, wrong):
    now = datetime.now(UTC)
    Claude(home, "old", start=now - timedelta(days=400)).prompt("Long ago").save()
    chat = Claude(home, "current", start=UNSET if wrong == "all" else now).prompt("Today").write("a")
    if "future" in wrong:
        chat.clock = now + timedelta(days=9000)
        chat.reply("Ahead")
    chat.clock = UNSET if wrong == "all" else now - timedelta(days=800)
    chat.reply("Behind").save()
    home.configure("retention_days: 365\n")
    home.scan()
    assert (names(home), len(home.touches())) == (["current"], 1)


@pytest.fixture
def scan_on(home, monkeypatch):
    """Scan so many days from now, after a new session if one is named. Return the sessions that are left."""
    start = datetime.now(UTC)

    def scan(day, session=None):
        then = start + timedelta(days=day)
        monkeypatch.setattr(time, "time", then.timestamp)
        if session:
            Claude(home, session, start=then - timedelta(minutes=1)).prompt(session).save()
        home.scan()
        return names(home)

    home.configure("retention_days: 8\n")
    return scan


def test_a_clock_that_jumps_ahead_and_is_put_right_forgets_nothing(scan_on):
    scan_on(0, "current")
    assert scan_on(3650, "meanwhile") == scan_on(3650.5) == scan_on(1) == ["current", "meanwhile"]
    assert [scan_on(day) for day in (2.5, 4, 5.5, 7, 8.5)][-2:] == [["current", "meanwhile"], ["meanwhile"]]


def test_after_a_jump_that_lasts_work_expires_when_it_is_really_old(scan_on):
    scan_on(0, "before")
    left = [scan_on(400 + day) for day in (0, 1.5, 3, 4.5, 6, 7.5)]
    assert left == [["before"]] * 5 + [[]]


def test_sessions_show_that_time_passed_between_two_scans(home, scan_on):
    scan_on(0, "first")
    for day in range(1, 11):
        Claude(home, f"day-{day}", start=datetime.now(UTC) + timedelta(days=day)).prompt("Go").save()
    assert sorted(scan_on(10.5)) == sorted(f"day-{day}" for day in range(3, 11))


def test_a_session_stays_as_recent_as_it_was_when_its_clock_falls_back(home):
    chat = Claude(home).prompt("Go")
    chat.clock = UNSET
    chat.reply("Done").save()
    home.scan()
    assert home.sql("SELECT updated_at FROM sessions") == ["2026-03-02T09:00:01.000Z"]


def test_work_after_an_old_session_was_forgotten_is_recorded_whatever_its_time(home):
    chat = Claude(home).prompt("Old").save()
    home.scan()
    home.cli("forget", "--before", "2026-04-01")
    chat.clock = START - timedelta(hours=1)
    chat.prompt("Resumed").save()
    home.scan()
    assert home.texts("prompt") == ["Resumed"]


@pytest.mark.parametrize("origin_is_read", [True, False])
@pytest.mark.parametrize("marks", ["every record", "replies only", "every record, then again without"])
def test_a_fork_after_the_clock_stepped_back_keeps_its_own_work(home, marks, origin_is_read):
    origin = Claude(home, "origin").prompt("First").write("a").reply("Done")
    fork = Claude(home, "fork", start=origin.clock - timedelta(minutes=10))
    copies = [record | {"sessionId": "fork"} for record in origin.records]
    if marks == "replies only":
        fork.records = [c | {"requestSessionId": "origin"} if c["type"] == "assistant" else c for c in copies]
    else:
        fork.records = [copy | {"forkedFrom": {"sessionId": "origin"}} for copy in copies]
        fork.records += copies if "again" in marks else []
    fork.prompt("Second").write("b").save()
    if origin_is_read:
        origin.save()
    home.scan()
    assert (home.texts("prompt", "fork"), home.touches("fork")) == (["Second"], [("create", "/work/shop/b")])
    in_order = home.sql("SELECT path FROM touches ORDER BY position")
    assert in_order == ["/work/shop/a"] * origin_is_read + ["/work/shop/b"]


def test_changes_keep_their_order_when_the_clock_steps_back(home):
    lines = [f"setting_{n} = compute_value({n})\n" for n in range(8)]
    chat = Claude(home, cwd=home.path).prompt("Write it").write("a.py", "".join(lines[:7]))
    chat.clock -= timedelta(seconds=10)
    chat.prompt("Add one").edit("a.py", lines[6], lines[6] + lines[7], before="".join(lines[:7])).save()
    home.write("a.py", "".join(lines))
    home.scan()
    assert home.sql("SELECT op, turn FROM touches ORDER BY position") == [("create", 1), ("modify", 2)]
    assert [touch["prompt"] for touch in home.json("who", "a.py")] == ["Add one", "Write it"]
    assert [line["prompt"] for line in home.json("blame", "a.py")] == ["Write it"] * 7 + ["Add one"]
