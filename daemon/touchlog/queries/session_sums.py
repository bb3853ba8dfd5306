"""Sessions with their sums. They are counted as a report counts them: each with its subagents."""

from typing import NamedTuple

from touchlog.model import Filters, Session
from touchlog.prices import Prices
from touchlog.queries.ledger import LedgerEntry, entries_in, summed_by
from touchlog.queries.sums import Sums
from touchlog.store.connection import Store
from touchlog.store.reading.selection import with_subagents
from touchlog.store.reading.sessions import latest_first


class SummedSession(NamedTuple):
    id: str
    sums: Sums
    has_subagents: bool


def summed_sessions(db: Store, entries: list[LedgerEntry]) -> list[SummedSession]:
    """The main sessions that the entries belong to, the most recently active first."""
    sums = summed_by(entries, lambda entry: entry.main.id)
    parents = {entry.main.id for entry in entries if entry.session.id != entry.main.id}
    return [SummedSession(main, sums[main], main in parents) for main in latest_first(db, sums)]


def sums_of(db: Store, session: Session, filters: Filters, prices: Prices | None = None) -> Sums:
    """Of the filters, only the period and `temporary` count."""
    entries = entries_in(db, filters, with_subagents(db, [session.id]), prices)
    return summed_by(entries, lambda _: None)[None]
