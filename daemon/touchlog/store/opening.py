"""Open the store, bring its format up to date, and refuse one that must not be written to."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from touchlog.errors import StoreError
from touchlog.settings import addresses
from touchlog.store.connection import (
    FORMAT,
    File,
    Progress,
    Store,
    damaged,
    exists,
    explained,
    format_of,
    integrity_fault,
    older_format,
    open_any_format,
    silently,
    unlock_side_files,
)

if TYPE_CHECKING:
    from pathlib import Path

BUSY_TIMEOUT = 2.0  # seconds for which a write waits for another program
_CHECKED_AT_START = 32 * 2**20  # a larger store takes too long; `doctor` checks any


def _refuse_older() -> None:
    raise StoreError("the store has an older format", "run `touchlog scan` to upgrade it")


_when_older: Callable[[], None] = _refuse_older


@contextmanager
def upgrading_with(upgrade: Callable[[], None]) -> Iterator[None]:
    """Meanwhile, a reader in any thread that finds the user's store in an older format calls this first."""
    global _when_older
    before, _when_older = _when_older, upgrade
    try:
        yield
    finally:
        _when_older = before


def open_for_writing(path: "Path", progress: Progress = silently) -> Store:
    """The caller holds the writer's lock. The connection may be handed to one other thread."""
    from touchlog.settings import locations

    if sqlite3.sqlite_version_info < (3, 35):
        raise StoreError(f"SQLite {sqlite3.sqlite_version} is too old", "use a Python with 3.35 or later")
    locations.make_folder(path.parent)
    with explained(path):
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        if older_format(path):
            from touchlog.store.upgrade import require_convertible

            require_convertible(path)
        # SQLite would open it for reading, and keep to that even after the mode was put right.
        if not os.access(path, os.W_OK):
            raise StoreError(f"the store {path} is read-only", "make it writable, as with `chmod 600`")
        unlock_side_files(path)
        db = sqlite3.connect(path, isolation_level=None, timeout=BUSY_TIMEOUT, check_same_thread=False)
        try:
            version = _supported_format(db, path)
            if path.stat().st_size <= _CHECKED_AT_START and (fault := integrity_fault(db)):
                raise damaged(path, fault)
            db.executescript(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA wal_autocheckpoint = 2000; PRAGMA journal_size_limit = 33554432;"
            )
            if not version:
                _create(db)
            elif version < FORMAT:
                from touchlog.store.upgrade import upgrade

                upgrade(db, path, version, progress)
        except BaseException:
            db.close()
            raise
    return db


def open_for_reading(path: File | None = None) -> Store:
    """A store that does not exist yet reads as an empty one."""
    path = path or addresses.store_path()
    with explained(path):
        if exists(path):
            db = open_any_format(path)
            try:
                version = _supported_format(db, path)
            except BaseException:
                db.close()
                raise
            if version == FORMAT:
                return db
            db.close()
            if version:
                _when_older()
                if older_format(path):
                    _refuse_older()
                return open_for_reading(path)
        db = sqlite3.connect(":memory:", isolation_level=None)
        _create(db)
        return db


@contextmanager
def reading(path: File | None = None) -> Iterator[Store]:
    """One consistent view of the store, with SQLite's errors put into words."""
    path = path or addresses.store_path()
    with closing(open_for_reading(path)) as db, explained(path):
        db.execute("BEGIN")
        yield db


def _supported_format(db: Store, path: File) -> int:
    version = format_of(db, path)
    if version > FORMAT:
        raise StoreError(
            f"the store {path} has format {version}, from a newer release (this one reads up to {FORMAT})",
            "upgrade touchlog, or set TOUCHLOG_DB to another file",
        )
    return version


def _create(db: Store) -> None:
    from touchlog.store.migrations import migrate

    migrate(db, 0)
