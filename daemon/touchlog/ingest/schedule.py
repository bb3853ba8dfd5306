"""When a running daemon looks at the disk unasked. All its intervals are here, in seconds."""

import time
from collections.abc import Callable, Iterator
from itertools import islice

from touchlog.ingest.engine import Engine

_ACTIVE = 0.02
_SINGLE_FILES = 0.25
_RECENT_AND_PLACES = 1.0
# The routine sweep goes a slice at a time, so that its share of a core does not grow with history.
_SLICE = 300
_PAUSE_PER_SOURCE, _LEAST_PAUSE = 0.03, 3
_UNWATCHED_PER_SOURCE, _UNWATCHED_LEAST, _UNWATCHED_MOST = 0.0004, 0.4, 30


class Schedule:
    """Called by the engine each time round its loop."""

    def __init__(self, engine: Engine, roots_changed: Callable[[list[str]], None]) -> None:
        self.unwatched: frozenset[str] = frozenset()
        """Roots that the watcher has failed on. Any thread may set it."""
        self._engine = engine
        self._roots_changed = roots_changed
        self._roots: dict[str, tuple[str, int]] | None = None
        self._due = dict.fromkeys(("active", "files", "places", "routine", "unwatched"), 0.0)
        self._routine: Iterator[None] | None = None
        self._must_sweep = False

    def __call__(self) -> float:
        """Do what is due, and return the time until more is."""
        tracker, now = self._engine.tracker, time.monotonic()
        if self._is_due("places", now, _RECENT_AND_PLACES):
            tracker.find_places()
            tracker.poll_recent()
        if tracker.roots != self._roots:
            self._roots = tracker.roots
            self._roots_changed(list(tracker.roots))
            self.sweep_soon()
        if tracker.single_files and self._is_due("files", now, _SINGLE_FILES):
            tracker.poll_single_files()
        if tracker.active and self._is_due("active", now, _ACTIVE):
            tracker.poll_active()
        if not self._engine.is_sweeping:
            self._sweep(now)
        timers = {"active": tracker.active, "files": tracker.single_files, "unwatched": self.unwatched}
        soonest = min([self._due["places"], *(self._due[name] for name, needed in timers.items() if needed)])
        return soonest - time.monotonic()

    def sweep_soon(self) -> None:
        """Look at everything without pausing, because events may have been missed."""
        self._must_sweep = True

    def _is_due(self, name: str, now: float, interval: float) -> bool:
        if now < self._due[name]:
            return False
        # On a common grid, so that one wake-up serves several timers.
        self._due[name] = (now // interval + 1) * interval
        return True

    def _sweep(self, now: float) -> None:
        engine = self._engine
        if self._must_sweep:
            self._must_sweep, self._routine = False, None
            self._due["routine"] = now + _LEAST_PAUSE
            engine.sweep()
        elif now >= self._due["routine"]:
            self._routine = self._routine or engine.tracker.sweep()
            looked_at = sum(1 for _ in islice(self._routine, _SLICE))
            if looked_at < _SLICE:
                self._routine = None
            self._due["routine"] = now + max(looked_at * _PAUSE_PER_SOURCE, _LEAST_PAUSE)
        elif self.unwatched and now >= self._due["unwatched"]:
            interval = max(engine.tracker.count() * _UNWATCHED_PER_SOURCE, _UNWATCHED_LEAST)
            self._due["unwatched"] = now + min(interval, _UNWATCHED_MOST)
            engine.sweep(only=self.unwatched)
