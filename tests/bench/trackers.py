"""The two programs, each in a scratch home, through their command lines and their stores only."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests.bench import measure
from tests.bench.measure import BenchError

_START_LIMIT = 900


class Tracker:
    def __init__(self, program, home):
        self.program, self.home = program, home
        self.daemon = None
        self._db = None
        # Nothing else is inherited, so no variable can point a program at the developer's own transcripts.
        self.environment = {"HOME": str(home), "PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8"}

    def run(self, *arguments, watch_memory=False, **variables):
        command = [self.program, *map(str, arguments)]
        return measure.run(command, self.environment | variables, watch_memory)

    @contextmanager
    def serving(self, caught_up=True):
        """Run the daemon, and by default wait until it has read everything."""
        with open(self.home / "daemon.out", "wb") as output:
            self.daemon = subprocess.Popen(
                [self.program, *self.daemon_arguments()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment,
                cwd=self.home,
                start_new_session=True,
            )
        try:
            if caught_up:
                if not measure.wait_until(lambda: self.check_alive() and self.listens(), _START_LIMIT, 0.01):
                    raise BenchError(f"{self.name} did not start")
                self.catch_up()
            yield self
            self.check_alive()
        finally:
            self.daemon.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.daemon.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(self.daemon.pid, signal.SIGKILL)
            self.daemon.wait()
            self._disconnect()

    def check_alive(self):
        if self.daemon.poll() is not None:
            raise BenchError(f"{self.name} stopped: {measure.last_line(self._daemon_output())}")
        return True

    def value(self, query, *parameters):
        """The first value of a query on the store; None if there is none, or no store yet."""
        try:
            self._db = self._db or sqlite3.connect(f"{self.store.as_uri()}?mode=ro", uri=True)
            rows = self._db.execute(query, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if str(error).startswith(("unable to open", "no such table", "database is locked")):
                return None
            raise
        return rows[0][0] if rows else None

    def count(self, what):
        return self.value(self.COUNTS[what]) or 0

    def remove(self):
        self._disconnect()
        shutil.rmtree(self.home, ignore_errors=True)

    def _disconnect(self):
        if self._db:
            self._db.close()
        self._db = None

    def _daemon_output(self):
        return (self.home / "daemon.out").read_text(errors="replace")


class Touchlog(Tracker):
    name = "touchlog"
    _SESSION = "session_id = (SELECT id FROM sessions WHERE agent_session_id = ?)"
    LAST_MESSAGE = f"SELECT text FROM messages WHERE {_SESSION} ORDER BY seq DESC LIMIT 1"
    SESSION_MESSAGES = f"SELECT count(*) FROM messages WHERE {_SESSION}"
    SESSION_EDITS = f"SELECT count(*) FROM touches WHERE {_SESSION}"
    COUNTS = {
        "sessions": "SELECT count(*) FROM sessions",
        "messages": "SELECT count(*) FROM messages WHERE kind IN ('prompt', 'reply')",
        "calls": "SELECT count(*) FROM tool_calls",
        "touches": "SELECT count(*) FROM touches",
    }

    def __init__(self, program, home):
        super().__init__(program, home)
        self.store = home / "store" / "touchlog.db"
        # The path of the home may be too long for a socket.
        self._socket = Path(tempfile.mkdtemp(prefix="bench-"), "socket")
        self.environment |= {"TOUCHLOG_DB": str(self.store), "TOUCHLOG_SOCKET": str(self._socket)}

    def scan(self, watch_memory=True):
        return self.run("scan", watch_memory=watch_memory)

    def daemon_arguments(self):
        return ["run"]

    def listens(self):
        with closing(socket.socket(socket.AF_UNIX)) as connection:
            return connection.connect_ex(str(self._socket)) == 0

    def catch_up(self):
        self.run("scan")

    def remove(self):
        super().remove()
        shutil.rmtree(self._socket.parent, ignore_errors=True)


class Agentsview(Tracker):
    name = "agentsview"
    LAST_MESSAGE = "SELECT content FROM messages WHERE session_id = ? ORDER BY ordinal DESC LIMIT 1"
    SESSION_MESSAGES = "SELECT count(*) FROM messages WHERE session_id = ? AND NOT has_tool_use"
    SESSION_EDITS = "SELECT count(*) FROM tool_calls WHERE session_id = ?"
    COUNTS = {
        "sessions": "SELECT count(*) FROM sessions",
        "messages": "SELECT count(*) FROM messages",
        "calls": "SELECT count(*) FROM tool_calls",
    }

    def __init__(self, program, home):
        super().__init__(program, home)
        self.store = home / ".agentsview" / "sessions.db"
        self.environment |= {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}

    def scan(self, watch_memory=True):
        return self.run("sync", watch_memory=watch_memory, AGENTSVIEW_NO_DAEMON="1")

    def daemon_arguments(self):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            return ["serve", "--no-browser", "--no-update-check", "--port", str(unused.getsockname()[1])]

    def listens(self):
        return "listening at" in self._daemon_output()

    def catch_up(self):
        self.run("sync")


def without_launcher(agentsview):
    """pip installs a Python script that starts the real binary, and its start-up is not the peer's time."""
    prefix = Path(agentsview).resolve().parents[1]
    binaries = prefix.glob("lib/python*/site-packages/agentsview/bin/agentsview")
    return next((str(binary) for binary in binaries if os.access(binary, os.X_OK)), agentsview)
