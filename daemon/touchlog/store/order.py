"""Keep up to date what follows from the order of a session's records: turn numbers and positions.

Both depend on the stored rows alone, so the order in which the rows arrived cannot change them.
"""

from touchlog.store.connection import Store

_SEQ_PER_MILLISECOND = 1000


def number_turns(db: Store, session: str) -> None:
    """Count from 1 the messages that start a turn. The history that a fork copied does not count."""
    sql = """SELECT id, turn FROM record INDEXED BY record_turns
        WHERE session = ? AND starts_turn AND NOT hidden ORDER BY seq, key"""
    starts = enumerate(db.execute(sql, (session,)), 1)
    wrong = [(number, record) for number, (record, turn) in starts if turn != number]
    db.executemany("UPDATE record SET turn = ? WHERE id = ?", wrong)


def place_touches(db: Store, session: str, changed_from: int = 0) -> None:
    """Give the session's touches their positions, after its records from the seq `changed_from` changed.

    A position is the time at which the call ended, in microseconds, with two corrections. It is no
    earlier than the call's seq, which never falls when the clock does, and it is earlier than the
    position of the session's next change. The touches of one call share a position.
    """
    sql = """SELECT r.id, r.seq, t.id, t.at, t.position FROM record r INDEXED BY record_order
        CROSS JOIN touch t ON t.record = r.id WHERE r.session = ? ORDER BY r.seq DESC, r.id DESC"""
    moved = []
    current_call, limit, position = None, 2**62, 2**62
    for call, seq, touch, at, stored in db.execute(sql, (session,)):
        if call != current_call:
            current_call, limit = call, position - 1
            position = max(seq, min((at or 0) * _SEQ_PER_MILLISECOND, limit))
            if seq < changed_from and position == stored:
                break  # the earlier ones cannot have moved either
        if position != stored:
            moved.append((position, touch))
    db.executemany("UPDATE touch SET position = ? WHERE id = ?", moved)
