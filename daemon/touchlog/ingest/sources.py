"""Every source that the engine knows: one record each, in one state.

      changes             its turn comes            is committed
IDLE --------> LIVE or BACKLOG --------> READING --------------> IDLE
  |                      ^------------------'  has more, or the store failed
  '--> GONE, until the store has been told
"""

from collections import Counter
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from touchlog.ingest.catalog import Kind
from touchlog.ingest.reading import Job

_MAX_LIVE = 500  # more changes at once are somebody copying files in
_COST_OF_A_FILE = 8192  # in bytes
_COMPRESSION = 8


class State(Enum):
    IDLE = auto()
    LIVE = auto()
    """It waits to be read at once, in the engine's thread."""
    BACKLOG = auto()
    """It waits behind all live work, and behind the history that is newer."""
    READING = auto()
    GONE = auto()


class Source(Struct, eq=False, gc=False):
    path: str
    kind: Kind
    state: State = State.IDLE
    signature: int = 0
    """That of its `stat` when it was last read. With 0, it is read at the next look."""
    job: Job | None = None
    """The read that waits or is under way."""
    changed_meanwhile: bool = False
    """It changed or vanished during that read, and needs another look afterwards."""
    written_at: float = 0
    """When it last changed, by the monotonic clock, or 0 if that was long before the engine started."""
    recheck_at: float = 0
    """When it is due to be read again although it looks unchanged, by the same clock."""
    failures: int = 0
    """How many reads in a row have failed."""
    last_sweep: int = 0
    """The number of the latest sweep that had begun when it was last seen on disk."""


class Unread(NamedTuple):
    """The history that waits or is being read, per agent."""

    sources: Counter[str]
    bytes: Counter[str]


class SourceTable:
    """All changes of state go through this table, which also keeps the sources of each state at hand."""

    def __init__(self) -> None:
        self.backlog_cost = 0
        """About how many bytes of reading the backlog is worth."""
        self._all: dict[str, Source] = {}
        self._by_state: dict[State, dict[str, Source]] = {state: {} for state in State}
        self._oldest_first: list[Source] = []

    def __len__(self) -> int:
        return len(self._all)

    def __iter__(self) -> Iterator[Source]:
        return iter(self._all.values())

    def get(self, path: str) -> Source | None:
        return self._all.get(path)

    def add(self, path: str, kind: Kind) -> Source:
        source = self._all[path] = Source(path, kind)
        return source

    def in_state(self, state: State) -> Collection[Source]:
        """Of any state but IDLE, in the order in which they entered it."""
        return self._by_state[state].values()

    def unread(self) -> list[Source]:
        return [*self.in_state(State.LIVE), *self.in_state(State.BACKLOG), *self.in_state(State.READING)]

    def changed(self, source: Source, job: Job, live: bool) -> None:
        earlier = source.job
        if earlier and source.state is State.READING:
            source.changed_meanwhile |= job.stat != earlier.stat or source.kind.is_database
            return
        job.retry |= bool(earlier and earlier.retry)
        if source.state is State.LIVE:
            source.job = job  # it keeps its place in the line
        else:
            has_room = len(self._by_state[State.LIVE]) < _MAX_LIVE
            self._move(source, State.LIVE if live and has_room else State.BACKLOG, job)

    def vanished(self, source: Source) -> None:
        if source.job:
            source.changed_meanwhile = True
        else:
            source.signature = source.failures = source.recheck_at = 0
            self._move(source, State.GONE, None)

    def reappeared(self, source: Source) -> None:
        self._move(source, State.IDLE, None)

    def drop_gone(self) -> None:
        for path in self._by_state[State.GONE]:
            del self._all[path]
        self._by_state[State.GONE].clear()

    def start(self, source: Source) -> Job:
        job = source.job
        assert job, "only a source that waits can be started"
        self._move(source, State.READING, job)
        return job

    def start_history(self, budget: int) -> list[Job]:
        """Start about `budget` bytes of the backlog, the most recently changed first."""
        if not self._oldest_first:
            self._oldest_first = sorted(self.in_state(State.BACKLOG), key=_modified_at)
        jobs: list[Job] = []
        while self._oldest_first and budget > 0:
            if (source := self._oldest_first.pop()).state is State.BACKLOG:
                jobs.append(self.start(source))
                budget -= _cost(jobs[-1])
        return jobs

    def put_back(self, source: Source, live: bool = False) -> None:
        self._move(source, State.LIVE if live else State.BACKLOG, source.job)

    def finish(self, source: Source, signature: int) -> None:
        source.signature = signature
        self._move(source, State.IDLE, None)

    def history_left(self) -> Unread:
        """Any thread may ask."""
        unread = Unread(Counter(), Counter())
        for source in (self._by_state[State.BACKLOG] | self._by_state[State.READING]).values():
            if job := source.job:
                unread.sources[job.kind.agent] += 1
                unread.bytes[job.kind.agent] += job.unread
        return unread

    def _move(self, source: Source, state: State, job: Job | None) -> None:
        before = self._by_state[source.state]
        if before.pop(source.path, None) and not before:
            before.clear()  # an emptied dict keeps its size
        if source.state is State.BACKLOG and source.job:
            self.backlog_cost -= _cost(source.job)
        source.state, source.job = state, job
        if state is State.BACKLOG and job:
            self.backlog_cost += _cost(job)
            self._oldest_first = []
        if state is not State.IDLE:
            self._by_state[state][source.path] = source


def _modified_at(source: Source) -> int:
    return source.job.stat.modified_at if source.job else 0


def _cost(job: Job) -> int:
    return job.unread * (_COMPRESSION if job.path.endswith(".zst") else 1) + _COST_OF_A_FILE
