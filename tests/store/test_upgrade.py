"""The upgrade from format 1. `format-1.sql` is a dump of a store that the first release wrote."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import PROJECT, wait_for
from tests.support.disks import run_on_small_disk
from tests.support.transcripts import Claude, Codex
from touchlog.store.connection import FORMAT, open_for_writing

FIRST_RELEASE = "463bd8e51798ece411092503cb9318797605b914"
DUMP = Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8")


def restore_dump(home, changes=""):
    home.store.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; {DUMP} {changes}; PRAGMA journal_mode = WAL;")


def files(home):
    return sorted(path.name for path in home.store.parent.iterdir() if path.is_file())


def backup_of(home):
    return Path(f"{home.store}.format-1.backup")


def old_columns(home, old):
    """The public rows of the store, in the columns that the store `old` has."""
    with closing(sqlite3.connect(old)) as db:
        views = ("sessions", "messages", "tool_calls", "usage", "touches")
        columns = {view: [column[1] for column in db.execute(f"PRAGMA table_info({view})")] for view in views}
    return {
        view: sorted(
            home.sql(f"SELECT {', '.join(n for n in names if n != 'transcript_gone')} FROM {view}"), key=repr
        )
        for view, names in columns.items()
    }


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    """The command that runs it, from this repository's history."""
    archive = ["git", "-C", PROJECT, "archive", FIRST_RELEASE, "adapters", "daemon"]
    done = subprocess.run(archive, capture_output=True)
    if done.returncode:
        pytest.skip("the checkout has no history")
    folder = tmp_path_factory.mktemp("first-release")
    subprocess.run(["tar", "-x", "-C", folder], input=done.stdout, check=True)
    return ["env", f"PYTHONPATH={folder}/adapters:{folder}/daemon", sys.executable, "-P", "-m", "touchlog"]


def test_it_backs_up_first_shows_its_steps_and_derives_what_it_can(home):
    as_a_todo_with_the_users_icon = """UPDATE record SET tool = 'TaskCreate', icon = 'default',
        input = '{"subject": "Test"}', output = 'Task #4 created'
        WHERE id = (SELECT min(id) FROM record WHERE tool = 'Write')"""
    restore_dump(home, as_a_todo_with_the_users_icon)
    before = old_columns(home, home.store)
    assert "run `touchlog scan` to upgrade it" in home.cli("sessions").stderr
    told = home.cli("scan").stderr.splitlines()
    assert told[:3] == ["Backing up the store…", "Checking the backup…", "Converting the store…"]
    assert backup_of(home).name in told[3]
    assert (old_columns(home, backup_of(home)), home.sql("PRAGMA user_version")) == (before, [FORMAT])
    assert home.sql("SELECT count(*) FROM touches WHERE position = 0 OR turn IS NULL") == [0]
    assert set(home.sql("SELECT kind FROM tool_calls")) == {"edit", "shell", "todo", "task"}
    assert home.sql("SELECT todos FROM record WHERE tool_kind = 'todo'") == [
        '{"items":[{"id":"4","text":"Test"}]}'
    ]
    os.replace(backup_of(home), home.store)
    assert (old_columns(home, home.store), home.sql("PRAGMA user_version")) == (before, [1])


@pytest.mark.parametrize("text", ["Stop hook feedback: lint", "<query>[SYSTEM NOTIFICATION]</query>"])
def test_an_injected_message_that_was_taken_for_a_prompt_becomes_a_notice(home, text):
    restore_dump(home)
    with closing(sqlite3.connect(home.store)) as db, db:
        db.execute("UPDATE record SET text = ? WHERE text = 'Try a list'", (text,))
    home.scan()
    assert (text in home.texts("notice"), text in home.texts("prompt")) == (True, False)
    assert home.sql("SELECT count(*) FROM record WHERE starts_turn AND text = ?", text) == [0]


