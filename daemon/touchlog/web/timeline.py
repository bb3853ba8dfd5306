"""Lay out the timeline: one lane per session, with every position as a percentage of the width."""

import os
from datetime import datetime
from typing import NamedTuple

from touchlog.store.connection import Row, Store
from touchlog.store.entries import prompts_of
from touchlog.store.overview import touch_marks
from touchlog.store.selection import Filters
from touchlog.store.sessions import LIVE_FOR, list_sessions
from touchlog.text import iso_time, shorten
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


def timeline(db: Store, now: int, span: str, conflicts: list[Row], temporary: bool) -> Row:
    """Without a `span`, it is fitted around the latest stretch of work, however long ago that was."""
    window = Window(now - SPANS[span], now) if span else _fitted(db, now)
    filters = Filters(since=window.start, until=window.end + 1)
    sessions = list_sessions(db, filters._replace(limit=_MAX_LANES + 1))
    shown = sorted(sessions[:_MAX_LANES], key=lambda session: session["started_at"])
    touches = touch_marks(db, [session["id"] for session in shown], filters, temporary)
    contested = {(one["id"], conflict["path"]) for conflict in conflicts for one in conflict["sessions"]}
    for touch in touches:
        touch["contested"] = (touch["session_id"], touch["path"]) in contested
    return {
        "lanes": [_lane(db, session, touches, window) for session in shown],
        "has_more": len(sessions) > _MAX_LANES,
        "ticks": _ticks(window),
        "ended_at": iso_time(window.end) if window.end < now else None,
    }


def _fitted(db: Store, now: int) -> Window:
    latest = list_sessions(db, Filters(until=now + 1, limit=1))
    last = min(as_time(latest[0]["updated_at"]) or now, now) if latest else now
    is_recent = now - last < LIVE_FOR
    recent = list_sessions(db, Filters(since=last - _HOUR, until=last + 1, limit=_MAX_LANES))
    first = min((as_time(session["started_at"]) or last for session in recent), default=last)
    needed = min(((now if is_recent else last) - first) * 1.05, 6 * _HOUR)
    width = next(width for width in _SCALES if width >= needed)
    end = now if is_recent else last + width // 40
    return Window(end - width, end)


def _ticks(window: Window) -> list[Row]:
    """At round times of the local clock, and not so near an edge that the label is cut."""
    step = _SCALES[window.end - window.start]
    offset = datetime.fromtimestamp(window.end / 1000).astimezone().utcoffset()
    shift = int(offset.total_seconds() * 1000) if offset else 0
    form = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < _DAY else "%a %d"
    return [
        {"x": window.x(moment), "label": datetime.fromtimestamp(moment / 1000).strftime(form)}
        for moment in range(window.start + -(window.start + shift) % step, window.end, step)
        if 3 < window.x(moment) < 97
    ]


def _lane(db: Store, session: Row, touches: list[Row], window: Window) -> Row:
    start, end = (window.x(as_time(session[key]) or 0) for key in ("started_at", "updated_at"))
    prompts = [
        prompt | {"x": window.x(moment)}
        for prompt in prompts_of(db, session["id"])
        if (moment := as_time(prompt["at"])) and window.start <= moment <= window.end
    ]
    own = [touch | {"x": window.x(touch["at"])} for touch in touches if touch["session_id"] == session["id"]]
    marks = [_mark(cluster) for cluster in _clusters(own)]
    _place_labels(marks)
    return {
        "session": session,
        "x": start,
        "width": round(max(end - start, 0.3), 2),
        "prompts": [cluster[0] for cluster in _clusters(prompts)],
        "marks": marks,
    }


def _clusters(points: list[Row]) -> list[list[Row]]:
    clusters: list[list[Row]] = []
    for point in sorted(points, key=lambda point: point["x"]):
        if clusters and point["x"] - clusters[-1][0]["x"] < _CLUSTER:
            clusters[-1].append(point)
        else:
            clusters.append([point])
    return clusters


def _mark(touches: list[Row]) -> Row:
    """One dot for touches that are close in time. A contested one speaks for them."""
    lead = next((touch for touch in touches if touch["contested"]), touches[0])
    others = len({touch["path"] for touch in touches}) - 1
    label = shorten(os.path.basename(lead["path"]), 20) + (f" +{others}" if others else "")
    return lead | {"x": touches[0]["x"], "at": iso_time(lead["at"]), "touches": touches, "label": label}


def _place_labels(marks: list[Row]) -> None:
    """Give each mark a `side` for its label, or None where there is no room. Conflicts choose first."""
    taken: dict[str, list[tuple[float, float]]] = {"above": [], "below": []}
    for mark in sorted(marks, key=lambda mark: not mark["contested"]):
        half = (len(mark["label"]) + 1) * _LETTER / 2
        mark["label_x"] = round(min(max(mark["x"], half), 100 - half), 2)
        left, right = mark["label_x"] - half, mark["label_x"] + half
        free = (side for side, spans in taken.items() if all(right <= a or b <= left for a, b in spans))
        mark["side"] = next(free, None)
        if mark["side"]:
            taken[mark["side"]].append((left, right))
