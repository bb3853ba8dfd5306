"""Notice which sources have changed. Watcher events are hints; polls and sweeps are the truth."""

import heapq
import math
import os
import time
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from touchlog.ingest.catalog import Catalog, Kind
from touchlog.ingest.places import Places
from touchlog.ingest.problems import Problem, Problems
from touchlog.ingest.reading import Job, has_arrived
from touchlog.ingest.sources import Source, SourceTable, State
from touchlog.ingest.stat import Stat, stat_source
from touchlog.store.writing.batch import Batch
from touchlog.store.writing.sources import KnownSource
from touchlog_adapters.nesting import is_under

ACTIVE_FOR = 60.0
RECENT_FOR = 3600.0
_MAX_POLLED = 128
_MAX_RECENT = 48
_MAX_AWAITED_CHECKS = 20
_RECHECK_AFTER = 0.5
_LONGEST_RETRY = 3600


class _Recheck(NamedTuple):
    due: float
    path: str


class Tracker:
    def __init__(self, catalog: Catalog, problems: Problems, live_since: float) -> None:
        """`live_since` is when following began, in milliseconds since the epoch, or else infinite."""
        self.sources = SourceTable()
        self.places = Places(catalog, problems)
        self.last_change = -math.inf
        """When a source was last seen changing live, by the monotonic clock."""
        self._catalog = catalog
        self._problems = problems
        self._live_since = live_since
        self._sweeps = 0
        # Two indexes, by the records' `written_at` and `recheck_at`, spare a walk through all sources.
        self._polled: set[Source] = set()
        self._rechecks: list[_Recheck] = []
        self._awaited: dict[str, set[str]] = {}
        """The side files that parsers have missed, each with the sources to read again once it is there."""

    def load(self, known: Iterable[KnownSource]) -> None:
        """Take up where the last run left off, and queue what must be read again although unchanged."""
        for stored in known:
            kind = self._catalog.kind_named(stored.agent, stored.parser)
            if stored.gone or not kind:
                continue
            self.sources.add(stored.path, kind).signature = stored.signature
            self._await(stored.path, stored.awaited)
            if stored.recipe != self._catalog.recipe(stored.agent) or stored.faulty or not stored.signature:
                self.look(stored.path, kind, force=True, retry=True)

    def look(self, path: str, kind: Kind, force: bool = False, retry: bool = False) -> None:
        """Queue a source if it has changed, or with `force` in any case."""
        source = self.sources.get(path)
        try:
            stat = stat_source(path, kind.is_database)
        except (FileNotFoundError, NotADirectoryError):
            if source:
                self._vanished(source)
            return
        except OSError as error:
            self._problems.report(Problem("source", path, error.strerror or "unreadable", agent=kind.agent))
            self._seen(source, path, kind).signature = 0
            return
        was_current = bool(source and source.last_sweep and source.signature and not source.job)
        source = self._seen(source, path, kind)
        changed = stat.signature != source.signature
        if not (changed or force):
            if not source.written_at:
                self._poll_if_recent(source, stat)
            return
        # A change between two looks is live whatever the file's time says, which a sync tool sets back.
        live = not retry and ((changed and was_current) or stat.modified_at >= self._live_since)
        if not live:
            self._poll_if_recent(source, stat)
        elif changed:
            self.last_change = time.monotonic()
            self._poll(source, self.last_change)
        self.sources.changed(source, Job(source.path, kind, stat, stat.size, retry=retry), live)

    def has_read(self, source: Source, job: Job, batch: Batch) -> None:
        """Take the last batch of a read, once it is committed."""
        self.sources.finish(source, batch.signature or job.stat.signature)
        self._await(source.path, batch.awaited)
        look_now, source.changed_meanwhile = source.changed_meanwhile, False
        if not batch.fault:
            self._problems.clear("source", source.path)
            source.failures = source.recheck_at = 0
            # A commit can become visible after its log was written, and a second write can share the
            # timestamp of the first. So what changed just now is looked at once more.
            if abs(time.time() - job.stat.modified_at / 1000) < 1:
                self._recheck(source, _RECHECK_AFTER)
        elif _is_gone(source.path):
            look_now = True
        else:
            self._problems.report(Problem("source", source.path, batch.fault, agent=source.kind.agent))
            if job.retry or not source.failures:
                source.failures += 1
                self._recheck(source, min(2 ** min(source.failures, 13) / 2, _LONGEST_RETRY))
        if look_now:
            self.look(source.path, source.kind, force=True)

    def hint(self, paths: Iterable[str]) -> None:
        """Look at whatever the watcher named."""
        for path in paths:
            if not path.endswith("-shm"):  # our own reading of a database touches it
                self._look_at(path.removesuffix("-wal"))

    def poll_active(self, within: float) -> None:
        """Look at the sources that changed in the last so many seconds."""
        since = time.monotonic() - within
        for source in [source for source in self._polled if source.written_at > since]:
            self.look(source.path, source.kind)

    def poll_recent(self) -> None:
        """macOS reports no append while the writer keeps the file open."""
        since = time.monotonic() - RECENT_FOR
        self._polled = {source for source in self._polled if source.written_at > since}
        for source in self._latest(_MAX_RECENT):
            self.look(source.path, source.kind)
        self._check_awaited(list(self._awaited)[-_MAX_AWAITED_CHECKS:])

    @property
    def next_recheck(self) -> float:
        return self._rechecks[0].due if self._rechecks else math.inf

    def recheck(self) -> None:
        """Queue the sources that are due to be read again."""
        now = time.monotonic()
        while self.next_recheck <= now:
            due, path = heapq.heappop(self._rechecks)
            if (source := self.sources.get(path)) and source.recheck_at == due:
                source.recheck_at = 0
                self.look(path, source.kind, force=True, retry=source.failures > 0)

    def sweep(self, only: frozenset[str] | None = None) -> Iterator[None]:
        """Look at every source, or at those in some roots. It yields after each, so that it can be paused."""
        number = self._sweeps = self._sweeps + 1
        if only is None:
            self.places.find()
        blocked, roots = set(self.places.unreachable), self.places.roots

        def unreadable(folder: str, error: OSError) -> None:
            blocked.add(folder)
            self.places.report_unreadable(folder, error)

        for root in roots.keys() & only if only else roots:
            inner = tuple(f"{other}/" for other in roots if other != root and is_under(other, root))
            for path, kind in self._catalog.walk(root, roots[root].agent, unreadable):
                if not path.startswith(inner):
                    self.look(path, kind)
                    yield
        if only is None:
            for path, kind in self.places.single_files.items():
                self.look(path, kind)
            # These were deleted, imported from elsewhere, or lie in a folder that cannot be read.
            for source in [source for source in self.sources if source.last_sweep < number]:
                if _is_gone(source.path) and self.sources.get(source.path) is source:
                    self._vanished(source)
                yield
            self._check_awaited(list(self._awaited))
        for folder in self._problems.subjects("folder") - blocked:
            if only is None or any(is_under(folder, root) for root in only):
                self._problems.clear("folder", folder)

    def _look_at(self, path: str) -> None:
        self._check_awaited([path])
        root = self.places.root_of(path)
        if root is None:
            return
        agent = self.places.roots[root].agent
        is_folder = os.path.isdir(path)
        if not self._catalog.searches(root, agent, path if is_folder else os.path.dirname(path)):
            return
        if is_folder:  # files in a new folder can be there before its watch is
            for file, kind in self._catalog.walk(root, agent, self.places.report_unreadable, path):
                self.look(file, kind)
        elif named := self._catalog.kind_of(agent, path):
            self.look(path, named)

    def _seen(self, source: Source | None, path: str, kind: Kind) -> Source:
        source = source or self.sources.add(path, kind)
        source.kind, source.last_sweep = kind, self._sweeps
        if source.state is State.GONE:
            self.sources.reappeared(source)
        return source

    def _vanished(self, source: Source) -> None:
        self._polled.discard(source)
        self._problems.clear("source", source.path, quietly=True)
        self.sources.vanished(source)

    def _poll_if_recent(self, source: Source, stat: Stat) -> None:
        if not source.written_at and (age := time.time() - stat.modified_at / 1000) < RECENT_FOR:
            self._poll(source, time.monotonic() - max(age, ACTIVE_FOR))

    def _poll(self, source: Source, written_at: float) -> None:
        source.written_at = written_at
        self._polled.add(source)
        if len(self._polled) > 2 * _MAX_POLLED:
            self._polled = set(self._latest(_MAX_POLLED))

    def _latest(self, count: int) -> list[Source]:
        return sorted(self._polled, key=attrgetter("written_at"))[-count:]

    def _recheck(self, source: Source, after: float) -> None:
        source.recheck_at = time.monotonic() + after
        heapq.heappush(self._rechecks, _Recheck(source.recheck_at, source.path))

    def _await(self, path: str, side_files: list[str]) -> None:
        for side_file in side_files:
            self._awaited.setdefault(side_file, set()).add(path)

    def _check_awaited(self, side_files: list[str]) -> None:
        for side_file in side_files:
            if side_file in self._awaited and has_arrived(side_file):
                for source in filter(None, map(self.sources.get, self._awaited.pop(side_file))):
                    self.look(source.path, source.kind, force=True)


def _is_gone(path: str) -> bool:
    """A file that cannot be reached may well be there."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
