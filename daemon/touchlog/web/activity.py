"""Lay out the chart of prompts by day and agent, with every size as a percentage."""

from collections import Counter, defaultdict
from datetime import date, timedelta

from touchlog.store.connection import Row

_MIN_DAYS, _MAX_DAYS = 21, 120


def activity(counts: list[Row]) -> Row | None:
    """A stacked bar for each day up to the last with a prompt. `counts` come in the order of their days."""
    if not counts:
        return None
    first, last = (date.fromisoformat(counts[n]["day"]) for n in (0, -1))
    length = min(max((last - first).days + 1, _MIN_DAYS), _MAX_DAYS)
    days = [last - timedelta(days=n) for n in reversed(range(length))]
    by_day: dict[date, Counter[str]] = defaultdict(Counter)
    for row in counts:
        by_day[date.fromisoformat(row["day"])][row["agent"]] = row["count"]
    most, width = max(by_day[day].total() for day in days), 100 / length
    return {
        "bars": [
            {"day": day, "x": round(n * width, 3), "parts": _stacked(by_day[day], most)}
            for n, day in enumerate(days)
            if by_day[day]
        ],
        "width": round(width * 0.78, 3),
        "most": most,
        "labels": [days[0], days[length // 2], last],
        "agents": sum((by_day[day] for day in days), Counter[str]()).most_common(),
    }


def _stacked(counts: Counter[str], most: int) -> list[Row]:
    parts, top = [], 100.0
    for agent, count in counts.items():
        height = count / most * 100
        top -= height
        parts.append({"agent": agent, "count": count, "y": round(top, 2), "height": round(height, 2)})
    return parts
