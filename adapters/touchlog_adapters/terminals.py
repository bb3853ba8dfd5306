"""Commands that an agent types into a shell that it opened earlier. They have no exit code of their own."""

import re
from typing import NamedTuple

from touchlog_adapters import shell
from touchlog_adapters.events import Touch

_BARE_SHELL = re.compile(r"(?:exec )?(?:\S*/)?(?:ba|da|k|z)?sh(?: +(?:-[il]+|--[a-z]+))*")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[?\d;]*[A-Za-z]")
# After these, what is typed goes to another program, or to a shell somewhere else.
_LEAVES = re.compile(
    r"(?:^|[;&|])\s*(?:(?:exit|ssh|su|sudo -[is]|(?:docker|podman|kubectl) (?:exec|run))\b"
    r"|(?:python[\d.]*|node|irb|psql|mysql|sqlite3)(?: [\w.-]+)?\s*$)",
    re.MULTILINE,
)
_SHELL_PROMPT_ENDS = ("$", "#", "%", "❯")  # noqa: RUF001


class Typed(NamedTuple):
    touches: list[Touch]
    cwd: str | None
    """Where the shell now waits for more. None if that is not known, or if it no longer does."""


def opens_shell(command: str | None) -> bool:
    return bool(command and _BARE_SHELL.fullmatch(command.strip()))


def typed_into(cwd: str, text: str, output: str) -> Typed:
    """Read whole lines that were typed into a shell that waited in `cwd`."""
    text = text.replace("\r", "\n")
    if not text.endswith("\n") or _CONTROL.search(text):
        return Typed([], cwd if text in ("", "\x03") else None)
    leaves = _LEAVES.search(text)
    commands, outcome = text[: leaves.start()] if leaves else text, shell.Outcome(None, output)
    last_line = _ESCAPE_SEQUENCE.sub("", output.rpartition("\n")[2]).strip()
    still_waits = not leaves and (not last_line or last_line.endswith(_SHELL_PROMPT_ENDS))
    folder = shell.final_cwd(commands, cwd, outcome) if still_waits else None
    return Typed(shell.touches(commands, cwd, outcome), folder)
