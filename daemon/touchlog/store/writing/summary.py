"""The columns of a session that sum up its own records."""

from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.order import SEQ_PER_MILLISECOND
from touchlog.store.owners import THIS_STORE
from touchlog.text.handoff import handed_over_from
from touchlog.text.plain import shorten

_TITLE_LENGTH = 100
_DAY = 86_400_000


def summarize(db: Store, session: str) -> bool:
    """Return whether the session has just become visible.

    A session was last active when its last record was written. If the clock had been set back by then,
    that record's seq still tells the latest time before it, which counts unless it lies in the future.
    """
    own = "FROM record WHERE session = :id AND NOT hidden"
    timed = f"{own} AND at IS NOT NULL AND kind != 'usage'"
    latest = f"seq / {SEQ_PER_MILLISECOND}"
    sql = f"""SELECT visible,
            EXISTS (SELECT 1 {own} AND (starts_turn OR kind IN ('reply', 'thinking', 'call'))),
            (SELECT at {timed} ORDER BY seq, key LIMIT 1),
            (SELECT max(at, coalesce(ended_at, 0), iif({latest} < :tomorrow, {latest}, 0)) {timed}
                ORDER BY seq DESC, key DESC LIMIT 1),
            (SELECT substr(text, 1, 1000) {own} AND starts_turn ORDER BY seq, turn LIMIT 1)
        FROM session WHERE id = :id"""
    values = {"id": session, "tomorrow": now_ms() + _DAY}
    for was_visible, visible, started_at, updated_at, prompt in db.execute(sql, values).fetchall():
        title = shorten(" ".join(prompt.split()), _TITLE_LENGTH) if prompt else None
        db.execute(
            """UPDATE session SET (visible, started_at, updated_at, first_prompt, handoff_from)
            = (?, ?, ?, ?, ?) WHERE id = ?""",
            (visible, started_at, updated_at, title, prompt and handed_over_from(prompt), session),
        )
        return bool(visible and not was_visible)
    return False


def count_own_sessions(db: Store) -> int:
    return int(
        db.execute("SELECT count(*) FROM session WHERE visible AND owner = ?", (THIS_STORE,)).fetchone()[0]
    )
