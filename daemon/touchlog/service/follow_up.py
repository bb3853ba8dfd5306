"""What follows a live commit, in a thread of its own: conflicts are announced, and the guard prepares.

An idle daemon should not hold the history of lines in memory, so that is imported with the first news.
"""

import threading
import time
from collections.abc import Callable, Iterable
from queue import Empty, SimpleQueue
from typing import NamedTuple

from touchlog.ingest.engine import Engine
from touchlog.model import Conflict, Json, Loss, Touch, as_json
from touchlog.service.alerts import Alerts
from touchlog.service.complaints import Complaints
from touchlog.service.guard import Guard
from touchlog.service.logs import log
from touchlog.store.opening import reading
from touchlog.store.reading.calls import call_of
from touchlog.text.describe import describe_meeting, parties
from touchlog.text.plain import SHORT_ID
from touchlog.trees import find_tree
from touchlog_adapters.bounded import keep_recent

_MAX_WAITING = 1000
_MAX_REMEMBERED = 5000
_MAX_PREPARED = 64  # files
_SETTLED = 1.5  # seconds without news, by which the journal has credited its versions
_REST_PER_WORK, _LONGEST_REST = 20, 0.5


class _Announced(NamedTuple):
    """What has been said of one file."""

    until: str
    sessions: set[str]
    losses: list[Loss]
    overlaps: bool


class EndedCall(NamedTuple):
    """It may have been a git command that threw work away, which leaves no touch."""

    session: str
    key: int


class FollowUp:
    def __init__(self, engine: Engine, publish: Callable[[Json], None], guard: Guard) -> None:
        self._engine, self._publish, self._guard = engine, publish, guard
        self._alerts = Alerts()
        self._news: SimpleQueue[list[Touch | EndedCall]] = SimpleQueue()
        self._announced: dict[frozenset[str], _Announced] = {}
        self._complaints = Complaints()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="follow_up", daemon=True)
        self._thread.start()

    def committed(self, touches: list[Touch], calls: Iterable[tuple[str, int]] = ()) -> None:
        """Called in the engine's thread. It only hands the news over."""
        news: list[Touch | EndedCall] = [touch for touch in touches if touch.via != "observed"]
        news += [EndedCall(*call) for call in calls]
        if self._news.qsize() >= _MAX_WAITING:
            self._complaints.add("conflicts not checked", "changes come faster than they are checked")
        elif news:
            self._news.put(news)

    def close(self) -> None:
        self._closed = True
        self._news.put([])
        self._alerts.close()
        self._thread.join(1)

    def _work(self) -> None:
        changed: set[str] = set()
        while not self._closed:
            try:
                news = self._news.get(timeout=_SETTLED if changed else None)
            except Empty:
                self._prepare(sorted(changed)[:_MAX_PREPARED])
                changed.clear()
                continue
            while not self._news.empty():
                news += self._news.get()
            changed.update(one.path for one in news if isinstance(one, Touch))
            began = time.thread_time()
            if not self._closed:
                with self._complaints.about("conflicts not checked"):
                    self._check_conflicts(news)
            # While this thread computes, the engine's cannot. With a rest, many changes share one check.
            time.sleep(min((time.thread_time() - began) * _REST_PER_WORK, _LONGEST_REST))

    def _prepare(self, paths: list[str]) -> None:
        """The answers are remembered, so that neither the status line nor the guard has to wait for them."""
        from touchlog.history.conflicts import find_conflicts

        with self._complaints.about("conflicts not checked"), reading() as db:
            find_conflicts(db, self._engine.catalog.config.conflicts.window_minutes, paths=paths)
            self._guard.prepare(db, paths)

    def _check_conflicts(self, news: list[Touch | EndedCall]) -> None:
        from touchlog.history.conflicts import find_conflicts
        from touchlog.history.shell_steps import discards_in

        settings = self._engine.catalog.config.conflicts
        touches = [one for one in news if isinstance(one, Touch)]
        paths = {path for touch in touches for path in (touch.path, touch.from_path) if path}
        new = {touch.id for touch in touches}
        with reading() as db:
            calls = (call_of(db, *one) for one in news if isinstance(one, EndedCall))
            trees = (find_tree(one.folder or "") for call in calls if call for one in discards_in(call))
            paths.update(tree.root for tree in trees if tree)
            conflicts = find_conflicts(db, settings.window_minutes, paths=sorted(paths)) if paths else []
        for conflict in conflicts:
            is_fresh = conflict.losses or any(party.touch_id in new for party in conflict.sessions)
            if is_fresh and self._is_news(conflict):
                others = {party.path for party in conflict.sessions} - {conflict.path}
                log.warning(
                    "coming conflict" if conflict.is_coming else "conflict",
                    path=conflict.path,
                    other_path=min(others, default=None),
                    sessions=", ".join(parties(conflict)),
                    where=describe_meeting(conflict, conflict.sessions[0]) or None,
                )
                # What the journal saw destroyed, it reports itself.
                for loss in (loss for loss in conflict.losses if " redo " in loss.restore):
                    lost, by = loss.session_id[:SHORT_ID], loss.destroyed_by[:SHORT_ID]
                    log.warning(
                        "work destroyed", path=conflict.path, session=lost, by=by, restore=loss.restore
                    )
                event = {"event": "conflict"} | as_json(conflict)
                self._publish(event)
                if settings.command:
                    self._alerts.send(settings.command, event)

    def _is_news(self, conflict: Conflict) -> bool:
        """It is, if a session has joined it or lost work, if the lines have come to overlap, or if it began
        after the last on that file.
        """
        file = frozenset(party.path for party in conflict.sessions)
        last = self._announced.get(file)
        if not last or (conflict.since or "") > last.until:
            last = _Announced("", set(), [], False)
        sessions = {session.id for session in conflict.sessions}
        overlaps = last.overlaps or conflict.overlaps is not False
        said = _Announced(conflict.at or "", last.sessions | sessions, conflict.losses, overlaps)
        keep_recent(self._announced, file, said, _MAX_REMEMBERED)
        has_grown = not sessions <= last.sessions or overlaps != last.overlaps
        return has_grown or not set(conflict.losses) <= set(last.losses)
