"""Bring a store of an older format up to date, after backing it up.

A crash at any point leaves the old format whole or the new one whole, and the next attempt starts afresh.
"""

import glob
from pathlib import Path

from touchlog.store import disk
from touchlog.store.backup import back_up, partial_prefix
from touchlog.store.connection import FORMAT, Progress, Store, damaged, integrity_fault, side_files
from touchlog.store.migrations import migrate

# The backup, a log that can hold nearly every page, and the new indexes and exact text.
_ROOM_NEEDED = 2.4


def upgrade(db: Store, store: Path, version: int, progress: Progress) -> None:
    if backup_files(store):
        # An earlier attempt left them, and their room is needed. Beside a damaged store they are precious.
        if fault := integrity_fault(db, thorough=True):
            raise damaged(store, fault)
        remove_backups(store)
    disk.empty_log(db)
    purpose = f"upgrading the store to format {FORMAT}"
    disk.require_room(store.parent, disk.file_bytes(db) * _ROOM_NEEDED, purpose)
    back_up(store, backup_file(store, version), progress=progress)
    migrate(db, version, progress=progress)
    disk.empty_log(db)


def backup_file(store: Path, version: int) -> Path:
    return store.with_name(f"{store.name}.format-{version}.backup")


def backup_files(store: Path) -> list[Path]:
    """What upgrades have left beside the store, unfinished copies included."""
    found: list[Path] = []
    for backup in (backup_file(store, version) for version in range(1, FORMAT)):
        found += [file for file in (backup, *side_files(backup)) if file.exists()]
        found += store.parent.glob(f"{glob.escape(partial_prefix(backup))}*")
    return found


def remove_backups(store: Path) -> None:
    for file in backup_files(store):
        file.unlink(missing_ok=True)
