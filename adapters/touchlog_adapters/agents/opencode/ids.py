"""What an id such as `prt_2ab64a85b001jU5qnUcLGOYDlH` says about its making.

Nine hex digits hold the low 36 bits of the time, and three more count the ids of that millisecond.
Unlike the times inside a record, which opencode sets anew as the record changes, they stay.
"""

import re

_ID = re.compile(r"[a-z]{3}_([0-9a-f]{9})([0-9a-f]{3})")
_PERIOD = 2**36
_LONGEST_WAIT = 3_600_000  # ms for which a queued prompt may have had its id


def made_at(name: object, not_before: int) -> int | None:
    """The first time from `not_before` on that fits the id."""
    match = _ID.match(name) if isinstance(name, str) else None
    return not_before + (int(match[1], 16) - not_before) % _PERIOD if match else None


def was_made_for(name: str, at: int) -> bool:
    """Whether an id was made just before a time, as a record's own id is."""
    made = made_at(name, at - _LONGEST_WAIT)
    return made is not None and made <= at


def ordinal(name: object) -> int:
    """The id's place within its millisecond, below 100."""
    match = _ID.match(name) if isinstance(name, str) else None
    return min(int(match[2], 16), 99) if match else 0


def first_message_id(at: int) -> str:
    """What sorts just before the ids of the messages made at a time."""
    return f"msg_{at % _PERIOD:09x}"
