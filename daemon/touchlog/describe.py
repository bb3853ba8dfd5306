"""The words for stored rows that the command line, the viewer and exports have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING

from touchlog.text import SHORT_ID, local_time, short_path

if TYPE_CHECKING:  # `status` needs no store, and starts sooner without
    from touchlog.store.connection import Row


def doubt(touch: Row) -> str | None:
    """The mark of a touch that is less than certain."""
    if touch.get("via") == "observed":
        return "observed"
    return "likely" if touch.get("confidence") == "likely" else None


def describe_op(touch: Row) -> str:
    return f"{touch['op']} ({mark})" if (mark := doubt(touch)) else str(touch["op"])


def describe_path(touch: Row, base: str | None) -> str:
    path = short_path(touch["path"], base)
    return f"{short_path(touch['from_path'], base)} → {path}" if touch["from_path"] else path


def describe_lines(touch: Row) -> str:
    return " ".join(f"{sign}{touch[key]}" for sign, key in (("+", "added"), ("-", "removed")) if touch[key])


def describe_change(touch: Row, base: str | None) -> str:
    return f"{describe_op(touch)} {describe_path(touch, base)} {describe_lines(touch)}".strip()


def describe_conflict(conflict: Row, base: str | None = None) -> str:
    return f"conflict: {short_path(conflict['path'], base)} by {' and '.join(parties(conflict))}"


def parties(conflict: Row) -> list[str]:
    return [f"{session['agent']} {session['id'][:SHORT_ID]}" for session in conflict["sessions"]]


def describe_span(session: Row) -> str:
    start, end = session["started_at"], session["updated_at"]
    return f"{local_time(start)} to {local_time(end)}" if start else ""


def describe_tokens(usage: list[Row]) -> str:
    def total(name: str) -> int:
        return sum(row[f"{name}_tokens"] for row in usage)

    cached = total("cache_read") + total("cache_write")
    return f"{total('input'):,} in, {total('output'):,} out, {cached:,} cached" if usage else ""
