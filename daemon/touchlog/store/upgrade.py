"""Bring a store of an older format up to date, after backing it up.

A crash at any point leaves the old format whole or the new one whole, and the next attempt starts afresh.
"""

import glob
import os
import stat
from contextlib import closing
from pathlib import Path

from touchlog.errors import StoreError
from touchlog.store import disk
from touchlog.store.backup import back_up, partial_prefix
from touchlog.store.connection import (
    FORMAT,
    Progress,
    Store,
    damaged,
    integrity_fault,
    open_any_format,
    side_files,
)
from touchlog.store.migrations import migrate

# The backup, a log that can hold nearly every page, and the new indexes and exact text.
_ROOM_NEEDED = 2.4
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def upgrade(db: Store, store: Path, version: int, progress: Progress) -> None:
    if leftovers := _files_of_backup(store, version):
        # An earlier attempt left them, and their room is needed. Beside a damaged store they are precious.
        if fault := integrity_fault(db, thorough=True):
            raise damaged(store, fault)
        for file in leftovers:
            file.unlink(missing_ok=True)
    disk.empty_log(db)
    require_room(store)
    back_up(store, backup_file(store, version), progress=progress)
    migrate(db, version, progress=progress)
    disk.empty_log(db)


def require_convertible(store: Path) -> None:
    """A read-only store is an archive. Its mode counts for root too, who could write to it."""
    if not (
        store.stat().st_mode & _WRITABLE and os.access(store, os.W_OK) and os.access(store.parent, os.W_OK)
    ):
        raise StoreError(
            f"the store {store} has an older format, and it or its folder is read-only",
            "name a writable copy in TOUCHLOG_DB, or make it writable to have it upgraded",
        )


def require_room(store: Path) -> None:
    with closing(open_any_format(store)) as db:
        size = disk.file_bytes(db)
    disk.require_room(store.parent, size * _ROOM_NEEDED, f"upgrading the store to format {FORMAT}")


def backup_file(store: Path, version: int) -> Path:
    return store.with_name(f"{store.name}.format-{version}.backup")


def backup_files(store: Path) -> list[Path]:
    """What upgrades have left beside the store, unfinished copies included."""
    return [file for version in range(1, FORMAT) for file in _files_of_backup(store, version)]


def remove_backups(store: Path) -> None:
    for file in backup_files(store):
        file.unlink(missing_ok=True)


def _files_of_backup(store: Path, version: int) -> list[Path]:
    backup = backup_file(store, version)
    unfinished = store.parent.glob(f"{glob.escape(partial_prefix(backup))}*")
    return [file for file in (backup, *side_files(backup), *unfinished) if file.exists()]
