"""Look at the disk around live shell calls, in a thread of its own."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from touchlog.ingest.engine import Engine
from touchlog.model import Touch
from touchlog.provenance import observed
from touchlog.provenance.reached import POLL, Finding, Resolver
from touchlog.provenance.versions import Versions, now
from touchlog.service.complaints import Complaints
from touchlog.store.calls import TimedCall, call_of
from touchlog.store.connection import Store, reading
from touchlog.store.writer import Committed, Writer
from touchlog_adapters.bounded import keep_recent

SETTLE = 1.0
"""Seconds for other sessions' transcripts to be read, before what was seen is judged."""
_AWAKE = 60.0  # seconds after the last live record for which files are polled
_FRESH = 60_000  # an older record comes from a transcript that was copied or rewritten
_MAX_POLLED = 100
_MAX_WAITING = 1000
_MAX_REMEMBERED = 5000
_FAILED = "changes not observed"

_CallKey = tuple[str, int]


class _News(NamedTuple):
    begun: list[_CallKey]
    ended: list[_CallKey]
    paths: list[str]


class _Seen(NamedTuple):
    due: float
    call: TimedCall
    finding: Finding | None
    sighting: observed.Sighting | None


class Observer:
    def __init__(self, engine: Engine, announce: Callable[[Committed], None]) -> None:
        self._engine, self._announce = engine, announce
        self._news: SimpleQueue[_News] = SimpleQueue()
        self._waiting: deque[_Seen] = deque()
        self._versions = Versions()
        self._polled: dict[str, None] = {}
        self._awake_until = self._next_poll = 0.0
        self._looked_at: dict[_CallKey, int | None] = {}
        """The shell calls that have begun, and the end of each that was looked at."""
        self._complaints = Complaints()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="observer", daemon=True)
        self._thread.start()

    def committed(self, committed: Committed, touches: list[Touch]) -> None:
        """Called in the engine's thread. It only hands the news over."""
        if not self._engine.catalog.config.observe:
            return
        if self._news.qsize() >= _MAX_WAITING:
            self._complaints.add(_FAILED, "calls come faster than the disk is looked at")
            return
        paths = [touch.path for touch in touches[-_MAX_POLLED:] if touch.op != "delete"]
        self._news.put(_News(committed.begun_commands, committed.ended_calls, paths))

    def close(self) -> None:
        self._closed = True
        self._news.put(_News([], [], []))
        self._thread.join(1)

    def _work(self) -> None:
        while not self._closed:
            with self._complaints.about(_FAILED):
                with suppress(Empty):
                    self._take(self._all_news())
                self._poll()
                while self._waiting and self._waiting[0].due <= time.monotonic() and not self._closed:
                    self._record(self._waiting.popleft())

    def _all_news(self) -> _News:
        news = self._news.get(timeout=self._time_to_wait())
        while not self._news.empty():
            later = self._news.get()
            news = _News(news.begun + later.begun, news.ended + later.ended, news.paths + later.paths)
        return news

    def _time_to_wait(self) -> float | None:
        moments = [self._waiting[0].due] if self._waiting else []
        if self._awake_until:
            moments.append(self._next_poll if self._polled else self._awake_until)
        return max(min(moments) - time.monotonic(), 0) if moments else None

    def _take(self, news: _News) -> None:
        self._awake_until = time.monotonic() + _AWAKE
        for path in news.paths:
            keep_recent(self._polled, path, None, _MAX_POLLED)
        for key in news.begun:
            keep_recent(self._looked_at, key, self._looked_at.get(key), _MAX_REMEMBERED)
        watches_scripts = self._engine.catalog.policy.observe
        ended = [key for key in news.ended if watches_scripts or key in self._looked_at]
        if keys := dict.fromkeys([*ended, *news.begun]):
            with reading() as db:  # one for all: opening it takes longer than most looks do
                for key in keys:
                    with self._complaints.about(_FAILED):
                        self._look(db, key)

    def _poll(self) -> None:
        """Formatters mostly change the files that an agent has just edited, and are too quick to race."""
        moment = time.monotonic()
        if moment > self._awake_until:
            self._awake_until = 0
            self._versions.clear()
        elif moment >= self._next_poll:
            self._next_poll = moment + POLL / 1000
            for path in self._polled if self._engine.catalog.policy.store_diffs else ():
                self._versions.look_at(path)

    def _look(self, db: Store, key: _CallKey) -> None:
        catalog = self._engine.catalog
        call = call_of(db, *key)
        if not call or not call.at or now() - (call.ended_at or call.at) > _FRESH:
            return
        if call.status == "pending" and catalog.policy.store_diffs:
            self._resolver().prepare(call)
        elif call.status in ("ok", "failed") and call.ended_at not in (None, self._looked_at.get(key)):
            keep_recent(self._looked_at, key, call.ended_at, _MAX_REMEMBERED)
            finding = self._resolver().look(db, call)
            sighting = observed.look(db, catalog.registry, call) if catalog.policy.observe else None
            if finding or sighting:
                self._waiting.append(_Seen(time.monotonic() + SETTLE, call, finding, sighting))

    def _record(self, seen: _Seen) -> None:
        engine, call = self._engine, seen.call
        with reading() as db:
            touches = self._resolver().unrivalled(db, seen.finding) if seen.finding else []
            others = observed.unexplained(db, engine.catalog.registry, seen.sighting) if seen.sighting else []
        resolved = {touch.path for touch in touches}
        touches += [touch for touch in others if touch.path not in resolved]

        def write(writer: Writer) -> None:
            if engine.catalog.config.observe:
                added = writer.add_touches(call.session_id, call.key, touches, call.ended_at or call.at)
                self._announce(added)

        if touches:
            engine.post("recording observed changes", write)

    def _resolver(self) -> Resolver:
        catalog = self._engine.catalog
        return Resolver(catalog.registry, self._versions, catalog.policy.excludes)
