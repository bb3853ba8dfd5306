"""The sources that are waiting to be read, and the workers that read them."""

import os
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from pickle import PicklingError

from touchlog.ingest.catalog import Catalog
from touchlog.ingest.reading import Job
from touchlog.ingest.workers import STRETCH, Worker

_WORTH_A_WORKER = 6 * 2**20  # a worker takes about as long to start as this takes to read
_COST_OF_A_FILE = 8192  # in bytes
_COMPRESSION = 8
_MAX_WORKERS = 2  # the one writer keeps up with no more


class Backlog:
    def __init__(self, catalog: Catalog) -> None:
        self.workers: list[Worker] = []
        self._catalog = catalog
        self._waiting: dict[str, Job] = {}
        self._order: list[str] = []
        self._cost = 0
        self._may_hire = True

    def __bool__(self) -> bool:
        return bool(self._waiting) or any(worker.jobs for worker in self.workers)

    def add(self, job: Job) -> None:
        if earlier := self.remove(job.path):
            job.path, job.retry = earlier.path, job.retry or earlier.retry  # one copy of the path will do
        else:
            self._order = []
        self._waiting[job.path] = job
        self._cost += _cost(job)

    def remove(self, path: str) -> Job | None:
        job = self._waiting.pop(path, None)
        self._cost -= _cost(job) if job else 0
        return job

    def paths(self) -> set[str]:
        return set(self._waiting)

    def take(self, budget: int) -> list[Job]:
        """Return about `budget` bytes of work, the most recently changed first."""
        if not self._order:
            self._order = sorted(self._waiting, key=lambda path: self._waiting[path].modified_at)
        jobs: list[Job] = []
        while self._order and budget > 0:
            if job := self.remove(self._order.pop()):
                jobs.append(job)
                budget -= _cost(job)
        return jobs

    def hire(self) -> None:
        """Start workers if there is enough to do. Without any, the caller reads the backlog itself."""
        wanted = min(_MAX_WORKERS, os.cpu_count() or 1, len(self._waiting))
        while self._may_hire and self._cost >= _WORTH_A_WORKER and len(self.workers) < wanted:
            try:
                self.workers.append(Worker(self._catalog))
            except (OSError, PicklingError, TypeError, AttributeError):  # or a plug-in that cannot be sent
                self._may_hire = False

    def assign(self, start: Callable[[Job], Job]) -> None:
        for worker in self.workers:
            # Smaller shares towards the end, so that the workers finish together.
            share = min(max(self._cost // 6, STRETCH // 4), 4 * STRETCH)
            if not worker.jobs and (jobs := self.take(share)):
                worker.assign([start(job) for job in jobs])

    def busy(self) -> dict[Connection, Worker]:
        return {worker.connection: worker for worker in self.workers if worker.jobs}

    def dismiss(self, worker: Worker | None = None) -> list[Job]:
        """Stop one worker or all, and return the jobs that are left unfinished."""
        leaving = [worker] if worker else self.workers
        self.workers = [other for other in self.workers if other not in leaving]
        for other in leaving:
            other.stop()
        return [job for other in leaving for job in other.jobs]

    def sizes(self) -> tuple[Counter[str], Counter[str]]:
        """Per agent, how many sources and bytes are waiting or being read. Any thread may ask."""
        sources: Counter[str] = Counter()
        size: Counter[str] = Counter()
        for job in [*self._waiting.copy().values(), *(j for w in self.workers for j in w.jobs)]:
            sources[job.kind.agent] += 1
            size[job.kind.agent] += job.size
        return sources, size


def _cost(job: Job) -> int:
    return job.size * (_COMPRESSION if job.path.endswith(".zst") else 1) + _COST_OF_A_FILE
