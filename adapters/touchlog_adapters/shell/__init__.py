"""What a shell command did, read from its text, its exit code and its output. Nothing is ever run.

Most commands change nothing, so each question goes to `pretest` first. The parser and the rules are
imported only for a command that passes it.
"""

import re
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from touchlog_adapters.events import Touch
from touchlog_adapters.paths import is_windows
from touchlog_adapters.shell import pretest
from touchlog_adapters.shell.answers import Discard, ModeChange, Program, Reach, Selection
from touchlog_adapters.shell.outcome import Outcome

__all__ = [
    "Discard",
    "Outcome",
    "Program",
    "Reach",
    "Selection",
    "Touch",
    "command_line",
    "commit_folders",
    "commits",
    "discards",
    "final_cwd",
    "makes_commits",
    "may_write",
    "mode_changes",
    "moves_head",
    "programs",
    "reaches",
    "sweeps",
    "touches",
]

_SHELL = re.compile(r"(?:.*[/\\])?(?:ba|da|k|z)?sh(?:\.exe)?")
_POWERSHELL = re.compile(r"(?:.*[/\\])?(?:powershell|pwsh)(?:\.exe)?", re.IGNORECASE)
_STARTS_POWERSHELL = re.compile(
    r"""(?:powershell|pwsh)(?:\.exe)?(?: -No\w+| -Ex\w+ \w+){0,5} -[Cc](?:ommand)? ('[^']*'|"[^"$`]*")\s*"""
)
_SCRIPT_OPTIONS = re.compile(r"(?:(?:-[a-z]+|--login|--noprofile|--norc) )*-[a-z]*c[a-z]*")
_COMMIT = re.compile(r"\[(?:detached HEAD|[^\s\[\]]+)(?: \([^()\n]{1,40}\))? ([0-9a-f]{7,64})\] ")


def touches(command: str, cwd: str | None, outcome: Outcome, home: str | None = None) -> list[Touch]:
    """Return the changes that a command made: in order, and at most one per path and op."""
    script = _as_bash(command, cwd, outcome)
    if script is command and not pretest.may_touch(command):
        return []
    from touchlog_adapters.shell import flow

    found = flow.replay(script, cwd, outcome, home).touches
    # The encoding and line endings that PowerShell writes depend on its version and on the system.
    return found if script is command else [replace(touch, exact=None) for touch in found]


def final_cwd(command: str, cwd: str | None, outcome: Outcome) -> str | None:
    """Return the folder in which a persistent shell is left, or None if that cannot be known."""
    command = _as_bash(command, cwd, outcome)
    if not pretest.may_change_folder(command):
        return cwd
    from touchlog_adapters.shell import flow

    return flow.replay(command, cwd, outcome, None).cwd


def discards(
    command: str, cwd: str | None, outcome: Outcome | None = None, home: str | None = None
) -> list[Discard]:
    """Return the uncommitted work that a command throws away or hides. No outcome means not yet run."""
    if not pretest.may_discard(command):
        return []
    from touchlog_adapters.shell import discarding

    outcome = outcome or Outcome(exit_code=0)
    return discarding.discards(_as_bash(command, cwd, outcome), cwd, outcome, home)


def sweeps(command: str, cwd: str | None, home: str | None = None) -> list[Selection]:
    """Return the uncommitted work that a command would stage or commit, without asking about each hunk."""
    if not pretest.may_sweep(command):
        return []
    from touchlog_adapters.shell import sweeping

    return sweeping.sweeps(_as_bash(command, cwd, Outcome(exit_code=0)), cwd, home)


def reaches(
    command: str, cwd: str | None, outcome: Outcome | None = None, home: str | None = None
) -> list[Reach]:
    """Return the globs, folders and files that a command's steps are given to change, in order."""
    outcome = outcome or Outcome(exit_code=0)
    script = _as_bash(command, cwd, outcome)
    if script is command and not pretest.may_reach(command):
        return []
    from touchlog_adapters.shell import reaching

    return reaching.reaches(script, cwd, outcome, home)


def programs(command: str, cwd: str | None, home: str | None = None) -> list[Program]:
    """Return the programs that a command starts if it succeeds, in order."""
    from touchlog_adapters.shell.started import programs

    outcome = Outcome(exit_code=0)
    return programs(_as_bash(command, cwd, outcome), cwd, outcome, home)


def mode_changes(command: str, cwd: str | None) -> list[ModeChange]:
    """Return what the `chmod` steps of a command that succeeded did to executable bits."""
    from touchlog_adapters.shell import modes

    return modes.mode_changes(command, cwd)


def commits(command: str, output: str) -> list[str]:
    """Return the shas, as short as git printed them, of the commits that a command made."""
    if not pretest.may_commit(command) or not (shas := _COMMIT.findall(output)):
        return []
    return list(dict.fromkeys(shas)) if makes_commits(command) else []


def commit_folders(
    command: str, cwd: str | None, outcome: Outcome, home: str | None = None
) -> list[str | None]:
    """Return the folder of each step that may have made a commit, or None where that cannot be known."""
    from touchlog_adapters.shell import committing

    return committing.commit_folders(_as_bash(command, cwd, outcome), cwd, outcome, home)


def makes_commits(command: str) -> bool:
    from touchlog_adapters.shell import survey

    return survey.makes_commits(command) or survey.makes_commits(_as_bash(command, "C:/", Outcome()))


def may_write(command: str) -> bool:
    """Return False only for a command that is known to be read-only."""
    from touchlog_adapters.shell import survey

    return survey.may_write(command)


def moves_head(command: str) -> bool:
    """Tell whether a command may switch branch or rewrite the work tree wholesale."""
    if "git" not in command and "gh " not in command:
        return False
    from touchlog_adapters.shell import survey

    return survey.moves_head(_as_bash(command, None, Outcome()))


def command_line(argv: Sequence[str]) -> str:
    """Return the script of `bash -lc SCRIPT` and its kin, or else the arguments as one command."""
    if len(argv) >= 3 and _SHELL.fullmatch(argv[0]) and _SCRIPT_OPTIONS.fullmatch(" ".join(argv[1:-1])):
        return argv[-1]
    if len(argv) >= 3 and _POWERSHELL.fullmatch(argv[0]) and argv[-2].lower() in ("-c", "-command"):
        return argv[-1]
    return shlex.join(argv)


def _as_bash(command: str, cwd: str | None, outcome: Outcome) -> str:
    started = _STARTS_POWERSHELL.fullmatch(command)
    if not started and not pretest.is_powershell(
        command, cwd is not None and is_windows(cwd), outcome.output
    ):
        return command
    from touchlog_adapters.shell.powershell.script import as_bash

    return f"(\n{as_bash(started[1][1:-1], outcome)}\n)" if started else as_bash(command, outcome)
