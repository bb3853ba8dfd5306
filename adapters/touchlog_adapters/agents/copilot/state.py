"""What is remembered from one event to the next."""

from msgspec import Struct, field

from touchlog_adapters.agents.copilot.tokens import Meter

MAX_ENTRIES = 64
"""Of subagents and of shells."""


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
    shell_command: tuple[str, str, int, int | None] | None = None
    """The call id, key, seq and time of a `!` command whose output is still to come."""
    unapproved: list[str] = []
    """Calls that asked for permission and have not got it."""
    shell_folders: dict[str, str | None] = {}
    meter: Meter = field(default_factory=Meter)
