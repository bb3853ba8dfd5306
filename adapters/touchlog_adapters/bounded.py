"""Dictionaries that must not grow with a session, or with the time that a daemon runs."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def keep_recent(entries: dict[K, V], key: K, value: V, limit: int) -> None:
    """Put an entry last, and drop the oldest beyond the limit."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > limit:
        del entries[next(iter(entries))]
