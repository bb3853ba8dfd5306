"""Agents that really change the files, and record it as Claude Code and Codex do."""

import os
import subprocess
from datetime import timedelta

import pytest

from tests.provenance.conftest import Project, lay_empty_store
from tests.support.transcripts import structured_patch


class Desk(Project):
    """One work tree, with a clock that all who work in it share."""

    def __init__(self, home):
        super().__init__(home)
        self.clock, self.is_scanned = self.time(0), False
        self.init()

    def begin(self, **files):
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")

    def commit_now(self, *names):
        self.clock += timedelta(seconds=4)
        self.git("add", *names) if names else None
        self.git("commit", "-q", "--allow-empty", "-m", "Work", at=self.clock - timedelta(seconds=2))

    def read(self, name):
        path = self.path / name
        return path.read_bytes() if path.exists() else None

    def staged(self, name):
        done = subprocess.run(["git", "cat-file", "blob", f":0:{name}"], cwd=self.path, capture_output=True)
        return None if done.returncode else done.stdout

    def files(self):
        found = (path for path in self.path.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {
            str(path.relative_to(self.path)): (path.read_bytes(), os.access(path, os.X_OK)) for path in found
        }

    def agent(self, name, kind="claude", **options):
        return Agent(self, getattr(self, kind)(0, name, **options), kind == "codex").turn()

    def run(self, *arguments):
        self.scan()
        return self.home.cli(*arguments)

    def scan(self):
        """Only if an agent has recorded something since the last time."""
        if not self.is_scanned:
            self.home.scan()
        self.is_scanned = True

    def do(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done

    def refused(self, *arguments):
        """The command must fail, and change nothing. Return what it says."""
        before = self.files(), self.git("ls-files", "-s")
        done = self.run(*arguments)
        assert (done.returncode, self.files(), self.git("ls-files", "-s")) == (1, *before), done.stderr
        return done.stderr

    def owners(self):
        self.scan()
        return {
            file["relative_path"]: [
                (o["agent_session_id"], o["turn"], o["added"], o["removed"]) for o in file["owners"]
            ]
            + [(None, None, file["unowned_added"], file["unowned_removed"])]
            * bool(file["unowned_added"] + file["unowned_removed"])
            for file in self.home.json("dirty")
        }


class Agent:
    def __init__(self, desk, transcript, is_codex):
        self.desk, self.transcript, self.is_codex = desk, transcript, is_codex

    def record(self, write):
        self.transcript.clock = self.desk.clock
        write(self.transcript)
        self.desk.clock, self.desk.is_scanned = self.transcript.save().clock, False
        return self

    def turn(self, prompt="Do the next thing"):
        return self.record(lambda transcript: transcript.prompt(prompt))

    def create(self, name, text):
        self.desk.write(name, text)
        return self.record(lambda transcript: transcript.write(name, text))

    def overwrite(self, name, text):
        before = self.desk.read(name).decode()
        self.desk.write(name, text)
        return self.record(lambda transcript: transcript.write(name, text, before))

    def edit(self, name, old, new, with_original=False):
        """Claude Code records a CRLF file as if it had LF, and its former text only if that is short."""
        raw = self.desk.read(name).decode()
        before = raw.replace("\r\n", "\n")
        assert before.count(old) == 1
        after = before.replace(old, new)
        self.desk.write(name, after.replace("\n", "\r\n") if "\r\n" in raw else after)
        if self.is_codex:
            return self.record(lambda transcript: transcript.edit(name, old, new))
        details = {"structuredPatch": structured_patch(before, after)} | (
            {"originalFile": before} if with_original else {}
        )
        arguments = {"file_path": self.transcript.full(name), "old_string": old, "new_string": new}
        return self.record(lambda transcript: transcript.call("Edit", **arguments).result("updated", details))

    def run(self, command):
        done = subprocess.run(
            ["bash", "-c", command], cwd=self.desk.path, capture_output=True, text=True, check=True
        )
        return self.record(lambda transcript: transcript.bash(command, done.stdout))


@pytest.fixture
def desk(home, monkeypatch):
    lay_empty_store(home)
    folder = Desk(home)
    monkeypatch.chdir(folder.path)
    return folder
