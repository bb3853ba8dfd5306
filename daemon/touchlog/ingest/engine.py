"""All that the rest of the program sees of ingestion. One thread calls `run`, and owns the store's
connection. Every other method may be called from any thread.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from touchlog.ingest.catalog import Catalog, SourceFile
from touchlog.ingest.listener import Listener
from touchlog.ingest.mailbox import Mailbox
from touchlog.ingest.pipeline import Pipeline
from touchlog.ingest.problems import Area, Problem
from touchlog.ingest.scans import Scan
from touchlog.ingest.schedule import Schedule
from touchlog.ingest.sources import Unread
from touchlog.ingest.totals import ScanResult
from touchlog.store.connection import DatabaseError, Store, explained, is_damage, path_of
from touchlog.store.writing.writer import Writer

T = TypeVar("T")

HUNG_AFTER = 60
_PAUSE_AFTER_FAILURE = 1.0


class Progress(NamedTuple):
    problems: list[Problem]
    unread: Unread


class Engine:
    def __init__(self, db: Store, catalog: Catalog, listener: Listener, follow: bool = False) -> None:
        """With `follow`, it looks for changes unasked, and what is written from now on is live."""
        self._store = path_of(db)
        self._pipeline = Pipeline(db, catalog, listener, follow)
        self._schedule = Schedule(self._pipeline, listener) if follow else None
        self._mailbox = Mailbox()
        self._stopping = False
        self._paused_until = 0.0
        self._heartbeat: float | None = time.monotonic()
        """When the loop last came round; None during work that may rightly take long."""

    @property
    def catalog(self) -> Catalog:
        return self._pipeline.catalog

    @property
    def is_hung(self) -> bool:
        heartbeat = self._heartbeat
        return heartbeat is not None and time.monotonic() - heartbeat > HUNG_AFTER

    def progress(self) -> Progress:
        """It answers even if the engine's thread hangs."""
        return Progress(self._pipeline.problems.current(), self._pipeline.sources.history_left())

    def run(self, until: Future[ScanResult] | None = None) -> None:
        """Return after `stop`. With `until`, return once that scan is done, and raise if a write fails."""
        if until:
            until.add_done_callback(lambda _: self._mailbox.ring())
        try:
            while not self._stopping and not (until and until.done()):
                self._mailbox.run_tasks()
                self._heartbeat = time.monotonic()
                try:
                    self._go_round()
                except DatabaseError as error:
                    if until or is_damage(error):
                        raise
                    self._pipeline.roll_back(error)
                    self._paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE
        finally:
            self._pipeline.pool.stop()

    def stop(self) -> None:
        self._stopping = True
        self._mailbox.ring()

    def close(self) -> None:
        self._mailbox.close()
        self._pipeline.writer.db.close()

    def scan(self, imports: list[SourceFile] | None = None) -> Future[ScanResult]:
        """Read the given sources, or else all that changed. The result comes once that is committed."""
        scan = Scan(imports)

        def begin() -> None:
            try:
                self._pipeline.begin(scan)
            except Exception as error:
                scan.result.set_exception(error)

        self._mailbox.put(begin)
        return scan.result

    def configure(self, catalog: Catalog) -> Future[None]:
        """Start over from what the store holds, with other agents or settings."""

        def start_over(_: Writer) -> None:
            self._pipeline.configure(catalog)
            self.look_everywhere()

        return self.write(start_over)

    def hint(self, paths: Iterable[str]) -> None:
        """These paths may have changed."""

        def look() -> None:
            self._pipeline.tracker.hint(paths)

        self._mailbox.put(lambda: self._attempt("job", "following the watcher", look))

    def look_everywhere(self) -> None:
        """Changes may have gone without a hint."""
        if self._schedule:
            self._mailbox.put(self._schedule.sweep_soon)

    def set_watched(self, root: str, failure: Problem | None) -> None:
        """Say that hints come for a root, or why none do. A root without them is polled."""

        def note() -> None:
            if failure:
                self._pipeline.problems.report(failure)
            else:
                self._pipeline.problems.clear("watcher", root)
            if self._schedule:
                self._schedule.unwatched = frozenset(self._pipeline.problems.subjects("watcher"))

        self._mailbox.put(note)

    def write(self, job: Callable[[Writer], T]) -> Future[T]:
        """Run a job between two transactions. It may take long. The caller must look at the result."""
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._with_writer(job))
                except Exception as error:
                    future.set_exception(error)

        self._mailbox.put(run)
        return future

    def post(
        self, name: str, job: Callable[[Writer], object], area: Area = "job", when_idle: bool = False
    ) -> None:
        """Like `write`, for a job that nobody waits for. If it fails, that is a problem, in the log and in
        `status`, until a job of its name succeeds. With `when_idle`, it is left out while history is read.
        """

        def run() -> None:
            if self._pipeline.is_caught_up or not when_idle:
                self._attempt(area, name, lambda: self._with_writer(job))

        self._mailbox.put(run)

    def _go_round(self) -> None:
        pipeline = self._pipeline
        if (pause := self._paused_until - time.monotonic()) > 0:
            self._mailbox.wait(pause)
            return
        if self._schedule:
            self._schedule.do_what_is_due()
        pipeline.tracker.recheck()
        idle_for = 0.0 if pipeline.step() else self._time_until_due()
        for connection in self._mailbox.wait(idle_for, pipeline.pool.busy()):
            pipeline.collect(connection)

    def _time_until_due(self) -> float:
        now = time.monotonic()
        return (
            min(self._pipeline.tracker.next_recheck, self._schedule.next_due() if self._schedule else now + 1)
            - now
        )

    def _attempt(self, area: Area, name: str, task: Callable[[], object]) -> None:
        try:
            task()
        except Exception as error:
            self._pipeline.problems.report(Problem.of(area, name, error))
        else:
            self._pipeline.problems.clear(area, name)

    def _with_writer(self, job: Callable[[Writer], T]) -> T:
        self._heartbeat = None
        try:
            with explained(self._store):
                return job(self._pipeline.writer)
        finally:
            self._heartbeat = time.monotonic()
