"""Add a change to a weave: given the file's new lines, work out which of them are really new.

A line that differs from the present text is tried as each of these, in turn:

1. an earlier line that has come back to its place;
2. a rewrite of the lines that it replaces;
3. a line that was moved here, or a stray that has arrived;
4. a new line, whose author is the change.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from touchlog.lines import strays
from touchlog.lines.align import aligned, is_telling, shared_runs
from touchlog.lines.literals import means_the_same
from touchlog.lines.rewrites import gaps, gist, in_step, is_import, rewritten_pieces
from touchlog.lines.strays import Arrival, Passage, Strays
from touchlog.lines.subsets import as_choice
from touchlog.lines.text import indentation, is_header, is_text
from touchlog.lines.weave import NOBODY, REWRITING, THROWING, Hunk, Line, Maker, Way, Weave, step_of

_NEAR = 20  # lines; a single line that moves further is a new one, unless it is an import
_AUTHORED = (Way.EDIT, *THROWING)


class Found(NamedTuple):
    """Another version of the file, such as the index's."""

    lines: set[Line]
    displaced: set[Line]
    """The present lines in whose place it has lines that the weave never saw."""


@dataclass(eq=False)
class _Part:
    """Present lines that are going, and the indexes of the lines that are new in their place."""

    old: list[Line]
    new: range
    is_rewrite: bool = False
    hunks: list[Hunk] = field(default_factory=list)


class Loom:
    """A weave, and what is needed to go on with it."""

    def __init__(self) -> None:
        self.weave = Weave()
        self.strays = Strays()
        self.retyped = Strays()
        """The lines that changes without a place only rewrote or moved."""
        self._commits: dict[int, list[Line]] = {}
        self.weight_gone: Counter[int] = Counter()
        """By a step's number, how many characters of text it took out."""

    def change(self, texts: list[str], maker: Maker, last: int = 0) -> None:
        """The file now has these lines. The change is known to have left the `last` ones alone."""
        if texts != self.weave.texts:
            step = _Step(self, texts, maker)
            step.match(last)
            step.finish()
            self.weave.present, self.weave.texts = step.chosen(), texts

    def choose(self, lines: list[Line], maker: Maker) -> None:
        """The file now has just these lines of the weave."""
        step = _Step(self, [line.text for line in lines], maker)
        step.take(lines)
        step.finish()
        self.weave.present, self.weave.texts = lines, step.texts

    def commit(self, texts: list[str], is_new: bool) -> list[Line]:
        """HEAD now has these lines, by a new commit or some other move.

        The work tree presumably follows it, and keeps whatever was not committed.
        """
        weave = self.weave
        lines = as_choice(weave, texts)
        key = hash(tuple(texts))
        if lines is None:
            step = _Step(self, texts, Maker(Way.UNKNOWN if is_new else Way.GIT), is_commit=True)
            earlier = None if is_new else self._commits.get(key)
            if earlier and [line.text for line in earlier] == texts:
                step.take(earlier)
            else:
                step.match(0)
            step.finish()
            lines = step.chosen()
            weave.present = [line for line in weave if line.is_present]
            weave.texts = [line.text for line in weave.present]
        committed = frozenset(lines)
        for line in weave.committed - committed if is_new else ():
            line.is_sealed = True
        weave.committed, self._commits[key] = committed, lines
        return lines

    def find(self, texts: list[str]) -> Found:
        """Lines that the weave lacks are woven in, but the file stays as it is."""
        weave = self.weave
        if (lines := as_choice(weave, texts)) is not None:
            return Found(set(lines), set())
        step = _Step(self, texts, Maker(Way.GIT))
        step.match(0)
        parts = step.link_new_lines(step.segments())
        return Found(set(step.chosen()), {line for part in parts if part.new for line in part.old})


