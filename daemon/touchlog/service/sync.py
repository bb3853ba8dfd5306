"""Keep in step with the team's server, in a thread of its own. Without `sync` there is no thread."""

import os
import select
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from touchlog.errors import SyncError, TouchlogError
from touchlog.ingest.catalog import Catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.problems import Problem
from touchlog.model import Json
from touchlog.service.logs import log
from touchlog.service.messages import SyncStatus
from touchlog.settings.config import SyncSettings
from touchlog.team.moved import Transfers
from touchlog.text.plain import duration, iso_time

if TYPE_CHECKING:
    from touchlog.team.syncing import Sync

_PAUSE = 0.1  # seconds in which further changes may arrive, to go in one push
_LOOK_EVERY = 30  # `link` and a query's own findings do not ring the bell
_AFRESH_EVERY = 300
_LONGEST_RETRY = 30
_SLOW = 20


class Syncer:
    def __init__(self, engine: Engine, store: Path, publish: Callable[[Json], None]) -> None:
        self._engine, self._store, self._publish = engine, store, publish
        self._doorbell, self._button = os.pipe()
        for end in (self._doorbell, self._button):
            os.set_blocking(end, False)
        self._requests: SimpleQueue[Future[None]] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._closed = False
        self._server: str | None = None
        self._synced_at: float | None = None
        self._waiting_since: float | None = None
        self._problem: Problem | None = None
        self._moved = Transfers()
        self._announced = Transfers()

    def settings_changed(self) -> None:
        if self._engine.catalog.config.sync and not self._thread:
            self._thread = threading.Thread(target=self._work, name="sync", daemon=True)
            self._thread.start()
        self.wake()

    def wake(self) -> None:
        """The store has changed. It never waits."""
        if self._thread:
            with suppress(BlockingIOError):
                os.write(self._button, b".")

    def moved_so_far(self) -> Transfers:
        return replace(self._moved)

    def sync_now(self) -> Future[None]:
        """It is done when a whole round has followed, under the settings of now or later ones."""
        self._requests.put(request := Future[None]())
        self.wake()
        return request

    def close(self) -> None:
        """A push that is under way is left to the server, which rolls it back."""
        self._closed = True
        self.wake()

    def status(self) -> SyncStatus | None:
        if not (settings := self._engine.catalog.config.sync):
            return None
        problem = self.stalled() or self._problem
        is_busy = self._waiting_since is not None or self._synced_at is None
        return SyncStatus(
            server=self._server,
            share=settings.share,
            state="failing" if problem else "syncing" if is_busy else "up to date",
            synced_at=iso_time(self._synced_at and self._synced_at * 1000),
            skipped_records=self._moved.skipped_records,
            cause=problem.cause if problem else None,
            remedy=problem.remedy if problem else None,
        )

    def stalled(self) -> SyncError | None:
        since = self._waiting_since
        if since is None or (waited := time.monotonic() - since) < _SLOW:
            return None
        cause = f"syncing with {self._server} has got no further for {duration(waited)}"
        return SyncError(cause, "check the server and the network; recording goes on, and nothing is lost")

    def _work(self) -> None:
        retry_after = 0.25
        waiting: list[Future[None]] = []
        while not self._closed:
            waiting += self._take_requests()
            catalog, last = self._engine.catalog, self._synced_at
            try:
                if not catalog.config.sync:
                    raise SyncError("the settings have no `sync` any more")
                self._follow(catalog, catalog.config.sync, waiting)
            except Exception as error:
                self._waiting_since = None
                problem = Problem.of("job", "sync", error)
                if catalog.config.sync and problem != self._problem and not self._closed:
                    log.warning("sync failed", reason=problem.reason)
                    self._problem = problem
                while waiting:
                    waiting.pop().set_exception(TouchlogError(problem.cause, problem.remedy))
                retry_after = min(retry_after * 2, _LONGEST_RETRY) if self._synced_at == last else 0.25
                self._rest(retry_after, catalog)

    def _follow(self, catalog: Catalog, settings: SyncSettings, waiting: list[Future[None]]) -> None:
        """Return when the settings change. The requests in `waiting` are answered and taken out."""
        from touchlog.team.connection import Address
        from touchlog.team.local import Local
        from touchlog.team.syncing import Sync

        local = Local(
            self._store,
            settings,
            catalog.policy,
            lambda job: self._engine.write(job).result(),
            is_recording=True,
        )
        self._server = str(Address(settings.url))
        self._got_further()
        with closing(Sync(local, self._moved, self._got_further)) as sync:
            sync.listen()
            afresh_at, news = 0.0, set[str]()
            while not self._closed and self._engine.catalog is catalog:
                if afresh := bool(waiting) or time.monotonic() >= afresh_at:
                    afresh_at = time.monotonic() + _AFRESH_EVERY
                self._got_further()
                sync.push(self._moved, afresh)
                if news or afresh:
                    sync.pull(self._moved, None if afresh else news)
                self._report()
                while waiting:
                    waiting.pop().set_result(None)
                news = self._wait(sync)
                waiting += self._take_requests()

    def _wait(self, sync: "Sync") -> set[str]:
        """Until the bell rings, other stores have news, or it is time to look. Return those stores."""
        began, news = time.monotonic(), set[str]()
        while not self._has_rung() and not news and (left := began + _LOOK_EVERY - time.monotonic()) > 0:
            news = sync.wait_for_news(left, self._doorbell)
        time.sleep(max(began + _PAUSE - time.monotonic(), 0))
        return news | sync.wait_for_news(0, self._doorbell)

    def _report(self) -> None:
        if self._problem or self._synced_at is None:
            log.info("sync connected", server=self._server)
        self._problem, self._waiting_since, self._synced_at = None, None, time.time()
        moved, self._announced = self._moved.since(self._announced), self.moved_so_far()
        if counts := {name: count for name, count in asdict(moved).items() if count}:
            log.debug("synced", **counts)
        if moved.pulled_sessions or moved.removed_sessions:
            news = {"sessions": moved.pulled_sessions, "touches": moved.pulled_touches}
            self._publish({"event": "pulled", "removed": moved.removed_sessions} | news)

    def _got_further(self) -> None:
        self._waiting_since = time.monotonic()

    def _take_requests(self) -> list[Future[None]]:
        requests = (self._requests.get() for _ in range(self._requests.qsize()))
        return [request for request in requests if request.set_running_or_notify_cancel()]

    def _has_rung(self) -> bool:
        try:
            return bool(os.read(self._doorbell, 2**16))
        except BlockingIOError:
            return False

    def _rest(self, seconds: float, catalog: Catalog) -> None:
        """Only a request or new settings end it early, so that a busy agent does not hammer the server."""
        until = time.monotonic() + seconds
        while self._requests.empty() and self._engine.catalog is catalog and not self._closed:
            if (left := until - time.monotonic()) <= 0:
                return
            select.select([self._doorbell], [], [], left)
            self._has_rung()
