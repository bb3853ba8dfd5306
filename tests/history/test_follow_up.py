"""The real daemon, with transcripts that grow beside it."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

from structlog.testing import capture_logs

from tests.support import wait_for
from touchlog.service import alerts


def lines_in(path):
    return (
        [json.loads(line) for line in path.read_text().splitlines(True) if line.endswith("\n")]
        if path.exists()
        else []
    )


def generate(project, session, name):
    """A call that is running now, and that writes a file."""
    session.clock = datetime.now(UTC) - timedelta(seconds=1)
    session.call("Bash", command="./generate")
    project.write(name, "generated = True\n")
    session.clock = datetime.now(UTC) - timedelta(seconds=0.99)
    session.result().save()


def test_a_conflict_is_announced_once_to_the_log_tail_status_and_the_command(repository, home):
    received = home.path / "received; $(false)"
    home.configure(json.dumps({"observe": False, "conflicts": {"command": ["tee", "-a", str(received)]}}))
    for name in ("cart.py", "tax.py"):
        repository.write(name, "x = 1\ny = 1\n")
    repository.commit(-5)
    for name in ("cart.py", "tax.py"):
        repository.write(name, "x = 2\ny = 2\n")
    claude = repository.claude().prompt("A private plan").edit("cart.py").edit("tax.py").save()
    codex = repository.codex(1).prompt("go").save()
    home.daemon()
    with open(home.path / "tail", "w") as output:
        home.start("tail", "--json", stdout=output, stderr=subprocess.PIPE).stderr.readline()

    def announced(count):
        wait_for(lambda: len(lines_in(received)) >= count)
        return [event["path"].rpartition("/")[2] for event in lines_in(received)]

    codex.edit("cart.py", "y = 1", "y = 2").save()
    assert announced(1) == ["cart.py"]
    generate(repository, claude, "made.py")
    repository.write("cart.py", "x = 2\ny = 3\n")
    codex.edit("cart.py", "y = 2", "y = 3").edit("tax.py", "y = 1", "y = 2").save()
    assert announced(2) == ["cart.py", "tax.py"]
    assert len(home.json("status")["conflicts"]) == 2

    repository.git("commit", "-qm", "Cart", "cart.py", at=repository.time(5))
    claude.clock = codex.clock = repository.time(6)
    repository.write("cart.py", "x = 4\ny = 4\n")
    claude.edit("cart.py", "x = 2", "x = 4").save()
    codex.edit("cart.py", "y = 3", "y = 4").save()
    assert announced(3) == ["cart.py", "tax.py", "cart.py"]

    wait_for(
        lambda: [e for e in lines_in(home.path / "tail") if e["event"] == "conflict"] == lines_in(received)
    )
    assert {session["agent"] for session in lines_in(received)[0]["sessions"]} == {"claude-code", "codex"}
    assert sum("] conflict " in line for line in home.daemon_output().splitlines()) == 3
    assert "private" not in home.daemon_output()
    assert home.sql("SELECT path FROM touches WHERE via = 'observed'") == []


def test_observed_touches_are_marked_and_feed_neither_blame_nor_conflicts(repository, home):
    home.configure("observe: true")
    repository.codex().prompt("go").edit("made.py").save()
    claude = repository.claude(1).prompt("Generate it").save()
    home.daemon()
    wait_for(lambda: home.sql("SELECT count(*) FROM watch") == [1])
    generate(repository, claude, "made.py")
    wait_for(lambda: "via=observed" in home.daemon_output())
    touch = home.json("who", "made.py")[0]
    assert (touch["via"], touch["confidence"], touch["prompt"]) == ("observed", "likely", "Generate it")
    assert "write (observed) made.py" in home.cli("diff", "claude-1").stdout
    assert home.json("conflicts") == []
    assert home.json("blame", "made.py")[0]["agent"] is None


def test_a_command_that_hangs_or_is_missing_holds_up_no_other(home, monkeypatch):
    monkeypatch.setattr(alerts, "SECONDS", 0.1)
    sender = alerts.Alerts()
    with capture_logs() as logs:
        sender.send([sys.executable, "-c", "import time; time.sleep(600)"], {"path": "x" * 200_000})
        sender.send([str(home.path / "missing")], {"path": "x"})
        wait_for(lambda: len(logs) == 2)
    sender.close()
    assert "ended after" in logs[0]["reason"]
    assert "check conflicts.command" in logs[1]["reason"]


def test_a_conflict_is_announced_after_a_long_append_and_in_files_with_old_times(repository, home):
    for text in ("x = 1\ny = 1\n", "x = 2\ny = 2\n"):
        repository.commit(-5)
        for name in ("long.py", "synced.py", "new.py"):
            repository.write(name, text)
    repository.claude().prompt("go").edit("long.py").edit("synced.py").edit("new.py").save()
    codex = repository.codex(1).prompt("go").save()
    home.configure("observe: false")
    home.daemon()

    def sync(chat):
        """As rsync does: the file arrives whole, with the time of a machine whose clock is behind."""
        staged = home.write("staged", chat.records)
        os.utime(staged, (1, 1))
        staged.replace(chat.path)

    for n in range(12):
        codex.write(f"filler-{n}", "x" * 100_000).clock = repository.time(2)
    codex.edit("long.py", "y = 1", "y = 2").save()
    wait_for(lambda: f"conflict         path={repository.path}/long.py" in home.daemon_output())
    codex.clock = datetime.now(UTC)
    sync(codex.edit("synced.py", "y = 1", "y = 2"))
    wait_for(lambda: f"conflict         path={repository.path}/synced.py" in home.daemon_output())
    other = repository.codex(session="codex-2")
    other.clock = datetime.now(UTC)
    sync(other.prompt("go").edit("new.py", "y = 1", "y = 2"))
    wait_for(lambda: f"conflict         path={repository.path}/new.py" in home.daemon_output())


def test_the_command_gets_masked_titles(project, home):
    title, received = "Log in with Zx81-kkq0Tr", home.path / "received"
    project.claude().prompt(title).write(".env", "DB_PASSWORD=Zx81-kkq0Tr\n").save()
    home.scan()
    sender, (session,) = alerts.Alerts(), home.sql("SELECT id FROM sessions")
    sender.send(["tee", str(received)], {"path": "x", "sessions": [{"id": session, "title": title}]})
    (event,) = wait_for(lambda: lines_in(received))
    sender.close()
    assert event["sessions"] == [{"id": session, "title": "Log in with [masked]"}]
