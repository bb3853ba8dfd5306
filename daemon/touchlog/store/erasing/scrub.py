"""Clear deleted text out of the store's files.

Deleting a row overwrites it, but its words stay in the search index, SQLite may have left pieces of it in
other pages, and the log has old versions of pages. What is still to be done is noted in the store, so it
is done even after a crash, or once there is room for it.
"""

import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from touchlog.errors import StoreError
from touchlog.store import disk
from touchlog.store.connection import Store, path_of, transaction
from touchlog.store.upgrade import remove_backups

_THEN = "the daemon or the next `touchlog scan` finishes the job"
_PURPOSE = "clearing the last pieces of forgotten text out of the store"
_LOG_OVERHEAD = 1.02
_MARK_ALL_FILES = "INSERT OR IGNORE INTO erasure_due VALUES ('index'), ('file'), ('log')"


@contextmanager
def overwriting(db: Store) -> Iterator[None]:
    """What is deleted meanwhile is overwritten with zeros."""
    (before,) = db.execute("PRAGMA secure_delete").fetchone()
    db.execute("PRAGMA secure_delete = 1")
    try:
        yield
    finally:
        db.execute(f"PRAGMA secure_delete = {before}")


def mark_forgotten(db: Store) -> None:
    """Sessions have been deleted, whose text the backups from upgrades hold too."""
    db.execute(f"{_MARK_ALL_FILES}, ('backups')")


def mark_withdrawn(db: Store) -> None:
    """Text that a teammate took back has been deleted."""
    db.execute("INSERT OR IGNORE INTO erasure_due VALUES ('withdrawn')")


def is_withdrawal_due(db: Store) -> bool:
    return db.execute("SELECT 1 FROM erasure_due WHERE place = 'withdrawn'").fetchone() is not None


@contextmanager
def folder_for_import(store: Path) -> Iterator[Path]:
    """Beside the store, for an import's copy. It is locked while in use, and a killed import leaves it."""
    remove_abandoned_imports(store)
    with tempfile.TemporaryDirectory(prefix=_import_prefix(store), dir=store.parent) as name, _locked(name):
        yield Path(name)


def remove_abandoned_imports(store: Path) -> None:
    for folder in store.parent.glob(f"{glob.escape(_import_prefix(store))}*"):
        with suppress(OSError), _locked(folder):
            shutil.rmtree(folder)


def finish_erasing(db: Store, withdrawn_too: bool = True) -> StoreError | None:
    """Do what is due. Return what stands in the way of the rest."""
    store = path_of(db)
    remove_abandoned_imports(store)
    if withdrawn_too and is_withdrawal_due(db):
        db.execute(_MARK_ALL_FILES)
        db.execute("DELETE FROM erasure_due WHERE place = 'withdrawn'")
    if not (due := _due(db)):
        return None
    if "backups" in due:
        remove_backups(store)
    try:
        if "index" in due:
            _rebuild_index(db, store.parent)
        if "file" in due:
            _rewrite(db, store.parent)
    except StoreError as no_room:
        return no_room
    finally:
        is_empty = disk.empty_log(db, wait=True)
    if not is_empty:
        cause = "a program that is reading the store keeps the old text in its files"
        return StoreError(cause, f"close it, and {_THEN}")
    db.execute("DELETE FROM erasure_due WHERE place != 'withdrawn'")
    return None


def _due(db: Store) -> set[str]:
    return {place for (place,) in db.execute("SELECT place FROM erasure_due WHERE place != 'withdrawn'")}


def _import_prefix(store: Path) -> str:
    return f".{store.name}.import-"


@contextmanager
def _locked(folder: Path | str) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _rebuild_index(db: Store, folder: Path) -> None:
    (size,) = db.execute("SELECT total(length(block)) FROM search_data").fetchone()
    disk.empty_log(db)
    disk.require_room(folder, size * 3, _PURPOSE, _THEN)
    with overwriting(db), transaction(db):
        db.execute("INSERT INTO search (search) VALUES ('rebuild')")
        db.execute("DELETE FROM erasure_due WHERE place = 'index'")


def _rewrite(db: Store, folder: Path) -> None:
    """SQLite writes a copy into its folder for temporary files, and then all of that copy into the log."""
    size, temporary = disk.used_bytes(db) * _LOG_OVERHEAD, _temporary_folder()
    disk.empty_log(db)
    if folder.stat().st_dev == temporary.stat().st_dev:
        disk.require_room(folder, size * 2, _PURPOSE, _THEN)
    else:
        disk.require_room(folder, size, _PURPOSE, _THEN)
        disk.require_room(temporary, size, _PURPOSE, _THEN)
    db.execute("VACUUM")
    db.execute("DELETE FROM erasure_due WHERE place = 'file'")


def _temporary_folder() -> Path:
    """In the order of https://sqlite.org/tempfiles.html."""
    folders = (os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp", "/usr/tmp", "/tmp")
    return Path(next((name for name in folders if name and os.access(f"{name}/", os.W_OK | os.X_OK)), "."))
