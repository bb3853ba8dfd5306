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

from actors import Claude, Clock, Codex
from story import PROJECT, by_hand, mishap, story

# Only these are passed on, so that no variable can lead touchlog to the user's own transcripts or store.
_KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "NO_COLOR", "COLUMNS", "PYTHONPATH")
_CLEARLY_LATER = 1.2  # seconds; a file that is saved sooner may have been written by the last command
_TOUCHLOG = (sys.executable, "-m", "touchlog")


class Scene:
    def __init__(self, home: Path, pace: float) -> None:
        self.home = home
        self.project = home / "teashop"
        self._clock = clock = Clock(pace)
        self._claude, self._codex = Claude(home, self.project, clock), Codex(home, self.project, clock)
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

    def play(self) -> None:
        for seconds in story(self._claude, self._codex):
            self._clock.wait(seconds)

    def tour(self) -> None:
        """What the shop's owner does once the agents have finished. The daemon must have watched them."""
        time.sleep(_CLEARLY_LATER)
        by_hand(self.project)
        self._type("Two agents, a formatter, a package manager and you have worked here.", "touchlog dirty")
        self._type("Each agent gets a commit of its own.", "touchlog stage af161d76 ccb1ea21 --commit")
        mishap(self._codex, self._run)
        self._type(
            "Codex is asked to tidy up. It runs `git reset --hard`, and your own line is gone.",
            "touchlog undo ccb1ea21:3 --yes",
        )
        self._type("Notes take the authors along with the commits.", "touchlog notes write --prompts")
        teammate = Scene(self.home / "teammate", pace=0)
        self._run(f"git clone --quiet . {shlex.quote(str(teammate.project))}")
        teammate._run("git fetch --quiet origin refs/notes/ai:refs/notes/ai")
        teammate._type(
            "A teammate has a fresh clone with the notes, and no transcripts.",
            "touchlog blame shop/cart.py:20",
        )

    def _type(self, remark: str, command: str) -> None:
        """Show a command as if a person had typed it in the project, and run it."""
        self._clock.wait(2)
        print(f"\n# {remark}\n$ {command}", flush=True)
        self._run(command)

    def _run(self, command: str) -> None:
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
