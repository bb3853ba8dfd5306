"""When a running daemon looks at the disk unasked. All its intervals are here."""

import time
from collections.abc import Callable

from touchlog.ingest.engine import Engine

_ACTIVE = 0.02
_SINGLE_FILES = 0.25
_RECENT_AND_PLACES = 1.0
# A sweep comes round after a multiple of its own CPU time, so its cost does not grow with history.
_SWEEP = (3000, 5.0, 600.0)
_SWEEP_UNWATCHED = (30, 0.5, 30.0)


class Schedule:
    """Called by the engine each time round its loop."""

    def __init__(self, engine: Engine, roots_changed: Callable[[list[str]], None]) -> None:
        self.unwatched: frozenset[str] = frozenset()
        """Roots that the watcher has failed on. Any thread may set it."""
        self._engine = engine
        self._roots_changed = roots_changed
        self._roots: dict[str, tuple[str, int]] | None = None
        self._due = dict.fromkeys(("active", "files", "places", "sweep", "unwatched"), 0.0)
        self._swept = False

    def __call__(self) -> float:
        engine, tracker, now = self._engine, self._engine.tracker, time.monotonic()
        if self._is_due("places", now, _RECENT_AND_PLACES):
            tracker.find_places()
            if self._swept:
                tracker.poll_recent()
        if tracker.roots != self._roots:
            self._roots = tracker.roots
            self._roots_changed(list(tracker.roots))
            self._due["sweep"] = 0
        waits = [self._due["places"]]
        if tracker.active:
            if self._is_due("active", now, _ACTIVE):
                tracker.poll_active()
            waits.append(self._due["active"])
        if tracker.single_files and self._swept:
            if self._is_due("files", now, _SINGLE_FILES):
                tracker.poll_single_files()
            waits.append(self._due["files"])
        if not engine.is_sweeping:
            if now >= self._due["sweep"]:
                self._sweep("sweep", None, *_SWEEP)
            elif self.unwatched and now >= self._due["unwatched"]:
                self._sweep("unwatched", self.unwatched, *_SWEEP_UNWATCHED)
        if self.unwatched:
            waits.append(self._due["unwatched"])
        return min(waits) - time.monotonic()

    def sweep_soon(self) -> None:
        self._due["sweep"] = 0

    def _is_due(self, name: str, now: float, interval: float) -> bool:
        if now < self._due[name]:
            return False
        # On a common grid, so that one wake-up serves several timers.
        self._due[name] = (now // interval + 1) * interval
        return True

    def _sweep(self, name: str, only: frozenset[str] | None, factor: int, least: float, most: float) -> None:
        began = time.thread_time()
        self._due[name] = time.monotonic() + least

        def finished() -> None:
            self._swept = True
            if self._due[name]:
                self._due[name] = time.monotonic() + min(
                    max((time.thread_time() - began) * factor, least), most
                )

        self._engine.sweep(live=self._swept, only=only, then=finished)
