"""Counts and sums over many sessions, for lists and charts. None of them reads a diff."""

from collections.abc import Sequence
from typing import NamedTuple

from touchlog.model import Filters
from touchlog.store.connection import Store
from touchlog.store.reading.selection import where_touch
from touchlog.store.sql import OWN, TOUCH_JOINS, among, listed

_TOUCHES = f"touch t {TOUCH_JOINS}"


class TouchMark(NamedTuple):
    id: int
    session_id: str
    seq: int
    path: str
    op: str
    via: str
    confidence: str
    at: int
    """In milliseconds."""


def change_mark(db: Store) -> tuple[int | None, ...]:
    """A value that is cheap to ask for, and changes when a session gains a record or is forgotten."""
    sql = """SELECT (SELECT max(id) FROM record), (SELECT max(id) FROM touch), count(*), sum(updated_at)
        FROM session WHERE visible"""
    return tuple(db.execute(sql).fetchone())


def agents_seen(db: Store) -> list[str]:
    return [agent for (agent,) in db.execute("SELECT DISTINCT agent FROM session WHERE visible ORDER BY 1")]


def touch_marks(db: Store, sessions: Sequence[str], filters: Filters) -> list[TouchMark]:
    """The sessions' touches for a timeline, the oldest first."""
    condition, values = where_touch(filters)
    sql = f"""SELECT t.id, r.session, r.seq, t.path, t.op, t.via, t.confidence, t.at FROM {_TOUCHES}
        WHERE r.session {among(":sessions")} AND t.at IS NOT NULL AND {condition} ORDER BY t.at, t.id"""
    return [TouchMark(*row) for row in db.execute(sql, values | {"sessions": listed(sessions)})]


def is_touched(db: Store, paths: Sequence[str], repo: str | None) -> bool:
    """Another store's touch counts only if it lies in `repo`."""
    sql = f"""SELECT 1 FROM {_TOUCHES} WHERE t.path {among("?")} AND NOT r.hidden
        AND ({OWN} OR (SELECT repo_id FROM touches WHERE id = t.id) = ?)"""
    return db.execute(sql, (listed(paths), repo)).fetchone() is not None


def first_activity(db: Store) -> int | None:
    """When the oldest session began, in milliseconds."""
    (at,) = db.execute("SELECT min(started_at) FROM session WHERE visible").fetchone()
    return None if at is None else int(at)
