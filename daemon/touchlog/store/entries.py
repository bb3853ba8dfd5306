"""A session's messages and calls as one list, read a page at a time."""

from touchlog.store.connection import Row, Store, rows
from touchlog.store.selection import iso

_ENTRIES = "FROM record WHERE session = :session AND NOT hidden AND kind != 'usage'"
_COLUMNS = f"""session AS session_id, seq, kind, text, text AS summary, call_id, tool, icon, status,
    input, output, {iso("at")} AS at, {iso("ended_at")} AS ended_at"""


def entries_of(db: Store, session: str, limit: int, offset: int) -> list[Row]:
    """Each has the columns of `messages` and of `tool_calls`; a call's `kind` is `call`."""
    sql = f"SELECT {_COLUMNS} {_ENTRIES} ORDER BY seq, id LIMIT :limit OFFSET :offset"
    return rows(db, sql, {"session": session, "limit": limit, "offset": offset})


def last_entry(db: Store, session: str) -> Row | None:
    sql = f"SELECT {_COLUMNS} {_ENTRIES} AND kind != 'thinking' ORDER BY seq DESC, id DESC LIMIT 1"
    return next(iter(rows(db, sql, {"session": session})), None)


def count_entries(db: Store, session: str, before: int | None = None) -> int:
    """How many there are, or how many come before a `seq`."""
    sql = f"SELECT count(*) {_ENTRIES} AND (:before IS NULL OR seq < :before)"
    return int(db.execute(sql, {"session": session, "before": before}).fetchone()[0])


def prompts_of(db: Store, session: str) -> list[Row]:
    """The `seq`, time and beginning of each prompt."""
    sql = f"""SELECT seq, substr(text, 1, 200) AS text, {iso("at")} AS at
        FROM record WHERE session = ? AND starts_turn AND NOT hidden ORDER BY seq"""
    return rows(db, sql, (session,))
