"""Would a choice of lines put one of them under another head than its author did?

A line's head is the nearest line above it that is indented less: its `if`, its function, its class.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from touchlog.lines.align import is_telling
from touchlog.lines.choosing import BlockedError, Obstacle
from touchlog.lines.rewrites import gist, opened
from touchlog.lines.text import File, indentation, is_text, split
from touchlog.lines.weave import NOBODY, Hunk, Line, Way, Weave

_INDENTATION_MATTERS = (".py", ".pyi", ".yaml", ".yml", ".nim", ".sass", ".pug", ".haml", ".coffee")
_SECTION = re.compile(r"""\[\[?[A-Za-z][\w.:"' -]*\]\]?\s*$""")  # of TOML and INI
_DECORATOR = re.compile(r"\s*(?:@[\w.]+(?:\(.*\))?|#\[.*\])\s*$")
_MARKER = re.compile(r"([<>])\1{6}(?: |\r?$)")


def check_meaning(weave: Weave, start: set[Line], chosen: set[Line], own: list[Hunk]) -> None:
    """`chosen` is what making these hunks, or taking them back, makes of the lines `start`."""
    lines = weave.in_order(chosen)
    heads, present_heads = dict(_heads(lines)), dict(_heads(weave.present))
    moved_at = {line.place: hunk.step for hunk in reversed(own) for line in (*hunk.added, *hunk.removed)}
    for line, head in heads.items():
        if line in present_heads:
            usual = present_heads[line]
            if (head and head.place) == (usual and usual.place):
                continue
            # The hunks may have put older lines under another head. Only a younger line was written for it.
            steps = [moved_at[one.place] for one in (head, usual) if one and one.place in moved_at]
            if _born(line) >= min(steps, default=_born(line) + (line in start)):
                raise BlockedError(Obstacle.MEANING, line, (line if line in start else usual or line).author)
        elif line not in start and head and head in start and (remover := line.removed_by):
            is_under_newer_head = not remover.is_rewrite and _born(head.place) > remover.step
            if is_under_newer_head:
                raise BlockedError(Obstacle.MEANING, head, head.author)
    last_step = max((hunk.step for hunk in own if not hunk.is_rewrite), default=weave.steps)
    _check_brackets(weave, lines, last_step)
    _check_surroundings(heads, chosen - start, lines, own)
    _check_decorators(weave, lines, start)
    _check_edges(weave, start, chosen)
    _check_markers(weave, start ^ chosen)
    for line in chosen - start:
        if _MARKER.match(line.text) and not line.author and not weave.is_committed(line):
            raise BlockedError(Obstacle.RESOLVED, line, NOBODY)


def is_nested_anew(old: File, new: File) -> bool:
    """Whether a line has gone into or out of a block, in a language where no formatter does that."""
    if not new.name.endswith(_INDENTATION_MATTERS):
        return False
    before, after = _heads_by_gist(old), _heads_by_gist(new)
    pairs = ((before[key], after[key]) for key in before.keys() & after.keys())
    return any(not (a and b and (a.startswith(b) or b.startswith(a))) for a, b in pairs if a != b)


def _heads_by_gist(file: File) -> dict[str, str]:
    """Of the lines that occur once, and outside brackets."""
    origin = Hunk(NOBODY, Way.UNKNOWN, 0)
    lines = [Line(text, origin) for text in split(file.text) if not text.lstrip().startswith("#")]
    depths, counts = _depths(lines), Counter(gist(line.text) for line in lines)
    return {
        gist(line.text): gist(head.text) if head else ""
        for line, head in _heads([line for line in lines if not depths[line]])
        if counts[gist(line.text)] == 1
    }


def _heads(lines: list[Line]) -> Iterator[tuple[Line, Line | None]]:
    """The line that ends a long signature heads nothing."""
    above: list[tuple[int, Line]] = []
    for line in lines:
        text = line.text
        if is_text(text) and is_telling(text) and not text.lstrip().startswith((")", "]")):
            depth = -1 if _SECTION.match(text) else indentation(text)
            while above and above[-1][0] >= depth:
                above.pop()
            yield line, above[-1][1] if above else None
            above.append((depth, line))


def _check_brackets(weave: Weave, lines: list[Line], last_step: int) -> None:
    """A line that is younger than all the hunks stays inside just as many brackets."""
    if not (younger := [line for line in lines if _born(line) > last_step and is_telling(line.text)]):
        return
    depths, present = _depths(lines), _depths(weave.present)
    for line in younger if depths[None] == present[None] else ():  # or they hold brackets that are only text
        if depths[line] != present.get(line, depths[line]):
            raise BlockedError(Obstacle.MEANING, line, line.author)


def _depths(lines: list[Line]) -> dict[Line | None, int]:
    """How many brackets are open before each line, and at the end."""
    depths = accumulate((opened(line.text) for line in lines), initial=0)
    return dict(zip([*lines, None], depths, strict=True))


def _born(line: Line) -> int:
    return line.first_spelling.added_by.step


def _check_surroundings(
    heads: dict[Line, Line | None], back: set[Line], lines: list[Line], own: list[Hunk]
) -> None:
    """An indented line does not come back into a block that has been removed since."""
    places = {spelling.place for line in lines for spelling in line.spellings()}
    for hunk in own:
        if not hunk.above or not hunk.above.removed_by or hunk.above.place in places:
            continue
        has_neighbour = hunk.below is not None and hunk.below.place in places
        for line in (*hunk.added, *hunk.removed):
            is_indented = line in heads and indentation(line.text) > 0
            if line in back and not line.is_present and is_indented and not (has_neighbour and heads[line]):
                raise BlockedError(Obstacle.MISSING, hunk.above, hunk.above.removed_by.change)


def _check_decorators(weave: Weave, lines: list[Line], start: set[Line]) -> None:
    """One that was written for a line does not stay when that line goes without a replacement."""
    usual = dict(pairwise(weave.present))
    for line, below in pairwise([*lines, None]):
        if line and _DECORATOR.match(line.text) and (own := usual.get(line)) and _born(own) < _born(line):
            is_replaced = below is not None and (below.place is own.place or not below.is_present)
            if own in start and own is not below and not is_replaced and not _DECORATOR.match(own.text):
                raise BlockedError(Obstacle.MEANING, line, line.author)


def _check_edges(weave: Weave, start: set[Line], chosen: set[Line]) -> None:
    """No line may stay inside a block whose edges could have been drawn elsewhere, without that block.

    A text that really existed may do so.
    """
    index = {line: n for n, line in enumerate(weave)}
    order, present = list(index), set(weave.present)
    for hunk in weave.hunks:
        around = {line.text for line in (hunk.above, hunk.below) if line and line.text.strip()}
        for side in (hunk.added, hunk.removed):
            if len(side) < 2 or not chosen.isdisjoint(side) or around.isdisjoint(line.text for line in side):
                continue
            for line in order[index[side[0]] : index[side[-1]]]:
                is_inside = line in chosen and line.added_by is not hunk and line not in hunk.removed
                if is_inside and not any(line in real and real.isdisjoint(side) for real in (start, present)):
                    raise BlockedError(Obstacle.MEANING, line, line.author if line in start else hunk.change)


def _check_markers(weave: Weave, changed: set[Line]) -> None:
    opened: Line | None = None
    for line in weave:
        if line.is_present and (marker := _MARKER.match(line.text)):
            opened = line if marker[1] == "<" else None
        elif opened and line in changed and opened not in changed:
            raise BlockedError(Obstacle.MARKERS, opened, NOBODY)
