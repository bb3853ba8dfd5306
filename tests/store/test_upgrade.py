"""The upgrade, mostly from format 1. `format-1.sql` is a dump of a store that the first release wrote."""

import functools
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.store.test_released_formats import dump_of_format
from tests.support import PROJECT, wait_for
from tests.support.disks import run_on_small_disk
from tests.support.home import TOUCHLOG
from tests.support.transcripts import Claude, Codex
from touchlog.service import install
from touchlog.service.locks import Lock
from touchlog.store.connection import FORMAT
from touchlog.store.opening import open_for_writing

RELEASES = {1: "463bd8e51798ece411092503cb9318797605b914", 2: "080d1fbe6397d2f5e2aab5f12053450af98fe5e1"}


def restore_dump(home, changes=""):
    home.store.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript(
            f"PRAGMA synchronous = OFF; {dump_of_format(1)} {changes}; PRAGMA journal_mode = WAL;"
        )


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
def release(tmp_path_factory):
    """The command that runs the release of a format, from this repository's history."""

    @functools.cache
    def command(version):
        archive = ["git", "-C", PROJECT, "archive", RELEASES[version], "adapters", "daemon"]
        done = subprocess.run(archive, capture_output=True)
        if done.returncode:
            pytest.skip("the checkout has no history")
        folder = tmp_path_factory.mktemp("release")
        subprocess.run(["tar", "-x", "-C", folder], input=done.stdout, check=True)
        return ["env", f"PYTHONPATH={folder}/adapters:{folder}/daemon", *TOUCHLOG]

    return command


def older_daemon(home, command):
    old = subprocess.Popen([*command, "run"], stderr=subprocess.DEVNULL, start_new_session=True)
    home.processes.append(old)
    wait_for(lambda: home.store.with_name("touchlog.db.run").joinpath("socket").exists())
    return old


def pretend_service(home, monkeypatch, manager, pid, python):
    """A stand-in for the service manager, which tells of that process and ends it when told to restart."""
    shown = {
        "systemctl": f"MainPID={pid}\nExecStart={{ path={python} ; argv[]={python} -P -m touchlog run ; }}",
        "launchctl": f"\tstate = running\n\tprogram = {python}\n\tpid = {pid}",
    }
    for name, text in shown.items():
        script = f'#!/bin/sh\ncase "$*" in *restart*|kickstart*) kill {pid};; *) echo "{text}";; esac\n'
        home.write(f"bin/{name}", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home.path}/bin:{os.environ['PATH']}")
    monkeypatch.setattr(install, "manager", manager)


def test_it_backs_up_first_shows_its_steps_and_derives_what_it_can(home):
    as_a_todo_with_the_users_icon = """UPDATE record SET tool = 'TaskCreate', icon = 'default',
        input = '{"subject": "Test"}', output = 'Task #4 created'
        WHERE id = (SELECT min(id) FROM record WHERE tool = 'Write')"""
    restore_dump(home, as_a_todo_with_the_users_icon)
    before = old_columns(home, home.store)
    told = home.cli("sessions").stderr.splitlines()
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


def test_a_store_of_the_first_release_becomes_what_this_one_would_have_written(home, release):
    kept = Claude(home, "kept").prompt("One").write("a", "exact\r\n").prompt("Two").edit("a").save()
    fork = Claude(home, "fork", start=kept.clock)
    fork.records = [record | {"sessionId": "fork"} for record in kept.records]
    fork.prompt("Three").bash("rm a").save()
    gone = Codex(home, "gone").prompt("Patch").write("b").bash("mv b c").save()
    secret = Claude(home, "secret").prompt("zanzibar").write("z", "zanzibar").save()
    for arguments in (["scan"], ["forget", "secret"]):
        subprocess.run([*release(1), *arguments], check=True, capture_output=True)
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


def test_an_older_daemon_is_named_and_left_alone_and_then_replaced(home, release, monkeypatch):
    chat = Claude(home).prompt("Before").save()
    old = older_daemon(home, release(1))
    other_python = home.write("other/python", f"#!/bin/sh\nprintf {home.write('other/__init__.py', '')}\n")
    other_python.chmod(0o755)
    for command, pid, python in (("scan", 2**30, sys.executable), ("status", old.pid, other_python)):
        pretend_service(home, monkeypatch, install.Systemd, pid, python)
        done = home.cli(command)
        assert (done.returncode, f"`kill {old.pid}`" in done.stderr) == (1, True)
    assert (old.poll(), home.sql("PRAGMA user_version"), backup_of(home).exists()) == (None, [1], False)
    assert home.cli("backup", "copy.db").returncode == 0
    old.terminate()
    old.wait()
    chat.prompt("After").save()
    home.daemon()
    assert home.texts("prompt") == ["Before", "After"]
    assert "Converting the store" in home.daemon_output()


@pytest.mark.parametrize("manager", [install.Systemd, install.Launchd])
def test_an_older_daemon_that_is_our_service_is_restarted(home, release, monkeypatch, manager):
    Claude(home).prompt("Before").save()
    old = older_daemon(home, release(2))
    wait_for(lambda: home.texts("prompt"))
    pretend_service(home, monkeypatch, manager, old.pid, sys.executable)
    assert [session["title"] for session in home.json("sessions")] == ["Before"]
    assert (old.wait(), home.sql("PRAGMA user_version")) == (0, [FORMAT])


@pytest.mark.parametrize("command", ["who /work/shop/basket.py", "search cart", "forget claude-1 --dry-run"])
def test_any_query_upgrades_and_prints_only_its_answer_on_stdout(home, command):
    restore_dump(home)
    first, second = (home.cli(*command.split(), "--json") for _ in range(2))
    assert (first.returncode, first.stdout, bool(json.loads(first.stdout))) == (0, second.stdout, True)
    assert ("Converting the store" in first.stderr, "Converting" in second.stderr) == (True, False)


def test_commands_wait_for_one_upgrade_but_the_guard_and_the_status_line_do_not(home, monkeypatch):
    restore_dump(home)
    with closing(Lock("upgrade")) as lock:
        assert lock.acquire()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        both = [home.start("sessions", "--json", **pipes) for _ in range(2)]
        assert all("Waiting" in process.stderr.readline() for process in both)
        assert home.run("status", "--line").stdout == "touchlog off\n"
        assert home.run("hook", "run", "claude-code", input="{}").returncode == 0
        monkeypatch.setenv("_TOUCHLOG_COMPLETE", "bash_complete")
        monkeypatch.setenv("COMP_WORDS", "touchlog show ")
        monkeypatch.setenv("COMP_CWORD", "2")
        assert (home.cli().returncode, home.sql("PRAGMA user_version")) == (0, [1])
    (first, told), (second, told_too) = (process.communicate() for process in both)
    assert (first, len(json.loads(first)), (told + told_too).count("Backing up")) == (second, 4, 1)


@pytest.mark.parametrize("command", ["sessions", "scan", "run"])
def test_a_read_only_store_is_never_converted(home, command):
    restore_dump(home)
    home.store.chmod(0o400)
    before = home.store.read_bytes()
    done = home.run(command) if command == "run" else home.cli(command)
    assert (done.returncode, "is read-only; name a writable copy" in done.stderr) == (1, True)
    assert (home.store.read_bytes(), backup_of(home).exists()) == (before, False)


def test_the_backup_of_an_earlier_upgrade_stays(home):
    earlier = home.write(backup_of(home), "precious")
    with closing(sqlite3.connect(home.store)) as db:
        db.executescript(dump_of_format(2))
    assert (len(home.json("sessions")), earlier.read_text()) == (1, "precious")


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
