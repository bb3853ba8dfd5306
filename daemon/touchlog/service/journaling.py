"""Watch the work trees in which a session is live, and tell what the journal finds there."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, NamedTuple

from touchlog.ingest.engine import Engine
from touchlog.ingest.pruning import prune_journal
from touchlog.model import Filters, Touch
from touchlog.queries.times import parse_time
from touchlog.service.complaints import Complaints, reason_of
from touchlog.service.housekeeping import give_back_memory
from touchlog.service.logs import log
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.journal import versions
from touchlog.store.journal.versions import Version, Watch
from touchlog.store.opening import open_for_reading, reading
from touchlog.store.places.repositories import briefly_writing
from touchlog.store.reading.calls import TimedCall, call_of
from touchlog.store.reading.sessions import recent_sessions, sessions_by_id
from touchlog.store.reading.touches import touches_by_id
from touchlog.trees import Tree, work_tree_at

if TYPE_CHECKING:
    from touchlog.journal.watching import TreeWatcher

_MAX_TREES = 32
_CHECK_EVERY = 60.0

Announce = Callable[[Store, Tree, list[Touch], list[TimedCall], list[Version]], None]


class _News(NamedTuple):
    sessions: Iterable[str] | None = ()
    """None stands for all that are live."""
    calls: Iterable[tuple[str, int]] = ()
    paths: Iterable[str] = ()
    done: Future[list[Future[None]]] | None = None


class Journal:
    """Its methods may be called from any thread. With no live session, it neither watches nor wakes up."""

    def __init__(self, engine: Engine, announce: Announce) -> None:
        self._engine, self._announce = engine, announce
        self._news: SimpleQueue[_News | None] = SimpleQueue()
        self._watchers: dict[str, TreeWatcher] = {}
        self._active_at: dict[str, int] = {}
        self._faults: dict[str, str] = {}
        """Why each work tree that should be watched is not."""
        self._unnoted: list[Watch] = []
        """The gaps that the store has had no room for."""
        self._has_begun = False
        self._complaints = Complaints()
        self._thread = threading.Thread(target=self._work, name="journaling", daemon=True)
        self._thread.start()

    def committed(self, sessions: Iterable[str], calls: list[tuple[str, int]], touches: list[Touch]) -> None:
        self._news.put(_News(sessions, calls, [touch.path for touch in touches[-100:]]))

    def review(self) -> None:
        """After the start, a backlog or new settings."""
        self._news.put(_News(None))

    def flush(self) -> Future[list[Future[None]]]:
        """Once all of these are done, the journal is up to date."""
        self._news.put(_News(done=(done := Future[list[Future[None]]]())))
        return done

    def close(self) -> None:
        self._news.put(None)
        self._thread.join(3)

    def hides(self, path: str) -> bool:
        return self._engine.catalog.policy.excludes(path)

    def credit(self, tree: Tree, until: int) -> None:
        from touchlog.journal.crediting import credit

        self._faults.pop(tree.real, None)
        self._note_gaps()
        with self._complaints.about("changes not credited"), closing(open_for_reading()) as db:
            found = credit(db, tree, until, self._engine.catalog.policy)
            self._announce(db, tree, touches_by_id(db, found.touches), found.calls, found.lost)

    def gap(self, tree: Tree, cause: str | Exception) -> None:
        reason = str(cause) if isinstance(cause, str | sqlite3.Error) else reason_of(cause)
        if self._faults.get(tree.real) != reason:
            self._faults[tree.real], moment = reason, now_ms()
            self._complaints.add("journal has a gap", f"{tree.root}: {reason}")
            self._unnoted.append(Watch(tree.real, moment, moment, reason))
        self._note_gaps()

    def free_memory(self) -> None:
        give_back_memory()

    def prune(self) -> None:
        engine = self._engine
        engine.post("pruning the journal", lambda writer: prune_journal(writer.db, engine.catalog.config))

    def _work(self) -> None:
        while True:
            try:
                news = self._news.get(timeout=_CHECK_EVERY if self._watchers else None)
            except Empty:
                news = _News()
            if news is None:
                break
            with self._complaints.about("work trees not watched"):
                self._take(news)
            if news.done and news.done.set_running_or_notify_cancel():
                news.done.set_result([watcher.flush() for watcher in self._watchers.values()])
        for watcher in self._watchers.values():
            watcher.close()
        for watcher in self._watchers.values():
            watcher.wait(2)

    def _take(self, news: _News) -> None:
        if not self._has_begun:
            with reading() as db:
                if versions.has_open_watches(db):
                    with briefly_writing(db):
                        versions.end_open_watches(db, "the daemon was killed, or the machine stopped")
            self._has_begun = True
        config = self._engine.catalog.config
        is_on = config.observe is not False and config.store_diffs
        since = now_ms() - config.conflicts.window_minutes * 60_000
        trees = self._trees_in(news, since) if is_on and news != _News(done=news.done) else {}
        for root, watcher in list(self._watchers.items()):
            if not is_on or not watcher.is_alive or self._active_at[root] < since or self.hides(root):
                self._watchers.pop(root).close()
        for root, tree in trees.items():
            if root not in self._watchers:
                self._watch(tree)
            if root in self._watchers and news.calls:
                self._watchers[root].call_ended()

    def _trees_in(self, news: _News, since: int) -> dict[str, Tree]:
        with reading() as db:
            live = Filters(since=since, limit=10 * _MAX_TREES, is_local=True)
            sessions = (
                recent_sessions(db, live) if news.sessions is None else sessions_by_id(db, news.sessions)
            )
            calls = [call for key in news.calls if (call := call_of(db, *key))]
        folders = {session.cwd: parse_time(session.updated_at or "") or 0 for session in reversed(sessions)}
        latest = max(folders.values(), default=0)
        folders |= dict.fromkeys([*(call.cwd for call in calls), *map(os.path.dirname, news.paths)], latest)
        trees = {}
        for folder, at in folders.items():
            if folder and at >= since and (tree := work_tree_at(folder)) and not self.hides(tree.real):
                trees[tree.real] = tree
                self._active_at[tree.real] = max(at, self._active_at.get(tree.real, 0))
        return trees

    def _watch(self, tree: Tree) -> None:
        from touchlog.journal.watching import TreeWatcher

        if tree.real == os.path.realpath(os.path.expanduser("~")):
            return self.gap(tree, "it is the home folder")
        if len(self._watchers) >= _MAX_TREES:
            return self.gap(tree, f"{_MAX_TREES} other work trees are being watched")
        log.info("keeping versions", folder=tree.root)
        self._watchers[tree.real] = TreeWatcher(tree, self)
        return None

    def _note_gaps(self) -> None:
        with suppress(Exception):  # the disk may be full
            for watch in list(self._unnoted):
                with reading() as db, briefly_writing(db):
                    versions.begin_watch(db, watch)
                self._unnoted.remove(watch)
