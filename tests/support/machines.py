"""Several machines in one test. Each is a home folder, and one of them is the current HOME."""

import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

from tests.support.home import Home
from tests.support.transcripts import Claude

REMOTE = "git@example.invalid:acme/shop.git"
CART = "def total(items):\n    prices = [item.price for item in items]\n    return sum(prices)\n"


class Machine(Home):
    """Whatever is asked of it makes it the current one first."""

    def __init__(self, home, name, user="ann"):
        super().__init__(home.path / name)
        self.name, self.user, self.processes = name, user, home.processes
        self.shop = self.path / "shop"
        self.path.mkdir(exist_ok=True)
        self.zero = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=30)

    def enter(self):
        os.environ["HOME"] = str(self.path)  # the fixture `home` puts it back
        os.chdir(self.shop if self.shop.is_dir() else self.path)
        return self

    @property
    def store(self):
        return Home.store.fget(self.enter())

    def configure(self, text):
        return Home.configure(self.enter(), text)

    def cli(self, *arguments):
        return Home.cli(self.enter(), *arguments)

    def start(self, *arguments, **options):
        return Home.start(self.enter(), *arguments, **options)

    def scan(self, *paths):
        done = Home.scan(self.enter(), *paths)
        with closing(sqlite3.connect(self.store)) as db, db:
            db.execute("UPDATE owner SET machine = ?, user = ? WHERE id = 1", (self.name, self.user))
        return done

    def git(self, *arguments, folder=None, minute=-60):
        date = f"{int((self.zero + timedelta(minutes=minute)).timestamp())} +0000"
        variables = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, "GIT_CONFIG_NOSYSTEM": "1"}
        command = [
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            *map(str, arguments),
        ]
        options = {"cwd": folder or self.shop, "env": os.environ | variables, "capture_output": True}
        return subprocess.run(command, check=True, text=True, **options).stdout.strip()

    def repository(self, name="shop", remote=REMOTE):
        folder = self.write(f"{name}/README", f"The {name}\n").parent
        for command in ("init -q -b main", "add .", "commit -qm Begin", f"remote add origin {remote}"):
            self.git(*command.split(), folder=folder)
        return folder

    def clone(self, other, minute=-60):
        self.git("clone", "-q", other.shop, self.shop, folder=self.path, minute=minute)
        self.git("remote", "set-url", "origin", "https://example.invalid/acme/shop")

    def claude(self, session, minute=0, cwd=None, **options):
        return Claude(self, session, cwd or self.shop, self.zero + timedelta(minutes=minute), **options)

    def backup(self, name="backup.db"):
        done = self.cli("backup", self.path / name, "--force")
        assert done.returncode == 0, done.stderr
        return self.path / name

    def held(self):
        """Each touch as (agent's session id, relative path)."""
        sql = "SELECT agent_session_id, relative_path FROM touches JOIN sessions s ON s.id = session_id"
        return sorted(self.sql(sql))

    def sync(self):
        """Scan and sync, and return the counts that are not 0."""
        if (self.path / ".claude").exists() or not self.store.exists():
            self.scan()
        return {name: count for name, count in self.json("sync").items() if count}

    def files_hold(self, *words):
        """Those of the words that lie anywhere in the store's files."""
        content = b"".join(file.read_bytes() for file in self.store.parent.glob("*.db*") if file.is_file())
        return [word for word in words if word.encode() in content]
