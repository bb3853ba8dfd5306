"""Every line that a file has had, in one order, with the change that added it and the one that removed it.

Any mix of those changes is then a choice of lines. Unlike a three-way merge, it has no trouble with
changes to neighbouring lines.
"""

import functools
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from touchlog.provenance.matching import Run, is_telling, shared_runs
from touchlog.worktree.alignment import aligned
from touchlog.worktree.layout import pieces_laid_out

NOBODY = 0
"""In place of a touch's id: the text that was there at first, and whatever no record explains."""


@dataclass(eq=False)
class Hunk:
    """Neighbouring lines that one change replaced."""

    change: int
    added: list["Line"] = field(default_factory=list)
    removed: list["Line"] = field(default_factory=list)
    neighbours: list["Line"] = field(default_factory=list)
    """The unchanged lines just above and below it."""
    laid_out: list["Line"] = field(default_factory=list)
    """If it changed only the layout, the lines whose text it holds, or between which it put blank ones."""

    @property
    def is_loose(self) -> bool:
        """It holds a line like one of its neighbours, so its edges could have been drawn elsewhere."""
        return any(own.text == line.text for line in self.neighbours for own in self.added + self.removed)


@dataclass(eq=False, slots=True)
class Line:
    text: str
    added_by: Hunk
    removed_by: Hunk | None = None
    """None while the file has the line."""
    returned_from: Hunk | None = None
    """The hunk that had removed it before it came back, as it does with a stash or an undo."""


