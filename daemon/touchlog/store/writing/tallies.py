"""Keep sessions' tallies, so that a report need not read every record.

The table is only a cache. Triggers drop a session's rows when it changes, and a session without rows is
counted from its records. Like placements, the rows are written by whichever process misses many.
"""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

from touchlog.model import Filters
from touchlog.store.connection import Store, last_id
from touchlog.store.places.repositories import briefly_writing
from touchlog.store.reading.turns import Stretch
from touchlog.store.sql import among, listed
from touchlog.store.writing.tallying import Tally, local_day, tally_up

_COLUMNS = Tally.__match_args__
_MISSING = "SELECT id FROM session s WHERE visible AND NOT EXISTS (SELECT 1 FROM tally WHERE session = s.id)"
_FEW = 10  # sessions; so many are quicker to count again than to save, since they are still at work
_MANY_ROWS = 250_000  # they take about a second to count
_LOCKED_FOR = 0.05  # seconds; the daemon waits for each transaction


def tallies_of(db: Store, sessions: Sequence[str], filters: Filters) -> list[Tally]:
    """Those within the filters' time.

    A session is counted afresh if it was at work at either end of that time, or over what has become
    midnight in another time zone.
    """
    missing = {session for (session,) in db.execute(_MISSING)}.intersection(sessions)
    if len(missing) > _FEW:
        save_tallies(db)
        missing = {session for (session,) in db.execute(_MISSING)}.intersection(sessions)
    since, until = filters.since, filters.until
    sql = f"""SELECT {", ".join(_COLUMNS)} FROM tally WHERE session {among("?1")}
        AND (?2 IS NULL OR last_at >= ?2) AND (?3 IS NULL OR first_at < ?3)"""
    saved = [Tally(*row) for row in db.execute(sql, (listed(sessions), since, until))]
    ends = [end for end in (since, until) if end is not None]
    for tally in saved:
        is_cut = ends and any((tally.first_at or 0) < end <= (tally.last_at or 0) for end in ends)
        if is_cut or local_day(tally.first_at) != local_day(tally.last_at):
            missing.add(tally.session)
    fresh = [tally for session in missing for tally in tally_up(db, Stretch(session), since, until)]
    return fresh + [tally for tally in saved if tally.session not in missing]


def save_tallies(db: Store) -> None:
    """Count the sessions that have changed. A store that cannot be written to now is left as it is."""
    waiting = [session for (session,) in db.execute(_MISSING)]
    sql = f"INSERT INTO tally ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
    with suppress(sqlite3.OperationalError, OverflowError):
        while waiting:
            with briefly_writing(db):
                deadline = time.monotonic() + _LOCKED_FOR
                while waiting and time.monotonic() < deadline:
                    drop_tallies(db, session := waiting.pop())
                    tallies = tally_up(db, Stretch(session)) or [Tally(session)]
                    db.executemany(sql, map(attrgetter(*_COLUMNS), tallies))


def tally_ahead(db: Store) -> None:
    """Spare a large store's first report the wait. A small store's is quick, and may never be asked for."""
    if last_id(db, "record") + last_id(db, "touch") > _MANY_ROWS:
        save_tallies(db)


def drop_tallies(db: Store, session: str) -> None:
    db.execute("DELETE FROM tally WHERE session = ?", (session,))
