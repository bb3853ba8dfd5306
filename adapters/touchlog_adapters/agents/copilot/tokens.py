"""Count each token once, whichever way the release records them.

Newer releases write a record for each request. Older ones put the output tokens on each message and
leave the rest to the totals at shutdown. Some of those also list their requests in `session-store.db`.
"""

from pathlib import Path
from typing import Any

from msgspec import Struct

from touchlog_adapters.parser import Parser
from touchlog_adapters.side_files import SideFiles
from touchlog_adapters.values import as_count, as_dict, as_text, as_time

Counts = tuple[int, int, int, int]
"""Uncached input, output, read from the cache, written to it."""

_NONE: Counts = (0, 0, 0, 0)
_STORED = """SELECT id, created_at, agent_id, model, input_tokens, output_tokens, cache_read_tokens,
    cache_write_tokens FROM assistant_usage_events WHERE session_id = ? AND id > ? ORDER BY id"""


class StoredRequest(Struct):
    id: int
    at: int
    agent_id: str | None
    model: str
    counts: Counts


def stored_requests(files: SideFiles, database: Path, session: str, after: int) -> list[StoredRequest]:
    return [
        StoredRequest(number, at, as_text(agent_id), str(model), _counts(*tokens))
        for number, created, agent_id, model, *tokens in files.query(database, _STORED, session, after)
        if (at := as_time(created))
    ]


def counts_of(usage: object, parser: Parser[Any]) -> Counts:
    names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    return _counts(*parser.counts(*map(as_dict(usage).get, names)))


def _counts(*recorded: object) -> Counts:
    """Copilot's input includes the cached tokens."""
    sent, output, read, written = map(as_count, recorded)
    return max(0, sent - read - written), output, read, written


class Meter(Struct):
    itemized: bool = False
    """Requests have records of their own, so that nothing else is counted."""
    output: int = 0
    """What the messages of this run have reported."""
    totals: dict[str, Counts] = {}
    """By model, as of the last shutdown."""

    last_stored: int = 0
    stored: dict[str, Counts] = {}
    """By model, what the stored requests of this run have reported."""

    def start_run(self) -> None:
        self.output, self.stored = 0, {}

    def take(self, request: StoredRequest) -> Counts:
        """Return what a stored request adds to the messages."""
        fresh, output, read, written = request.counts
        added = (fresh, 0 if self.output else output, read, written)
        self.last_stored = request.id
        self.stored[request.model] = _combined(self.stored.get(request.model, _NONE), added, 1)
        return added

    def settle(self, totals: dict[str, Counts]) -> dict[str, Counts]:
        """Take a shutdown's totals, and return by model what they add."""
        # Totals that are too small to hold both the earlier runs and this one began again at zero.
        earlier = self.totals if _output(totals) >= _output(self.totals) + self.output else {}
        added = {}
        for model, counts in totals.items():
            counted = _combined(earlier.get(model, _NONE), self.stored.get(model, _NONE), 1)
            fresh, output, read, written = _combined(counts, counted, -1)
            added[model] = (fresh, 0 if self.output else output, read, written)
        self.totals = totals
        self.start_run()
        return {} if self.itemized else added


def _combined(first: Counts, second: Counts, sign: int) -> Counts:
    fresh, output, read, written = (max(0, a + sign * b) for a, b in zip(first, second, strict=True))
    return fresh, output, read, written


def _output(totals: dict[str, Counts]) -> int:
    return sum(counts[1] for counts in totals.values())
