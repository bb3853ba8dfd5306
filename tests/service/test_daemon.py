"""The daemon as a real process."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

from tests.support import wait_for
from tests.support.home import jsonl
from tests.support.machines import Machine
from tests.support.transcripts import Claude, Codex
from touchlog.service.locks import Lock
from touchlog.settings import locations


def events(home):
    return [json.loads(line) for line in home.daemon_output().splitlines()]


def test_it_catches_up_follows_new_folders_and_stops_cleanly(home, hurried):
    old = Claude(home).prompt("classified").write("history").save()
    daemon = home.daemon("--log-format", "json")
    assert home.touches() == [("create", "/work/shop/history")]
    old.write("appended").save()
    wait_for(lambda: len(home.touches()) == 2)
    later = Codex(home, start=datetime.now(UTC)).prompt("classified").save()
    wait_for(lambda: home.texts("prompt", "codex-1"))
    with open(later.path, "ab", buffering=0) as kept_open:
        kept_open.write(jsonl(later.write("new\x1b[2J").records[-2:]) + b"garbage\n")
        wait_for(lambda: len(home.touches()) == 3 and "line skipped" in home.daemon_output())

    status = home.json("status")
    codex = next(agent for agent in status["agents"] if agent["agent"] == "codex")
    assert (status["healthy"], status["pid"]) == (True, daemon.pid)
    assert (codex["sessions"], codex["skipped_lines"], codex["backlog"]) == (1, 1, 0)
    assert codex["folders"] == [str(home.path / ".codex/sessions")]
    assert [session["agent_session_id"] for session in status["live_sessions"]] == ["codex-1"]
    assert "codex" in home.cli("status").stdout

    daemon.terminate()
    assert daemon.wait(30) == 0
    assert (home.cli("status").returncode, locations.socket_file().exists()) == (3, False)
    logged = events(home)
    assert next(e["touches"] for e in logged if e["event"] == "caught up") == 1
    touched = [e["path"] for e in logged if e["event"] == "file touched"]
    assert touched == ["/work/shop/appended", "/work/shop/new\ufffd[2J"]
    assert (logged[0]["event"], logged[-1]["event"]) == ("started", "stopped")
    assert "classified" not in home.daemon_output() + locations.log_file().read_text()
    for path in (home.path / ".local").rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.parametrize("sessions", [1, 30], ids=["in its own thread", "in a process"])
def test_history_is_placed_in_its_repository_unasked(home, sessions):
    box = Machine(home, "box")
    box.repository()
    for n in range(sessions):
        box.claude(f"s{n}").prompt("Go").write(f"{n}.py").save()
    box.daemon()
    wait_for(lambda: box.sql("SELECT count(relative_path) FROM touches") == [sessions])


def test_a_second_daemon_is_refused_but_a_one_shot_scan_is_waited_for(home):
    with closing(Lock("writer")) as scanning, open(home.path / "daemon.out", "wb") as output:
        assert scanning.acquire()
        first = home.start("run", stderr=output)
        wait_for(lambda: "waiting" in home.daemon_output())
        second = home.run("run")
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert f"(pid {first.pid}) is already running" in second.stderr
    wait_for(lambda: home.cli("status").returncode == 0)


def test_sighup_reloads_the_config_and_a_wrong_one_is_ignored(home):
    home.write("synced/s.jsonl", Claude(home).prompt("Added").records)
    daemon = home.daemon()
    home.configure("nonsense: 1\n")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: "config.yaml:1: unknown key" in home.daemon_output())
    home.configure("agents: {claude-code: {folders: [~/synced]}}\n")
    daemon.send_signal(signal.SIGHUP)
    assert wait_for(lambda: home.texts("prompt")) == ["Added"]


def test_scan_goes_through_the_daemon_and_answers_after_the_commit(home):
    home.daemon()
    home.write("dump.jsonl", Codex(home).prompt("Imported").records)
    assert (home.json("scan", "dump.jsonl")["sessions"], home.texts("prompt")) == (1, ["Imported"])
    refused = home.cli("scan", home.store)
    assert (refused.returncode, "holds no transcript" in refused.stderr) == (1, True)


def test_tail_follows_touches_through_the_same_filters(home):
    claude, codex = Claude(home).prompt("Go").write("before").save(), Codex(home).prompt("Go").save()
    daemon = home.daemon()
    tail = home.start("tail", "--json", "-n", "5", "--agent", "claude-code", stdout=subprocess.PIPE)
    assert json.loads(tail.stdout.readline())["path"] == "/work/shop/before"
    codex.write("other agent").save()
    claude.write("/tmp/scratch").write("live").save()
    event = json.loads(tail.stdout.readline())
    assert (event["event"], event["path"], event["prompt"]) == ("touch", "/work/shop/live", "Go")
    daemon.terminate()
    assert (tail.stdout.read(), tail.wait(30)) == (b"", 1)


def test_logs_follows_the_file_across_rotations(home):
    home.configure("log: {max_bytes: 1024, backups: 2}\n")
    chat = Claude(home).prompt("Go").save()
    home.daemon()
    logs = home.start("logs", "-f", stdout=subprocess.PIPE, text=True)
    assert "started" in logs.stdout.readline()
    for n in range(0, 16, 4):
        for m in range(n, n + 4):
            chat.write(f"file-{m}")
        chat.save()
        touched = (line for line in logs.stdout if "file touched" in line)
        assert [next(touched).split("file-")[1].split()[0] for _ in range(4)] == [*map(str, range(n, n + 4))]
    assert sorted(os.listdir(locations.log_file().parent)) == [
        "touchlog.log",
        "touchlog.log.1",
        "touchlog.log.2",
    ]


def test_systemd_hears_that_it_is_ready_alive_and_stopping(home, monkeypatch):
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        open(home.path / "daemon.out", "wb") as out,
    ):
        systemd.bind(str(home.path / "notify"))
        systemd.settimeout(30)
        journal = os.fstat(out.fileno())
        monkeypatch.setenv("NOTIFY_SOCKET", str(home.path / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "300000")
        monkeypatch.setenv("JOURNAL_STREAM", f"{journal.st_dev}:{journal.st_ino}")
        daemon = home.start("run", stderr=out)
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert home.cli("status").returncode == 0

        locations.socket_file().unlink()
        wait_for(lambda: home.cli("status").returncode == 0)
        systemd.setblocking(False)
        with suppress(BlockingIOError):  # its queue is short, and must have room
            while systemd.recv(99):
                pass
        systemd.settimeout(30)
        daemon.terminate()
        wait_for(lambda: systemd.recv(99) == b"STOPPING=1")
    assert home.daemon_output().startswith("<6>started ")


@pytest.mark.parametrize("folder", ["short", "long" * 30])
def test_each_store_has_a_daemon_and_a_socket_of_its_own(home, monkeypatch, folder):
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / folder / "a.db"))
    daemon = home.daemon()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home.path))
    assert home.json("status")["pid"] == daemon.pid
    monkeypatch.setenv("TOUCHLOG_DB", str(home.path / folder / "b.db"))
    assert home.cli("status").returncode == 3
    daemon.terminate()
    assert daemon.wait(30) == 0


def test_an_idle_daemon_holds_neither_the_weave_nor_the_masker():
    code = "import sys, touchlog.service.daemon; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "touchlog.ingest.engine" in modules
    assert {"touchlog.lines", "touchlog.history", "touchlog.text.masking"}.isdisjoint(modules)
