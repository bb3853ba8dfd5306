"""The one reader of stored diffs (see `touchlog_adapters.diffs`), and the way from lines to a diff."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from touchlog.lines.align import aligned
from touchlog.lines.rewrites import gist
from touchlog.lines.text import UNENDED

UNKNOWN = "\ud801"
"""Begins a line that stands in for one whose text no record shows."""
UNKNOWN_MANY = "\ud801*"
"""Begins one that stands in for any number of them."""

_CONTEXT = 3
_PLACE = re.compile(r"@@ -[\d,]+ \+(\d{1,9})(,0)?")


class DiffHunk(NamedTuple):
    kind: Literal["lines", "excerpt", "whole"]
    """The first and last line of an excerpt may be parts of lines."""
    before: list[str]
    after: list[str]
    place: int | None = None
    """The index at which it begins, once the hunks before it are applied."""


@functools.lru_cache(maxsize=512)
def hunks_in(diff: str | None) -> list[DiffHunk]:
    hunks = []
    for part in f"\n{diff or ''}".removesuffix("\n").split("\n@@")[1:]:
        rest, *marked = part.split("\n")
        header, place = f"@@{rest}", _PLACE.match(f"@@{rest}")
        hunks.append(
            DiffHunk(
                "whole" if is_whole(header) else "excerpt" if header == "@@ excerpt @@" else "lines",
                [line[1:] for line in marked if not line.startswith(("+", "\\"))],
                [line[1:] for line in marked if not line.startswith(("-", "\\"))],
                max(int(place[1]) - (not place[2]), 0) if place else None,
            )
        )
    return hunks


def is_whole(diff: str | None) -> bool:
    """Whether it gives the file's whole text, and nothing of what the file held before."""
    return (diff or "").startswith("@@ -0,0 ")


def gists_in(diff: str | None, mark: Literal["+", "-"]) -> set[str]:
    """Of the lines that it adds or removes."""
    return {gist(line[1:]) for line in (diff or "").split("\n") if line.startswith(mark)} - {""}


def in_notebook(cell: DiffHunk) -> list[DiffHunk]:
    """A change to a cell's source, in both forms that a notebook's JSON has: lines, or one string."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def as_list(lines: list[str]) -> list[str]:
        return [quoted(f"{line}\n") for line in lines[:-1]] + [quoted(line) for line in lines[-1:]]

    def as_string(lines: list[str]) -> list[str]:
        return ['"source": ' + quoted("\n".join(lines))]

    return [DiffHunk("lines", form(cell.before), form(cell.after)) for form in (as_list, as_string)]


def diff_between(old: list[str], new: list[str]) -> str:
    """Unknown lines are never shown, and a hunk below an unknown number of them has no line numbers."""
    rows = list(_marked(old, new))
    changed = [n for n, row in enumerate(rows) if row.mark != " "]
    near = {n for row in changed for n in range(max(row - _CONTEXT, 0), min(row + _CONTEXT + 1, len(rows)))}
    groups: list[list[_Row]] = []
    shown = [n for n in sorted(near) if not rows[n].text.startswith(UNKNOWN)]
    for previous, n in zip([None, *shown], shown, strict=False):
        if previous != n - 1:
            groups.append([])
        groups[-1].append(rows[n])
    numbered = next((n for n, line in enumerate(old) if line.startswith(UNKNOWN_MANY)), len(old))
    return "".join(
        _hunk(group, is_numbered=group[0].old <= numbered)
        for group in groups
        if any(row.mark != " " for row in group)
    )


class _Row(NamedTuple):
    mark: str
    text: str
    old: int
    new: int
    """How many lines of each text precede it."""


def _marked(old: list[str], new: list[str]) -> Iterator[_Row]:
    i = j = 0
    for a, b, size in aligned(old, new):
        yield from (_Row("-", old[n], n, j) for n in range(i, a))
        yield from (_Row("+", new[n], a, n) for n in range(j, b))
        is_long = size >= 4 * _CONTEXT  # its middle is never shown
        kept = [*range(_CONTEXT + 1), *range(size - _CONTEXT - 1, size)] if is_long else range(size)
        yield from (_Row(" ", new[b + n], a + n, b + n) for n in kept)
        i, j = a + size, b + size


def _hunk(rows: list[_Row], is_numbered: bool) -> str:
    old, new = (sum(row.mark != other for row in rows) for other in "+-")
    place = f" -{rows[0].old + bool(old)},{old} +{rows[0].new + bool(new)},{new} @@" if is_numbered else ""
    return "\n".join([f"@@{place}", *(row.mark + row.text.removesuffix(UNENDED) for row in rows), ""])
