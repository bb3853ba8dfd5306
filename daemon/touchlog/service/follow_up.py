"""What follows a live commit, in a thread of its own: conflicts are announced."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from touchlog.describe import parties
from touchlog.ingest.engine import Engine
from touchlog.model import Conflict, Json, Touch, as_json
from touchlog.provenance.conflicts import find_conflicts
from touchlog.service.alerts import Alerts
from touchlog.service.complaints import Complaints
from touchlog.service.logs import log
from touchlog.store.connection import reading
from touchlog_adapters.bounded import keep_recent

_MAX_WAITING = 1000
_MAX_REMEMBERED = 5000
_REST_PER_WORK, _LONGEST_REST = 20, 0.5


class _Announced(NamedTuple):
    """What has been said of one file."""

    until: str
    sessions: set[str]


class FollowUp:
    def __init__(self, engine: Engine, publish: Callable[[Json], None]) -> None:
        self._engine, self._publish = engine, publish
        self._alerts = Alerts()
        self._news: SimpleQueue[list[Touch]] = SimpleQueue()
        self._announced: dict[str, _Announced] = {}
        self._complaints = Complaints()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="follow_up", daemon=True)
        self._thread.start()

    def committed(self, touches: list[Touch]) -> None:
        """Called in the engine's thread. It only hands the news over."""
        if self._news.qsize() >= _MAX_WAITING:
            self._complaints.add("conflicts not checked", "changes come faster than they are checked")
        elif named := [touch for touch in touches if touch.via != "observed"]:
            self._news.put(named)

    def close(self) -> None:
        self._closed = True
        self._news.put([])
        self._alerts.close()
        self._thread.join(1)

    def _work(self) -> None:
        while not self._closed:
            touches = self._news.get()
            while not self._news.empty():
                touches += self._news.get()
            began = time.thread_time()
            if not self._closed:
                with self._complaints.about("conflicts not checked"):
                    self._check_conflicts(touches)
            # While this thread computes, the engine's cannot. With a rest, many changes share one check.
            time.sleep(min((time.thread_time() - began) * _REST_PER_WORK, _LONGEST_REST))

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
        last = self._announced.get(conflict.path)
        known = last.sessions if last and (conflict.since or "") <= last.until else set()
        sessions = {session.id for session in conflict.sessions}
        keep_recent(
            self._announced, conflict.path, _Announced(conflict.at or "", known | sessions), _MAX_REMEMBERED
        )
        return not sessions <= known
