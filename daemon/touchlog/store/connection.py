"""What any connection to the store needs: its format, transactions, and SQLite's errors in words."""

import os
import sqlite3
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from touchlog.errors import StoreError

if TYPE_CHECKING:
    from pathlib import Path

File = str | os.PathLike[str]
"""A query does without pathlib, whose import takes as long as the query itself."""
Store = sqlite3.Connection
DatabaseError = sqlite3.Error
Progress = Callable[[str, float], None]
"""Takes the name of a long step, and how much of it is done, from 0 to 1."""

FORMAT = 3
"""The number of steps in `migrations`, which a query need not import."""
_SIDE_FILES = ("-wal", "-shm", "-journal")
APPLICATION_ID = 0x74636C67  # "tclg"
# SQLite 3.44.0 to 3.45.0 must write to check the search index, and report a fault if they cannot.
_COULD_NOT_CHECK = ("attempt to write a readonly database", "database is locked")


def silently(step: str, done: float) -> None:
    pass


def open_any_format(path: File) -> Store:
    """For reading a file that exists."""
    unlock_side_files(path)
    # Not `mode=ro`: Apple's SQLite cannot open a WAL database that way while no writer has it.
    quoted = "".join(f"%{byte:02x}" for byte in os.fsencode(os.path.abspath(path)))
    db = sqlite3.connect(f"file:{quoted}?mode=rw", uri=True, isolation_level=None)
    db.execute("PRAGMA query_only = ON")
    return db


def format_of(db: Store, path: File) -> int:
    """It is 0 for an empty file."""
    version, application, objects = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if objects and application != APPLICATION_ID:
        raise StoreError(f"{path} is not a touchlog store", "set TOUCHLOG_DB to another file")
    return int(version)


def older_format(path: File) -> int | None:
    """The format of a store that needs an upgrade."""
    if not exists(path):
        return None
    with explained(path), closing(open_any_format(path)) as db:
        version = format_of(db, path)
    return version if 0 < version < FORMAT else None


def side_files(path: "Path") -> list["Path"]:
    """The files that SQLite keeps beside a database."""
    return [path.with_name(path.name + ending) for ending in _SIDE_FILES]


@contextmanager
def transaction(db: Store) -> Iterator[None]:
    """Rows, their cursors and the search index are committed together or not at all."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        index_new_records(db)
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def index_new_records(db: Store) -> None:
    """Call it after deleting records too: their ids can be given out again."""
    last, mark = db.execute(
        "SELECT (SELECT coalesce(max(id), 0) FROM record), id FROM search_mark"
    ).fetchone()
    if last != mark:
        db.execute("INSERT INTO search (rowid, text) SELECT id, text FROM searchable WHERE id > ?", (mark,))
        db.execute("UPDATE search_mark SET id = ?", (last,))


def last_id(db: Store, table: str) -> int:
    return int(db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])


def set_cache(db: Store, large: bool) -> None:
    """A backlog is written faster with a large cache; an idle daemon should not hold one."""
    db.execute(f"PRAGMA cache_size = {-8000 if large else -2000}")
    if not large:
        db.execute("PRAGMA shrink_memory")


def path_of(db: Store) -> "Path":
    from pathlib import Path

    sql = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
    return Path(os.fsdecode(db.execute(sql).fetchone()[0]))


def integrity_fault(db: Store, thorough: bool = False) -> str | None:
    """The thorough check also compares each index with its table."""
    verdicts = db.execute(f"PRAGMA {'integrity_check' if thorough else 'quick_check'}(2)").fetchall()
    faults = [text for (text,) in verdicts if text != "ok" and not text.endswith(_COULD_NOT_CHECK)]
    return str(faults[0].splitlines()[-1]) if faults else None


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damaged(path: File, cause: object) -> StoreError:
    remedy = "restore a backup, or move it aside and run `touchlog scan` to read what still exists"
    return StoreError(f"the store {path} is damaged ({cause})", remedy)


@contextmanager
def explained(path: File) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if is_damage(error):
            raise damaged(path, error) from None
        raise StoreError(f"cannot use the store {path}: {error}", remedy_for(error)) from None


def remedy_for(error: BaseException) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return "close the program that holds a transaction on it"
    return "check free disk space and the file's permissions"


def exists(path: File) -> bool:
    """A store in a folder that may not be entered is an error, and not an empty store."""
    try:
        return bool(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return False


def unlock_side_files(path: File) -> None:
    """Those that were made while the store was read-only got its mode, and do not lose it with the store."""
    for file in (f"{path}{ending}" for ending in _SIDE_FILES):
        with suppress(OSError):  # if it exists and cannot be changed, SQLite says what is wrong
            if not os.stat(file).st_mode & stat.S_IWUSR and (mode := os.stat(path).st_mode) & stat.S_IWUSR:
                os.chmod(file, stat.S_IMODE(mode))
