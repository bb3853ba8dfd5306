"""What the store knows of its own state and of its sources, for `status` and `doctor`."""

import json
from collections import Counter
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.text.plain import iso_time

# Spelled as in the index `source_troubled`, so that healthy sources cost nothing.
_TROUBLED = "NOT gone AND (unread OR yields_nothing OR skipped OR unknown IS NOT NULL OR fault IS NOT NULL)"


class TroubledSource(NamedTuple):
    path: str
    unread: int
    yields_nothing: int
    skipped: int
    skip_reason: str | None
    unknown: str | None
    """As JSON: the counts of unknown records, by `VERSION TYPE`."""
    fault: str | None


class UnknownRecords(NamedTuple):
    version: str
    type: str
    count: int  # type: ignore[assignment]  # the name is that of a released JSON key


class AgentHealth(NamedTuple):
    sessions: int
    last_event: str | None
    skipped_lines: int
    unread_bytes: int
    silent_sources: int
    """How many sources grow but yield nothing."""
    unknown_records: list[UnknownRecords]


class Counts(NamedTuple):
    sessions: int
    touches: int


def troubled_sources(db: Store, agent: str) -> list[TroubledSource]:
    columns = "name, unread, yields_nothing, skipped, skip_reason, unknown, fault"
    sql = f"SELECT {columns} FROM source WHERE agent = ? AND {_TROUBLED}"
    return [TroubledSource(*row) for row in db.execute(sql, (agent,))]


def agent_health(db: Store, agent: str) -> AgentHealth:
    troubled = troubled_sources(db, agent)
    sql = "SELECT count(*), max(updated_at) FROM session WHERE visible AND agent = ? AND +owner = 1"
    sessions, last = db.execute(sql, (agent,)).fetchone()
    return AgentHealth(
        sessions=sessions,
        last_event=iso_time(last),
        skipped_lines=sum(source.skipped for source in troubled),
        unread_bytes=sum(source.unread for source in troubled),
        silent_sources=sum(source.yields_nothing for source in troubled),
        unknown_records=_unknown_records(troubled),
    )


def counts(db: Store) -> Counts:
    sql = "SELECT (SELECT count(*) FROM session WHERE visible), (SELECT count(*) FROM touches)"
    return Counts(*db.execute(sql).fetchone())


def holds_forgotten_text(db: Store) -> bool:
    return bool(db.execute("SELECT 1 FROM erasure_due WHERE place != 'withdrawn'").fetchone())


def _unknown_records(sources: list[TroubledSource]) -> list[UnknownRecords]:
    counts: Counter[str] = Counter()
    for source in sources:
        counts.update(json.loads(source.unknown or "{}"))
    return [UnknownRecords(*name.partition(" ")[::2], count) for name, count in counts.most_common()]
