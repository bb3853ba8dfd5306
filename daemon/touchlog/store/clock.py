"""How old things are, for all that is deleted by age. A clock that jumps ahead must not age anything.

A jump cannot be told from a long time in which nothing ran. So time counts only as far as it was seen to
pass: by touchlog, or by the sessions in the store. After a long silence things are therefore kept for longer
than their setting says, by at most the length of that silence.
"""

import time
from itertools import pairwise

from touchlog.store.connection import Store

BEFORE_ANY_AGENT = 1_577_836_800_000
"""2020. An earlier time is that of a clock which was never set."""

_HOUR = 3_600_000
_DAY = 24 * _HOUR
_BELIEVED_SHARE = 4  # a silence counts in full up to a quarter of the age that is asked for


def now_ms() -> int:
    return int(time.time() * 1000)


def note_time(db: Store) -> None:
    """Call it on the writer's connection, at each scan and at least hourly."""
    hour = now_ms() // _HOUR
    if not db.execute("SELECT 1 FROM seen_hour WHERE hour = ?", (hour,)).fetchone():
        db.execute("INSERT INTO seen_hour VALUES (?)", (hour,))


def trusted_now(db: Store, days: int) -> int:
    """The clock's time in milliseconds, less the long silences of the last `days` days that count.

    Whatever is dated more than `days` before it is really that old. It only reads.
    """
    now, age = now_ms(), days * _DAY
    believed, doubted = age // _BELIEVED_SHARE, 0
    for later, earlier in pairwise([now, *_times_seen(db, now)]):
        if later <= now - doubted - age:
            break
        if (silence := later - earlier) > believed:
            # It still counts a little, or nothing would expire for someone who scans rarely.
            doubted += silence - min(believed, _DAY)
    return now - doubted


def _times_seen(db: Store, now: int) -> list[int]:
    """The latest first. What came before touchlog first looked at the clock is not in doubt."""
    sql = """SELECT hour * :hour AS at FROM seen_hour WHERE at <= :now
        UNION SELECT updated_at FROM session
            WHERE visible AND updated_at BETWEEN (SELECT min(hour) * :hour FROM seen_hour) AND :now
        ORDER BY 1 DESC"""
    return [at for (at,) in db.execute(sql, {"hour": _HOUR, "now": now})]
