"""When a running daemon looks at the disk unasked. All its intervals are here, in seconds.

Each wake-up costs about 0.1 ms, so an idle daemon makes few, and a working session gets many.
"""

import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from touchlog.ingest.catalog import Root
from touchlog.ingest.listener import Listener
from touchlog.ingest.pipeline import Pipeline
from touchlog.ingest.tracker import ACTIVE_FOR, RECENT_FOR

_BUSY_FOR, _BUSY = 5.0, 0.01
_ACTIVE = 0.02
_DATABASES_IN_USE, _DATABASES = 0.25, 1.0
_PLACES, _FIRST_PLACE = 5.0, 0.5
_RECENT = 1.0 if sys.platform == "darwin" else 10.0  # elsewhere the watcher reports appends
# The routine sweep goes a slice at a time, so that it never holds up a live session.
_SLICE = 300
_ROUND_PER_SOURCE, _SHORTEST_PAUSE, _LONGEST_ROUND = 0.5, 4, 600
_UNWATCHED_PER_SOURCE, _UNWATCHED_LEAST, _UNWATCHED_MOST = 0.0004, 0.4, 30


@dataclass
class _Timer:
    action: Callable[[], object]
    interval: Callable[[], float]
    """It is infinite while there is no need for the action."""
    last_run: float = 0

    def due(self) -> float:
        """On a common grid, so that one wake-up serves several timers."""
        interval = self.interval()
        return interval if interval == math.inf else (self.last_run // interval + 1) * interval


class Schedule:
    def __init__(self, pipeline: Pipeline, listener: Listener) -> None:
        self.unwatched: frozenset[str] = frozenset()
        """Roots that the watcher has failed on."""
        self._pipeline = pipeline
        self._listener = listener
        self._roots: dict[str, Root] | None = None
        self._must_sweep = False
        self._routine: Iterator[None] | None = None
        self._routine_due = 0.0
        self._timers = [
            _Timer(lambda: pipeline.tracker.poll_active(_BUSY_FOR), self._polling(_BUSY, _BUSY_FOR)),
            _Timer(lambda: pipeline.tracker.poll_active(ACTIVE_FOR), self._polling(_ACTIVE, ACTIVE_FOR)),
            _Timer(lambda: pipeline.tracker.poll_recent(), lambda: _RECENT),
            _Timer(lambda: pipeline.tracker.places.find_if_changed(), self._places_interval),
            _Timer(self._poll_single_files, self._single_files_interval),
            _Timer(self._sweep_unwatched, self._unwatched_interval),
        ]

    def do_what_is_due(self) -> None:
        now = time.monotonic()
        for timer in self._timers:
            if now >= timer.due():
                timer.last_run = now
                timer.action()
        if (roots := self._pipeline.tracker.places.roots) != self._roots:
            self._roots = roots
            self._listener.roots_changed(list(roots))
            self.sweep_soon()
        if self._pipeline.is_sweeping:
            return
        if self._must_sweep:
            self._must_sweep, self._routine = False, None
            self._routine_due = now + _SHORTEST_PAUSE
            self._pipeline.sweep()
        elif now >= self._routine_due:
            self._routine_due = now + self._sweep_a_slice()

    def next_due(self) -> float:
        """By the monotonic clock. The routine sweep needs no wake-up of its own."""
        return 0 if self._must_sweep else min(timer.due() for timer in self._timers)

    def sweep_soon(self) -> None:
        """Look at everything without pausing, because events may have been missed."""
        self._must_sweep = True

    def _polling(self, interval: float, for_seconds: float) -> Callable[[], float]:
        def while_needed() -> float:
            is_needed = time.monotonic() - self._pipeline.tracker.last_change < for_seconds
            return interval if is_needed else math.inf

        return while_needed

    def _places_interval(self) -> float:
        """Until there is a folder to watch, nothing else wakes the daemon, and a newcomer may be waiting."""
        return _PLACES if self._roots else _FIRST_PLACE

    def _poll_single_files(self) -> None:
        tracker = self._pipeline.tracker
        for path, kind in tracker.places.single_files.items():
            tracker.look(path, kind)

    def _single_files_interval(self) -> float:
        """Their folders are not watched. An agent's database holds its sessions, and so is urgent."""
        tracker, interval = self._pipeline.tracker, _PLACES
        for source in map(tracker.sources.get, tracker.places.single_files):
            if source and source.kind.is_database:
                is_in_use = source.written_at and time.monotonic() - source.written_at < RECENT_FOR
                interval = min(interval, _DATABASES_IN_USE if is_in_use else _DATABASES)
        return interval

    def _sweep_unwatched(self) -> None:
        if not self._pipeline.is_sweeping:
            self._pipeline.sweep(only=self.unwatched)

    def _unwatched_interval(self) -> float:
        if not self.unwatched:
            return math.inf
        interval = len(self._pipeline.sources) * _UNWATCHED_PER_SOURCE
        return min(max(interval, _UNWATCHED_LEAST), _UNWATCHED_MOST)

    def _sweep_a_slice(self) -> float:
        """Return the pause that the slice has earned."""
        self._routine = self._routine or self._pipeline.tracker.sweep()
        looked_at = sum(1 for _ in islice(self._routine, _SLICE))
        if looked_at < _SLICE:
            self._routine = None
        per_source = min(_ROUND_PER_SOURCE, _LONGEST_ROUND / max(len(self._pipeline.sources), 1))
        return max(looked_at * per_source, _SHORTEST_PAUSE)
