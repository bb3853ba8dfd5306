"""Lay out the chart of prompts by day and agent, with every size as a percentage."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from touchlog.store.overview import DailyPrompts

_MIN_DAYS, _MAX_DAYS = 21, 120


class Part(NamedTuple):
    agent: str
    prompts: int
    y: float
    height: float


class Bar(NamedTuple):
    day: date
    x: float
    parts: list[Part]


class Chart(NamedTuple):
    bars: list[Bar]
    width: float
    """Of one bar."""
    most: int
    labels: list[date]
    agents: Counter[str]


def activity(counts: list[DailyPrompts]) -> Chart | None:
    """A stacked bar for each day up to the last with a prompt. `counts` come in the order of their days."""
    if not counts:
        return None
    first, last = date.fromisoformat(counts[0].day), date.fromisoformat(counts[-1].day)
    length = min(max((last - first).days + 1, _MIN_DAYS), _MAX_DAYS)
    days = [last - timedelta(days=n) for n in reversed(range(length))]
    by_day: dict[date, Counter[str]] = defaultdict(Counter)
    for count in counts:
        by_day[date.fromisoformat(count.day)][count.agent] = count.prompts
    most, width = max(by_day[day].total() for day in days), 100 / length
    return Chart(
        [
            Bar(day, round(n * width, 3), _stacked(by_day[day], most))
            for n, day in enumerate(days)
            if by_day[day]
        ],
        round(width * 0.78, 3),
        most,
        [days[0], days[length // 2], last],
        sum((by_day[day] for day in days), Counter[str]()),
    )


def _stacked(counts: Counter[str], most: int) -> list[Part]:
    parts, top = [], 100.0
    for agent, count in counts.items():
        height = count / most * 100
        top -= height
        parts.append(Part(agent, count, round(top, 2), round(height, 2)))
    return parts
