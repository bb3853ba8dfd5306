"""Which sessions `forget` removes."""

from typing import NamedTuple

from touchlog.errors import NotFoundError
from touchlog.model import Filters, Session
from touchlog.store.connection import Store
from touchlog.store.selection import find_session_id, where, with_subagents
from touchlog.store.sessions import sessions_by_id
from touchlog.store.sql import among, listed


class Chosen(NamedTuple):
    ids: list[str]
    """They include sessions without a conversation of their own, which `sessions` leaves out."""
    sessions: list[Session]
    touches: int


def choose_to_forget(db: Store, session: str | None, project: str | None, before: int | None) -> Chosen:
    """The sessions that meet all the conditions, with their subagents."""
    if not session and not project and before is None:
        raise NotFoundError("nothing is named to forget", "give a session, a project or a time")
    condition, values = where(Filters(repo=project, until=before), "s.updated_at")
    if session:
        condition, values["id"] = f"{condition} AND s.id = :id", find_session_id(db, session)
    sql = f"SELECT id FROM session s WHERE {condition} ORDER BY updated_at DESC"
    ids = [found for (found,) in db.execute(sql, values)]
    if session or project:
        ids = with_subagents(db, ids)
    elif ids:  # a session and its subagents are as young as the youngest of them
        sql = """WITH RECURSIVE young (id) AS (SELECT id FROM session WHERE visible AND updated_at >= ?
            UNION SELECT s.parent FROM session s JOIN young USING (id) WHERE s.parent IS NOT NULL)
            SELECT id FROM young"""
        spared = set(with_subagents(db, [young for (young,) in db.execute(sql, (before,))]))
        ids = [old for old in ids if old not in spared]
    count = db.execute(f"SELECT count(*) FROM touches WHERE session_id {among('?')}", (listed(ids),))
    return Chosen(ids, sessions_by_id(db, ids), count.fetchone()[0])
