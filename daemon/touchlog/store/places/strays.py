"""Paths that lie below a work tree by their names, but were not shown to be its own at the first look."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from touchlog.store.connection import Store
from touchlog.store.sql import among, listed

Kind = Literal["link", "gone"]
"""A `link` leads out of the work tree. A folder that is `gone` may have been a repository of its own."""


class Stray(NamedTuple):
    """It stands for its path and for the files directly in it, in the touches with ids in a range."""

    session: str
    path: str
    kind: Kind
    edge: str
    """The link, or the folder that is gone. For a work tree that lies there or below, it is no stray."""
    first_touch: int
    """0 if it was found at the first look at the session, and so holds for its beginning too."""
    last_touch: int
    weighed: str = ""
    """The state of the work trees in which git was last asked about it."""


_COLUMNS = ", ".join(Stray._fields)


def add(db: Store, strays: Iterable[Stray]) -> None:
    sql = f"""INSERT INTO stray ({_COLUMNS}) SELECT ?, ?, ?, ?, ?, ?, ? FROM session WHERE id = ?1
        ON CONFLICT DO UPDATE SET last_touch = max(last_touch, excluded.last_touch)"""
    db.executemany(sql, strays)


def of_session(db: Store, session: str) -> list[Stray]:
    return [Stray(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM stray WHERE session = ?", (session,))]


def gone_folders(db: Store, sessions: Iterable[str]) -> list[Stray]:
    sql = f"SELECT {_COLUMNS} FROM stray WHERE session {among('?')} AND kind = 'gone'"
    return [Stray(*row) for row in db.execute(sql, (listed(sessions),))]


def note_weighed(db: Store, strays: Iterable[Stray]) -> None:
    sql = "UPDATE stray SET weighed = ? WHERE session = ? AND path = ? AND kind = ?"
    db.executemany(sql, [(one.weighed, one.session, one.path, one.kind) for one in strays])


def clear(db: Store, strays: list[Stray]) -> None:
    """More of their sessions may now be shared."""
    sql = "DELETE FROM stray WHERE session = ? AND path = ? AND kind = ?"
    db.executemany(sql, [(one.session, one.path, one.kind) for one in strays])
    sessions = [(session,) for session in {one.session for one in strays}]
    db.executemany("INSERT INTO amendment (session) VALUES (?)", sessions)
    db.executemany("UPDATE revision SET value = random() WHERE session = ?", sessions)


def ignored_paths(db: Store, session: str) -> set[str]:
    return {path for (path,) in db.execute("SELECT path FROM ignored WHERE session = ?", (session,))}


def add_ignored(db: Store, paths: Iterable[tuple[str, str]]) -> None:
    """Each with its session."""
    db.executemany("INSERT OR IGNORE INTO ignored SELECT id, ?2 FROM session WHERE id = ?1", paths)
