"""The loop that takes changed sources to the writer. One thread runs it, and owns the store's connection.

hint, poll or sweep -> Tracker -> live queue or Backlog -> reading.read -> Writer -> Listener
"""

import math
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

from touchlog.errors import StoreError
from touchlog.ingest.backlog import Backlog
from touchlog.ingest.catalog import Catalog, Kind
from touchlog.ingest.problems import Problems
from touchlog.ingest.progress import Listener, Scan, Totals
from touchlog.ingest.reading import Job, read
from touchlog.ingest.tracker import Tracker
from touchlog.store import sources
from touchlog.store.batch import Batch
from touchlog.store.connection import DatabaseError, Store, is_damage, remedy_for, set_cache
from touchlog.store.writer import Writer

T = TypeVar("T")

_LIVE_STRETCH = 2**20
_LIVE_SECONDS = 0.05  # of reading, before what was read is committed
_MAX_LIVE = 500  # more changes at once are somebody copying files in
_SWEEP_STEP = 1000
_STORE = "writing"


class Engine:
    """`hint`, `submit`, `scan` and `stop` may be called from any thread."""

    def __init__(self, db: Store, catalog: Catalog, listener: Listener, follow: bool = False) -> None:
        """With `follow`, what is written from now on is live: it goes first, and is told line by line."""
        self._live_since = time.time() * 1000 if follow else math.inf
        self.writer = Writer(db, catalog.policy)
        self.problems = Problems(listener.problem)
        self.totals = Totals()
        self.heartbeat: float | None = time.monotonic()
        """When the loop last came round; None during work that may rightly take long."""
        self._listener = listener
        self._tasks: deque[Callable[[], None]] = deque()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._stopping = False
        self._live: dict[str, Job] = {}
        self._started: dict[str, Job] = {}
        self._changed_meanwhile: dict[str, Job] = {}
        self._again: dict[str, tuple[float, Kind, bool]] = {}
        self._failures: dict[str, int] = {}
        self._scans: list[Scan] = []
        self._sweeps: deque[tuple[Iterator[None], Callable[[], None]]] = deque()
        self._paused_until = 0.0
        self._catching_up: Totals | None = None
        self.backlog = Backlog(catalog)
        self.configure(catalog)

    def configure(self, catalog: Catalog) -> None:
        """Start over from what the store holds, with other agents or settings."""
        self.backlog.dismiss()
        for pending in (self._live, self._started, self._changed_meanwhile, self._again, self._sweeps):
            pending.clear()
        self.catalog = catalog
        self.writer.apply(catalog.policy)
        self.backlog = Backlog(catalog)
        self.tracker = Tracker(catalog, self.problems, self._found, self._live_since)
        for area in ("adapter", "source"):
            for subject in self.problems.subjects(area):
                self.problems.clear(area, subject, quietly=True)
        for reason in catalog.registry.problems:
            self.problems.report("adapter", reason.split()[1], reason)
        self._catching_up = self._catching_up or self.totals.copy()
        self.tracker.find_places()
        self.tracker.load(sources.known_sources(self.writer.db))
        for scan in self._scans:
            self._begin(scan)

    def hint(self, paths: Iterable[str]) -> None:
        self.submit(lambda: self.tracker.hint(paths))

    def submit(self, task: Callable[[], T]) -> Future[T]:
        """Run a function between two transactions, in the loop's thread."""
        future: Future[T] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except Exception as error:
                    future.set_exception(error)

        self._tasks.append(run)
        self._ring()
        return future

    @contextmanager
    def taking_long(self) -> Iterator[None]:
        """Around a task that is no sign of a hang, such as rewriting the store."""
        self.heartbeat = None
        try:
            yield
        finally:
            self.heartbeat = time.monotonic()

    def scan(self, imports: list[tuple[str, Kind]] | None = None) -> Scan:
        """Read the given sources, or else all that changed. The scan is done once that is committed."""
        scan = Scan(imports)

        def begin() -> None:
            scan.before = self.totals.copy()
            self._scans.append(scan)
            self._begin(scan)

        self.submit(begin)
        return scan

    def sweep(self, then: Callable[[], None] = lambda: None, only: frozenset[str] | None = None) -> None:
        self._sweeps.append((self.tracker.sweep(only), then))

    def stop(self) -> None:
        self._stopping = True
        self._ring()

    def run(self, tick: Callable[[], float] = lambda: 1.0, until: Future[Any] | None = None) -> None:
        """`tick` is called each time round, and returns the seconds until it must be called again."""
        try:
            while not self._stopping and not (until and until.done()):
                while self._tasks:
                    self._tasks.popleft()()
                self.heartbeat = time.monotonic()
                self._step(min(tick(), self._look_again()), fail_fast=until is not None)
        finally:
            self.backlog.dismiss()

    def close(self) -> None:
        self._bell.close()
        self._ringer.close()
        self.writer.db.close()

    @property
    def is_sweeping(self) -> bool:
        return bool(self._sweeps)

    def _step(self, idle_for: float, fail_fast: bool) -> None:
        if (pause := self._paused_until - time.monotonic()) > 0:
            self._wait([], pause)
            return
        try:
            if self._sweeps and sum(1 for _ in islice(self._sweeps[0][0], _SWEEP_STEP)) < _SWEEP_STEP:
                self._sweeps.popleft()[1]()
            if self.tracker.vanished:
                sources.mark_gone(self.writer.db, self.tracker.vanished)
                self.tracker.vanished.clear()
            if self._live:
                self._read_live()
            self._work_on_backlog()
            self._finish_scans()
            has_work = self._live or self._sweeps or (self.backlog and not self.backlog.busy())
            if not (has_work or self.backlog):  # whatever failed to be written has been by now
                self.problems.clear("store", _STORE)
            self._collect(0 if has_work else idle_for)
        except DatabaseError as error:
            if fail_fast or is_damage(error):
                raise
            self._back_off(error)

    def _found(self, job: Job, live: bool) -> None:
        if job.path in self._started:
            if job.signature != self._started[job.path].signature or job.kind.is_database:
                self._changed_meanwhile[job.path] = job
        elif job.path in self._live or (live and len(self._live) < _MAX_LIVE):
            earlier = self._live.get(job.path) or self.backlog.remove(job.path)
            job.retry |= bool(earlier and earlier.retry)
            self._live[job.path] = job
        else:
            self.backlog.add(job)
            self._catching_up = self._catching_up or self.totals.copy()
        for scan in self._scans:
            scan.expect(job)

    def _start(self, job: Job) -> Job:
        self._started[job.path] = job
        job.cursor = sources.cursor_of(self.writer.db, job.path)
        return job

    def _read_live(self) -> None:
        """Read one stretch of each source in this thread. A source that has more goes to the backlog."""
        deadline = time.monotonic() + _LIVE_SECONDS
        batches = []
        for path in list(self._live):
            job = self._live.pop(path)
            with closing(read(self._start(job), self.catalog, _LIVE_STRETCH)) as stream:
                batches.append(next(stream))
            if time.monotonic() > deadline:
                break
        self._commit(batches, live=True)
        for batch in batches:
            if not batch.last:
                self._put_back(self._started[batch.path])

    def _work_on_backlog(self) -> None:
        self.backlog.hire()
        if self.backlog.workers:
            set_cache(self.writer.db, large=True)
            self.backlog.assign(self._start)
        elif jobs := self.backlog.take(_LIVE_STRETCH):
            batches = []
            for job in [self._start(job) for job in jobs]:
                for batch in read(job, self.catalog, _LIVE_STRETCH):
                    batches.append(batch)
                    if not batch.last:
                        self._commit(batches, live=False)
                        batches = []
            self._commit(batches, live=False)
        if self._catching_up and not self.backlog and not self._sweeps:
            self.backlog.dismiss()
            set_cache(self.writer.db, large=False)
            before, self._catching_up = self._catching_up, None
            self._listener.caught_up(self.totals.since(before))

    def _collect(self, timeout: float) -> None:
        busy = self.backlog.busy()
        for connection in self._wait(list(busy), timeout):
            worker = busy[connection]
            batches = worker.receive()
            if batches is None:
                # Any of its sources may have killed it; each is tried again on its own time.
                reason = "the process that was reading it died"
                jobs = self.backlog.dismiss(worker)
                batches = [Batch(job.path, job.kind.agent, job.kind.parser, fault=reason) for job in jobs]
            self.backlog.assign(self._start)  # first, so that it reads while this is written
            self._commit(batches, live=False)

    def _commit(self, batches: list[Batch], live: bool) -> None:
        committed = self.writer.write(batches)
        self.problems.clear("store", _STORE)
        self.totals.add(batches, committed)
        for batch in batches:
            if batch.last:
                self._done(self._started.pop(batch.path), batch)
            else:
                job = self._started[batch.path]
                job.size, job.retry = batch.unread or job.size, False
        self._listener.committed(batches, committed, live)

    def _done(self, job: Job, batch: Batch) -> None:
        path, now = job.path, time.monotonic()
        self.tracker.has_read(batch, job.kind, batch.signature or job.signature)
        if batch.fault:
            self.problems.report("source", path, batch.fault, job.kind.agent)
            if job.retry or path not in self._again:
                failures = self._failures[path] = self._failures.get(path, 0) + 1
                self._again[path] = (now + min(2 ** min(failures, 13) / 2, 3600), job.kind, True)
        else:
            self.problems.clear("source", path)
            self._failures.pop(path, None)
            # A commit can become visible after its log was written, and a second write can share the
            # timestamp of the first. So what changed just now is looked at once more.
            if abs(time.time() - job.modified_at / 1000) < 1:
                self._again[path] = (now + 0.5, job.kind, False)
        meanwhile = self._changed_meanwhile.pop(path, None)
        for scan in self._scans:
            scan.has_read(path, changed_meanwhile=meanwhile is not None)
        if meanwhile:
            self._live[path] = meanwhile

    def _put_back(self, job: Job) -> None:
        del self._started[job.path]
        self._changed_meanwhile.pop(job.path, None)
        self.backlog.add(job)
        self._catching_up = self._catching_up or self.totals.copy()

    def _back_off(self, error: Exception) -> None:
        """The cursors were not saved either, so everything in flight is simply read again."""
        reason = f"{error}; {remedy_for(error)}"
        self.problems.report("store", _STORE, reason)
        while self._scans:
            self._scans.pop().result.set_exception(StoreError(f"cannot write to the store: {reason}"))
        self.backlog.dismiss()
        for job in list(self._started.values()):
            self._put_back(job)
        self._paused_until = time.monotonic() + 1

    def _look_again(self) -> float:
        now = time.monotonic()
        for path, (due, kind, retry) in list(self._again.items()):
            if due <= now:
                del self._again[path]
                self.tracker.look(path, kind, force=True, retry=retry)
        return min((due for due, _, _ in self._again.values()), default=math.inf) - now

    def _begin(self, scan: Scan) -> None:
        scan.restart(self._started, self.backlog.paths() | set(self._live))
        if scan.imports is None:
            self.tracker.find_places()
            self.sweep(scan.close)
        else:
            for path, kind in scan.imports:
                if self.catalog.kind_named(kind.agent, kind.parser):
                    self.tracker.look(path, kind)
            scan.close()

    def _finish_scans(self) -> None:
        for scan in [scan for scan in self._scans if scan.is_complete()]:
            self._scans.remove(scan)
            scan.finish(self.totals, self.problems.current())
            self._ring()

    def _wait(self, connections: list[Any], timeout: float) -> list[Any]:
        ready = select.select([self._bell, *connections], [], [], max(timeout, 0))[0]
        if self._bell in ready:
            ready.remove(self._bell)
            self._bell.recv(4096)
        return ready

    def _ring(self) -> None:
        with suppress(OSError):  # full, so it is ringing already; or closed
            self._ringer.send(b"\0")
