"""Which turn a record belongs to, and which records make up a turn. Subagents' work is included."""

from typing import NamedTuple

from touchlog.store.connection import Store

_STARTS = "FROM record WHERE session = ? AND starts_turn AND NOT hidden"
_ENDLESS = 2**63 - 1


class Turn(NamedTuple):
    session: str
    number: int
    seq: int
    """Of the message that started it."""
    end: int
    """The turn holds the session's records from `seq` up to this one, which is not included."""


def nth_turn(db: Store, session: str, number: int) -> Turn | None:
    for (seq,) in db.execute(f"SELECT seq {_STARTS} AND turn = ?", (session, number)):
        return _turn(db, session, number, seq)
    return None


def turn_at(db: Store, session: str, seq: int) -> Turn | None:
    """The session's own turn that holds a record."""
    sql = f"SELECT turn, seq {_STARTS} AND seq <= ? ORDER BY seq DESC, turn DESC LIMIT 1"
    for number, start in db.execute(sql, (session, seq)):
        return _turn(db, session, number, start)
    return None


def main_turn_at(db: Store, session: str, seq: int) -> Turn | None:
    """For a subagent's record, the turn of the outermost stored session that led to it."""
    turn, seen = turn_at(db, session, seq), {session}
    sql = "SELECT parent, seq FROM subagent_start WHERE session = ?"
    while start := db.execute(sql, (session,)).fetchone():
        session, seq = start
        if session in seen:
            break
        seen.add(session)
        turn = turn_at(db, session, seq) or turn
    return turn


def subagents_of(db: Store, turn: Turn) -> list[str]:
    """The subagents that a turn started, and theirs."""
    sql = """WITH RECURSIVE family (id) AS (
        SELECT session FROM subagent_start WHERE parent = :session AND seq >= :seq AND seq < :end
        UNION SELECT s.id FROM session s JOIN family f ON s.parent = f.id)
        SELECT id FROM family"""
    return [session for (session,) in db.execute(sql, turn._asdict())]


def _turn(db: Store, session: str, number: int, seq: int) -> Turn:
    (end,) = db.execute(f"SELECT min(seq) {_STARTS} AND seq > ?", (session, seq)).fetchone()
    return Turn(session, number, seq, end or _ENDLESS)
