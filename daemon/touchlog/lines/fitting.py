"""Fit chosen lines to neighbours that they have never had: their indentation, and the comma between them."""

import functools
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from touchlog.lines.align import is_telling
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, file_of, indentation, is_text
from touchlog.lines.weave import Line, Weave, step_of

_OPENING = "{[(:"


class _Shift(NamedTuple):
    """What a line began with at some time, and what it begins with now."""

    old: str
    new: str
    is_wrapped: bool
    """A change put it under a new head."""


def fitted_file(weave: Weave, chosen: set[Line], is_on_disk: bool) -> File | None:
    """The file with the chosen lines. In the index, older lines keep their older indentation."""
    lines = weave.in_order(chosen)
    texts = _as_indented_now(lines) if is_on_disk else [line.text for line in lines]
    above_now = {below: above for above, below in pairwise(weave.present)}
    for n, (line, below) in enumerate(pairwise(lines)):
        usual = above_now.get(below)
        if usual and usual is not line and (_has_moving_comma(line) or _has_moving_comma(usual)):
            texts[n] = _ended_like(texts[n], usual.text)
    return file_of(texts)


def _has_moving_comma(line: Line) -> bool:
    """As in JSON, where all but the last of a list have one."""
    rewrite = line.removed_by if line.removed_by and line.removed_by.is_rewrite else None
    spellings = [*line.spellings(), *(rewrite.added if rewrite else ())]
    texts = {one.text.strip() for one in spellings}
    return any(f"{text}," in texts for text in texts)


def _ended_like(text: str, other: str) -> str:
    words, model = text.rstrip(), other.rstrip()
    is_sibling = is_text(text) and _margin(text) == _margin(other)
    if not is_sibling or not words or not model or words[-1] in _OPENING or model[-1] in _OPENING:
        return text
    return words.removesuffix(",") + "," * model.endswith(",") + text.removeprefix(words)


def _as_indented_now(lines: list[Line]) -> list[str]:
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
    return texts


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
