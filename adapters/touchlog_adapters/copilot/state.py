"""What is remembered from one event to the next."""

from typing import TypeVar

from msgspec import Struct, field

from touchlog_adapters.copilot.tokens import Meter

_MAX_ENTRIES = 64


class Speaker(Struct):
    """The main agent or a subagent. Their events are mixed in one file."""

    model: str | None = None
    thought: int = 0
    """A checksum of the last reasoning, which some releases repeat on every later message."""


class State(Struct):
    session: str = ""
    cwd: str | None = None
    repo: str | None = None
    branch: str | None = None
    copies_before: int = 0
    """The session's start, until the first event that is not older than it."""
    main: Speaker = field(default_factory=Speaker)
    subagents: dict[str, Speaker] = {}
    skill_invoked: bool = False
    """The person has named a skill, and the message that did so comes next."""
    unapproved: list[str] = []
    """Calls that asked for permission and have not got it."""
    shell_folders: dict[str, str | None] = {}
    meter: Meter = field(default_factory=Meter)


V = TypeVar("V")


def keep_recent(entries: dict[str, V], key: str, value: V) -> None:
    """Set an entry, and drop the oldest so that the state does not grow with the session."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > _MAX_ENTRIES:
        del entries[next(iter(entries))]
