"""Agents that really change the files, and record it as Claude Code and Codex do."""

import os
import subprocess
from datetime import timedelta

import pytest

from tests.history.conftest import Project, lay_empty_store
from tests.support.transcripts import structured_patch
from touchlog.journal import keeping
from touchlog.journal.crediting import credit
from touchlog.journal.keeping import Keeper
from touchlog.store.opening import open_for_reading, reading
from touchlog.store.writing.policy import Policy
from touchlog.trees import work_tree_at
from touchlog.worktree import writing


class Desk(Project):
    """One work tree, with a clock that all who work in it share."""

    def __init__(self, home):
        super().__init__(home)
        self.clock, self.is_scanned, self.keeper = self.time(0), False, None
        self.policy = Policy()
        self.init()

    def begin(self, **files):
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")

    def watch(self):
        """From now on the journal keeps every version, as the daemon does."""
        self.clock += timedelta(seconds=2)
        self.keeper = Keeper(open_for_reading(), str(self.path), self.policy.excludes)
        self.keeper.begin()
        self.clock += timedelta(seconds=1)
        return self

    def look(self):
        if self.keeper:
            self.keeper.look_everywhere()

    def save(self, name, text):
        """A person saves a file, while no call is running."""
        self.by_hand(lambda: self.write(name, text))

    def sh(self, command):
        self.by_hand(lambda: self.bash(command))

    def by_hand(self, act):
        self.clock += timedelta(seconds=3)
        act()
        self.look()
        self.clock += timedelta(seconds=3)

    def bash(self, command):
        date = f"{int(self.clock.timestamp())} +0000"
        who = {"NAME": "test", "EMAIL": "test@example.invalid", "DATE": date}
        variables = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()
        }
        done = subprocess.run(
            ["bash", "-c", command], cwd=self.path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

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
        self.clock += timedelta(seconds=1)
        done = self.home.cli(*arguments)
        self.clock += timedelta(seconds=1)
        return done

    def scan(self):
        """Only if an agent has recorded something since the last time."""
        if not self.is_scanned:
            self.home.scan()
        self.is_scanned = True
        if self.keeper:
            self.clock += timedelta(seconds=2)
            self.look()
            self.keeper.vouch()
            with reading() as db:
                self.credited = credit(db, work_tree_at(str(self.path)), keeping.now_ms(), self.policy)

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
        self.desk.clock += timedelta(seconds=1.5)  # between the call and its result
        self.desk.look()
        self.desk.clock, self.desk.is_scanned = self.transcript.save().clock + timedelta(seconds=1), False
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

    def run(self, command, meanwhile=None):
        """`meanwhile` is what a person does after the call has begun."""
        desk, began = self.desk, self.desk.clock
        if meanwhile:
            desk.clock = began + timedelta(seconds=1.1)
            meanwhile()
            desk.look()
        desk.clock = began + timedelta(seconds=1.4)
        output = desk.bash(command)
        desk.clock = began
        return self.record(lambda transcript: transcript.bash(command, output))


@pytest.fixture
def desk(home, monkeypatch):
    """The journal and the acts go by its clock too."""
    lay_empty_store(home)
    folder = Desk(home)
    monkeypatch.chdir(folder.path)
    for module in (keeping, writing):
        monkeypatch.setattr(module, "now_ms", lambda: round(folder.clock.timestamp() * 1000))
    yield folder
    if folder.keeper:
        folder.keeper._db.close()
