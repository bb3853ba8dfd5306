"""A consistent copy of a store of any format, taken without stopping the writer."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from touchlog.errors import StoreError
from touchlog.store import disk
from touchlog.store.connection import (
    Progress,
    Store,
    damaged,
    explained,
    format_of,
    integrity_fault,
    is_damage,
    open_any_format,
    remedy_for,
    side_files,
    silently,
)

_PAGES_PER_STEP = 1024


def back_up(store: Path, target: Path, overwrite: bool = False, progress: Progress = silently) -> None:
    """The target appears whole and checked, or stays as it was."""
    if os.path.realpath(target) in map(str, (store, *side_files(store))):
        raise StoreError(f"{target} is the store itself", "name another file")
    if os.path.lexists(target) and not overwrite:
        raise StoreError(f"{target} exists", "name another file, or add --force")
    if not target.parent.is_dir():
        raise StoreError(f"there is no folder {target.parent}", "create it first")
    nothing_yet = StoreError(f"there is no store at {store} yet", "run `touchlog scan` first")
    if not store.exists():
        raise nothing_yet
    with explained(store), closing(open_any_format(store)) as db:
        db.execute("BEGIN")  # one view throughout, or each of the daemon's commits would restart the copying
        if not format_of(db, store):
            raise nothing_yet
        disk.require_room(target.parent, disk.file_bytes(db), "the backup")
        descriptor, name = tempfile.mkstemp(prefix=partial_prefix(target), dir=target.parent)
        os.close(descriptor)
        partial = Path(name)
        try:
            _copy(db, store, partial, progress)
            _put_in_place(partial, target)
        except sqlite3.Error as error:
            if is_damage(error):
                raise
            raise StoreError(f"cannot write {target}: {error}", remedy_for(error)) from None
        finally:
            for file in (partial, *side_files(partial)):
                file.unlink(missing_ok=True)


def partial_prefix(target: Path) -> str:
    """How the name of a copy begins until it is whole."""
    return f".{target.name}."


def _copy(db: Store, store: Path, partial: Path, progress: Progress) -> None:
    """Pages are copied unread, so only a check of the copy shows that the store is damaged."""
    with closing(sqlite3.connect(partial, isolation_level=None)) as copy:
        db.backup(
            copy,
            pages=_PAGES_PER_STEP,
            progress=lambda _, left, total: progress("Backing up the store", 1 - left / total),
        )
        copy.execute("PRAGMA journal_mode = DELETE")  # one file, and readable on read-only media
        progress("Checking the backup", 0)
        if fault := integrity_fault(copy, thorough=True):
            raise damaged(store, fault)
        progress("Checking the backup", 1)


def _put_in_place(partial: Path, target: Path) -> None:
    """SQLite has synced the copy. The log of the file that it replaces would be applied to it."""
    for stale in side_files(target):
        stale.unlink(missing_ok=True)
    os.replace(partial, target)
