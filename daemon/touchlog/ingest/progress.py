"""What the engine tells the outside: totals, the progress of a scan, and events as they happen."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Self

from touchlog.ingest.catalog import Kind
from touchlog.ingest.problems import Problem
from touchlog.ingest.reading import Job
from touchlog.store.batch import Batch
from touchlog.store.writer import Committed


@dataclass
class Totals:
    sources: int = 0
    bytes: int = 0
    sessions: int = 0
    touches: int = 0
    skipped: int = 0
    seconds: float = field(default_factory=time.monotonic)

    def add(self, batches: list[Batch], committed: Committed) -> None:
        self.sources += sum(batch.last for batch in batches)
        self.bytes += sum(batch.consumed for batch in batches)
        self.skipped += sum(batch.newly_skipped for batch in batches)
        self.sessions += len(committed.new_sessions)
        self.touches += committed.new_touches

    def copy(self) -> Self:
        return replace(self, seconds=time.monotonic())

    def since(self, before: Self) -> dict[str, Any]:
        return {name: round(value - getattr(before, name), 2) for name, value in vars(self.copy()).items()}


class Listener:
    """Its methods are called in the engine's thread."""

    def committed(self, batches: list[Batch], committed: Committed, live: bool) -> None:
        pass

    def caught_up(self, totals: dict[str, Any]) -> None:
        pass

    def problem(self, problem: Problem, is_over: bool) -> None:
        pass


class Scan:
    """Waits for the sources that had changed when it was asked for, and not for what changes later."""

    def __init__(self, imports: list[tuple[str, Kind]] | None) -> None:
        self.imports = imports
        self.before = Totals()
        self.result: Future[dict[str, Any]] = Future()
        self.result.set_running_or_notify_cancel()  # a client that leaves does not call it off
        self._open = True
        self._pending: set[str] = set()
        self._begun_earlier: set[str] = set()

    def restart(self, being_read: Iterable[str], waiting: Iterable[str]) -> None:
        self._open = True
        self._begun_earlier = set(being_read)
        self._pending = {*self._begun_earlier, *waiting} if self.imports is None else set()

    def expect(self, job: Job) -> None:
        if self._open:
            self._pending.add(job.path)

    def close(self) -> None:
        self._open = False

    def has_read(self, path: str, changed_meanwhile: bool) -> None:
        """A read that began before the scan did may have missed the latest lines."""
        if not (changed_meanwhile and path in self._begun_earlier):
            self._pending.discard(path)
        self._begun_earlier.discard(path)

    def is_complete(self) -> bool:
        return not self._open and not self._pending

    def finish(self, totals: Totals, problems: list[Problem]) -> None:
        imported = None if self.imports is None else {path for path, _ in self.imports}
        relevant = [
            problem._asdict() for problem in problems if imported is None or problem.subject in imported
        ]
        self.result.set_result(totals.since(self.before) | {"problems": relevant})