def test_a_store_of_the_first_release_becomes_what_this_one_would_have_written(home, first_release):
    kept = Claude(home, "kept").prompt("One").write("a", "exact\r\n").prompt("Two").edit("a").save()
    fork = Claude(home, "fork", start=kept.clock)
    fork.records = [record | {"sessionId": "fork"} for record in kept.records]
    fork.prompt("Three").bash("rm a").save()
    gone = Codex(home, "gone").prompt("Patch").write("b").bash("mv b c").save()
    secret = Claude(home, "secret").prompt("zanzibar").write("z", "zanzibar").save()
    for arguments in (["scan"], ["forget", "secret"]):
        subprocess.run([*first_release, *arguments], check=True, capture_output=True)
    assert home.sql("PRAGMA user_version") == [1]
    gone.path.unlink()
    home.scan()
    without = ["transcript_gone", "repo_id", "relative_path"]
    upgraded, texts = home.public_rows(without), home.sql("SELECT count(*) FROM content")
    assert texts == [2]
    home.store.unlink()
    secret.path.unlink()
    home.write(gone.path, gone.records)
    home.scan()
    assert upgraded == home.public_rows(without)


def test_a_daemon_of_the_first_release_is_named_and_then_replaced(home, first_release):
    chat = Claude(home).prompt("Before").save()
    old = subprocess.Popen([*first_release, "run"], stderr=subprocess.DEVNULL, start_new_session=True)
    home.processes.append(old)
    wait_for(lambda: home.store.with_name("touchlog.db.run").joinpath("socket").exists())
    done = home.cli("scan")
    assert (done.returncode, f"`kill {old.pid}`" in done.stderr) == (1, True)
    assert home.cli("backup", "copy.db").returncode == 0
    old.terminate()
    old.wait()
    chat.prompt("After").save()
    home.daemon()
    assert (home.texts("prompt"), "Converting the store" in home.daemon_output()) == (
        ["Before", "After"],
        True,
    )


def upgrade_until(home, last_call):
    """Upgrade in a child that is killed before its nth call of SQLite or the system. Return its status."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    calls = 0

    def count(_frame, event, function):
        nonlocal calls
        if event == "c_call" and function.__name__ in ("execute", "executemany", "backup", "unlink", "close"):
            calls += 1
            if calls == last_call:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(count)
        open_for_writing(home.store).close()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_survives_being_killed_again_and_again(home):
    restore_dump(home)
    before, kills = old_columns(home, home.store), 0
    while (status := upgrade_until(home, 1 + kills + max(0, kills - 20) * 11)) == -signal.SIGKILL:
        kills += 1
        assert home.sql("PRAGMA integrity_check") == ["ok"]
        assert home.sql("SELECT count(*) FROM messages") == [len(before["messages"])]
    assert (status, kills > 20, home.sql("PRAGMA user_version")) == (0, True, [FORMAT])
    assert old_columns(home, backup_of(home)) == before
    assert files(home) == ["touchlog.db", "touchlog.db.format-1.backup"]


def test_a_small_disk_is_refused_before_anything_is_written(home):
    restore_dump(home)
    before = home.store.read_bytes()
    done = run_on_small_disk(home, len(before), "scan")
    assert (done.returncode, f"upgrading the store to format {FORMAT} needs" in done.stderr) == (1, True)
    assert (home.store.read_bytes(), files(home)) == (before, ["touchlog.db"])


def test_forgetting_upgrades_and_removes_the_backup(home):
    restore_dump(home)
    assert "Removed" in home.cli("forget", "claude-1").stderr
    assert files(home) == ["touchlog.db"]
    assert b"Add a cart" not in home.store.read_bytes()


def test_forgetting_nothing_leaves_the_backup(home):
    restore_dump(home)
    home.configure("retention_days: 20000\n")
    home.scan()
    assert (home.cli("forget", "--before", "1999-01-01").returncode, backup_of(home).exists()) == (0, True)
