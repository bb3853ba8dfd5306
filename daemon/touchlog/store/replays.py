"""Which touches `undo` took out of their work tree, and which `redo` put back."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.repositories import briefly_writing
from touchlog.store.sql import among, listed


class Replay(NamedTuple):
    is_undone: bool
    at: int
    """In milliseconds."""
    saved: str | None
    """The name of the folder, in git's own, that has copies of the files as they were just before."""


def replays_of(db: Store, touches: Iterable[int]) -> dict[int, Replay]:
    """The latest for each touch that has one."""
    rows = db.execute(
        f"SELECT touch, is_undone, at, saved FROM replay WHERE touch {among('?')}", (listed(touches),)
    )
    return {touch: Replay(bool(is_undone), at, saved) for touch, is_undone, at, saved in rows}


def undone_among(db: Store, touches: Iterable[int]) -> set[int]:
    return {touch for touch, replay in replays_of(db, touches).items() if replay.is_undone}


def note_replay(db: Store, touches: Iterable[int], replay: Replay) -> None:
    with briefly_writing(db):
        db.executemany(
            "INSERT OR REPLACE INTO replay VALUES (?, ?, ?, ?)", [(touch, *replay) for touch in touches]
        )
