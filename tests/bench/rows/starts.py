"""Commands that run before every edit, prompt or commit, against a Python that does nothing."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.bench.corpus import homes
from tests.bench.measure import BenchError
from tests.bench.report import Result, duration
from tests.support.home import Home
from tests.support.transcripts import Claude

_RUNS = 31
_OWNED_FILES = 10


class Command(NamedTuple):
    title: str
    words: list[str]
    most: float
    """In bare starts."""
    prints: str = ""
    event: dict | None = None
    folder: Path | None = None


def starts(space):
    corpus = space.generated(homes.many_touches, space.scaled(100_000, least=20_000))
    with space.temporary() as tracker:
        project = _shared_project(Home(tracker.home))
        tracker.run("scan", corpus.folder)
        commands = _commands(tracker, project, _committed_project(Home(tracker.home)))
        runs = [[] for _ in commands]
        with tracker.serving():
            for number in range(_RUNS):
                for command, seconds in zip(commands, runs, strict=True):
                    seconds.append(_timed(command, f"visitor-{number}", project, tracker.environment))
        touches = tracker.count("touches")
    bare = median(runs[0])
    for command, seconds in zip(commands[1:], map(median, runs[1:]), strict=True):
        yield Result(
            f"{command.title}, {touches:,} touches (median of {_RUNS})",
            [f"{duration(seconds)}, or {seconds / bare:.1f} bare starts of {duration(bare)}"],
            f"{command.most} bare starts",
            seconds <= command.most * bare,
        )


def _commands(tracker, project, clean):
    def call(tool, session=None, **arguments):
        event = {"cwd": str(project), "tool_name": tool, "tool_input": arguments}
        return event | ({"session_id": session} if session else {})

    file = tracker.value("SELECT path FROM touches GROUP BY path ORDER BY count(*) DESC LIMIT 1")
    hook = [tracker.program, "hook", "run", "claude-code"]
    settled = call("Edit", file_path="a0.py") | {"cwd": str(clean)}
    return [
        Command("bare", [sys.executable, "-c", "pass"], 1),
        Command("`who` on a file", [tracker.program, "who", file, "--json", "--limit", "20"], 4, "prompt"),
        Command("`status --line`", [tracker.program, "status", "--line"], 2.5, "live"),
        Command("The guard, for a command that only reads", hook, 2.5, "", call("Bash", "b", command="ls")),
        Command("The guard, for a file of nobody else's", hook, 2.5, "", call("Edit", "b", file_path="b.py")),
        Command(
            "The guard, for a file it has warned of", hook, 2.5, "", call("Edit", "c", file_path="a0.py")
        ),
        Command("The guard, for another's work that is committed", hook, 3, "", settled),
        Command("The guard, denying a reset", hook, 3, "deny", call("Bash", command="git reset --hard")),
        Command(
            "`dirty` in a small clean repository", [tracker.program, "dirty", "--json"], 7, "[]", None, clean
        ),
    ]


def _shared_project(home):
    """Two live sessions with uncommitted work, and one file that both have changed."""
    project, start = home.path / "shop", datetime.now(UTC) - timedelta(minutes=1)
    names = [f"a{number}.py" for number in range(_OWNED_FILES)]
    for name in (*names, "b.py", "both.py"):
        home.write(project / name, "x = 1\n")
    _commit(home, project, start - timedelta(minutes=1))
    for session, changed in (("a", names), ("b", ["b.py"]), ("c", [])):
        transcript = Claude(home, session, project, start).prompt("Raise it")
        for name in changed:
            home.write(project / name, "x = 2\n")
            transcript.edit(name)
        if changed:
            with open(project / "both.py", "a") as file:
                file.write(f"{session}\n")
            transcript.bash(f"echo {session} >> both.py")
        transcript.save()
    return project


def _committed_project(home):
    """A live session whose work is all committed."""
    project, start = home.path / "tidy", datetime.now(UTC) - timedelta(minutes=2)
    names = [f"a{number}.py" for number in range(_OWNED_FILES)]
    for name in names:
        home.write(project / name, "x = 1\n")
    _commit(home, project, start - timedelta(minutes=1))
    transcript = Claude(home, "d", project, start).prompt("Raise it")
    for name in names:
        home.write(project / name, "x = 2\n")
        transcript.edit(name)
    transcript.save()
    _commit(home, project, start + timedelta(minutes=1))
    return project


def _commit(home, project, at):
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    date = f"{int(at.timestamp())} +0000"
    environment = {"HOME": str(home.path), "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    for arguments in (["init", "-q"], ["add", "-A"], [*author, "commit", "-qm", "Save"]):
        subprocess.run(["git", *arguments], cwd=project, env=environment, check=True)


def _timed(command, visitor, project, environment):
    """An event without a session comes from a new one each time, so that each is denied."""
    event = json.dumps({"session_id": visitor} | command.event) if command.event else ""
    folder = command.folder or project
    began = time.perf_counter()
    done = subprocess.run(
        command.words, input=event, cwd=folder, env=environment, capture_output=True, text=True
    )
    seconds = time.perf_counter() - began
    if done.returncode or command.prints not in done.stdout or (command.event and done.stderr):
        raise BenchError(f"{command.title} gave {done.stderr or done.stdout!r}")
    return seconds
