"""Queries on sessions and their conversations."""

from touchlog.store.connection import Row, Store, rows
from touchlog.store.selection import Filters, session_row
from touchlog.store.touches import touches_of

LIVE_FOR = 300_000
"""A session counts as live for this many milliseconds after its last record."""


def list_sessions(db: Store, filters: Filters) -> list[Row]:
    """The most recently active first."""
    where, values = filters.where("s.started_at", "s.updated_at")
    order = "ORDER BY s.updated_at DESC LIMIT :limit OFFSET :offset"
    ids = db.execute(f"SELECT id FROM session s WHERE visible AND {where} {order}", values).fetchall()
    return [row for (session,) in ids if (row := session_row(db, session))]


def subagents_of(db: Store, session: str) -> list[Row]:
    sql = "SELECT id FROM session WHERE parent = ? AND visible ORDER BY started_at"
    return [row for (child,) in db.execute(sql, (session,)).fetchall() if (row := session_row(db, child))]


def usage_of(db: Store, session: str) -> list[Row]:
    """Token totals, per model."""
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    sums = ", ".join(f"sum({name}) AS {name}" for name in names)
    return rows(db, f"SELECT model, {sums} FROM usage WHERE session_id = ? GROUP BY model", (session,))


def conversation(db: Store, session: Row, temporary: bool = False) -> Row:
    """A session with all that belongs to it. Messages and calls interleave by `seq`."""
    key = (session["id"],)
    return session | {
        "messages": rows(db, "SELECT * FROM messages WHERE session_id = ? ORDER BY seq", key),
        "tool_calls": rows(db, "SELECT * FROM tool_calls WHERE session_id = ? ORDER BY seq", key),
        "touches": touches_of(db, [session["id"]], temporary=temporary),
        "usage": usage_of(db, session["id"]),
        "subagents": subagents_of(db, session["id"]),
    }
