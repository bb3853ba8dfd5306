"""When a running daemon looks at the disk unasked. All its intervals are here, in seconds."""

import time
from collections.abc import Callable
from typing import NamedTuple

from touchlog.ingest.engine import Engine


class _Pace(NamedTuple):
    """A sweep comes round more rarely the more there is to sweep, so that its share of a core stays flat."""

    per_source: float
    least: float
    most: float


_ACTIVE = 0.02
_SINGLE_FILES = 0.25
_RECENT_AND_PLACES = 1.0
_SWEEPS = {"sweep": _Pace(0.03, 3, 600), "unwatched": _Pace(0.0004, 0.4, 30)}


class Schedule:
    """Called by the engine each time round its loop."""

    def __init__(self, engine: Engine, roots_changed: Callable[[list[str]], None]) -> None:
        self.unwatched: frozenset[str] = frozenset()
        """Roots that the watcher has failed on. Any thread may set it."""
        self._engine = engine
        self._roots_changed = roots_changed
        self._roots: dict[str, tuple[str, int]] | None = None
        self._due = dict.fromkeys(("active", "files", "places", *_SWEEPS), 0.0)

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
            if now >= self._due["sweep"]:
                self._sweep("sweep", None)
            elif self.unwatched and now >= self._due["unwatched"]:
                self._sweep("unwatched", self.unwatched)
        timers = {"active": tracker.active, "files": tracker.single_files, "unwatched": self.unwatched}
        soonest = min([self._due["places"], *(self._due[name] for name, needed in timers.items() if needed)])
        return soonest - time.monotonic()

    def sweep_soon(self) -> None:
        self._due["sweep"] = 0

    def _is_due(self, name: str, now: float, interval: float) -> bool:
        if now < self._due[name]:
            return False
        # On a common grid, so that one wake-up serves several timers.
        self._due[name] = (now // interval + 1) * interval
        return True

    def _sweep(self, name: str, only: frozenset[str] | None) -> None:
        pace = _SWEEPS[name]
        self._due[name] = time.monotonic() + pace.least

        def finished() -> None:
            if self._due[name]:  # unless another was asked for meanwhile
                interval = max(self._engine.tracker.count() * pace.per_source, pace.least)
                self._due[name] = time.monotonic() + min(interval, pace.most)

        self._engine.sweep(finished, only)
