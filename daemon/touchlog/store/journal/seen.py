"""Touches for what the journal saw a call do. Their text stays in the journal."""

from typing import NamedTuple

from touchlog.store import order
from touchlog.store.connection import Store
from touchlog.store.reading.calls import TimedCall
from touchlog.store.writing.tallies import drop_tallies
from touchlog.text.plain import storable


class SeenTouch(NamedTuple):
    path: str
    op: str
    via: str
    confidence: str
    added: int
    removed: int


def add_seen_touch(db: Store, call: TimedCall, touch: SeenTouch) -> tuple[int, bool]:
    """Return its id, and whether it is new. A touch that the call has for that file is used if it can be."""
    touch = touch._replace(path=storable(touch.path))
    sql = """SELECT id, op, via, diff IS NOT NULL FROM touch WHERE record = ? AND path = ?
        ORDER BY diff IS NOT NULL"""
    known = db.execute(sql, (call.id, touch.path)).fetchall()
    drop_tallies(db, call.session_id)
    db.execute("UPDATE revision SET value = random() WHERE session = ?", (call.session_id,))
    for number, op, via, has_text in known:
        if not has_text and touch.via != "observed":
            sql = """UPDATE touch SET added = coalesce(added, 0) + ?, removed = coalesce(removed, 0) + ?,
                from_disk = 1, via = ?, confidence = iif(? = 'confirmed', 'confirmed', confidence)
                WHERE id = ?"""
            way = touch.via if via == "observed" else via
            db.execute(sql, (touch.added, touch.removed, way, touch.confidence, number))
        if not has_text or op in (touch.op, "write") or touch.via == "observed":
            return number, False
    at = call.ended_at or call.at
    sql = f"""INSERT INTO touch (record, position, at, from_disk, {", ".join(SeenTouch._fields)})
        VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?, ?)"""
    number = db.execute(sql, (call.id, order.own_position(call.seq, at), at, *touch)).lastrowid or 0
    order.place_touches(db, call.session_id, call.seq)
    return number, True


def drop_seen_touches(db: Store, touches: list[int]) -> None:
    """Those that a record has too stay."""
    sql = """SELECT t.id, r.session FROM touch t JOIN record r ON r.id = t.record
        WHERE t.id = ? AND t.from_disk AND t.diff IS NULL"""
    for touch, session in [row for number in touches for row in db.execute(sql, (number,))]:
        db.execute("UPDATE touch SET via = 'observed', confidence = 'likely' WHERE id = ?", (touch,))
        drop_tallies(db, session)
        db.execute("UPDATE revision SET value = random() WHERE session = ?", (session,))
