import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import zstandard

from tests.support.disks import run_on_small_disk
from tests.support.transcripts import START, Claude, Codex
from touchlog.store import opening


def is_in_the_files(home, word):
    files = [path for path in home.store.parent.rglob("*") if path.is_file()]
    return any(word.encode() in path.read_bytes() for path in files)


def names(home):
    return home.sql("SELECT agent_session_id FROM sessions ORDER BY 1")


def copy_of(origin, session):
    fork = Claude(origin.home, session, start=origin.clock)
    fork.records = [record | {"sessionId": session} for record in origin.records if "uuid" in record]
    return fork


@pytest.fixture
def secret(home):
    chat = Claude(home, "secret").prompt("zanzibar").write("a", "zanzibar").bash("ls", "zanzibar")
    chat.call("Write", file_path="/unanswered", content="zanzibar")
    chat.records.append({"type": "ai-title", "aiTitle": "zanzibar", "sessionId": "secret"})
    Claude(home, "secret", agent_id="helper").prompt("zanzibar").save()
    Claude(home, "other", "/work/blog", START + timedelta(days=9)).prompt("Harmless").save()
    return chat.save()


@pytest.mark.parametrize("with_daemon", [False, True])
def test_a_forgotten_session_is_gone_from_the_files_and_stays_gone(home, secret, with_daemon):
    copy_of(secret, "early-fork").prompt("Early").save()
    home.daemon() if with_daemon else home.scan()
    assert is_in_the_files(home, "zanzibar")
    assert home.cli("forget", "secret").returncode == 0
    assert not is_in_the_files(home, "zanzibar")
    copy_of(secret, "late-fork").prompt("Late").save()
    home.write(secret.path, secret.prompt("zanzibar again").records)
    Claude(home, "secret", agent_id="late").prompt("zanzibar").save()
    assert home.cli("scan").returncode == 0
    assert sorted(home.texts("prompt")) == ["Early", "Harmless", "Late"]
    assert (home.touches(), home.json("search", "zanzibar")) == ([], [])
    assert not is_in_the_files(home, "zanzibar")


KEYS = 'host = "example"\nkey = "zanzibar"\nport = 1\n'


@pytest.fixture
def quoter(home):
    """A session that reads, edits, moves and rewrites the file to which `secret` added a line."""
    before = KEYS.replace('key = "zanzibar"\n', "")
    first = (
        Claude(home, "secret").prompt("Go").edit("keys.py", "port", 'key = "zanzibar"\nport', before).save()
    )
    chat = Claude(home, "quoter", start=first.clock).prompt("More").write("cart.py", "items = []\n")
    chat.call("Read", file_path="/work/shop/keys.py").result(f"1\t{KEYS}")
    chat.bash("grep -rn key", 'keys.py:2:key = "zanzibar"').bash("head -1 keys.py", 'host = "example"')
    chat.edit("keys.py", "port = 1", "port = 2", KEYS).bash("mv keys.py conf.py")
    chat.call("Write", file_path="/work/shop/conf.py", content="KEY = 'zanzibar'\n")
    chat.result("updated", {"type": "update", "structuredPatch": [], "originalFile": KEYS}).save()
    Codex(home, start=chat.clock).prompt("Rename").edit("conf.py", "KEY = 'zanzibar'", "K = 1").save()
    copy_of(chat, "early-fork").prompt("Early").save()
    return chat


def is_anywhere(home, word):
    texts = map(zstandard.decompress, home.sql("SELECT data FROM content"))
    return is_in_the_files(home, word) or any(word.encode() in text for text in texts)


@pytest.mark.parametrize("with_daemon", [False, True])
def test_lines_that_other_sessions_hold_are_told_of_and_removed_for_good(home, quoter, with_daemon):
    home.daemon() if with_daemon else home.scan()
    told = home.cli("forget", "secret").stderr
    assert "/work/shop/conf.py, /work/shop/keys.py for 2 other sessions" in told
    assert ("`touchlog forget --quotes`" in told, is_anywhere(home, "zanzibar")) == (True, True)
    touches = home.touches()
    assert "the text of 5 calls in other sessions" in home.cli("forget", "--quotes").stderr
    assert not is_anywhere(home, "zanzibar")
    home.write(quoter.path, [{"type": "mode"}, *quoter.records])  # which has it read again
    fork = copy_of(quoter, "late-fork").prompt("Late")
    for record in fork.records:
        home.append(fork.path, [record])
        home.cli("scan")
    assert (is_anywhere(home, "zanzibar"), home.touches()) == (False, touches)
    assert home.sql("SELECT path FROM touches WHERE diff NOT NULL") == ["/work/shop/cart.py"]
    assert len(home.json("search", "head")) == 1
    assert "No call is known" in home.cli("forget", "--quotes").stderr


@pytest.mark.usefixtures("quoter")
def test_a_dry_run_tells_of_them_and_one_command_removes_all(home):
    home.scan()
    assert "add --quotes" in home.cli("forget", "secret", "--dry-run").stderr
    assert "and the text of 5 calls" in home.cli("forget", "secret", "--quotes", "--dry-run").stderr
    assert "and the text of 5 calls" in home.cli("forget", "secret", "--quotes").stderr
    assert not is_anywhere(home, "zanzibar")


def test_a_large_prompt_that_launch_put_into_a_file_goes_too(home, secret):
    home.scan()
    home.cli("launch", "--agent", "codex", "--print", "zanzibar " * 20_000)
    [file] = home.store.parent.rglob("prompt.md")
    home.cli("forget", "secret")
    assert not file.exists()


