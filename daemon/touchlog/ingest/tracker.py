"""Notice which sources have changed. Watcher events are hints; polls and sweeps are the truth."""

import marshal
import os
import time
from collections.abc import Callable, Iterable, Iterator

from touchlog.ingest.catalog import Catalog, Kind
from touchlog.ingest.problems import Problems
from touchlog.ingest.reading import Job, has_arrived
from touchlog.ingest.stat import stat_source
from touchlog.store.batch import Batch
from touchlog.store.sources import KnownSource
from touchlog.worktrees import is_under

_ACTIVE_FOR = 60.0
_RECENT_FOR = 3600.0
_MAX_ACTIVE = 256
_MAX_RECENT = 48
_MAX_AWAITED_CHECKS = 20

Found = Callable[[Job, bool], None]
"""Takes a changed source, and whether the change is live and not history."""


class Tracker:
    def __init__(self, catalog: Catalog, problems: Problems, found: Found, live_since: float) -> None:
        """A change is live if its file was written after `live_since`, in milliseconds since the epoch."""
        self.roots: dict[str, tuple[str, int]] = {}
        self.single_files: dict[str, Kind] = {}
        self.active: dict[str, tuple[Kind, float]] = {}
        """Sources that were seen changing within the last minute, oldest first."""
        self.vanished: set[str] = set()
        self._catalog = catalog
        self._problems = problems
        self._found = found
        self._live_since = live_since
        self._blocked_roots: set[str] = set()
        self._signatures: dict[str, int] = {}
        self._recent: dict[str, tuple[Kind, float]] = {}
        self._awaited: dict[str, dict[str, Kind]] = {}

    def load(self, known: Iterator[KnownSource]) -> None:
        """Take up where the last run left off, and queue what must be read again although unchanged."""
        for source in known:
            kind = self._catalog.kind_named(source.agent, source.parser)
            if source.gone or not kind:
                continue
            outdated = source.recipe != self._catalog.recipes[source.agent]
            self._signatures[source.path] = source.signature
            self._await(source.path, kind, source.awaited)
            if outdated or source.faulty or not source.signature:
                self.look(source.path, kind, force=True, retry=True)

    def look(self, path: str, kind: Kind, force: bool = False, retry: bool = False) -> None:
        try:
            signature, size, modified_at = stat_source(path, kind.is_database)
        except (FileNotFoundError, NotADirectoryError):
            self._forget(path)
            return
        except OSError as error:
            self._problems.report("source", path, error.strerror or "unreadable", kind.agent)
            self._signatures[path] = 0  # so that it is read, and the problem ends, once that can be done
            return
        changed = signature != self._signatures.get(path)
        live = not retry and (modified_at >= self._live_since or path in self.active)
        if changed and live:
            self.active.pop(path, None)
            self.active[path] = (kind, time.monotonic())
            if len(self.active) > _MAX_ACTIVE:
                self._cool(next(iter(self.active)))
        elif len(self._recent) < _MAX_RECENT and (age := time.time() - modified_at / 1000) < _RECENT_FOR:
            self._recent.setdefault(path, (kind, time.monotonic() - max(age, 0)))
        if changed or force:
            self._found(Job(path, kind, signature, size, modified_at, retry=retry), live)

    def count(self) -> int:
        return len(self._signatures)

    def compact(self) -> None:
        """Make the paths anew, side by side: strewn among a backlog's garbage, they pin its memory."""
        packed = marshal.dumps(self._signatures)
        self._signatures.clear()
        self._signatures = marshal.loads(packed)

    def has_read(self, batch: Batch, kind: Kind, signature: int) -> None:
        self._signatures[batch.path] = signature
        self._await(batch.path, kind, batch.awaited)

    def hint(self, paths: Iterable[str]) -> None:
        """Look at whatever the watcher named."""
        for path in paths:
            if not path.endswith("-shm"):  # our own reading of a database touches it
                self._look_at(path.removesuffix("-wal"))

    def _look_at(self, path: str) -> None:
        self._check_awaited([path])
        root = max((root for root in self.roots if is_under(path, root)), key=len, default=None)
        if root is None:
            return
        agent = self.roots[root][0]
        if not self._catalog.adapters[agent].ignored_folders.isdisjoint(path.removeprefix(root).split("/")):
            return
        if os.path.isdir(path):  # files in a new folder can be there before its watch is
            for source, kind in self._catalog.walk(path, agent, self._unreadable):
                self.look(source, kind)
        elif named := self._catalog.kind_of(agent, path):
            self.look(path, named)

    def poll_active(self) -> None:
        cold = time.monotonic() - _ACTIVE_FOR
        for path, (kind, changed_at) in list(self.active.items()):
            if changed_at < cold:
                self._cool(path)
            self.look(path, kind)

    def poll_single_files(self) -> None:
        for path, kind in self.single_files.items():
            self.look(path, kind)

    def poll_recent(self) -> None:
        """macOS reports no append while the writer keeps the file open."""
        cold = time.monotonic() - _RECENT_FOR
        for path, (kind, changed_at) in list(self._recent.items()):
            self.look(path, kind)
            if changed_at < cold:
                self._recent.pop(path, None)
        self._check_awaited(list(self._awaited)[-_MAX_AWAITED_CHECKS:])

    def find_places(self) -> None:
        """Agents' folders and single files come and go."""
        self.single_files = self._catalog.single_files()
        blocked: dict[str, OSError] = {}
        self.roots = self._catalog.roots(blocked.__setitem__)
        for folder in self._blocked_roots - blocked.keys():
            self._problems.clear("folder", folder)
        for folder, error in blocked.items():
            self._unreadable(folder, error)
        self._blocked_roots = set(blocked)

    def sweep(self, only: frozenset[str] | None = None) -> Iterator[None]:
        """Look at every source, or at those in some roots. It yields after each, so that it can be paused."""
        known, seen = len(self._signatures), 0
        blocked = set(self._blocked_roots)

        def unreadable(folder: str, error: OSError) -> None:
            blocked.add(folder)
            self._unreadable(folder, error)

        roots = dict(self.roots)
        for root, (agent, _) in roots.items():
            inner = tuple(f"{other}/" for other in roots if other != root and is_under(other, root))
            for path, kind in self._catalog.walk(root, agent, unreadable) if root in (only or roots) else ():
                if not path.startswith(inner):
                    seen += path in self._signatures and path not in self.single_files
                    self.look(path, kind)
                    yield
        if only is None:
            for path, kind in self.single_files.items():
                seen += path in self._signatures
                self.look(path, kind)
            # A count spares a set of all paths. If it hides a deletion, the next sweep's does not.
            missing = list(self._signatures) if seen != known else []
            for path in [*missing, *self._problems.subjects("source")]:
                if _is_gone(path):
                    self._forget(path)
                yield
            self._check_awaited(list(self._awaited))
        for folder in self._problems.subjects("folder") - blocked:
            if only is None or any(is_under(folder, root) for root in only):
                self._problems.clear("folder", folder)

    def _unreadable(self, folder: str, error: OSError) -> None:
        agent = next((agent for root, (agent, _) in self.roots.items() if is_under(folder, root)), None)
        self._problems.report("folder", folder, error.strerror or "unreadable", agent)

    def _forget(self, path: str) -> None:
        self.active.pop(path, None)
        self._recent.pop(path, None)
        self._problems.clear("source", path, quietly=True)
        if self._signatures.pop(path, None) is not None:
            self.vanished.add(path)

    def _cool(self, path: str) -> None:
        self._recent.pop(path, None)
        self._recent[path] = self.active.pop(path)
        if len(self._recent) > _MAX_RECENT:
            del self._recent[min(self._recent, key=lambda other: self._recent[other][1])]

    def _await(self, path: str, kind: Kind, side_files: list[str]) -> None:
        for side_file in side_files:
            self._awaited.setdefault(side_file, {})[path] = kind

    def _check_awaited(self, side_files: list[str]) -> None:
        for side_file in side_files:
            if side_file in self._awaited and has_arrived(side_file):
                for path, kind in self._awaited.pop(side_file).items():
                    self.look(path, kind, force=True)


def _is_gone(path: str) -> bool:
    """A file that cannot be reached may well be there."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
