"""Tell the log and the subscribers what the engine did: a line per thing, and a summary for many."""

import os
from collections.abc import Callable

from touchlog.ingest.listener import Transaction
from touchlog.ingest.problems import Problem
from touchlog.ingest.totals import Totals
from touchlog.model import Filters, Json, Touch, as_json
from touchlog.service.logs import log
from touchlog.store.connection import Store
from touchlog.store.journal.acts import acts_after, last_act_id
from touchlog.store.journal.versions import Version
from touchlog.store.reading.sessions import sessions_by_id
from touchlog.store.reading.touches import touches_after
from touchlog.store.writing.batch import Batch
from touchlog.text.plain import SHORT_ID, byte_size, iso_time
from touchlog.trees import Tree

Publish = Callable[[Json], None]

_MAX_LINES = 40  # per transaction
_MAX_EVENTS = 500
_MAX_REMEMBERED = 1000
_ACT_EVENTS = {
    "stage": "work staged",
    "undo": "work undone",
    "redo": "work redone",
    "restore": "files restored",
    "claim": "credit changed",
}
_PROBLEM_EVENTS = {
    "source": ("source skipped", "source recovered"),
    "folder": ("folder unreadable", "folder recovered"),
    "store": ("store unwritable", "store recovered"),
    "watcher": ("watcher failed", "watcher recovered"),
    "erasure": ("erasure delayed", "erasure finished"),
    "adapter": ("adapter failed", "adapter recovered"),
    "job": ("job failed", "job recovered"),
}


class Reporter:
    """Its methods are called in the engine's thread, whose connection it reads."""

    def __init__(self, db: Store, publish: Publish) -> None:
        self._db = db
        self._publish = publish
        self._last_act = last_act_id(db)
        self._said: set[tuple[str, str]] = set()

    def committed(self, commit: Transaction) -> list[Touch]:
        """Announce the live work in a transaction, and return its touches."""
        since = commit.live_since
        for batch in commit.batches:
            self._oddities(batch, live=since == 0)
        if since is None:
            return []
        new_sessions = sessions_by_id(self._db, commit.added.new_sessions)
        live = [one for one in new_sessions if not since or (one.updated_at or "") >= (iso_time(since) or "")]
        for session in live[:_MAX_LINES]:
            log.info(
                "session started",
                agent=session.agent,
                session=session.id[:SHORT_ID],
                agent_session_id=session.agent_session_id,
                parent=session.parent_id and session.parent_id[:SHORT_ID],
                cwd=session.cwd,
            )
            self._publish({"event": "session"} | as_json(session))
        added, new = commit.added, Filters(since=since or None, temporary=True)
        touches = touches_after(self._db, added.touches_after, new) if added.new_touches else []
        self.announce(touches)
        return touches

    def destroyed(self, db: Store, tree: Tree, lost: list[Version]) -> None:
        """Any thread may call this, and `announce`."""
        if lost:
            from touchlog.queries.journal import destroyed_by

            for event in destroyed_by(db, tree.real, lost):
                by = event.session_id and event.session_id[:SHORT_ID]
                path = os.path.commonpath(event.paths)
                log.warning(
                    "work destroyed",
                    path=path,
                    files=len(event.paths),
                    by=by,
                    turn=event.turn,
                    restore=event.restore,
                )
                self._publish({"event": "destroyed"} | as_json(event))

    def acted(self) -> None:
        """Announce what commands have done to work trees since the last time."""
        for act in acts_after(self._db, self._last_act):
            self._last_act = act.id
            session = act.session and act.session[:SHORT_ID]
            log.info(_ACT_EVENTS[act.kind], session=session, turn=act.turn, files=act.files, folder=act.root)
            done = {"kind": act.kind, "at": iso_time(act.at), "root": act.root, "files": act.files}
            self._publish({"event": "act"} | done | {"session_id": act.session, "turn": act.turn})

    def announce(self, touches: list[Touch]) -> None:
        for touch in touches[:_MAX_EVENTS]:
            self._publish({"event": "touch"} | as_json(touch))
        for touch in touches[:_MAX_LINES]:
            is_own = touch.prompt.session_id == touch.session_id
            log.info(
                "file touched",
                agent=touch.agent,
                session=touch.session_id[:SHORT_ID],
                parent=None if is_own else (touch.prompt.session_id or "")[:SHORT_ID] or None,
                turn=touch.prompt.turn,
                op=touch.op,
                path=touch.path,
                from_path=touch.from_path,
                added=touch.added or None,
                removed=touch.removed or None,
                via=None if touch.via == "tool" else touch.via,
                confidence=None if touch.confidence == "confirmed" else touch.confidence,
            )
        if len(touches) > _MAX_LINES:
            log.info("more files touched", count=len(touches) - _MAX_LINES)

    def caught_up(self, totals: Totals) -> None:
        news = totals.sessions or totals.touches or totals.skipped
        (log.info if news else log.debug)(
            "caught up",
            sources=totals.sources,
            read=byte_size(totals.bytes).replace(" ", ""),
            sessions=totals.sessions,
            touches=totals.touches,
            skipped_lines=totals.skipped or None,
            seconds=totals.seconds,
        )
        if news:
            self._publish({"event": "caught_up"} | as_json(totals))

    def problem(self, problem: Problem, is_over: bool) -> None:
        event = _PROBLEM_EVENTS[problem.area][is_over]
        path = None if problem.area in ("store", "adapter", "job") else problem.subject
        job = problem.subject if problem.area == "job" else None
        if is_over:
            log.info(event, agent=problem.agent, path=path, job=job)
        else:
            report = log.error if problem.area == "store" else log.warning
            report(event, agent=problem.agent, path=path, job=job, reason=problem.reason)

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