def test_other_files_and_earlier_changes_are_no_quotes(home):
    first = Claude(home, "first").prompt("Go").write("a.py", "import os\n").save()
    secret = Claude(home, "secret", start=first.clock).prompt("Go").write("a.py", "import sys\n").save()
    Claude(home, "later", start=secret.clock).prompt("Go").write("b.py", "import sys\n").save()
    home.scan()
    assert home.cli("forget", "secret").stderr == "Forgot 1 session with 1 touch.\n"


def test_forgetting_a_fork_leaves_its_origin_whole(home, secret):
    copy_of(secret, "fork").prompt("Own").save()
    home.scan()
    home.cli("forget", "fork")
    home.write(secret.path, secret.records)
    home.scan()
    assert (home.texts("prompt", "secret"), len(home.touches()), "fork" in names(home)) == (
        ["zanzibar"],
        1,
        False,
    )


@pytest.mark.parametrize("choice", [("--repo", "/work/shop"), ("--repo", "shop"), ("--before", "2026-03-05")])
def test_choosing_by_project_or_age_and_a_dry_run(home, secret, choice):
    home.scan()
    listed = home.json("forget", "--dry-run", *choice)
    assert sorted(row["agent_session_id"] for row in listed) == ["helper", "secret"]
    assert len(names(home)) == 3
    home.cli("forget", *choice)
    assert names(home) == ["other"]


def test_forgetting_nothing_in_particular_is_a_usage_error(home, secret):
    home.scan()
    assert (home.cli("forget").returncode, home.cli("forget", "").returncode, len(names(home))) == (2, 2, 3)


def test_retention_forgets_old_sessions_but_records_their_later_work(home, secret):
    now = datetime.now(UTC)
    Claude(home, "recent", start=now).prompt("Fresh").save()
    home.configure("retention_days: 30\n")
    home.scan()
    assert (names(home), is_in_the_files(home, "zanzibar")) == (["recent"], False)
    secret.clock = now
    home.write(secret.path, secret.prompt("Resumed").records)
    home.scan()
    assert (sorted(home.texts("prompt")), is_in_the_files(home, "zanzibar")) == (["Fresh", "Resumed"], False)


def test_a_backup_beside_the_daemon_is_a_whole_private_store(home, secret, monkeypatch):
    home.daemon()
    rows = home.public_rows()
    assert home.cli("backup", "copy.db").returncode == 0
    assert "exists" in home.cli("backup", "copy.db").stderr
    assert "the store itself" in home.cli("backup", "--force", home.store).stderr
    monkeypatch.setenv("TOUCHLOG_DB", "copy.db")
    assert (home.public_rows(), home.store.stat().st_mode & 0o777) == (rows, 0o600)
    with closing(sqlite3.connect(home.store)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_what_comes_after_the_forgetting_leaves_no_text_either(home, secret):
    home.scan()
    home.cli("forget", "secret")
    secret.result("zanzibar").save()
    home.write(secret.path.with_suffix("") / "subagents/agent-new.meta.json", {"description": "zanzibar"})
    fork = copy_of(secret, "fork").prompt("Own")
    fork.records.append({"type": "ai-title", "aiTitle": "zanzibar", "sessionId": "fork"})
    fork.save()
    home.scan()
    assert (names(home), is_in_the_files(home, "zanzibar")) == (["fork", "other"], False)


def test_an_active_session_keeps_its_old_subagents(home, secret):
    secret.clock += timedelta(days=30)
    secret.prompt("Still at it").save()
    home.scan()
    home.cli("forget", "--before", "2026-03-20")
    assert names(home) == ["helper", "secret"]


def test_an_age_that_could_be_minutes_or_months_is_refused(home, secret):
    home.scan()
    assert [home.cli("forget", "--before", age).returncode for age in ("6m", "6M")] == [2, 2]
    assert (home.cli("forget", "--before", "1200mo").returncode, len(names(home))) == (0, 3)


def test_erasing_that_a_reader_holds_up_is_told_and_finished_later(home, secret, monkeypatch):
    monkeypatch.setattr(opening, "BUSY_TIMEOUT", 0.05)
    home.scan()
    with closing(sqlite3.connect(home.store, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sessions").fetchall()
        assert home.cli("forget", "secret").returncode == 1
        reader.execute("COMMIT")
        home.scan()
        assert not is_in_the_files(home, "zanzibar")


@pytest.fixture
def bulky(home, secret):
    """Beside the secret, six sessions of 1 MB each."""
    for n in range(6):
        chat = Claude(home, f"bulk-{n}", "/work/bulk").prompt("Go")
        chat.block({"type": "thinking", "thinking": f"ballast{n} " * 110_000}).save()
    home.scan()


@pytest.mark.usefixtures("bulky")
def test_without_room_to_rewrite_the_store_the_rows_go_and_the_rest_waits(home):
    done = run_on_small_disk(home, 4_000_000, "forget", "secret")
    assert (done.returncode, "Forgot 2 sessions" in done.stderr, "are free" in done.stderr) == (1, True, True)
    assert ("secret" in names(home), is_in_the_files(home, "zanzibar")) == (False, False)
    assert "pieces of forgotten text" in home.cli("doctor").stdout
    home.scan()
    assert "pieces of forgotten text" not in home.cli("doctor").stdout


@pytest.mark.usefixtures("bulky")
def test_more_is_forgotten_than_the_disk_has_room_to_log_at_once(home):
    refused = run_on_small_disk(home, 1_500_000, "forget", "--repo", "/work/bulk")
    assert (refused.returncode, "are free" in refused.stderr, len(names(home))) == (1, True, 9)
    done = run_on_small_disk(home, 4_000_000, "forget", "--repo", "/work/bulk")
    assert (done.returncode, len(names(home)), is_in_the_files(home, "ballast")) == (0, 3, False)
