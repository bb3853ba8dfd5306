"""Decide which session is credited with a record that several hold, and hide the other copies.

The outcome is a function of the stored rows alone, so the order of reading cannot change it.
"""

import json

from touchlog.store import order
from touchlog.store.connection import Store, rows
from touchlog.store.sources import restrict
from touchlog.text import shorten

_TITLE_LENGTH = 100

_SAME = "o.shared AND o.at IS {0}.at AND o.key = {0}.key"
"""A record `o` that is the same as another."""

_HIDDEN = f"""coalesce(record.at <= :copied_until, 0) OR record.rank < :rank OR (record.shared AND EXISTS (
    SELECT 1 FROM record o JOIN session s ON s.id = o.session
    WHERE {_SAME.format("record")} AND o.session != :id AND s.precedence < :precedence))"""


def settle(db: Store, changed: set[str], unsettled: set[str], mark: int) -> list[str]:
    """Bring up to date what follows from new records, which are those after `mark`.

    `changed` sessions got records; `unsettled` ones got facts that bear on their older records.
    Return the sessions that have just become visible.
    """
    pairs = db.execute(
        f"""SELECT DISTINCT r.session, o.session FROM record r NOT INDEXED
        CROSS JOIN record o ON {_SAME.format("r")} AND o.session != r.session
        WHERE r.id > ? AND r.shared""",
        (mark,),
    ).fetchall()
    db.executemany("INSERT OR IGNORE INTO overlap VALUES (?1, ?2), (?2, ?1)", pairs)
    unsettled = unsettled | {session for pair in pairs for session in pair}
    for session in changed | unsettled:
        if (others := _others(db, session)) and _update_precedence(db, session):
            unsettled |= {session, *others}
    for session in changed | unsettled:
        _hide(db, session, 0 if session in unsettled else mark)
        order.number_turns(db, session)
    return [session for session in sorted(changed | unsettled) if _summarize(db, session)]


def _others(db: Store, session: str) -> list[str]:
    return [other for (other,) in db.execute("SELECT other FROM overlap WHERE session = ?", (session,))]


def _update_precedence(db: Store, session: str) -> bool:
    """Return whether the session's precedence changed.

    A subagent yields to a main session, a marked fork to its origin, and a background copy to an unmarked
    one. Then a session that ends inside another is the original, and last of all the id decides.
    """
    last = db.execute(
        f"""SELECT r.at, EXISTS (SELECT 1 FROM record o WHERE {_SAME.format("r")} AND o.id != r.id)
        FROM record r WHERE r.session = ? AND r.kind NOT IN ('command', 'notice')
        ORDER BY r.seq DESC, r.kind LIMIT 1""",
        (session,),
    ).fetchone()
    ends = (last[0] or 0) if last and last[1] else 10**15 - 1
    precedence = "printf('%d %015d %d %015d %s', parent IS NOT NULL, copied_until, may_be_copy, :ends, id)"
    sql = f"UPDATE session SET precedence = {precedence} WHERE id = :id AND precedence != {precedence}"
    return db.execute(sql, {"id": session, "ends": ends}).rowcount > 0


def _hide(db: Store, session: str, mark: int) -> None:
    (facts,) = rows(db, "SELECT id, copied_until, rank, precedence FROM session WHERE id = ?", (session,))
    if mark and not (facts["copied_until"] or facts["rank"] or facts["precedence"]):
        return
    # New records are found by their ids, so that an append costs the same however long the session is.
    which = "record.id > :mark AND +record.session = :id" if mark else "record.session = :id"
    sql = f"UPDATE record SET hidden = NOT hidden WHERE {which} AND hidden != ({_HIDDEN})"
    db.execute(sql, facts | {"mark": mark})
    if facts["precedence"] and not mark:
        db.execute(
            f"""UPDATE session SET copy_of = (
                SELECT o.session FROM record r CROSS JOIN record o ON {_SAME.format("r")}
                WHERE r.session = :id AND r.hidden AND NOT o.hidden ORDER BY r.seq DESC LIMIT 1)
            WHERE id = :id AND parent IS NULL""",
            facts,
        )


def _summarize(db: Store, session: str) -> bool:
    own = "FROM record WHERE session = :id AND NOT hidden"
    was_visible, visible, started_at, updated_at, prompt = db.execute(
        f"""SELECT visible,
            EXISTS (SELECT 1 {own} AND (starts_turn OR kind IN ('reply', 'thinking', 'call'))),
            (SELECT at {own} AND at IS NOT NULL AND kind != 'usage' ORDER BY seq LIMIT 1),
            (SELECT max(at, coalesce(ended_at, 0)) {own} AND at IS NOT NULL AND kind != 'usage'
                ORDER BY seq DESC LIMIT 1),
            (SELECT substr(text, 1, 1000) {own} AND starts_turn ORDER BY seq LIMIT 1)
        FROM session WHERE id = :id""",
        {"id": session},
    ).fetchone()
    title = shorten(" ".join(prompt.split()), _TITLE_LENGTH) if prompt else None
    db.execute(
        "UPDATE session SET visible = ?, started_at = ?, updated_at = ?, first_prompt = ? WHERE id = ?",
        (visible, started_at, updated_at, title, session),
    )
    return bool(visible and not was_visible)


def erase(db: Store, sessions: list[str]) -> None:
    """Delete sessions' records. What they shared with others is credited anew."""
    chosen = "(SELECT value FROM json_each(?1))"
    ids = (json.dumps(sessions),)
    sql = f"SELECT other FROM overlap WHERE session IN {chosen} AND other NOT IN {chosen}"
    others = {other for (other,) in db.execute(sql, ids)}
    db.execute(f"DELETE FROM record WHERE session IN {chosen}", ids)
    db.execute(f"DELETE FROM overlap WHERE session IN {chosen} OR other IN {chosen}", ids)
    sql = f"SELECT DISTINCT source FROM session_source WHERE session IN {chosen}"
    for (source,) in db.execute(sql, (json.dumps([*sessions, *others]),)).fetchall():
        restrict(db, source)
    db.execute(
        f"""UPDATE session SET visible = 0, title = NULL, custom_title = NULL, first_prompt = NULL,
        precedence = '', started_at = NULL, updated_at = NULL WHERE id IN {chosen}""",
        ids,
    )
    settle(db, set(), others, 2**62)
