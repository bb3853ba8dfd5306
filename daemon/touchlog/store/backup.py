"""A consistent copy of the store, taken without stopping the writer."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from touchlog.errors import StoreError
from touchlog.store.connection import explained, reading


def back_up(store: Path, target: Path, overwrite: bool = False) -> None:
    """The target appears whole or not at all."""
    if not store.exists():
        raise StoreError(f"there is no store at {store} yet", "run `touchlog scan` first")
    if os.path.realpath(target) in (str(store), f"{store}-wal", f"{store}-shm"):
        raise StoreError(f"{target} is the store itself", "name another file")
    if os.path.lexists(target) and not overwrite:
        raise StoreError(f"{target} exists", "name another file, or add --force")
    if not target.parent.is_dir():
        raise StoreError(f"there is no folder {target.parent}", "create it first")
    descriptor, partial = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
    os.close(descriptor)
    try:
        with reading(store) as db, explained(target), closing(sqlite3.connect(partial)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, and readable on read-only media
        os.replace(partial, target)
    finally:
        Path(partial).unlink(missing_ok=True)
