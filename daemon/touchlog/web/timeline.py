"""Lay out the timeline: one lane per session, with every position as a percentage of the width."""

import os
from datetime import datetime
from typing import NamedTuple

from touchlog.model import LIVE_FOR, Conflict, Filters, Item, Prompt, Session
from touchlog.store.connection import Store
from touchlog.store.reading.overview import TouchMark, touch_marks
from touchlog.store.reading.sessions import recent_sessions
from touchlog.store.reading.turns import prompts_of
from touchlog.text.plain import iso_time, shorten
from touchlog_adapters import as_time

_SECOND, _MINUTE, _HOUR, _DAY = 1000, 60_000, 3_600_000, 86_400_000
SPANS = {"15m": 15 * _MINUTE, "1h": _HOUR, "6h": 6 * _HOUR, "24h": _DAY, "7d": 7 * _DAY}

# For each width in time, the distance between the ticks of the axis.
_SCALES = {
    _MINUTE: 10 * _SECOND,
    90 * _SECOND: 15 * _SECOND,
    2 * _MINUTE: 30 * _SECOND,
    5 * _MINUTE: _MINUTE,
    15 * _MINUTE: 3 * _MINUTE,
    30 * _MINUTE: 5 * _MINUTE,
    _HOUR: 10 * _MINUTE,
    3 * _HOUR: 30 * _MINUTE,
    6 * _HOUR: _HOUR,
    _DAY: 4 * _HOUR,
    7 * _DAY: _DAY,
}
_MAX_LANES = 12
_CLUSTER = 1.0  # percent; marks that are closer would cover each other
_LETTER = 0.85  # percent that a letter of a label takes, in the narrowest window that shows labels


class Window(NamedTuple):
    start: int
    end: int

    def x(self, moment: int) -> float:
        return round(min(max((moment - self.start) / (self.end - self.start), 0), 1) * 100, 2)


class Tick(NamedTuple):
    x: float
    label: str


class Mark(NamedTuple):
    """One dot for touches that are close in time. `lead` speaks for them."""

    x: float
    lead: TouchMark
    at: str | None
    touches: list[TouchMark]
    contested: bool
    label: str
    label_x: float = 0
    side: str | None = None
    """Where the label goes; None if there is no room for it."""


class Lane(NamedTuple):
    session: Session
    x: float
    width: float
    prompts: dict[float, Prompt]
    """By their `x`."""
    marks: list[Mark]


class Timeline(NamedTuple):
    lanes: list[Lane]
    has_more: bool
    ticks: list[Tick]
    ended_at: str | None


def timeline(db: Store, now: int, span: str, conflicts: list[Conflict], temporary: bool) -> Timeline:
    """Without a `span`, it is fitted around the latest stretch of work, however long ago that was."""
    window = Window(now - SPANS[span], now) if span else _fitted(db, now)
    filters = Filters(since=window.start, until=window.end + 1, temporary=temporary)
    sessions = recent_sessions(db, filters._replace(limit=_MAX_LANES + 1))
    shown = sorted(sessions[:_MAX_LANES], key=lambda session: session.started_at or "")
    touches = touch_marks(db, [session.id for session in shown], filters)
    lanes = [_lane(db, session, touches, conflicts, window) for session in shown]
    ended_at = iso_time(window.end) if window.end < now else None
    return Timeline(lanes, len(sessions) > _MAX_LANES, _ticks(window), ended_at)


def _fitted(db: Store, now: int) -> Window:
    latest = recent_sessions(db, Filters(until=now + 1, limit=1))
    last = min(as_time(latest[0].updated_at) or now, now) if latest else now
    is_recent = now - last < LIVE_FOR
    recent = recent_sessions(db, Filters(since=last - _HOUR, until=last + 1, limit=_MAX_LANES))
    first = min((as_time(session.started_at) or last for session in recent), default=last)
    needed = min(((now if is_recent else last) - first) * 1.05, 6 * _HOUR)
    width = next(width for width in _SCALES if width >= needed)
    end = now if is_recent else last + width // 40
    return Window(end - width, end)


def _ticks(window: Window) -> list[Tick]:
    """At round times of the local clock, and not so near an edge that the label is cut."""
    step = _SCALES[window.end - window.start]
    offset = datetime.fromtimestamp(window.end / 1000).astimezone().utcoffset()
    shift = int(offset.total_seconds() * 1000) if offset else 0
    form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < _DAY else "%a %d"
    return [
        Tick(window.x(moment), datetime.fromtimestamp(moment / 1000).strftime(form))
        for moment in range(window.start + -(window.start + shift) % step, window.end, step)
        if 3 < window.x(moment) < 97
    ]


def _lane(
    db: Store, session: Session, touches: list[TouchMark], conflicts: list[Conflict], window: Window
) -> Lane:
    start, end = (window.x(as_time(moment) or 0) for moment in (session.started_at, session.updated_at))
    prompts = [
        (window.x(moment), prompt)
        for prompt in prompts_of(db, session.id)
        if (moment := as_time(prompt.at)) and window.start <= moment <= window.end
    ]
    own = [(window.x(touch.at), touch) for touch in touches if touch.session_id == session.id]
    contested = {
        party.path for conflict in conflicts for party in conflict.sessions if party.id == session.id
    }
    marks = [_mark(x, cluster, contested) for x, cluster in _clusters(own).items()]
    firsts = {x: cluster[0] for x, cluster in _clusters(prompts).items()}
    return Lane(session, start, round(max(end - start, 0.3), 2), firsts, _labelled(marks))


def _clusters(points: list[tuple[float, Item]]) -> dict[float, list[Item]]:
    """Group items by the `x` of the first among them."""
    clusters: dict[float, list[Item]] = {}
    start = -_CLUSTER
    for x, item in sorted(points, key=lambda point: point[0]):
        start = start if x - start < _CLUSTER else x
        clusters.setdefault(start, []).append(item)
    return clusters


def _mark(x: float, touches: list[TouchMark], contested: set[str]) -> Mark:
    lead = next((touch for touch in touches if touch.path in contested), touches[0])
    others = len({touch.path for touch in touches}) - 1
    label = shorten(os.path.basename(lead.path), 20) + (f" and {others} more" if others else "")
    return Mark(x, lead, iso_time(lead.at), touches, lead.path in contested, label)


def _labelled(marks: list[Mark]) -> list[Mark]:
    """Find room for the labels. Conflicts choose first."""
    taken: dict[str, list[tuple[float, float]]] = {"above": [], "below": []}
    placed = []
    for mark in sorted(marks, key=lambda mark: not mark.contested):
        half = (len(mark.label) + 1) * _LETTER / 2
        middle = round(min(max(mark.x, half), 100 - half), 2)
        left, right = middle - half, middle + half
        free = (side for side, spans in taken.items() if all(right <= a or b <= left for a, b in spans))
        if side := next(free, None):
            taken[side].append((left, right))
        placed.append(mark._replace(label_x=middle, side=side))
    return sorted(placed, key=lambda mark: mark.x)
