"""A line that comes back must be indented as its neighbours are now, and not as they were when it left."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.lines.align import is_telling
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, file_of, indentation, is_text
from touchlog.lines.weave import Line, Weave, step_of


class _Shift(NamedTuple):
    """What a line began with at some time, and what it begins with now."""

    old: str
    new: str
    is_wrapped: bool
    """A change put it under a new head."""


def file_as_indented_now(weave: Weave, chosen: set[Line]) -> File | None:
    lines = weave.in_order(chosen)
    last_shift = max((line.added_by.step for line in lines if line.source), default=0)

    @functools.cache
    def shifts_since(step: int) -> list[_Shift | None]:
        return [_shift(line, step) for line in lines]

    scale_since = functools.cache(lambda step: _scale(shifts_since(step)))
    texts = []
    for n, line in enumerate(lines):
        text, step = line.text, step_of(line.removed_by)
        if not line.is_present and step < last_shift and is_text(text) and text.strip():
            shifts, old = shifts_since(step), _margin(text)
            above, below = _sibling(reversed(shifts[:n]), old), _sibling(shifts[n + 1 :], old)
            if above is not None and above == below:
                text = above + text.removeprefix(old)
            elif scale := scale_since(step):
                text = old.replace(scale.old, scale.new) + text.removeprefix(old)
        texts.append(text)
    return file_of(texts)


def _margin(text: str) -> str:
    return text[: indentation(text)]


def _shift(line: Line, step: int) -> _Shift | None:
    """None for a line that says nothing of indentation: a newer one, or one that was broken up or joined."""
    then = next((one for one in line.spellings() if one.added_by.step <= step), None)
    if not then or not line.is_present or not is_text(line.text) or not is_telling(line.text):
        return None
    if gist(then.text) != gist(line.text):
        return None
    since = (one.added_by for one in line.spellings() if one.added_by.step > step)
    is_wrapped = any(not other.is_rewrite for hunk in since for other in hunk.group or ())
    return _Shift(_margin(then.text), _margin(line.text), is_wrapped)


def _sibling(shifts: Iterable[_Shift | None], margin: str) -> str | None:
    """The margin that the nearest line of the same block has now."""
    nearest = next((shift for shift in shifts if shift and len(shift.old) <= len(margin)), None)
    return nearest.new if nearest and nearest.old == margin else None


def _scale(shifts: list[_Shift | None]) -> _Shift | None:
    """What has become of one level of indentation, if most of the file has changed in that way."""
    indented = [shift for shift in shifts if shift and shift.old and not shift.is_wrapped]
    changed = [shift for shift in indented if shift.old != shift.new]
    if not (unit := min(changed, key=lambda shift: len(shift.old), default=None)):
        return None
    fitting = sum(shift.old.replace(unit.old, unit.new) == shift.new for shift in changed)
    return unit if fitting * 2 > len(indented) else None
