import os
import shutil
import subprocess

import pytest

_TOOLS = ("bash", "sh", "cat", "sleep", "touch", "yes", "git")
_FAKE_AGENT = """#!/bin/sh
printf '%s\\0' "$(pwd -P)" "${0##*/}" "$@" > "$HOME/started"
[ -z "$FAKE_READS" ] || cat > "$HOME/input"
exit "${FAKE_STATUS:-0}"
"""


class Programs:
    """The only folder on PATH, so that no test can start a real agent."""

    def __init__(self, home):
        self._home = home
        self.folder = home.path / "bin"
        self.folder.mkdir()
        for name in _TOOLS:
            (self.folder / name).symlink_to(shutil.which(name))

    def install(self, *names):
        for name in names:
            self._home.write(self.folder / name, _FAKE_AGENT).chmod(0o755)

    def started(self):
        """The folder and the argv of the last fake agent, or None."""
        record = self._home.path / "started"
        if not record.exists():
            return None
        cwd, *argv = map(os.fsdecode, record.read_bytes().split(b"\0")[:-1])
        return cwd, argv

    def run_printed(self, *arguments):
        """Give what `--print` prints to a shell, and return what that started."""
        done = self._home.cli(arguments[0], "--print", *arguments[1:])
        assert done.returncode == 0, done.stderr
        subprocess.run(["sh"], input=done.stdout.encode(), check=True)
        return self.started()


@pytest.fixture(autouse=True)
def programs(home, monkeypatch):
    found = Programs(home)
    monkeypatch.setenv("PATH", str(found.folder))
    monkeypatch.setattr(os, "execv", lambda *_: pytest.fail("it would replace pytest; use home.run"))
    return found


@pytest.fixture
def project(home, monkeypatch):
    """A git work tree, which is also the current folder."""
    root = home.write("my shop/.git/HEAD", "ref: refs/heads/main\n").parents[1]
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def expand(home, project):
    """Save a template as the project's command `x`, and run `touchlog prompt x`."""

    def run(template, *arguments):
        home.write(project / ".touchlog/commands/x.toml", f"prompt = '''\n{template}'''")
        return home.cli("prompt", "x", *arguments)

    return run
