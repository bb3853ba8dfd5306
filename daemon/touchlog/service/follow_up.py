"""What follows a live commit, in a thread of its own: conflicts are announced and the disk is observed."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from touchlog.describe import parties
from touchlog.errors import TouchlogError
from touchlog.ingest.engine import Engine
from touchlog.model import Conflict, Json, Touch, as_json
from touchlog.provenance import observed
from touchlog.provenance.conflicts import find_conflicts
from touchlog.service.alerts import Alerts
from touchlog.service.logs import log
from touchlog.store.calls import call_of
from touchlog.store.connection import reading
from touchlog.store.writer import Committed, Writer
from touchlog_adapters.bounded import keep_recent

SETTLE = 1.0
"""Seconds for other sessions' transcripts to be read, before a sighting is judged."""
_FRESH = 60_000  # an older result comes from a transcript that was copied or rewritten
_MAX_WAITING = 1000
_MAX_REMEMBERED = 5000


class FollowUp:
    def __init__(
        self, engine: Engine, publish: Callable[[Json], None], announce: Callable[[Committed], list[Touch]]
    ) -> None:
        self._engine, self._publish, self._announce = engine, publish, announce
        self._alerts = Alerts()
        self._news: SimpleQueue[tuple[list[Touch], list[tuple[str, int]]]] = SimpleQueue()
        self._sightings: deque[tuple[float, observed.Sighting]] = deque()
        self._announced: dict[str, tuple[str, set[str]]] = {}
        self._looked_at: dict[tuple[str, int], int] = {}
        self._complaints: dict[str, None] = {}
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="follow_up", daemon=True)
        self._thread.start()

    def committed(self, committed: Committed, touches: list[Touch]) -> None:
        """Called in the engine's thread. It only hands the news over."""
        named = [touch for touch in touches if touch.via != "observed"]
        calls = committed.ended_calls if self._engine.catalog.config.observe else []
        if self._news.qsize() >= _MAX_WAITING:
            self._complain(
                "conflicts not checked", TouchlogError("changes come faster than they are checked")
            )
        elif named or calls:
            self._news.put((named, calls))

    def close(self) -> None:
        self._closed = True
        self._news.put(([], []))
        self._alerts.close()
        self._thread.join(1)

    def _work(self) -> None:
        while not self._closed:
            touches, calls = self._wait()
            if touches:
                self._attempt("conflicts not checked", partial(self._check_conflicts, touches))
            for session, key in calls:
                self._attempt("changes not observed", partial(self._look, session, key))
            while self._sightings and self._sightings[0][0] <= time.monotonic():
                self._attempt("changes not observed", partial(self._record, self._sightings.popleft()[1]))

    def _wait(self) -> tuple[list[Touch], list[tuple[str, int]]]:
        """Sleep until there is news or a sighting is due, and take all the news there is."""
        timeout = max(self._sightings[0][0] - time.monotonic(), 0) if self._sightings else None
        news = []
        with suppress(Empty):
            news.append(self._news.get(timeout=timeout))
            while True:
                news.append(self._news.get_nowait())
        return [touch for touches, _ in news for touch in touches], [
            call for _, calls in news for call in calls
        ]

    def _attempt(self, event: str, task: Callable[[], None]) -> None:
        """No failure here may stop the next warning, let alone the recording."""
        try:
            if not self._closed:
                task()
        except Exception as error:
            self._complain(event, error)

    def _complain(self, event: str, error: BaseException) -> None:
        reason = str(error) if isinstance(error, TouchlogError | OSError) else type(error).__name__
        if reason not in self._complaints:
            keep_recent(self._complaints, reason, None, _MAX_REMEMBERED)
            log.warning(event, reason=reason)

    def _check_conflicts(self, touches: list[Touch]) -> None:
        settings = self._engine.catalog.config.conflicts
        paths = {path for touch in touches for path in (touch.path, touch.from_path) if path}
        new = {touch.id for touch in touches}
        with reading() as db:
            conflicts = find_conflicts(db, settings.window_minutes, paths=sorted(paths))
        for conflict in conflicts:
            sessions = conflict.sessions
            if any(session.touch_id in new for session in sessions) and self._is_news(conflict):
                log.warning("conflict", path=conflict.path, sessions=", ".join(parties(conflict)))
                event = {"event": "conflict"} | as_json(conflict)
                self._publish(event)
                if settings.command:
                    self._alerts.send(settings.command, event)

    def _is_news(self, conflict: Conflict) -> bool:
        """It is, if another session has joined it, or if it began after the last one on that file."""
        until, known = self._announced.get(conflict.path, ("", set()))
        if (conflict.since or "") > until:
            known = set()
        sessions = {session.id for session in conflict.sessions}
        keep_recent(self._announced, conflict.path, (conflict.at or "", known | sessions), _MAX_REMEMBERED)
        return not sessions <= known

    def _look(self, session: str, key: int) -> None:
        with reading() as db:
            call = call_of(db, session, key)
            if not call or call.status not in ("ok", "failed") or not (call.at and call.ended_at):
                return
            ended_at = call.ended_at
            if time.time() * 1000 - ended_at > _FRESH or self._looked_at.get((session, key)) == ended_at:
                return
            keep_recent(self._looked_at, (session, key), ended_at, _MAX_REMEMBERED)
            if sighting := observed.look(db, self._engine.catalog.registry, call):
                self._sightings.append((time.monotonic() + SETTLE, sighting))

    def _record(self, sighting: observed.Sighting) -> None:
        engine, call = self._engine, sighting.call
        with reading() as db:
            touches = observed.unexplained(db, engine.catalog.registry, sighting)

        def write(writer: Writer) -> None:
            if engine.catalog.config.observe:
                self._announce(
                    writer.add_touches(call.session_id, call.key, touches, call.ended_at or call.at)
                )

        if touches:
            engine.post("recording observed changes", write)
