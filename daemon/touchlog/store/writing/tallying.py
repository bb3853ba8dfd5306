"""Sum up a session's records by day, model and branch."""

import functools
import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from touchlog.model import FileId
from touchlog.store.connection import Store
from touchlog.store.reading.files import FileIds, Naming, last_names
from touchlog.store.reading.turns import Stretch
from touchlog.store.sql import is_temporary

_DAY = 86_400_000
_QUARTER = 900_000  # every time zone's day begins on a quarter of an hour
_WITHIN = "r.session = :session AND r.seq >= :start AND r.seq < :end AND NOT r.hidden"


@dataclass(slots=True)
class Tally:
    """Either the requests or the other work of one session, with one model, on one branch and day.

    That is one day both in local time, which reports go by, and in UTC, which prices do.
    """

    session: str
    first_at: int | None = None
    last_at: int | None = None
    model: str | None = None
    branch: str | None = None
    is_temporary: int = 0
    """It counts the touches of temporary files."""
    prompts: int = 0
    answers: int = 0
    """Replies and calls, which must have cost something."""
    touches: int = 0
    added: int = 0
    removed: int = 0
    requests: int = 0
    provider: str | None = None
    service_tier: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    stated_cost: float | None = None
    """What the agent says that the requests cost."""
    least_context: int = 0
    most_context: int = 0
    """The input of the smallest and the largest request, cached tokens included. Prices depend on it."""
    first_seq: int = 0
    last_seq: int = 0
    files: bytes = b""
    """A hash of each changed file, which `file_hashes` reads. Sets of numbers are quick to join."""


