"""Queries on a session's messages, calls and tokens."""

from collections.abc import Sequence

from touchlog.model import Call, Json, Message, Tokens
from touchlog.store.connection import Store
from touchlog.store.reading.todos import todos_in
from touchlog.store.reading.turns import Stretch
from touchlog.store.sql import among, iso, listed

_WITHIN = "session = :session AND seq >= :start AND seq < :end AND NOT hidden"
_ENTRIES = f"FROM record WHERE {_WITHIN} AND kind != 'usage'"
_RENAMED = {
    "session_id": "session",
    "summary": "text",
    "kind": "tool_kind",
    "at": iso("at"),
    "ended_at": iso("ended_at"),
}
"""Every other field of `Call` has the name of its column in `record`."""
_COLUMNS = ", ".join(["kind", *(_RENAMED.get(name, name) for name in Call._fields)])


def entries_of(db: Store, stretch: Stretch, limit: int = -1, offset: int = 0) -> list[Message | Call]:
    """Messages and calls as one list, in order."""
    return _entries(db, stretch, f"ORDER BY seq, id LIMIT {limit:d} OFFSET {offset:d}")


def messages_of(db: Store, stretch: Stretch) -> list[Message | Call]:
    return _entries(db, stretch, "AND kind != 'call' ORDER BY seq, id")


def calls_of(db: Store, stretch: Stretch) -> list[Message | Call]:
    return _entries(db, stretch, "AND kind = 'call' ORDER BY seq, id")


def last_entry(db: Store, session: str) -> Message | Call | None:
    found = _entries(db, Stretch(session), "AND kind != 'thinking' ORDER BY seq DESC, id DESC LIMIT 1")
    return next(iter(found), None)


def count_entries(db: Store, stretch: Stretch) -> int:
    return int(db.execute(f"SELECT count(*) {_ENTRIES}", stretch._asdict()).fetchone()[0])


def pieces_of(db: Store, stretch: Stretch, records: int) -> list[Stretch]:
    """Cut a stretch into pieces of about so many records, in order. The last ends with the last record."""
    sql = f"""SELECT seq FROM record WHERE session = :session AND seq > :start AND seq < :end
        ORDER BY seq LIMIT 1 OFFSET {records:d}"""
    pieces = []
    while cut := db.execute(sql, stretch._asdict()).fetchone():
        pieces.append(stretch._replace(end=cut[0]))
        stretch = stretch._replace(start=cut[0])
    sql = "SELECT max(seq) FROM record WHERE session = :session AND seq >= :start AND seq < :end"
    (last,) = db.execute(sql, stretch._asdict()).fetchone()
    return [] if last is None else [*pieces, stretch._replace(end=last + 1)]


def last_messages(db: Store, stretch: Stretch, kinds: Sequence[str], most: int = -1) -> list[Message]:
    """The oldest of them first."""
    sql = f"""SELECT {", ".join(Message._fields[:-1])} FROM messages
        WHERE session_id = ? AND seq >= ? AND seq < ? AND kind {among("?")} ORDER BY seq DESC LIMIT ?"""
    return [Message(*row) for row in db.execute(sql, (*stretch, listed(kinds), most))][::-1]


def usage_of(db: Store, stretch: Stretch) -> list[Tokens]:
    """Totals for each model."""
    sums = ", ".join(f"sum({name})" for name in Tokens._fields[1:])
    sql = f"SELECT model, {sums} FROM record WHERE {_WITHIN} AND kind = 'usage' GROUP BY model"
    return [Tokens(*row) for row in db.execute(sql, stretch._asdict())]


def _entries(db: Store, stretch: Stretch, ending: str) -> list[Message | Call]:
    rows = db.execute(f"SELECT {_COLUMNS} {_ENTRIES} {ending}", stretch._asdict())
    return [_entry(kind, dict(zip(Call._fields, values, strict=True))) for kind, *values in rows]


def _entry(kind: str, row: Json) -> Message | Call:
    if kind == "call":
        return Call(**row)._replace(todos=todos_in(row["todos"]))
    role = "assistant" if kind in ("reply", "thinking") else "user"
    return Message(row["session_id"], row["seq"], role, kind, row["summary"], row["at"], row["output"])
