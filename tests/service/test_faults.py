"""The daemon says so once, goes on with the rest, and catches up by itself."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from tests.support import wait_for
from tests.support.home import TOUCHLOG
from tests.support.transcripts import Claude, Codex


def paths(home):
    with suppress(sqlite3.OperationalError):  # the store is still being made
        return sorted(home.sql("SELECT path FROM touches")) if home.store.exists() else []
    return []


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def backlog(home, sessions, turns):
    chats = [Claude(home, f"s{n}").prompt("Go") for n in range(sessions)]
    for chat in chats:
        for turn in range(turns):
            chat.bash("cat big", "word " * 2000).write(f"{chat.session}/{turn}")
        chat.save()
    return chats, [f"/work/shop/{chat.session}/{turn}" for chat in chats for turn in range(turns)]


def test_kill_9_at_random_moments_loses_and_doubles_nothing(home):
    rng = random.Random(9)
    chats, expected = backlog(home, sessions=4, turns=300)
    for round_ in range(4):
        before = len(paths(home))
        daemon = home.start("run", stderr=subprocess.DEVNULL)
        for n in range(20):
            chat = rng.choice(chats).write(f"live/{round_}-{n}").save()
            expected.append(f"{chat.cwd}/live/{round_}-{n}")
        wait_for(lambda: len(paths(home)) > before)  # noqa: B023
        time.sleep(rng.random() / 30)
        workers = psutil.Process(daemon.pid).children()
        daemon.kill()
        daemon.wait()
        wait_for(lambda: all(map(is_gone, workers)))  # noqa: B023
    home.daemon()
    assert paths(home) == sorted(expected)
    assert home.sql("SELECT count(*) FROM tool_calls WHERE status != 'ok'") == [0]
    assert len(home.json("search", "cat big", "--limit", "0")) == 1200


def test_a_worker_that_dies_is_replaced_and_all_leave_with_the_backlog(home):
    home.scan()
    _, expected = backlog(home, sessions=2, turns=400)
    with closing(sqlite3.connect(home.store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")  # so that the backlog cannot end before a worker is caught
        daemon = psutil.Process(home.start("run", stderr=subprocess.DEVNULL).pid)
        os.kill(wait_for(daemon.children)[0].pid, signal.SIGKILL)
    wait_for(lambda: paths(home) == sorted(expected))
    wait_for(lambda: not daemon.children() and not home.json("status")["problems"])


def test_the_workers_of_a_killed_scan_leave_and_hold_no_lock(home):
    _, expected = backlog(home, sessions=2, turns=400)
    scan = psutil.Process(home.start("scan", stderr=subprocess.DEVNULL).pid)
    workers = wait_for(lambda: [scan] if is_gone(scan) else scan.children())
    scan.kill()
    wait_for(lambda: all(map(is_gone, workers)))
    assert (home.cli("scan").returncode, paths(home)) == (0, sorted(expected))


def test_a_locked_store(home, hurried):
    chat = Claude(home).prompt("Go").save()
    home.daemon()
    with closing(sqlite3.connect(home.store, isolation_level=None, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        chat.write("a").save()
        wait_for(lambda: "is locked" in home.cli("status").stderr)
        assert home.cli("status").returncode == 1
    wait_for(lambda: paths(home) and home.cli("status").returncode == 0)
    assert home.daemon_output().count("store unwritable") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="changes another process's limits")
def test_a_full_disk(home, hurried):
    chat = Claude(home).prompt("Go").save()
    daemon = home.daemon()
    unlimited = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (10_000, unlimited[1]))
    chat.write("a").save()
    wait_for(lambda: "free disk space" in home.cli("status").stderr)
    assert home.cli("scan").returncode == 1
    chat.write("b").save()
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, unlimited)
    wait_for(lambda: paths(home) == ["/work/shop/a", "/work/shop/b"] and home.cli("status").returncode == 0)
    assert home.daemon_output().count("store unwritable") == 1


def test_a_daemon_whose_store_is_removed_does_not_go_on_looking_healthy(home):
    daemon = home.daemon()
    home.store.unlink()
    home.cli("status")
    assert daemon.wait(30) == 1
    assert "was removed or replaced" in home.daemon_output()


def test_a_folder_that_is_deleted_and_made_again(home, hurried):
    Claude(home, "first").prompt("Go").write("a").save()
    home.daemon()
    for name in ("b", "c"):
        shutil.rmtree(home.path / ".claude")
        Claude(home, name).prompt("Go").write(name).save()
        wait_for(lambda: f"/work/shop/{name}" in paths(home))  # noqa: B023
    assert len(paths(home)) == 3


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_an_unreadable_folder(home, hurried):
    folder = Claude(home).prompt("Go").write("hidden").save().path.parent
    Codex(home).prompt("Go").write("open").save()
    folder.chmod(0)
    try:
        home.daemon()
        assert paths(home) == ["/work/shop/open"]
        assert ("folder", str(folder)) in [(p["area"], p["subject"]) for p in home.json("status")["problems"]]
        assert home.cli("doctor").returncode == 1
    finally:
        folder.chmod(0o700)
    wait_for(lambda: len(paths(home)) == 2)
    assert home.daemon_output().count("folder unreadable") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse such names")
def test_names_that_kill_the_watcher_and_a_pipe_that_would_block(home):
    folder = Claude(home).prompt("Go").save().path.parent
    os.mkfifo(folder / "pipe.jsonl")
    odd = folder / os.fsdecode(b"\xff")
    home.write(odd / "s.jsonl", Claude(home, "odd").prompt("Go").write("a").records)
    home.daemon()
    wait_for(lambda: "watcher failed" in home.daemon_output())
    home.write(odd / os.fsdecode(b"\xfe.jsonl"), Claude(home, "odder").prompt("Go").write("b").records)
    wait_for(lambda: len(paths(home)) == 2)
    assert {problem["area"] for problem in home.json("status")["problems"]} == {"watcher", "source"}
    assert [home.daemon_output().count(event) for event in ("watcher failed", "source skipped")] == [1, 1]
    assert home.cli("show", "odder").returncode == 0


def test_a_change_that_gives_no_event_is_found_by_the_sweep(home, hurried):
    """A write through another hard link is not reported for the watched folder. The sweep that follows the
    watcher's start can find the first change, but not both.
    """
    chats = [Claude(home, name).prompt("Go").save() for name in "ab"]
    for chat in chats:
        os.utime(chat.path, (1, 1))
        os.link(chat.path, home.path / chat.session)
        chat.path = home.path / chat.session
    home.daemon()
    for chat in chats:
        chat.write(chat.session).save()
        wait_for(lambda: f"/work/shop/{chat.session}" in paths(home))  # noqa: B023


def test_events_that_pile_up_while_it_is_stopped(home):
    Claude(home).prompt("Go").save()
    daemon = home.daemon()
    daemon.send_signal(signal.SIGSTOP)
    for n in range(700):
        Claude(home, f"s{n}").prompt("Go").write(f"{n}").save()
    daemon.send_signal(signal.SIGCONT)
    wait_for(lambda: len(paths(home)) == 700)
    assert len(set(paths(home))) == 700


def test_the_limit_on_watches_is_told_and_polling_takes_over(home):
    """The limit is lowered in a user namespace of the daemon's own."""
    confine = [
        "unshare",
        "--map-root-user",
        "sh",
        "-c",
        'echo 1 >/proc/sys/user/max_inotify_watches && exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*confine, "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces")
    Claude(home).prompt("Go").save()
    with open(home.path / "daemon.out", "wb") as output:
        home.processes.append(
            subprocess.Popen([*confine, *TOUCHLOG, "run"], stderr=output, start_new_session=True)
        )
    wait_for(lambda: "limit on file watches is reached; polling it instead" in home.daemon_output())
    Claude(home, "later").prompt("Go").write("a").save()
    assert wait_for(lambda: paths(home)) == ["/work/shop/a"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any folder")
def test_an_unreachable_root_is_a_problem_and_its_transcripts_are_not_gone(home):
    Claude(home).prompt("Go").save()
    home.daemon()
    (home.path / ".claude").chmod(0)
    try:
        assert "Permission denied" in home.cli("scan").stderr
        assert (home.cli("doctor").returncode, home.sql("SELECT transcript_gone FROM sessions")) == (1, [0])
    finally:
        (home.path / ".claude").chmod(0o700)
    wait_for(lambda: not home.json("scan")["problems"])
