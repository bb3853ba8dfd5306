"""A scratch home folder, and touchlog run inside it."""

import io
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from unittest import mock

from tests.support import wait_for
from touchlog import cli
from touchlog.errors import TouchlogError
from touchlog.ingest.once import scan_once
from touchlog.model import as_json
from touchlog.service import client
from touchlog.settings import locations

TOUCHLOG = [sys.executable, "-P", "-m", "touchlog"]


def jsonl(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


class Home:
    """The `home` fixture has pointed HOME here, and removed every agent's variables."""

    def __init__(self, path):
        self.path = Path(path)
        self.processes = []

    @property
    def store(self):
        return locations.store_file()

    def write(self, name, content, mode="wb"):
        """Write bytes, text, a JSON object, or a list of records as lines. Return the path."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = jsonl(content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=1)
        with open(path, mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return path

    def append(self, name, content):
        return self.write(name, content, "ab")

    def configure(self, text):
        return self.write(locations.config_file(), text)

    def scan(self, *paths):
        """Scan in this process, and return the summary."""
        return as_json(scan_once(self.store, [str(path) for path in paths]))

    def sql(self, query, *parameters):
        """Rows as tuples, or as plain values if there is one column."""
        with closing(sqlite3.connect(self.store, timeout=30)) as db:
            rows = db.execute(query, parameters).fetchall()
        return [row[0] if len(row) == 1 else row for row in rows]

    def texts(self, kind, session=None):
        return self.sql(
            "SELECT m.text FROM messages m JOIN sessions s ON s.id = m.session_id"
            " WHERE m.kind = ?1 AND s.agent_session_id = coalesce(?2, s.agent_session_id) ORDER BY m.seq",
            kind,
            session,
        )

    def touches(self, session=None):
        """Each as (op, path), in order."""
        return self.sql(
            "SELECT t.op, t.path FROM touches t JOIN sessions s ON s.id = t.session_id"
            " WHERE s.agent_session_id = coalesce(?, s.agent_session_id) ORDER BY t.seq, t.path",
            session,
        )

    def public_rows(self, without=()):
        """Everything in the public views but the touches' ids, which follow the order of arrival."""
        found = {}
        with closing(sqlite3.connect(self.store, timeout=30)) as db:
            for view in ("sessions", "messages", "tool_calls", "usage", "touches"):
                names = [column[1] for column in db.execute(f"PRAGMA table_info({view})")]
                names = [n for n in names if n not in without and (view, n) != ("touches", "id")]
                found[view] = sorted(db.execute(f"SELECT {', '.join(names)} FROM {view}"), key=repr)
        return found

    def cli(self, *arguments):
        """Run the command line in this process, which is quicker than `run`."""
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        argv = ["touchlog", *map(str, arguments)]
        with mock.patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
            try:
                cli.main()
            except SystemExit as end:
                code = end.code
        return subprocess.CompletedProcess(argv, code, *(s.buffer.getvalue().decode() for s in (out, err)))

    def json(self, *arguments):
        done = self.cli(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def run(self, *arguments, **options):
        """Run the command line as a process of its own."""
        options = {"capture_output": True, "text": True, "timeout": 60} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run([*TOUCHLOG, *map(str, arguments)], **options)

    def start(self, *arguments, **options):
        """Start a process that the fixture ends, with its children."""
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True} | options
        self.processes.append(subprocess.Popen([*TOUCHLOG, *map(str, arguments)], **options))
        return self.processes[-1]

    def daemon(self, *arguments, **options):
        """Start the daemon, and wait until it has caught up. What it prints goes to `daemon_output`."""
        with open(self.path / "daemon.out", "ab") as output:
            process = self.start("run", *arguments, **{"stderr": output} | options)

        def caught_up():
            assert process.poll() is None, self.daemon_output()
            with suppress(TouchlogError):
                return client.request("scan", timeout=30)

        wait_for(caught_up)
        return process

    def daemon_output(self):
        return (self.path / "daemon.out").read_text(errors="replace")

    def stop_processes(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                stream.close()