class Weave:
    def __init__(self, texts: list[str]) -> None:
        self._origin = Hunk(NOBODY)
        self.lines = [Line(text, self._origin) for text in texts]
        self.hunks: list[Hunk] = []
        self._present: list[Line] | None = None
        self._texts: list[str] = []

    def present(self) -> list[Line]:
        """The lines that the file has now."""
        if self._present is None:
            self._present = [line for line in self.lines if not line.removed_by]
            self._texts = [line.text for line in self._present]
        return self._present

    def texts(self, chosen: Collection[Line] | None = None) -> list[str]:
        """Of the chosen lines, or of the present ones."""
        if chosen is not None:
            return [line.text for line in self.lines if line in chosen]
        self.present()
        return self._texts

    def original(self) -> set[Line]:
        return {line for line in self.lines if line.added_by is self._origin}

    def apply(self, texts: list[str], change: int, last: int = 0) -> None:
        """A recorded change leaves the file with these lines. It left the `last` lines alone.

        Only the part that differs is visited, with one line on either side, since a file may be long.
        """
        present, runs = self.present(), self._aligned(texts, last)
        if texts == self._texts:
            return
        head = max((run.size - 1 for run in runs if run.a == run.b == 0), default=0)
        ends = (len(present), len(texts))
        tail = max((run.size - 1 for run in runs if (run.a + run.size, run.b + run.size) == ends), default=0)
        start = self.lines.index(present[head]) if head else 0
        end = self.lines.index(present[-tail - 1], start) + 1 if tail else len(self.lines)
        part, new = self.lines[start:end], texts[head : len(texts) - tail]
        matched = {
            n - head: present[n + run.a - run.b]
            for run in runs
            for n in range(max(run.b, head), min(run.b + run.size, head + len(new)))
        }
        self._become(part, _weave_in(part, new, matched), change)
        self.lines[start:end] = part
        kept = [line for line in part if not line.removed_by]
        self._present, self._texts = present[:head] + kept + present[len(present) - tail :], texts

    def is_written_again(self, hunk: Hunk, apart_from: Collection[int]) -> bool:
        """Whether a later change put the very lines that this one only removed into the same place."""
        if hunk.added:
            return False
        later = {
            other for other in self.hunks[self.hunks.index(hunk) + 1 :] if other.change not in apart_from
        }
        texts = [line.text for line in hunk.removed]
        place = self.lines.index(hunk.removed[0])
        above, below = (
            [line for line in side if not line.removed_by]
            for side in (self.lines[:place], self.lines[place:])
        )
        return any(map(is_telling, texts)) and any(
            [line.text for line in lines if line.added_by in later] == texts
            for lines in (above[-len(texts) :], below[: len(texts)])
        )

    def tangles(self, chosen: set[Line]) -> Iterator[tuple[Hunk, Line]]:
        """The chosen lines that lie within a loose hunk's added or removed lines, none of which is chosen.

        Had that hunk's edges been drawn elsewhere, such a line would stand in another place.
        """
        index = {line: n for n, line in enumerate(self.lines)}
        for hunk in (hunk for hunk in self.hunks if hunk.is_loose):
            for side in (side for side in (hunk.added, hunk.removed) if side and chosen.isdisjoint(side)):
                within = self.lines[index[side[0]] : index[side[-1]]]
                yield from ((hunk, line) for line in within if line in chosen and line.added_by is not hunk)

    def observe(self, texts: list[str]) -> bool:
        """The file was seen with these lines. Return whether that differs from what the changes gave."""
        if texts == self.texts():
            return False
        self._become(self.lines, self.find(texts), NOBODY)
        self._present = None
        return True

    def find(self, texts: list[str], unlikely: Collection[int] = ()) -> set[Line]:
        """The lines of another version of the file, such as the index's. Unknown ones are woven in.

        Where it can be explained without the `unlikely` changes, it is.
        """
        if texts == self.texts(original := self.original()):
            return original
        for barred in (unlikely, ()) if unlikely else [()]:
            if (chosen := self._as_choice(texts, barred)) is not None:
                return chosen
        present = self.present()
        matched = {run.b + n: present[run.a + n] for run in self._aligned(texts) for n in range(run.size)}
        unique = {text for text, count in Counter(texts).items() if count == 1 and is_telling(text)}
        for gap, span in list(_gaps(self.lines, matched, len(texts))):
            gone = [line for line in gap if line.removed_by]
            seen = texts[span.start : span.stop]
            runs = shared_runs(seen, [line.text for line in gone])
            # A common line among new ones, such as a brace, is no sign that a removed one has come back.
            is_all_back = sum(run.size for run in runs) == len(seen)
            for run in runs:
                if is_all_back or not unique.isdisjoint(seen[run.a : run.a + run.size]):
                    matched.update({span.start + run.a + n: gone[run.b + n] for n in range(run.size)})
        return _weave_in(self.lines, texts, matched)

    def hunks_of(self, changes: Collection[int], formatters: Collection[int] = (NOBODY,)) -> list[Hunk]:
        """Their hunks, and those in which `formatters` only laid out the lines of those, oldest first."""
        found: dict[Hunk, None] = {}
        for hunk in self.hunks:
            is_layout = hunk.change in formatters and hunk.laid_out
            if hunk.change in changes or (
                is_layout and all(line.added_by in found for line in hunk.laid_out)
            ):
                found[hunk] = None
        return list(found)

    def revert(self, change: int) -> None:
        """The change was undone or thrown away."""
        reversal, self._present = Hunk(NOBODY), None
        for hunk in reversed(self.hunks_of([change])):
            for line in hunk.added:
                line.removed_by = line.removed_by or reversal
            for line in hunk.removed:
                if line.removed_by is hunk:
                    line.returned_from, line.removed_by = hunk, None

    def _aligned(self, texts: list[str], last: int = 0) -> list[Run]:
        """The runs of present lines that these texts still have."""
        present = self.present()

        def is_seam(n: int) -> bool:
            hunk = present[n].added_by if 0 < n < len(present) else self._origin
            return hunk is self._origin or hunk is not present[n - 1].added_by

        return aligned(self.texts(), texts, is_seam, last)

    def _become(self, lines: list[Line], chosen: set[Line], change: int) -> None:
        """Of these lines the file now has the chosen ones. What that changes becomes hunks of `change`."""
        hunk, above, known = None, None, len(self.hunks)
        is_back = functools.cache(lambda earlier: _is_back(earlier, chosen))
        for line in lines:
            if (line in chosen) == (not line.removed_by):
                if not line.removed_by:
                    if hunk:
                        hunk.neighbours.append(line)
                    hunk, above = None, line
                continue
            earlier = line.returned_from if change == NOBODY and line not in chosen else None
            if earlier and is_back(earlier):
                line.removed_by = earlier
                continue
            if not hunk:
                self.hunks.append(hunk := Hunk(change, neighbours=[above] if above else []))
            if line not in chosen:
                line.removed_by = hunk
                hunk.removed.append(line)
            elif line.removed_by is line.added_by:  # it has just been woven in
                line.added_by, line.removed_by = hunk, None
                hunk.added.append(line)
            else:
                line.returned_from, line.removed_by = line.removed_by, None
        self.hunks[known:] = [piece for hunk in self.hunks[known:] for piece in _split_by_layout(lines, hunk)]

    def _as_choice(self, texts: list[str], barred: Collection[int]) -> set[Line] | None:
        """If whole hunks, each in or out, give exactly these texts. That settles which of equal lines."""
        blocks = [
            list(lines) for _, lines in groupby(self.lines, lambda line: (line.added_by, line.removed_by))
        ]
        # For each number of texts that the blocks so far can give, the best choice, as a bit for each block.
        choices = {0: 0}
        for number, block in enumerate(blocks):
            if block[0].added_by.change in barred:
                continue
            own = [line.text for line in block]
            is_present = not block[0].removed_by
            is_optional = not is_present or block[0].added_by is not self._origin
            following: dict[int, int] = {}
            for position, choice in choices.items():
                end = position + len(own)
                taken = {end: choice | 1 << number} if texts[position:end] == own else {}
                left = {position: choice} if is_optional else {}
                for reached, longer in (taken | left if is_present else left | taken).items():
                    following.setdefault(reached, longer)
            choices = following
        if (best := choices.get(len(texts))) is None:
            return None
        return {line for number, block in enumerate(blocks) if best >> number & 1 for line in block}


