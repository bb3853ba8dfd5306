"""How a command ended, as its agent recorded it."""

from msgspec import Struct


class Outcome(Struct, frozen=True):
    exit_code: int | None = None
    """None if it is not known."""
    output: str = ""
    """Both stdout and stderr."""
    interrupted: bool = False
    """It was killed, timed out or aborted part way."""
