"""Queries on sessions."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.model import Filters, Session
from touchlog.store.connection import Store
from touchlog.store.reading.selection import where
from touchlog.store.sql import among, listed

_COLUMNS = ", ".join(f"v.{name}" for name in Session._fields)


class Origins(NamedTuple):
    parent: str | None = None
    continued: str | None = None
    """The session whose work this one carries on, as a fork or after a hand-off."""


def sessions_by_id(db: Store, ids: Iterable[str | None]) -> list[Session]:
    """In the same order, without those that do not exist."""
    sql = f"SELECT {_COLUMNS} FROM json_each(?) chosen CROSS JOIN sessions v ON v.id = chosen.value"
    sessions = map(Session._make, db.execute(f"{sql} ORDER BY chosen.key", (listed(ids),)))
    return [
        one._replace(transcript_gone=bool(one.transcript_gone), is_local=bool(one.is_local))
        for one in sessions
    ]


def session_by_id(db: Store, session: str | None) -> Session | None:
    return next(iter(sessions_by_id(db, [session])), None)


def titles_of(db: Store, ids: Iterable[str]) -> dict[str, str | None]:
    return dict(db.execute(f"SELECT id, title FROM sessions WHERE id {among('?')}", (listed(ids),)))


def recent_sessions(db: Store, filters: Filters) -> list[Session]:
    """The most recently active first."""
    condition, values = where(filters, "s.started_at", "s.updated_at")
    sql = f"""SELECT id FROM session s WHERE visible AND {condition}
        ORDER BY s.updated_at DESC LIMIT :limit OFFSET :offset"""
    return sessions_by_id(db, [session for (session,) in db.execute(sql, values)])


def latest_first(db: Store, ids: Iterable[str]) -> list[str]:
    sql = f"SELECT id FROM session WHERE id {among('?')} ORDER BY updated_at DESC, id"
    return [session for (session,) in db.execute(sql, (listed(ids),))]


def sessions_known_as(db: Store, agent_session_id: str) -> list[Session]:
    """Those to which any agent gives exactly this id."""
    sql = "SELECT id FROM session WHERE agent_session_id = ? AND visible"
    return sessions_by_id(db, [session for (session,) in db.execute(sql, (agent_session_id,))])


def children_of(db: Store, session: str) -> list[Session]:
    sql = "SELECT id FROM session WHERE parent = ? AND visible ORDER BY started_at"
    return sessions_by_id(db, [child for (child,) in db.execute(sql, (session,))])


def main_session_of(db: Store, session: str) -> Session:
    """The session itself or, for a subagent, the outermost stored session that led to it."""
    found, seen = sessions_by_id(db, [session])[0], {session}
    while (parent := session_by_id(db, found.parent_id)) and parent.id not in seen:
        seen.add((found := parent).id)
    return found


def is_own_session(db: Store, session: str) -> bool:
    """Whether this store recorded it, and did not get it from another."""
    return db.execute("SELECT 1 FROM session WHERE id = ? AND owner = 1", (session,)).fetchone() is not None


def origins_of(db: Store, session: str) -> Origins:
    sql = "SELECT parent, coalesce(forked_from, copy_of, handoff_from) FROM session WHERE id = ?"
    return Origins(*db.execute(sql, (session,)).fetchone() or ())


def sessions_per_agent(db: Store) -> dict[str, int]:
    return dict(db.execute("SELECT agent, count(*) FROM session WHERE visible GROUP BY agent"))


def model_after(db: Store, session: str, seq: int | None) -> str | None:
    """The model that answered a prompt. A session can change its model, and keeps only the last."""
    sql = """SELECT coalesce(
        (SELECT model FROM record WHERE session = ?1 AND seq >= ?2 AND kind = 'usage' ORDER BY seq LIMIT 1),
        (SELECT model FROM session WHERE id = ?1))"""
    model: str | None = db.execute(sql, (session, seq)).fetchone()[0]
    return model
