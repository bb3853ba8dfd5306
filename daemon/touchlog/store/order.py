"""Keep up to date what follows from the order of a session's records: turn numbers and positions.

Both depend on the stored rows alone, so the order in which the rows arrived cannot change them.
"""

from contextlib import closing
from itertools import groupby
from operator import itemgetter

from touchlog.store.connection import Store

SEQ_PER_MILLISECOND = 1000
"""A record's `seq` is at least its time in microseconds, so `record_order` can find recent records."""
FIRST_SEQ, LAST_SEQ = -(2**63), 2**63 - 1


def number_turns(db: Store, session: str, changed_from: int = FIRST_SEQ) -> None:
    """Count from 1 the messages that start a turn, of which those before `changed_from` are numbered.

    The history that a fork copied does not count.
    """
    turns = "FROM record INDEXED BY record_turns WHERE session = ?1 AND starts_turn AND NOT hidden"
    sql = f"SELECT turn {turns} AND seq < ?2 ORDER BY seq DESC, turn DESC LIMIT 1"
    (earlier,) = db.execute(sql, (session, changed_from)).fetchone() or (0,)
    later = db.execute(f"SELECT id, turn {turns} AND seq >= ?2 ORDER BY seq, key", (session, changed_from))
    starts = enumerate(later, earlier + 1)
    wrong = [(number, record) for number, (record, turn) in starts if turn != number]
    db.executemany("UPDATE record SET turn = ? WHERE id = ?", wrong)


def own_position(seq: int, ended_at: int | None) -> int:
    """When a call ended, in microseconds, but no earlier than its seq, which never falls with the clock."""
    return max(seq, (ended_at or 0) * SEQ_PER_MILLISECOND)


def place_touches(db: Store, session: str, changed_from: int = 0) -> None:
    """Give the session's touches their positions, after its calls from the seq `changed_from` on changed.

    The touches of one call share its own position, unless the call ended after the session's next change.
    They then stand just before that one.
    """
    sql = """SELECT r.id, r.seq, t.id, coalesce(t.at, 0), t.position
        FROM record r INDEXED BY record_order CROSS JOIN touch t ON t.record = r.id
        WHERE r.session = ? ORDER BY r.seq DESC, r.key DESC"""
    moved: list[tuple[int, int]] = []
    position = LAST_SEQ
    with closing(db.execute(sql, (session,))) as rows:
        for (_, seq), of_call in groupby(rows, key=itemgetter(0, 1)):
            _, _, touches, times, positions = zip(*of_call, strict=True)
            position = max(seq, min(own_position(seq, max(times)), position - 1))
            wrong = [
                (position, t) for t, stored in zip(touches, positions, strict=True) if stored != position
            ]
            if seq < changed_from and not wrong:
                break  # the earlier ones cannot have moved either
            moved += wrong
    db.executemany("UPDATE touch SET position = ? WHERE id = ?", moved)
