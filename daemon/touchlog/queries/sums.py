"""Add up tallies, and price them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from touchlog.model import Json
from touchlog.prices import Prices, Rates, Request
from touchlog.store.connection import Store
from touchlog.store.writing.tallying import Tally, file_hashes, requests_of

_COUNTS = ("prompts", "touches", "added", "removed", "requests")
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass(slots=True)
class Sums:
    prompts: int = 0
    touches: int = 0
    added: int = 0
    removed: int = 0
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """Of the requests whose price is known. None if there is no such request."""
    unpriced_models: set[str] = field(default_factory=set)
    unmetered_sessions: set[str] = field(default_factory=set)
    """Those whose agent answered, but recorded no tokens of input."""
    session_ids: set[str] = field(default_factory=set)
    """A subagent counts as its main session."""
    packed_files: list[bytes] = field(default_factory=list)
    known_files: set[int] = field(default_factory=set)
    """Hashes move here from `packed_files` only when they must be counted."""

    @property
    def files(self) -> int:
        self.count_files()
        return len(self.known_files)

    @property
    def sessions(self) -> int:
        return len(self.session_ids)

    @property
    def cached_tokens(self) -> int:
        return self.cache_read_tokens + self.cache_write_tokens

    @property
    def cost_is_partial(self) -> bool:
        return bool(self.unpriced_models or self.unmetered_sessions)

    def count_files(self) -> None:
        self.known_files |= file_hashes(b"".join(self.packed_files))
        self.packed_files.clear()

    def add_work(self, tally: Tally, is_subagents: bool) -> None:
        """A subagent's task is nobody's prompt."""
        self.prompts += 0 if is_subagents else tally.prompts
        self.touches += tally.touches
        self.added += tally.added
        self.removed += tally.removed
        self.packed_files.append(tally.files)

    def add_requests(self, tally: Tally, cost: float | None) -> None:
        self.requests += tally.requests
        self.input_tokens += tally.input_tokens
        self.output_tokens += tally.output_tokens
        self.cache_read_tokens += tally.cache_read_tokens
        self.cache_write_tokens += tally.cache_write_tokens
        if cost is not None:
            self.cost = (self.cost or 0) + cost
        elif tally.most_context or tally.output_tokens:
            self.unpriced_models.add(tally.model or "unknown")

    def json_fields(self) -> Json:
        return {name: getattr(self, name) for name in ("sessions", "files", *_COUNTS, *_TOKENS)} | {
            "cost": None if self.cost is None else round(self.cost, 6),
            "cost_is_partial": self.cost_is_partial,
            "unpriced_models": sorted(self.unpriced_models),
        }


def total_of(parts: Iterable[Sums]) -> Sums:
    total = Sums()
    for part in parts:
        for name in (*_COUNTS, *_TOKENS):
            setattr(total, name, getattr(total, name) + getattr(part, name))
        if part.cost is not None:
            total.cost = (total.cost or 0) + part.cost
        total.unpriced_models |= part.unpriced_models
        total.unmetered_sessions |= part.unmetered_sessions
        total.session_ids |= part.session_ids
        total.packed_files += part.packed_files
        total.known_files |= part.known_files
    return total


def cost_of(db: Store, prices: Prices, tally: Tally) -> float | None:
    """The user's own price comes first, then the cost that the agent states, and then the list price."""
    request = Request(tally.model, tally.provider, tally.service_tier, tally.first_at, tally.stated_cost == 0)
    tariff = prices.tariff(request)
    if tariff is None or (tally.stated_cost and not tariff.is_users):
        return tally.stated_cost or None
    rates = tariff.rates(tally.least_context)
    if tally.requests == 1 or (rates == tariff.rates(tally.most_context) and not tariff.is_by_the_hour):
        return _charged(tally, rates)
    return sum(cost_of(db, prices, one) or 0 for one in requests_of(db, tally))


def _charged(tally: Tally, rates: Rates) -> float:
    return (
        tally.input_tokens * rates.input
        + tally.output_tokens * rates.output
        + tally.cache_read_tokens * rates.cache_read
        + (tally.cache_write_tokens - tally.cache_write_1h_tokens) * rates.cache_write
        + tally.cache_write_1h_tokens * rates.cache_write_1h
    ) / 1e6
