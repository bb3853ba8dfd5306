import functools
import os
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.transcripts import Claude, Codex
from touchlog.settings import locations
from touchlog.store.opening import open_for_writing

_SETTINGS = ("user.name=test", "user.email=test@example.invalid", "maintenance.auto=false")


class Project:
    """A folder in which agents and a person work. Times are minutes after a moment half an hour ago."""

    def __init__(self, home, name="shop", zero=None):
        self.home, self.path = home, home.path / name
        self.path.mkdir(parents=True, exist_ok=True)
        self.zero = zero or datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=30)

    def time(self, minute):
        return self.zero + timedelta(minutes=minute)

    def claude(self, minute=0, session="claude-1", **options):
        return Claude(self.home, session, self.path, self.time(minute), **options)

    def codex(self, minute=0, session="codex-1", **meta):
        return Codex(self.home, session, self.path, self.time(minute), **meta)

    def write(self, name, text):
        return self.home.write(self.path / name, text)

    def git(self, *arguments, at=None):
        date = f"{int((at or self.time(-60)).timestamp())} +0000"
        variables = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def init(self):
        """Without the sample hooks, which take longer to copy and to remove than many a test takes."""
        self.git("init", "-q", "-b", "main", "--template=")
        self.write(".git/description", "")

    def commit(self, minute, *names, message="Work", at=None):
        self.git("add", *names or ["-A"])
        self.git("commit", "-q", "--allow-empty", "-m", message, at=at or self.time(minute))
        return self.git("rev-parse", "HEAD")

    def worktree(self, name):
        self.git("worktree", "add", "-q", self.home.path / name)
        return Project(self.home, name, self.zero)

    def booby_trap(self):
        """Set all that would make git run a program. Return the file that such a program would leave."""
        marker = self.home.path / "ran"
        script = self.home.write("hooks/post-index-change", f"#!/bin/sh\ntouch {marker}\ncat\n")
        script.chmod(0o755)
        settings = "core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean gpg.program"
        with open(self.path / ".git/config", "a") as config:
            for name in settings.split():
                section, _, key = name.rpartition(".")
                config.write(f"[{section}]\n{key} = {script}\n")
            config.write(f"[core]\nhooksPath = {script.parent}\n[log]\nshowSignature = true\n")
        self.write(".git/info/attributes", "* filter=x diff=x\n")
        return marker


@functools.cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        open_for_writing(path := Path(folder, "store")).close()
        return path.read_bytes()


def lay_empty_store(home):
    """Copying one is much quicker than making one, which would take a fifth of these tests' time."""
    locations.make_folder(home.store.parent)
    home.write(home.store, _empty_store()).chmod(0o600)


@pytest.fixture
def project(home, monkeypatch):
    lay_empty_store(home)
    folder = Project(home)
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def repository(project):
    project.init()
    project.write("README", "A shop\n")
    project.commit(-60, message="Begin")
    return project


@pytest.fixture
def hide_git(home, monkeypatch):
    return lambda: monkeypatch.setenv("PATH", str(home.path / "nothing"))
