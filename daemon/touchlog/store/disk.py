"""Check for room before a large write, because a full disk would stop the agents too."""

import shutil
from pathlib import Path

from touchlog.errors import StoreError
from touchlog.store.connection import Store
from touchlog.text.plain import byte_size

_SPARE = 2**20


def file_bytes(db: Store) -> int:
    """The size of the store, including what is still in its log."""
    return _pragma(db, "page_count") * _pragma(db, "page_size")


def used_bytes(db: Store) -> int:
    return file_bytes(db) - _pragma(db, "freelist_count") * _pragma(db, "page_size")


def require_room(folder: Path, size: float, purpose: str, then: str = "try again") -> None:
    needed, free = size + _SPARE, shutil.disk_usage(folder).free
    if free < needed:
        raise StoreError(
            f"{purpose} needs {byte_size(needed)} in {folder}, and only {byte_size(free)} are free",
            f"free some space, and {then}",
        )


def empty_log(db: Store, wait: bool = False) -> bool:
    """Move the log into the store and give its room back. False if a reader still needs it."""
    patience = _pragma(db, "busy_timeout")
    _pragma(db, "user_version")  # a log that has just been turned on opens with a read
    db.execute(f"PRAGMA busy_timeout = {patience if wait else 0}")
    try:
        return not _pragma(db, "wal_checkpoint(TRUNCATE)")
    finally:
        db.execute(f"PRAGMA busy_timeout = {patience}")


def _pragma(db: Store, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
