"""What is remembered from one record to the next."""

from msgspec import Struct


class Response(Struct):
    """The model's latest response, of which every record repeats the usage."""

    id: str
    key: str
    input_size: int
    is_answered: bool = False


class State(Struct):
    session: str | None = None
    first_cwd: str | None = None
    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    response: Response | None = None
    copied_until: int = 0
    first_copy: str | None = None
    last_copy: str | None = None
    """The uuids of the first and the last record that is marked as a copy."""
    is_repeating: bool = False
    marked_as_copy: bool = False
    warmup: str | None = None
    """A subagent that the program started only to fill its cache."""
    shell_command: tuple[str, int, int] | None = None
    """The key, seq and time of a `!` command whose output is still to come."""
    last_command: tuple[str, int, int] | None = None
    """The key, seq and time of a built-in command that may yet turn out to set the model to work."""
    background: dict[str, str] = {}
    """The call behind each command or subagent that runs in the background, by the id of its task."""
    scheduled: list[int] = []
    """Checksums of the prompts that the model has scheduled for itself."""


def subagent_name(root: str, agent_id: str) -> str:
    """Older releases give subagents ids of seven digits, which repeat across sessions."""
    return f"{root}/{agent_id}"
