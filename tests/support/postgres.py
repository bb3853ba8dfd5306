"""A PostgreSQL server of the tests' own, which listens on a socket in its own folder."""

import glob
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg

from tests.support import wait_for
from touchlog.team.connection import initialize

_PLACES = ("/usr/lib/postgresql/*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin")
PASSWORD = "s3cret-pa55"
MEMBERS = ("ann", "bob", "eve")


def programs():
    """The folder that holds `initdb`, or None."""
    on_path = shutil.which("initdb")
    folders = [os.path.dirname(os.path.realpath(on_path))] if on_path else []
    folders += [folder for place in _PLACES for folder in sorted(glob.glob(place), reverse=True)]
    return next((Path(folder) for folder in folders if os.path.exists(f"{folder}/postgres")), None)


class Postgres:
    """Its members need no password, apart from the role `guarded`."""

    def __init__(self, *settings, port=None):
        """With a port, it also takes TLS connections there, from this machine."""
        self._settings, self._numbers, self._port = settings, count(1), port or 5432
        if port:
            self._settings += ("listen_addresses=127.0.0.1", f"port={port}")
        self.folder = Path(tempfile.mkdtemp(prefix="pg-"))
        self._as = {"env": {"PATH": os.defpath}, "cwd": self.folder}
        if os.geteuid() == 0:  # as which it refuses to run
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, os.getegid())
            self.folder.chmod(0o750)  # for a client in a user namespace, where root has no special rights
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ("--no-sync", "--username=admin", "--encoding=UTF8", "--locale=C")
        subprocess.run([programs() / "initdb", *options, "data"], check=True, capture_output=True, **self._as)
        (self.folder / "data/pg_hba.conf").write_text(
            "local all guarded scram-sha-256\nlocal all all trust\nhostssl all all 127.0.0.1/32 trust\n"
        )
        self.start()
        self.run("; ".join(f"CREATE ROLE {name} LOGIN" for name in MEMBERS))
        self.run(f"CREATE ROLE guarded LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        settings = ("listen_addresses=", f"unix_socket_directories={self.folder}", *self._settings)
        command = [programs() / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stderr=log, start_new_session=True, **self._as)

        def answers():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            with suppress(psycopg.OperationalError):
                return self.run("SELECT 1")

        wait_for(answers)

    def new_folder(self):
        """For a program that runs beside the server."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        os.chown(folder, self.folder.stat().st_uid, -1)
        return folder

    def start_beside(self, command, folder=None):
        """As the server's user."""
        options = self._as | {"cwd": folder or self.folder, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, **options)

    def send(self, number):
        """Signal the server and all its processes, each of which leads a group of its own."""
        server = psutil.Process(self.process.pid)
        server.suspend()
        processes = [*server.children(), server]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return processes

    def kill(self):
        processes = self.send(signal.SIGKILL)
        self.process.wait()

        def has_ended(process):
            with suppress(psutil.NoSuchProcess):
                return process.status() == psutil.STATUS_ZOMBIE
            return True

        wait_for(lambda: all(map(has_ended, processes)))

    def close(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)

    def url(self, database="postgres", role="admin", folder=None):
        return f"postgresql://{role}@/{database}?host={folder or self.folder}&port={self._port}"

    def connect(self, database="postgres", role="admin"):
        return psycopg.connect(self.url(database, role), autocommit=True)

    def run(self, sql, values=None, database="postgres", role="admin"):
        """Rows as tuples, or as plain values if there is one column. Any other statement gives a count."""
        with self.connect(database, role) as connection:
            cursor = connection.execute(sql, values)
            return (
                [row[0] if len(row) == 1 else row for row in cursor]
                if cursor.description
                else cursor.rowcount
            )

    def new_database(self, template="template0"):
        name = f"team_{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def prepared(self, database):
        """Give it an empty schema, which all members may use."""
        with self.connect(database) as connection:
            connection.execute("DROP SCHEMA IF EXISTS touchlog CASCADE")
            initialize(connection)
            connection.execute(f"GRANT USAGE ON SCHEMA touchlog TO guarded, {', '.join(MEMBERS)}")
        return database
