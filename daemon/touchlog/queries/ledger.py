"""The ledger from which reports and totals are summed: the store's tallies, each with its cost."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from touchlog.model import Filters
from touchlog.prices import Prices
from touchlog.queries.repositories import recognize_here
from touchlog.queries.sums import Sums, cost_of
from touchlog.settings.config import load_config
from touchlog.store.connection import Store
from touchlog.store.reading.projects import SessionFacts, facts_of_sessions
from touchlog.store.writing.tallies import tallies_of
from touchlog.store.writing.tallying import Tally, local_day

Key = TypeVar("Key", bound=Hashable)


class LedgerEntry(NamedTuple):
    """A tally with its price and its session."""

    tally: Tally
    cost: float | None
    session: SessionFacts
    main: SessionFacts
    """The outermost session that led to it, which is itself unless it is a subagent."""
    is_unmetered: bool

    @property
    def day(self) -> str | None:
        return local_day(self.tally.first_at)

    @property
    def branch(self) -> str | None:
        """Where the records name none, that of their session as a whole."""
        return self.tally.branch or self.session.branch or self.main.branch


def entries_in(
    db: Store, filters: Filters, sessions: Sequence[str] | None = None, prices: Prices | None = None
) -> list[LedgerEntry]:
    """All that happened within the filters, or only in some sessions. Without `prices`, none has a cost."""
    recognize_here(db)
    chosen = list(facts_of_sessions(db, filters)) if sessions is None else sessions
    return priced_entries(db, tallies_of(db, chosen, filters), prices, filters.temporary)


def priced_entries(
    db: Store, tallies: list[Tally], prices: Prices | None, temporary: bool
) -> list[LedgerEntry]:
    facts = facts_of_sessions(db, Filters())
    metered = {tally.session for tally in tallies if tally.most_context}
    return [
        LedgerEntry(
            tally,
            cost_of(db, prices, tally) if prices and tally.requests else None,
            session,
            _main_of(session, facts) if session.parent else session,
            tally.answers > 0 and tally.session not in metered,
        )
        for tally in tallies
        if (temporary or not tally.is_temporary) and (session := facts.get(tally.session))
    ]


def configured_prices() -> Prices:
    return Prices(load_config().prices)


def summed_by(entries: list[LedgerEntry], key: Callable[[LedgerEntry], Key]) -> dict[Key, Sums]:
    groups: dict[Key, Sums] = defaultdict(Sums)
    for entry in entries:
        sums, tally = groups[key(entry)], entry.tally
        sums.session_ids.add(entry.main.id)
        if tally.requests:
            sums.add_requests(tally, entry.cost)
        else:
            sums.add_work(tally, is_subagents=entry.session.parent is not None)
        if entry.is_unmetered:
            sums.unmetered_sessions.add(tally.session)
    return groups


def _main_of(session: SessionFacts, facts: dict[str, SessionFacts]) -> SessionFacts:
    seen = {session.id}
    while session.parent in facts and session.parent not in seen:
        seen.add((session := facts[session.parent]).id)
    return session
