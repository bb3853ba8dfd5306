"""Count each token once, whichever way the release records them.

Newer releases write a record for each request. Older ones put the output tokens on each message and
leave the rest to the totals at shutdown.
"""

from msgspec import Struct

from touchlog_adapters.values import as_count, as_dict

Counts = tuple[int, int, int, int]
"""Uncached input, output, read from the cache, written to it."""

_NONE: Counts = (0, 0, 0, 0)


def counts_of(usage: object) -> Counts:
    names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    sent, output, read, written = (as_count(as_dict(usage).get(name)) for name in names)
    return max(0, sent - read - written), output, read, written


class Meter(Struct):
    itemized: bool = False
    """Requests have records of their own, so that nothing else is counted."""
    output: int = 0
    """What the messages of this run have reported."""
    totals: dict[str, Counts] = {}
    """By model, as of the last shutdown."""

    def settle(self, metrics: object) -> dict[str, Counts]:
        """Take a shutdown's totals, and return by model what they add."""
        totals = {model: counts_of(as_dict(used).get("usage")) for model, used in as_dict(metrics).items()}
        # Totals that are too small to hold both the earlier runs and this one began again at zero.
        earlier = self.totals if _output(totals) >= _output(self.totals) + self.output else {}
        added = {}
        for model, counts in totals.items():
            fresh, output, read, written = (
                max(0, now - before) for now, before in zip(counts, earlier.get(model, _NONE), strict=True)
            )
            added[model] = (fresh, 0 if self.output else output, read, written)
        self.totals, self.output = totals, 0
        return {} if self.itemized else added


def _output(totals: dict[str, Counts]) -> int:
    return sum(counts[1] for counts in totals.values())
