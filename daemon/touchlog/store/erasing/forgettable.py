"""Which sessions `forget` and retention remove."""

from typing import NamedTuple

from touchlog.errors import NotFoundError
from touchlog.model import Filters, Session
from touchlog.store.connection import Store
from touchlog.store.reading.selection import find_session_id, where, with_subagents
from touchlog.store.reading.sessions import sessions_by_id
from touchlog.store.sql import among, listed


class Criteria(NamedTuple):
    """A session must meet all that are given. Times are in milliseconds since the epoch."""

    session: str | None = None
    project: str | None = None
    before: int | None = None
    since: int | None = None

    @property
    def by_age_alone(self) -> bool:
        return not self.session and not self.project


class Chosen(NamedTuple):
    ids: list[str]
    """Subagents stand before their parents. It includes sessions without a conversation of their own."""
    sessions: list[Session]
    touches: int


def choose_to_forget(db: Store, criteria: Criteria) -> Chosen:
    """The sessions that meet the criteria, with their subagents."""
    if criteria.by_age_alone and criteria.before is None:
        raise NotFoundError("nothing is named to forget", "give a session, a project or a time")
    filters = Filters(repo=criteria.project, since=criteria.since, until=criteria.before)
    condition, values = where(filters, "s.updated_at")
    if criteria.session:
        condition, values["id"] = f"{condition} AND s.id = :id", find_session_id(db, criteria.session)
    ids = [found for (found,) in db.execute(f"SELECT id FROM session s WHERE {condition}", values)]
    if ids and criteria.before is not None:
        young = _active_since(db, criteria.before, with_subagents(db, ids))
        spared = _families(db, young) if criteria.by_age_alone else young
        ids = [session for session in ids if session not in spared]
    ids = with_subagents(db, ids)
    sessions = sorted(sessions_by_id(db, ids), key=lambda session: session.updated_at or "", reverse=True)
    count = db.execute(f"SELECT count(*) FROM touches WHERE session_id {among('?')}", (listed(ids),))
    return Chosen(_subagents_first(db, ids), sessions, count.fetchone()[0])


def _active_since(db: Store, time: int, in_doubt: list[str]) -> set[str]:
    """One wrong clock must not make a session look old, so those in doubt are judged by all their records."""
    sql = f"""SELECT id FROM session WHERE visible AND updated_at >= ?1
        UNION SELECT id FROM session s WHERE id {among("?2")} AND EXISTS (
            SELECT 1 FROM record WHERE session = s.id AND NOT hidden AND (at >= ?1 OR ended_at >= ?1))"""
    return {session for (session,) in db.execute(sql, (time, listed(in_doubt)))}


def _families(db: Store, sessions: set[str]) -> set[str]:
    """A session and its subagents are as young as the youngest of them."""
    sql = """WITH RECURSIVE above (id) AS (SELECT value FROM json_each(?)
        UNION SELECT s.parent FROM session s JOIN above USING (id) WHERE s.parent IS NOT NULL)
        SELECT id FROM above"""
    return set(with_subagents(db, [session for (session,) in db.execute(sql, (listed(sessions),))]))


def _subagents_first(db: Store, sessions: list[str]) -> list[str]:
    """If forgetting is cut short, the same command then still finds what is left."""
    sql = f"SELECT id FROM session WHERE id {among('?1')} AND (parent IS NULL OR parent NOT {among('?1')})"
    tops = [session for (session,) in db.execute(sql, (listed(sessions),))]
    return list(dict.fromkeys([*reversed(with_subagents(db, tops)), *sessions]))
