"""Fit chosen lines to neighbours that they have never had: their indentation, and how they end."""

import functools
import re
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import NamedTuple

from touchlog.lines.align import is_telling
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, file_of, indentation, is_text
from touchlog.lines.weave import Line, Weave, step_of

_OPENING, _CLOSING = set("{[(:"), ("}", "]", ")")
_ENDING = re.compile(r"""(.{0,2000}?)(,|;| ?\\)?((?: +(?:--|//|#) [^"'`]*)?\s{0,200})""", re.DOTALL)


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
    above_now = {below: above for above, below in pairwise([*weave.present, None])}
    for n, (line, below) in enumerate(pairwise([*lines, None])):
        usual = above_now.get(below)
        if line and usual and usual is not line and is_text(line.text) and is_text(usual.text):
            is_last = below is not None and below.text.lstrip().startswith(_CLOSING)
            texts[n] = _ended_like(texts[n], line, usual, is_last)
    return file_of(texts)


class _Parts(NamedTuple):
    words: str
    ending: str
    rest: str
    """A comment, and what ends the line."""


def _parts(text: str) -> _Parts:
    match = _ENDING.fullmatch(text)
    return _Parts(*match.groups(default="")) if match else _Parts(text, "", "")


def _ended_like(text: str, line: Line, usual: Line, is_last: bool) -> str:
    """In JSON all but the last of a list have a comma, and in a call chain only the last has a semicolon."""
    own, model = _parts(text), _parts(usual.text)
    if not own.words.strip() or not model.words.strip() or {own.words[-1], model.words[-1]} & _OPENING:
        return text
    endings = {own.ending.strip(), model.ending.strip()} - {""}
    has_moved = _has_moving_ending(line) or _has_moving_ending(usual)
    if endings == {","}:
        is_positional = _margin(text) == _margin(usual.text) and (has_moved or (is_last and not model.ending))
    elif endings == {";"}:
        is_positional = has_moved and model.words.lstrip().startswith(".")
    else:
        is_positional = has_moved and endings == {"\\"}
    return own.words + model.ending + own.rest if is_positional else text


def _has_moving_ending(line: Line) -> bool:
    rewrite = line.removed_by if line.removed_by and line.removed_by.is_rewrite else None
    forms = {_parts(one.text.lstrip()) for one in (*line.spellings(), *(rewrite.added if rewrite else ()))}
    return any(a.words == b.words and a.ending != b.ending for a, b in combinations(forms, 2))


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
