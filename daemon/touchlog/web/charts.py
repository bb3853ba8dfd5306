"""Lay out bar charts over time, stacked by agent, with every size as a percentage."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from touchlog.queries.ledger import LedgerEntry

_MAX_BARS = 120
_WIDEST = 6  # percent
_MAX_LABELS = 4
# A bar takes in as many days as it must for all of the time to fit.
_PERIODS = {1: "day", 7: "week"}


class Part(NamedTuple):
    agent: str
    value: float
    y: float
    height: float


class Bar(NamedTuple):
    first: date
    last: date
    x: float
    parts: list[Part]

    @property
    def total(self) -> float:
        return sum(part.value for part in self.parts)


class Label(NamedTuple):
    day: date
    x: float


class Chart(NamedTuple):
    period: str
    bars: list[Bar]
    width: float
    """Of one bar."""
    most: float
    labels: list[Label]
    totals: dict[str, float]
    """By agent, the largest first. They include `undated`."""
    undated: float


def chart(entries: list[LedgerEntry], value_of: Callable[[LedgerEntry], float | None]) -> Chart | None:
    """It runs from the first day with a value to the last, so it draws no day that was filtered out."""
    by_day: dict[str | None, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    totals: dict[str, float] = defaultdict(float)
    for entry in entries:
        if value := value_of(entry):
            by_day[entry.day][entry.session.agent] += value
            totals[entry.session.agent] += value
    if not (days := {date.fromisoformat(day): values for day, values in by_day.items() if day}):
        return None
    first, last = min(days), max(days)
    span = (last - first).days + 1
    step = 1 if span <= _MAX_BARS else 7 * -(-span // (7 * _MAX_BARS))
    start = first - timedelta(days=0 if step == 1 else first.weekday())
    count = (last - start).days // step + 1
    stacks: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for day, values in days.items():
        for agent, value in values.items():
            stacks[(day - start).days // step][agent] += value
    most, width = max(sum(stack.values()) for stack in stacks.values()), min(78 / count, _WIDEST)

    def begin(n: int) -> date:
        return max(start + timedelta(days=n * step), first)

    def middle(n: int) -> float:
        return round((n + 0.5) * 100 / count, 3)

    def bar(n: int) -> Bar:
        end = min(begin(n + 1) - timedelta(days=1), last)
        return Bar(begin(n), end, round(middle(n) - width / 2, 3), _stacked(stacks[n], most))

    labelled = sorted({round(k * (count - 1) / (_MAX_LABELS - 1)) for k in range(_MAX_LABELS)})
    return Chart(
        _PERIODS.get(step, f"{step // 7} weeks"),
        [bar(n) for n in sorted(stacks)],
        round(width, 3),
        most,
        [Label(begin(n), middle(n)) for n in labelled],
        dict(sorted(totals.items(), key=lambda pair: -pair[1])),
        sum(by_day[None].values()),
    )


def prompt_count(entry: LedgerEntry) -> int:
    return 0 if entry.session.parent else entry.tally.prompts


def _stacked(values: dict[str, float], most: float) -> list[Part]:
    parts, top = [], 100.0
    for agent, value in sorted(values.items()):
        height = value / most * 100
        top -= height
        parts.append(Part(agent, value, round(top, 2), round(height, 2)))
    return parts
