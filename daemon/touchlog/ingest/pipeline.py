"""Take changed sources to the writer, a step at a time. All of this runs in the engine's thread.

hint, poll or sweep -> Tracker -> Sources -> reading.read, here or in a worker -> Writer -> Listener
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from multiprocessing.connection import Connection
from typing import NamedTuple

from touchlog.errors import StoreError, TouchlogError
from touchlog.ingest.catalog import Catalog
from touchlog.ingest.listener import Listener, Transaction
from touchlog.ingest.pool import Pool
from touchlog.ingest.problems import Problem, Problems
from touchlog.ingest.reading import Job, read
from touchlog.ingest.scans import Scan
from touchlog.ingest.sources import Source, State
from touchlog.ingest.totals import Start, Totals
from touchlog.ingest.tracker import Tracker
from touchlog.model import LIVE_FOR
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store, remedy_for, set_cache
from touchlog.store.reading.touches import count_touches_after, last_touch_id
from touchlog.store.writing import sources as stored_sources
from touchlog.store.writing.batch import Batch
from touchlog.store.writing.rows import Result
from touchlog.store.writing.summary import count_own_sessions
from touchlog.store.writing.writer import Writer

_LIVE_STRETCH = 2**20
_LIVE_SECONDS = 0.05  # of reading, before what was read is committed
_SWEEP_STEP = 1000
_WRITING, _WORKERS = "writing", "starting workers"


class _Sweep(NamedTuple):
    steps: Iterator[None]
    scan: Scan | None


class Pipeline:
    def __init__(self, db: Store, catalog: Catalog, listener: Listener, follow: bool) -> None:
        self.writer = Writer(db, catalog.policy)
        self.problems = Problems(listener.problem)
        self._listener = listener
        self._following_since = now_ms() if follow else math.inf
        self._totals = Totals()
        self._catching_up_since: Start | None = None
        self._scans: list[Scan] = []
        self._sweeps: deque[_Sweep] = deque()
        self._has_swept = False
        self._take_over(catalog, self._load(catalog))

    def configure(self, catalog: Catalog) -> None:
        """Start over from what the store holds, with other agents or settings."""
        tracker = self._load(catalog)  # first, so that the old settings stay if the store cannot be read
        self.pool.stop()
        self._sweeps.clear()
        self._take_over(catalog, tracker)

    def _load(self, catalog: Catalog) -> Tracker:
        for problem in self.problems.current():
            if problem.area in ("adapter", "source"):
                self.problems.clear(problem.area, problem.subject, quietly=True)
        for agent, reason in catalog.registry.failures.items():
            self.problems.report(Problem("adapter", agent, reason))
        tracker = Tracker(catalog, self.problems, self._following_since)
        tracker.places.find()
        tracker.load(stored_sources.known_sources(self.writer.db))
        return tracker

    def _take_over(self, catalog: Catalog, tracker: Tracker) -> None:
        self.writer.apply(catalog.policy)
        self.catalog, self.tracker, self.sources = catalog, tracker, tracker.sources
        self.pool = Pool(catalog, self.sources)
        self._catching_up_since = self._catching_up_since or self._start_now()
        for scan in self._scans:
            self._look_for(scan)

    def begin(self, scan: Scan) -> None:
        scan.start = self._start_now()
        self._look_for(scan)
        self._scans.append(scan)

    def sweep(self, only: frozenset[str] | None = None) -> None:
        self._sweeps.append(_Sweep(self.tracker.sweep(only), None))

    @property
    def is_sweeping(self) -> bool:
        return bool(self._sweeps)

    @property
    def is_caught_up(self) -> bool:
        has_history = self.sources.in_state(State.BACKLOG) or self.sources.in_state(State.READING)
        return not (has_history or self._sweeps)

    def step(self) -> bool:
        """Do a little of everything that waits. Return whether more can be done without waiting."""
        sources = self.sources
        if self._sweeps:
            self._sweep_on()
        if gone := sources.in_state(State.GONE):
            stored_sources.mark_gone(self.writer.db, [source.path for source in gone])
            sources.drop_gone()
        if sources.in_state(State.LIVE):
            self._read_live()
        if sources.in_state(State.BACKLOG):
            self._read_history()
        if self._catching_up_since and self.is_caught_up:
            self._end_catching_up(self._catching_up_since)
        for scan in [scan for scan in self._scans if scan.is_complete() and not gone]:
            self._scans.remove(scan)
            scan.finish(self._totals_since(scan.start), self.problems.current())
        if self.is_caught_up and not sources.in_state(State.LIVE):  # all that failed to be written now is
            self.problems.clear("store", _WRITING)
        reads_here = sources.in_state(State.BACKLOG) and not self.pool.busy()
        return bool(self._sweeps or gone or sources.in_state(State.LIVE) or reads_here)

    def collect(self, connection: Connection) -> None:
        """Commit what a worker has sent."""
        worker = self.pool.busy()[connection]
        batches = worker.receive()
        if batches is None:
            # Any of its sources may have killed it; each is tried again on its own time.
            self.pool.stop(worker)
            reason = "the process that was reading it died"
            batches = [Batch(job.path, job.kind.agent, job.kind.parser, fault=reason) for job in worker.jobs]
        self.pool.assign(self._start_history)  # first, so that it reads while this is written
        self._commit(batches, live=False)

    def roll_back(self, error: Exception) -> None:
        """After a failed write. The cursors were not saved either, so all in flight is simply read again."""
        self.problems.report(Problem("store", _WRITING, str(error), remedy_for(error)))
        while self._scans:
            failure = StoreError(f"cannot write to the store: {error}", remedy_for(error))
            self._scans.pop().result.set_exception(failure)
        self.pool.stop()
        for source in list(self.sources.in_state(State.READING)):
            self.sources.put_back(source)

    def _look_for(self, scan: Scan) -> None:
        scan.reopen()
        if scan.imports is None:
            self._sweeps.append(_Sweep(self.tracker.sweep(), scan))
            return
        for path, kind in scan.imports:
            if self.catalog.kind_named(kind.agent, kind.parser):
                self.tracker.look(path, kind)
        scan.wait_for(self.sources)

    def _sweep_on(self) -> None:
        steps, scan = self._sweeps[0]
        if sum(1 for _ in islice(steps, _SWEEP_STEP)) < _SWEEP_STEP:
            self._sweeps.popleft()
            self._has_swept = True
            if scan:
                scan.wait_for(self.sources)

    def _read_live(self) -> None:
        """Read one stretch of each source in this thread."""
        deadline = time.monotonic() + _LIVE_SECONDS
        batches = []
        for source in list(self.sources.in_state(State.LIVE)):
            job = self._with_cursor(self.sources.start(source))
            with closing(read(job, self.catalog, _LIVE_STRETCH)) as stream:
                batches.append(next(stream))
            if time.monotonic() > deadline:
                break
        self._commit(batches, live=True)
        for batch in batches:
            if not batch.last:
                # An append stays live, however long it is. A large file that is new holds history.
                self.sources.put_back(self._source_of(batch), live=not batch.from_start)

    def _read_history(self) -> None:
        self._catching_up_since = self._catching_up_since or self._start_now()
        try:
            self.pool.grow()
        except TouchlogError as error:
            self.problems.report(Problem.of("job", _WORKERS, error))
        if self.pool.workers:
            set_cache(self.writer.db, large=True)
            self.pool.assign(self._start_history)
        elif jobs := self._start_history(_LIVE_STRETCH):
            batches = []
            for job in jobs:
                for batch in read(job, self.catalog, _LIVE_STRETCH):
                    batches.append(batch)
                    if not batch.last:
                        self._commit(batches, live=False)
                        batches = []
            self._commit(batches, live=False)

    def _start_history(self, budget: int) -> list[Job]:
        if self._sweeps and not self._has_swept:  # the newest sessions may not have been found yet
            return []
        return [self._with_cursor(job) for job in self.sources.start_history(budget)]

    def _end_catching_up(self, start: Start) -> None:
        self._catching_up_since = None
        self.pool.stop()
        set_cache(self.writer.db, large=False)
        self.problems.clear("job", _WORKERS, quietly=True)
        self._listener.caught_up(self._totals_since(start))

    def _commit(self, batches: list[Batch], live: bool) -> None:
        added = self.writer.write(batches)
        self.problems.clear("store", _WRITING)
        read_now = Totals(
            sources=sum(batch.last for batch in batches),
            bytes=sum(batch.consumed for batch in batches),
            skipped=sum(batch.newly_skipped for batch in batches),
        )
        self._totals = self._totals.plus(read_now)
        for batch in batches:
            source = self._source_of(batch)
            assert source.job
            if batch.last:
                self.tracker.has_read(source, source.job, batch)
                for scan in self._scans:
                    scan.has_read(source)
            else:
                source.job.unread, source.job.retry = batch.unread or source.job.unread, False
        self._listener.committed(Transaction(batches, added, 0 if live else self._live_since(batches)))

    def _live_since(self, batches: list[Batch]) -> int | None:
        """What is read as history may still hold live work. The records' own times tell."""
        since = max(self._following_since, now_ms() - LIVE_FOR)
        reports = (report for batch in batches for part in batch.sessions.values() for report in part.calls)
        if since < math.inf and any(type(one) is Result and (one.ended_at or 0) >= since for one in reports):
            return int(since)
        return None

    def _source_of(self, batch: Batch) -> Source:
        source = self.sources.get(batch.path)
        assert source, "a source that is being read stays in the table"
        return source

    def _with_cursor(self, job: Job) -> Job:
        job.cursor = self.writer.cursors.of(job.path)
        return job

    def _start_now(self) -> Start:
        db = self.writer.db
        totals = self._totals._replace(sessions=count_own_sessions(db), seconds=time.monotonic())
        return Start(totals, last_touch_id(db))

    def _totals_since(self, start: Start) -> Totals:
        added = self._start_now().totals.since(start.totals)
        touches = count_touches_after(self.writer.db, start.last_touch)
        return added._replace(sessions=max(0, added.sessions), touches=touches)