class _Step:
    def __init__(self, loom: Loom, texts: list[str], maker: Maker, is_commit: bool = False) -> None:
        self._loom, self._weave, self._maker, self._is_commit = loom, loom.weave, maker, is_commit
        self.texts = texts
        self._lines: list[Line | None] = []
        """The line for each text, as far as it is known yet."""
        self._blocks: list[range] = []
        """The stretches of the new text outside of which nothing has changed."""
        self._weave.steps += 1
        self._unsorted = self._hunk(NOBODY)

    def chosen(self) -> list[Line]:
        return list(filter(None, self._lines))

    def take(self, lines: list[Line]) -> None:
        self._lines, self._blocks = list(lines), [range(1, len(lines))]

    def match(self, last: int) -> None:
        """Find the present lines that stay, and the earlier ones that come back."""
        present, lines = self._weave.present, self._lines

        def is_seam(n: int) -> bool:
            if not 0 < n < len(present):
                return True
            return present[n].added_by is not present[n - 1].added_by or present[n].added_by.step <= 1

        end, old = 0, self._weave.texts
        for a, b, size in in_step(old, self.texts, aligned(old, self.texts, is_seam, last)):
            if a > end or b > len(lines):
                self._blocks.append(range(len(lines), b))
            lines += [None] * (b - len(lines)) + present[a : a + size]
            end = a + size
        self._bring_back()

    def segments(self) -> list[_Part]:
        """Between each two known lines, what goes and what is new."""
        parts = []
        for block in self._blocks:
            known = [n for n in block if self._lines[n]]
            for start, stop in zip([block.start, *(n + 1 for n in known)], [*known, block.stop], strict=True):
                old = [line for line in self._gap(start, stop) if line.is_present]
                if old or stop > start:
                    parts.append(_Part(old, range(start, stop)))
        return parts

    def link_new_lines(self, segments: list[_Part]) -> list[_Part]:
        """Split the segments into rewrites and the rest, and give each new text its place in the weave."""
        parts = []
        for segment in segments:
            old, new = segment.old, segment.new
            texts = [line.text for line in old], self.texts[new.start : new.stop]
            pieces = rewritten_pieces(*texts, self._maker.way)
            cursor = self._line(new.start - 1)
            for gap, piece in zip(gaps(pieces, len(old), len(new)), [*pieces, None], strict=True):
                for lines, places in filter(None, (gap, piece)):
                    if lines or places:
                        part = _Part(old[lines.start : lines.stop], new[places.start : places.stop])
                        part.is_rewrite = (lines, places) == piece
                        cursor = self._link(part, cursor)
                        parts.append(part)
        return parts

    def finish(self) -> None:
        segments = self.segments()
        back = [line for block in self._blocks for n in block if (line := self._lines[n])]
        back = [line for line in back if not line.is_present]
        if self._is_commit:  # a commit does not bring back what was removed and not yet committed
            back = [line for line in back if line not in self._weave.committed and not _is_edited_out(line)]
        for line in back:
            if not line.returned_from or not _is_mere_absence(line.removed_by):
                line.returned_from = line.removed_by
            line.removed_by, line.is_present = None, True
            line.is_sealed = self._maker.way is Way.DISCARD
        for line in (line for segment in segments for line in segment.old):
            line.is_present = False
        rewrites = {line.added_by for line in back if line.added_by.is_rewrite}
        for hunk in rewrites:  # whatever has happened to them since, it is this that takes their place
            for line in (line for line in hunk.removed if not line.is_present and not line.removed_by):
                line.returned_from = hunk
        for segment in segments if self._maker.way not in _AUTHORED else ():
            segment.old = [line for line in segment.old if not self._leaves_again(line)]
        parts = self.link_new_lines(segments)
        for part in parts:
            if part.is_rewrite:
                part.hunks.append(self._rewrite(part.old, list(part.new)))
        rest = [part for part in parts if not part.is_rewrite]
        self._place_moved_lines(rest)
        self._name_rewriters(parts)
        self._add_real_hunks(rest, has_rewrites=len(rest) < len(parts))
        self._group_indented(parts)
        if back and self._maker.way in _AUTHORED:
            self._weave.hunks.append(Hunk(self._maker.change, self._maker.way, self._weave.steps, added=back))

    # Lines that come back

    def _bring_back(self) -> None:
        """A common line among new ones, such as a brace, is no sign that a removed one has come back."""
        proposals: list[tuple[int, list[Line], bool]] = []
        counts = functools.cache(lambda: Counter(self.texts))
        for block in self._blocks:
            gone = list(filter(self._may_return, self._gap(block.start, block.stop))) if block else []
            texts = self.texts[block.start : block.stop]
            # Backwards, so that of equal lines the latest comes back.
            runs = shared_runs([line.text for line in reversed(gone)], texts[::-1]) if gone else []
            is_all = sum(run.size for run in runs) == len(texts)
            for a, b, size in runs:
                lines = gone[len(gone) - a - size : len(gone) - a]
                # A part of an earlier layout is no return, since what has replaced it holds more.
                is_layout = any(line.removed_by and line.removed_by.is_rewrite for line in lines)
                is_unique = any(is_telling(line.text) and counts()[line.text] == 1 for line in lines)
                if is_all or (is_unique and not is_layout):
                    proposals.append((block.stop - b - size, lines, is_all))
        weight_back: Counter[int] = Counter()
        for line in (line for _, lines, _ in proposals for line in lines):
            weight_back[step_of(line.removed_by)] += strays.weight([line.text])
        for start, lines, is_all in proposals:
            if self._is_back(lines, is_all, weight_back):
                self._lines[start : start + len(lines)] = lines

    def _may_return(self, line: Line) -> bool:
        is_formatted_again = self._maker.way in REWRITING and line.added_by.way in REWRITING
        if line.is_present or (is_formatted_again and line not in self._weave.committed):
            return False
        if self._maker.way is Way.EDIT:
            return _is_edited_out(line) and not line.is_sealed
        return self._maker.way is Way.GIT or not line.is_sealed or line in self._weave.committed

    def _is_back(self, lines: list[Line], is_all: bool, weight_back: Mapping[int, int]) -> bool:
        """`is_all` says that nothing else is new in their place."""
        remover = lines[0].removed_by
        is_reverted = is_all and all(map(_is_edited_out, lines)) and self._weave.file() is not None
        if self._maker.way is Way.EDIT:
            is_overwritten = remover is not None and remover.change == self._maker.overwrites
            return is_overwritten or (is_reverted and any(is_telling(line.text) for line in lines))
        if self._maker.way is Way.GIT or is_reverted or all(map(self._weave.is_committed, lines)):
            return True
        step = step_of(remover)
        return strays.is_distinctive([line.text for line in lines]) or strays.is_most(
            weight_back[step], self._loom.weight_gone[step]
        )

    def _leaves_again(self, line: Line) -> bool:
        """If a change has come back, the lines that it had removed are its removals once more."""
        hunk = line.returned_from
        if not hunk or _is_mere_absence(hunk) or hunk.way in THROWING:
            return False
        if hunk.way in REWRITING and self._maker.way in REWRITING:
            return False
        only_removes = all(new.removed_by and new.removed_by.is_deletion for new in hunk.written)
        is_back = (self._maker.way is Way.GIT or not line.is_sealed) if only_removes else _is_in_effect(hunk)
        if is_back:
            line.removed_by, line.is_sealed = hunk, False
        return is_back

    # New lines

    def _link(self, part: _Part, cursor: Line) -> Line:
        """A new line goes right after the one that it replaces, so that nothing can come between the two."""
        if not part.old:
            cursor = self._past_absent_lines(cursor, part.new)
        is_one_for_one = len(part.old) == len(part.new)
        for number, n in enumerate(part.new):
            if part.old and (is_one_for_one or not number):
                cursor = part.old[number if is_one_for_one else -1]
            line = self._lines[n] = Line(self.texts[n], self._unsorted, next=cursor.next)
            cursor.next = line
            cursor = line
        return cursor if part.new else part.old[-1]

    def _past_absent_lines(self, cursor: Line, new: range) -> Line:
        """New lines go below what replaced the line above them, and below the removed end of its block."""
        depth = next((indentation(self.texts[n]) for n in new if self.texts[n].strip()), None)
        passed, limit = {cursor}, self._lines[new.stop] if new.stop < len(self._lines) else None
        while (line := cursor.next) and line is not limit and not line.is_present:
            is_only_removed = line.removed_by is not None and not line.removed_by.written
            is_deeper = depth is not None and indentation(line.text) > depth
            if passed.isdisjoint(line.added_by.removed) and not (is_only_removed and is_deeper):
                break
            passed.add(cursor := line)
        return cursor

    def _rewrite(self, old: list[Line], places: list[int]) -> Hunk:
        """Each new line carries on the latest of the old lines whose text it holds."""
        hunk = self._add_hunk(self._maker.change, old, places)
        hunk.is_rewrite = True
        holders = [line for line in old if gist(line.text)] or old[:1]
        ends = list(accumulate(len(gist(line.text)) for line in holders))
        first = start = 0
        for line in hunk.added:
            last, start = first, start + len(gist(line.text))
            while last < len(holders) - 1 and (ends[last] < start or line is hunk.added[-1]):
                last += 1
            line.source = max(holders[first : last + 1], key=lambda one: one.first_spelling.added_by.step)
            line.author = line.source.author
            first = last + (last < len(holders) - 1 and ends[last] == start and bool(gist(line.text)))
        hunk.added[0].replaces = old[0].place
        return hunk

    def _place_moved_lines(self, parts: list[_Part]) -> None:
        free = {n for part in parts for n in part.new}
        for lines, places in self._arrivals(self._loom.strays, free):
            self._rewrite(lines, places)
            free.difference_update(places)
        old = [line for part in parts for line in part.old]
        left_at = {line: part.new.start for part in parts for line in part.old}
        for run in strays.moved_runs(old, self.texts, free) if old and free else ():
            telling = [line.text for line, _ in run if is_telling(line.text)]
            is_near = abs(left_at[run[0][0]] - run[0][1]) <= _NEAR
            if len(telling) > 1 or is_import(telling[0]) or (is_near and self.texts.count(telling[0]) == 1):
                run = [(line, n) for line, n in run if means_the_same(line.text, self.texts[n])]
                free.difference_update(n for _, n in run)
                group = [self._rewrite([line], [n]) for line, n in run]
                for hunk in group:
                    hunk.group = group

    def _name_rewriters(self, parts: list[_Part]) -> None:
        replaced = {n: self._line(n).added_by.removed for part in parts for n in part.new}
        new = {n for n, old in replaced.items() if not old or old[0].added_by.step}
        for lines, places in self._arrivals(self._loom.retyped, new):
            hunk = self._line(places[0]).added_by
            if hunk.is_rewrite:
                hunk.change, hunk.way = lines[0].author, Way.EDIT
            elif all(self._line(n).added_by is self._unsorted for n in places):
                self._rewrite(lines, places)

    def _arrivals(self, pool: Strays, new: set[int]) -> list[Arrival]:
        is_unexplained = self._maker.way in (Way.UNKNOWN, Way.GIT)
        return pool.arrivals(self.texts, new) if pool and new and is_unexplained else []

    def _add_real_hunks(self, parts: list[_Part], has_rewrites: bool) -> None:
        change = self._maker.change if self._maker.way in _AUTHORED else NOBODY
        gone: list[Line] = []
        for part in parts:
            old = [line for line in part.old if not line.removed_by]
            places = [n for n in part.new if self._line(n).added_by is self._unsorted]
            if self._is_commit and not places:  # it has only not been committed yet
                for line in old:
                    line.is_present = not self._weave.is_committed(line)
                old = [line for line in old if not line.is_present]
            if not change and not old and self._spaces_out(places, has_rewrites):
                continue
            if old or places:
                part.hunks.append(hunk := self._add_hunk(change, old, places))
                if self._is_tidying(hunk, part):
                    hunk.change = self._maker.change  # for `stage` and `undo`; its lines stay nobody's
                hunk.above = self._lines[part.new.start - 1]
                hunk.below = self._lines[part.new.stop] if part.new.stop < len(self._lines) else None
                _pair_up(old, hunk.added)
                gone += old
        self._loom.weight_gone[self._weave.steps] = strays.weight([line.text for line in gone])
        for line in gone:
            line.is_sealed = self._maker.way is Way.DISCARD
        if not change and any(line.author for line in gone):
            lines = [line if line.author and is_text(line.text) else None for line in gone]
            self._loom.strays.add(Passage([line.text for line in gone], lines))

    def _is_tidying(self, hunk: Hunk, part: _Part) -> bool:
        """Among committed lines, a formatter adds and removes blank ones, and a fixer unused imports."""
        way, weave = self._maker.way, self._weave
        if way not in REWRITING or any(line.text.strip() for line in hunk.added):
            return False
        around = filter(None, self._lines[part.new.start - 1 : part.new.stop + 1 : len(part.new) + 1])
        return all(map(weave.is_committed, hunk.removed or around)) and all(
            not line.text.strip() or (way is Way.FIXER and is_import(line.text)) for line in hunk.removed
        )

    def _spaces_out(self, places: list[int], has_rewrites: bool) -> bool:
        """Blank lines that a formatter puts among or beside a change's uncommitted lines join those."""
        if not places or any(self.texts[n].strip() for n in places):
            return False
        around = [line for line in self._lines[places[0] - 1 : places[-1] + 2 : len(places) + 1] if line]
        uncommitted = (line for line in around if not self._weave.is_committed(line))
        owned = [line for line in uncommitted if line.author and not is_header(line.text)]
        is_formatted = has_rewrites or self._maker.way in REWRITING
        if not owned or not (is_formatted or [line.author for line in around] == [owned[0].author] * 2):
            return False
        for line in map(self._line, places):
            line.added_by, line.author, line.source = owned[0].added_by, owned[0].author, owned[0].source
            line.is_present = True
            line.added_by.added.append(line)
        return True

    def _group_indented(self, parts: list[_Part]) -> None:
        """Lines that change their depth must do so together, and with the new line that they are under."""
        blocks: dict[int, list[_Part]] = defaultdict(list)
        top = seen = 0
        for part in parts if any(map(self._changes_depth, parts)) else ():
            for n in range(seen, min(part.new.start + 1, len(self.texts))):
                top = n if gist(self.texts[n]) and not indentation(self.texts[n]) else top
            seen = part.new.start
            if not part.is_rewrite or self._changes_depth(part):
                blocks[top].append(part)
        for block in blocks.values():
            group = [hunk for part in block for hunk in part.hunks]
            for hunk in group if any(part.is_rewrite for part in block) else ():
                hunk.group = group

    def _changes_depth(self, part: _Part) -> bool:
        if not part.is_rewrite:
            return False
        old, new = part.old[0].text, self.texts[part.new[0]]
        return bool(old.strip()) and indentation(old) != indentation(new)

    def _add_hunk(self, change: int, old: list[Line], places: list[int]) -> Hunk:
        hunk = self._hunk(change)
        hunk.removed, hunk.added = old, [self._line(n) for n in places]
        for line in old:
            line.removed_by = hunk
        for line in hunk.added:
            line.added_by, line.author, line.is_present = hunk, change, True
        self._weave.hunks.append(hunk)
        return hunk

    def _hunk(self, change: int) -> Hunk:
        return Hunk(change, self._maker.way, self._weave.steps)

    def _line(self, n: int) -> Line:
        line = self._lines[n]
        assert line
        return line

    def _gap(self, start: int, stop: int) -> list[Line]:
        """The weave's lines between those for the texts just before `start` and at `stop`."""
        below = self._line(stop) if stop < len(self._lines) else None
        return self._weave.between(self._line(start - 1), below)


