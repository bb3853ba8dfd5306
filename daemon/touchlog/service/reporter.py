"""Tell the log and the subscribers what the engine did: a line per thing, and a summary for many."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from touchlog.ingest.problems import Problem
from touchlog.ingest.progress import Listener
from touchlog.model import Filters, Json, Touch, as_json
from touchlog.service.logs import log
from touchlog.store.batch import Batch
from touchlog.store.connection import Store
from touchlog.store.sessions import sessions_by_id
from touchlog.store.touches import touches_after
from touchlog.store.writer import Committed
from touchlog.text import SHORT_ID, byte_size

Publish = Callable[[Json], None]

_MAX_LINES = 40  # per transaction
_MAX_EVENTS = 500
_MAX_REMEMBERED = 1000
_PROBLEM_EVENTS = {
    "source": ("source skipped", "source recovered"),
    "folder": ("folder unreadable", "folder recovered"),
    "store": ("store unwritable", "store recovered"),
    "watcher": ("watcher failed", "watcher recovered"),
    "erasure": ("erasure delayed", "erasure finished"),
    "adapter": ("adapter failed", "adapter recovered"),
}


class Reporter(Listener):
    def __init__(self, db: Store, publish: Publish) -> None:
        self.after_live_commit: Callable[[Committed, list[Touch]], None] = lambda committed, touches: None
        self.after_catching_up: Callable[[], None] = lambda: None
        self._db = db
        self._publish = publish
        self._said: set[tuple[str, str]] = set()
        self._alike: Counter[str] = Counter()

    def committed(self, batches: list[Batch], committed: Committed, live: bool) -> None:
        for batch in batches:
            self._oddities(batch, live)
        if not live:
            return
        for session in sessions_by_id(self._db, committed.new_sessions[:_MAX_LINES]):
            log.info(
                "session started",
                agent=session.agent,
                session=session.id[:SHORT_ID],
                agent_session_id=session.agent_session_id,
                parent=session.parent_id and session.parent_id[:SHORT_ID],
                cwd=session.cwd,
            )
            self._publish({"event": "session"} | as_json(session))
        self.after_live_commit(committed, self.announce_touches(committed))

    def announce_touches(self, committed: Committed) -> list[Touch]:
        if not committed.new_touches:
            return []
        touches = touches_after(self._db, committed.touches_after, Filters(limit=_MAX_EVENTS, temporary=True))
        for touch in touches:
            self._publish({"event": "touch"} | as_json(touch))
        for touch in touches[:_MAX_LINES]:
            log.info(
                "file touched",
                agent=touch.agent,
                session=touch.session_id[:SHORT_ID],
                op=touch.op,
                path=touch.path,
                from_path=touch.from_path,
                added=touch.added or None,
                removed=touch.removed or None,
                via=None if touch.via == "tool" else touch.via,
                confidence=None if touch.confidence == "confirmed" else touch.confidence,
            )
        if committed.new_touches > _MAX_LINES:
            log.info("more files touched", count=committed.new_touches - _MAX_LINES)
        return touches

    def caught_up(self, totals: dict[str, Any]) -> None:
        news = totals["sessions"] or totals["touches"] or totals["skipped"]
        (log.info if news else log.debug)(
            "caught up",
            sources=totals["sources"],
            read=byte_size(totals["bytes"]).replace(" ", ""),
            sessions=totals["sessions"],
            touches=totals["touches"],
            skipped_lines=totals["skipped"] or None,
            seconds=totals["seconds"],
        )
        if news:
            self._publish({"event": "caught_up"} | totals)
        self.after_catching_up()

    def problem(self, problem: Problem, is_over: bool) -> None:
        event = _PROBLEM_EVENTS[problem.area][is_over]
        path = None if problem.area in ("store", "adapter") else problem.subject
        # One cause can fail thousands of sources; `status` lists those that the log leaves out.
        self._alike[problem.reason] += -1 if is_over else 1
        if self._alike[problem.reason] > _MAX_LINES:
            return
        if is_over:
            log.info(event, agent=problem.agent, path=path)
        else:
            report = log.error if problem.area == "store" else log.warning
            report(event, agent=problem.agent, path=path, reason=problem.reason)

    def _oddities(self, batch: Batch, live: bool) -> None:
        reason = batch.skip_reason or ""
        if live and batch.newly_skipped and not batch.fault and self._is_news(batch.path, reason):
            log.warning("line skipped", agent=batch.agent, path=batch.path, reason=reason)
        if live and batch.yields_nothing and self._is_news(batch.path, "yields_nothing"):
            log.warning("source yields nothing", agent=batch.agent, path=batch.path)
        for name in batch.unknown:
            version, _, kind = name.partition(" ")
            if self._is_news(batch.agent, kind):
                log.warning("unknown record", agent=batch.agent, version=version, type=kind)

    def _is_news(self, subject: str, what: str) -> bool:
        if (subject, what) in self._said or len(self._said) >= _MAX_REMEMBERED:
            return False
        self._said.add((subject, what))
        return True
