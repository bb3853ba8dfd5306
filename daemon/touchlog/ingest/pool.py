"""The worker processes that read a large backlog."""

import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from pickle import PicklingError

from touchlog.errors import TouchlogError
from touchlog.ingest.catalog import Catalog
from touchlog.ingest.reading import Job
from touchlog.ingest.sources import SourceTable, State
from touchlog.ingest.workers import STRETCH, Worker

_WORTH_A_WORKER = 6 * 2**20  # a worker takes about as long to start as this takes to read
_MAX_WORKERS = 2  # the one writer keeps up with no more


class Pool:
    def __init__(self, catalog: Catalog, sources: SourceTable) -> None:
        self.workers: list[Worker] = []
        self._catalog = catalog
        self._sources = sources
        self._can_grow = True

    def grow(self) -> None:
        """Start workers if there is enough to do. Without any, the caller reads the backlog itself."""
        if not self._can_grow or self._sources.backlog_cost < _WORTH_A_WORKER:
            return
        wanted = min(_MAX_WORKERS, os.cpu_count() or 1, len(self._sources.in_state(State.BACKLOG)))
        try:
            while len(self.workers) < wanted:
                self.workers.append(Worker(self._catalog))
        except (OSError, PicklingError, TypeError, AttributeError) as error:  # or a plug-in cannot be sent
            self._can_grow = False
            raise TouchlogError(
                f"no worker process could start ({error})", "history is read slowly"
            ) from None

    def assign(self, start: Callable[[int], list[Job]]) -> None:
        """`start` takes a number of bytes, and returns about that much work."""
        for worker in self.workers:
            # Smaller shares towards the end, so that the workers finish together.
            share = min(max(self._sources.backlog_cost // 6, STRETCH // 4), 8 * STRETCH)
            if not worker.jobs and (jobs := start(share)):
                worker.assign(jobs)

    def busy(self) -> dict[Connection, Worker]:
        return {worker.connection: worker for worker in self.workers if worker.jobs}

    def stop(self, worker: Worker | None = None) -> None:
        """Stop one worker, or all."""
        for leaving in [worker] if worker else self.workers[:]:
            self.workers.remove(leaving)
            leaving.stop()
