"""The scratch home folder in which the story is played, and the programs that run in it."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from actors import Claude, Codex
from story import PROJECT, story

# Only these are passed on, so that no variable can lead touchlog to the user's own transcripts or store.
_KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "COLUMNS", "PYTHONPATH")
_STORY_LENGTH = timedelta(seconds=30)
_TOUCHLOG = (sys.executable, "-m", "touchlog")


class Scene:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.project = home / "teashop"
        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        self._variables = kept | {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_PAGER": "cat"}

    def commit_project(self) -> None:
        for name, content in PROJECT.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(content, encoding="utf-8")
        # The first commit must be older than the agents' work, as it is in a real project.
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat(timespec="seconds")
        dated = self._variables | {"GIT_AUTHOR_DATE": yesterday, "GIT_COMMITTER_DATE": yesterday}
        for command in (
            "git init --quiet --initial-branch main",
            "git config user.name demo",
            "git config user.email demo@example.invalid",
            "git config commit.gpgSign false",
            "git add .",
            "git commit --quiet --message 'Open the shop'",
        ):
            subprocess.run(shlex.split(command), cwd=self.project, env=dated, check=True)

    def play(self, instant: bool) -> None:
        now = datetime.now(UTC) - (_STORY_LENGTH if instant else timedelta())
        claude, codex = Claude(self.home, self.project, now), Codex(self.home, self.project, now)
        for seconds in story(claude, codex):
            now += timedelta(seconds=seconds)
            time.sleep(max((now - datetime.now(UTC)).total_seconds(), 0))
            claude.now = codex.now = now

    def type(self, command: str) -> None:
        """Show a command as if a person had typed it in the project, and run it."""
        print(f"\n$ {command}", flush=True)
        program, *arguments = shlex.split(command)
        subprocess.run(
            [*(_TOUCHLOG if program == "touchlog" else [program]), *arguments],
            cwd=self.project,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            check=True,
        )

    def daemon_answers(self) -> bool:
        status = subprocess.run([*_TOUCHLOG, "status"], env=self._variables, capture_output=True, check=False)
        return status.returncode == 0

    @contextmanager
    def running(self, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        """In a session of its own, so that Ctrl-C reaches only the demo, which then stops things in order."""
        with subprocess.Popen(
            [*_TOUCHLOG, *arguments],
            cwd=self.home,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()
                process.wait()