def local_day(at: int | None) -> str | None:
    return None if at is None else _days_of(at // _QUARTER)[0]


@functools.lru_cache(maxsize=2**15)
def _days_of(quarter: int) -> tuple[str, int]:
    moment = time.localtime(min(quarter * _QUARTER // 1000, 2**37))
    return time.strftime("%Y-%m-%d", moment), quarter * _QUARTER // _DAY


def file_hashes(packed: bytes) -> set[int]:
    return set(memoryview(packed).cast("q"))


@functools.lru_cache(maxsize=4096)
def pack_file(file: FileId) -> bytes:
    from hashlib import blake2b

    return blake2b(f"{file.repo_id}\0{file.path}".encode(errors="replace"), digest_size=8).digest()


def requests_in(db: Store, stretch: Stretch) -> Iterator[Tally]:
    """A tally for each request, in order."""
    sql = f"""SELECT seq, at, model, branch, provider, service_tier, cost, input_tokens, output_tokens,
            cache_read_tokens, cache_write_tokens, coalesce(cache_write_1h_tokens, 0)
        FROM record r WHERE {_WITHIN} AND kind = 'usage' ORDER BY seq"""
    rows = db.execute(sql, stretch._asdict())
    for seq, at, model, branch, provider, tier, cost, fresh, output, read, written, hour in rows:
        one = Tally(stretch.session, at, at, model, branch, requests=1)
        one.provider, one.service_tier, one.stated_cost = provider, tier, cost
        one.input_tokens, one.output_tokens, one.cache_read_tokens = fresh, output, read
        one.cache_write_tokens, one.cache_write_1h_tokens = written, min(hour, written)
        one.least_context = one.most_context = fresh + read + written
        one.first_seq = one.last_seq = seq
        yield one


def requests_of(db: Store, tally: Tally) -> list[Tally]:
    """The single requests that a tally sums up."""
    nearby = requests_in(db, Stretch(tally.session, tally.first_seq, tally.last_seq + 1))
    first, last = tally.first_at or 0, tally.last_at or 0
    return [
        one for one in nearby if _kind(one)[1:] == _kind(tally)[1:] and first <= (one.first_at or 0) <= last
    ]


def tally_up(db: Store, stretch: Stretch, since: int | None = None, until: int | None = None) -> list[Tally]:
    """Count from the records. A prompt or a change belongs to the model of the request that follows it."""
    models = _Models()
    work: dict[tuple[object, ...], Tally] = {}
    files: dict[int, set[bytes]] = {}

    def counts(at: int | None) -> bool:
        if at is None:
            return since is None and until is None
        return (since is None or at >= since) and (until is None or at < until)

    def tally_for(seq: int, at: int | None, branch: str | None, temporary: int = 0) -> Tally:
        model = models.following(seq)
        if not (tally := work.get(key := (at and _days_of(at // _QUARTER), model, branch, temporary))):
            tally = work[key] = Tally(stretch.session, at, at, model, branch, temporary)
        _widen(tally, at)
        return tally

    requests = _summed(one for one in map(models.note, requests_in(db, stretch)) if counts(one.first_at))
    sql = f"""SELECT seq, at, branch, starts_turn FROM record r
        WHERE {_WITHIN} AND (starts_turn OR kind IN ('reply', 'call'))"""
    for seq, at, branch, starts_turn in db.execute(sql, stretch._asdict()):
        if counts(at):
            tally = tally_for(seq, at, branch)
            tally.prompts += starts_turn
            tally.answers += not starts_turn

    ids = FileIds(db, [stretch.session])
    sql = f"""SELECT r.seq, t.at, r.branch, t.added, t.removed, {is_temporary()}, t.path, t.from_path
        FROM session s CROSS JOIN record r ON r.session = s.id CROSS JOIN touch t ON t.record = r.id
        WHERE s.id = :session AND {_WITHIN} ORDER BY r.seq, t.id"""
    rows = db.execute(sql, stretch._asdict()).fetchall()
    names = last_names([Naming(ids.of(stretch.session, path), path, old) for *_, path, old in rows])
    for (seq, at, branch, added, removed, temporary, _, _), file in zip(rows, names, strict=True):
        if counts(at):
            tally = tally_for(seq, at, branch, temporary)
            tally.touches += 1
            tally.added += added or 0
            tally.removed += removed or 0
            files.setdefault(id(tally), set()).add(pack_file(file))
    for tally in work.values():
        tally.files = b"".join(sorted(files.get(id(tally), ())))
    return [*work.values(), *requests]


class _Models:
    """Which model worked when. It keeps only the last request before each change of model."""

    def __init__(self) -> None:
        self._last: list[Tally] = []

    def note(self, request: Tally) -> Tally:
        if self._last and self._last[-1].model == request.model:
            self._last.pop()
        self._last.append(request)
        return request

    def following(self, seq: int) -> str | None:
        place = bisect_left(self._last, seq, key=attrgetter("first_seq"))
        return self._last[min(place, len(self._last) - 1)].model if self._last else None


def _kind(request: Tally) -> tuple[object, ...]:
    """Requests of one kind have one price, unless their sizes or hours matter."""
    days = request.first_at and _days_of(request.first_at // _QUARTER)
    stated = (request.stated_cost is None, request.stated_cost == 0)
    return days, request.model, request.branch, request.provider, request.service_tier, stated


def _summed(requests: Iterator[Tally]) -> list[Tally]:
    sums: dict[tuple[object, ...], Tally] = {}
    for one in requests:
        if (total := sums.setdefault(_kind(one), one)) is one:
            continue
        _widen(total, one.first_at)
        total.requests += 1
        total.input_tokens += one.input_tokens
        total.output_tokens += one.output_tokens
        total.cache_read_tokens += one.cache_read_tokens
        total.cache_write_tokens += one.cache_write_tokens
        total.cache_write_1h_tokens += one.cache_write_1h_tokens
        total.least_context = min(total.least_context, one.least_context)
        total.most_context = max(total.most_context, one.most_context)
        total.last_seq = one.last_seq
        if total.stated_cost is not None:
            total.stated_cost += one.stated_cost or 0
    return list(sums.values())


def _widen(tally: Tally, at: int | None) -> None:
    if at is not None and tally.first_at is not None and tally.last_at is not None:
        if at > tally.last_at:
            tally.last_at = at
        elif at < tally.first_at:
            tally.first_at = at