def _weave_in(lines: list[Line], texts: list[str], matched: dict[int, Line]) -> set[Line]:
    """Add a line, which the file does not have yet, for each unmatched text. Return the lines of all texts.

    A new line goes right after the one that it replaces, so that nothing can come between the two.
    """
    chosen, absent = set(matched.values()), Hunk(NOBODY)
    has_successor = functools.cache(lambda hunk: hunk and hunk.added and _is_back(hunk, chosen))
    woven: list[Line] = []
    for gap, span in _gaps(lines, matched, len(texts)):
        if gap or span:
            new = [Line(texts[n], absent, absent) for n in span]
            chosen.update(new)
            replaced = [line for line in gap if not (line.removed_by or has_successor(line.returned_from))]
            if len(replaced) == len(new):
                after = {old: [line] for old, line in zip(replaced, new, strict=True)}
            else:
                after = dict.fromkeys(replaced[-1:], new)
            woven += [] if replaced else new
            woven += (one for line in gap for one in (line, *after.get(line, ())))
        if span.stop in matched:
            woven.append(matched[span.stop])
    lines[:] = woven
    return chosen


def _gaps(lines: list[Line], matched: dict[int, Line], length: int) -> Iterator[tuple[list[Line], range]]:
    """Before each matched line and at the end: the weave's other lines, and the texts' other indexes."""
    index_of = {line: n for n, line in matched.items()}
    gap: list[Line] = []
    start = 0
    for line in lines:
        if line in index_of:
            yield gap, range(start, index_of[line])
            gap, start = [], index_of[line] + 1
        else:
            gap.append(line)
    yield gap, range(start, length)


def _split_by_layout(lines: list[Line], hunk: Hunk) -> list[Hunk]:
    """Split a hunk that only changed the layout, so that each author's lines can go their own way."""
    pieces = pieces_laid_out([line.text for line in hunk.removed], [line.text for line in hunk.added])
    if len(pieces) < 2:
        hunk.laid_out = (hunk.removed or hunk.neighbours) if pieces else []
        return [hunk]
    hunks = [
        Hunk(hunk.change, hunk.added[new], hunk.removed[old], laid_out=hunk.removed[old])
        for old, new in pieces
    ]
    for piece in hunks:
        for line in piece.added:
            line.added_by = piece
        for line in piece.removed:
            line.removed_by = piece
    if any(len(piece.added) != len(piece.removed) for piece in hunks):
        moved, after = set(hunk.added), {piece.removed[-1]: piece.added for piece in hunks}
        lines[:] = [one for line in lines if line not in moved for one in (line, *after.get(line, ()))]
    return hunks


def _is_back(hunk: Hunk, chosen: set[Line]) -> bool:
    """Whether the lines that a hunk added are among the chosen, or those that later took their place."""
    hunks = [hunk]
    for one in hunks:
        for line in (line for line in one.added if line not in chosen):
            if not line.returned_from:
                return False
            if line.returned_from not in hunks:
                hunks.append(line.returned_from)
    return True