def _pair_up(old: list[Line], new: list[Line]) -> None:
    """Say which line takes whose place. The last of each depth matters most: later lines stand under it."""
    is_one_for_one = len(old) == len(new)
    last = {indentation(line.text): line for line in old if gist(line.text)}
    for number in reversed(range(len(new) if old else 0)):
        line, depth = new[number], indentation(new[number].text)
        replaced = last.pop(depth, None) if gist(line.text) else None
        if not replaced and is_one_for_one and indentation(old[number].text) == depth:
            replaced = old[number]
        line.replaces = replaced and replaced.place


def _is_mere_absence(hunk: Hunk | None) -> bool:
    """Lines went without an owner or a replacement, as they do for a moment in a checkout."""
    return hunk is not None and hunk.change == NOBODY and not hunk.is_rewrite and not hunk.written


def _is_edited_out(line: Line) -> bool:
    return line.removed_by is not None and line.removed_by.way is Way.EDIT


def _is_in_effect(hunk: Hunk) -> bool:
    """Whether the file has one of its lines, or a line that took the place of one."""
    hunks = [hunk]
    for one in hunks:
        for line in one.written:
            if line.is_present:
                return True
            if line.removed_by and line.removed_by.step > one.step and line.removed_by not in hunks:
                hunks.append(line.removed_by)
    return False
