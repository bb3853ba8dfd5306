"""Choose the lines that a file has with some hunks, or without them.

A rewrite never stands in the way. Where a hunk's lines have been rewritten since, the rewrite is taken back
first, and where they are put in, their rewrites follow them.
"""

from collections.abc import Callable, Collection, Iterable
from enum import Enum

from touchlog.lines.align import is_telling
from touchlog.lines.text import is_header, name_in
from touchlog.lines.weave import NOBODY, THROWING, Hunk, Line, Way, Weave, living_on, step_of


class Obstacle(Enum):
    LATER_WORK = "later work changed the same lines"
    MISSING = "it builds on lines that are not there"
    MEANING = "it would change what another line belongs to"
    MARKERS = "its lines lie between conflict markers"
    RESOLVED = "it would bring conflict markers back"
    COPIED = "it brought somebody else's uncommitted line here from another file"


class BlockedError(Exception):
    def __init__(self, obstacle: Obstacle, line: Line, culprit: int) -> None:
        super().__init__(obstacle.value)
        self.obstacle, self.line, self.culprit = obstacle, line, culprit


def without(
    weave: Weave, start: Iterable[Line], hunks: list[Hunk], undone: Collection[int] = ()
) -> set[Line]:
    """The lines `start`, with these hunks taken back. No line of an `undone` change comes back."""
    choice, changes = _Choice(weave, start, hunks), {hunk.change for hunk in hunks}
    for hunk in reversed(hunks):
        if not hunk.is_rewrite or hunk.way is Way.EDIT:
            if not choice.lines.isdisjoint(hunk.added):
                _check_cut_cleanly(hunk, changes)
            choice.take_back(hunk)
        elif all(map(weave.is_committed, hunk.added)):
            choice.take_back_if_unchanged(hunk)
    return {line for line in choice.lines if line.is_present or line.author not in undone}


def with_hunks(weave: Weave, start: Iterable[Line], hunks: list[Hunk]) -> set[Line]:
    """The lines `start`, with these hunks made."""
    return _Choice(weave, start, hunks).make_all().lines


def missing_from(weave: Weave, lines: Collection[Line], hunks: list[Hunk]) -> list[Hunk]:
    """Those of the hunks that the file has now, and that these lines lack."""
    return _missing(weave, living_on(weave, weave.present), lines, hunks)


def _missing(weave: Weave, alive: set[Line], lines: Collection[Line], hunks: list[Hunk]) -> list[Hunk]:
    there, changes = living_on(weave, lines), {hunk.change for hunk in hunks}

    def is_missing(hunk: Hunk) -> bool:
        added = (line for line in hunk.added if not _only_passed_through(weave, line, changes))
        adds = any(line in alive and line not in there for line in added)
        removed = (line for line in hunk.removed if line.removed_by is hunk)
        return adds or any(spelling in lines for line in removed for spelling in line.spellings())

    return list(filter(is_missing, hunks))


def staged(weave: Weave, index: set[Line], own: list[Hunk], later: Collection[int] = ()) -> set[Line]:
    """The index's lines, with as much of these hunks as the file still has.

    Lines that the changes `later` have replaced or cut into go in as they were written.
    """
    wanted, changes = list(weave.present), {hunk.change for hunk in own}
    if later and _are_built_on(weave, changes, later):
        wanted += (line for line in weave if line.removed_by and line.removed_by.change in later)
        changes.update(later)
    alive, there = living_on(weave, wanted), living_on(weave, index)
    hunks = _missing(weave, alive, index, own)
    # A hunk may have removed lines that the same work had added, and of which nothing else is left.
    passing = {line.first_spelling.added_by for hunk in hunks for line in hunk.removed if line not in there}
    choice = _Choice(weave, index, [*hunks, *passing.intersection(own)]).make_all()
    for hunk in hunks:
        _check_cut_cleanly(hunk, changes)
        for line in hunk.added[:1] if hunk.removed and alive.isdisjoint(hunk.added) else ():
            if line.removed_by and line.removed_by.change not in changes:  # only its removal would be staged
                raise BlockedError(Obstacle.LATER_WORK, line, line.removed_by.change)
    for line in choice.lines - index:
        if line not in alive or _only_passed_through(weave, line, changes):
            choice.lines.remove(line)
        elif (old := _replaced(line, alive)) and old.removed_by and old.removed_by.change not in later:
            raise BlockedError(Obstacle.LATER_WORK, old, old.removed_by.change)
    return choice.lines | {line for line in index if line.is_present}


def foundation(weave: Weave, start: Iterable[Line], hunks: list[Hunk]) -> set[Line]:
    """The lines `start`, with the earlier hunks without which these could not be made."""
    lines, own = set(start), set(hunks)
    settled = living_on(weave, lines)
    needed: set[Hunk] = set()
    pending = [hunk for hunk in hunks if hunk.way is Way.EDIT]
    for hunk in pending:
        for line in hunk.removed:
            maker = line.added_by
            if line not in settled and maker not in own and maker not in needed:
                needed.add(maker)
                pending.append(maker)
    for hunk in (hunk for hunk in weave.hunks if hunk in needed):
        lines.difference_update(hunk.removed)
        lines.update(hunk.added)
    return lines


def named(weave: Weave, chosen: set[Line]) -> set[Line]:
    """A file keeps its name while anybody's lines stay in it."""
    lines = [line for line in chosen if not is_header(line.text)]
    if not lines or any(name_in(line.text) for line in chosen):
        return chosen
    return chosen | {line for line in weave.present if name_in(line.text)}


def _are_built_on(weave: Weave, own: set[int], later: Collection[int]) -> bool:
    """What was only added, and later only taken out again, need never be committed."""
    for line in (line for line in weave if line.author in own):
        remover = line.removed_by
        if remover and remover.change in later and not remover.is_rewrite:
            is_across = any(other.author not in own for other in remover.removed)
            if is_across or remover.added or line.first_spelling.added_by.removed:
                return True
    return False


def _check_cut_cleanly(hunk: Hunk, own: set[int]) -> None:
    """Somebody may have removed some of a hunk's lines. If they cut across its edge, the rest is broken."""
    for line in hunk.added if not hunk.is_rewrite else ():
        remover = line.removed_by
        if remover and remover.change in own and remover.step > hunk.step and line is remover.removed[0]:
            _check_cut_cleanly(remover, own)
        elif remover and _is_edit(remover) and remover.change not in own:
            is_across = any(other.added_by is not hunk for other in remover.removed)
            if is_across and (hunk.removed or any(other.removed_by is not remover for other in hunk.added)):
                raise BlockedError(Obstacle.LATER_WORK, line, remover.change)


def _replaced(line: Line, alive: set[Line]) -> Line | None:
    """The spelling of this line that a real change replaced, if one did."""
    hunk = line.removed_by
    if not hunk or line not in alive:
        return None
    if not hunk.is_rewrite:
        return line
    return next(filter(None, (_replaced(new, alive) for new in hunk.added)), None)


class _Choice:
    def __init__(self, weave: Weave, start: Iterable[Line], own: list[Hunk]) -> None:
        self.lines = set(start)
        self._weave, self._own = weave, set(own)
        self._alive = living_on(weave, self.lines)
        self._fresh: set[Line] = set()
        """The lines that the own hunks have put in, in any spelling."""
        self._taken_out: set[Line] = set()
        self._verdicts: dict[int, bool] = {}

    # Backwards

    def take_back(self, hunk: Hunk) -> None:
        # A line that has left again with the change that first removed it is no longer this hunk's.
        added = (line for line in hunk.added if not 0 < step_of(line.removed_by) < hunk.step)
        found = [line for line in added if self._recover(line)]
        missing = [line for line in hunk.removed if self._is_own_removal(line, hunk)]
        if any(line.returned_from and self._has_lines_of(line.returned_from, hunk) for line in found):
            missing = []  # it came back beside what had replaced it, as both sides of a conflict do
        if hunk.added and not found:
            # Its lines are gone. So is the hunk, unless somebody has only removed them.
            remover = next((line.removed_by for line in hunk.added if _is_edit(line.removed_by)), None)
            if remover and missing and not hunk.is_rewrite and hunk.way is Way.EDIT:
                raise BlockedError(Obstacle.LATER_WORK, hunk.added[0], remover.change)
            return
        self._taken_out.update(found)
        self._swap(found, missing)

    def _has_lines_of(self, other: Hunk, hunk: Hunk) -> bool:
        is_later_edit = _is_edit(other) and other.step > hunk.step and other not in self._own
        return is_later_edit and not self.lines.isdisjoint(other.written)

    def _is_own_removal(self, line: Line, hunk: Hunk) -> bool:
        """Also where the line came back and left again a moment before the hunk's own lines returned."""
        remover = line.removed_by
        if remover in self._own or line in self._taken_out:
            return True
        return line.returned_from is hunk and bool(
            hunk.added and remover and not remover.change and not remover.added
        )

    def take_back_if_unchanged(self, hunk: Hunk) -> None:
        if self._holds_for_group(hunk, lambda one: not one.is_rewrite or self.lines.issuperset(one.added)):
            self._swap(hunk.added, hunk.removed)

    def _recover(self, line: Line) -> bool:
        """Have the line as it was written, by taking back its rewrites, or a person's rename.

        Return False if it is just gone.
        """
        hunk = line.removed_by
        if line in self.lines or not hunk:
            return line in self.lines
        if not hunk.is_rewrite and not (name_in(line.text) and hunk.written and not hunk.change):
            is_replaced = line in self._alive or not self.lines.isdisjoint(hunk.written)
            if is_replaced and hunk not in self._own:
                raise BlockedError(Obstacle.LATER_WORK, line, hunk.change)
            return False
        found = [new for new in hunk.added if self._recover(new)]
        if found and len(found) < len(hunk.added) and len(hunk.removed) > 1:
            raise BlockedError(Obstacle.LATER_WORK, line, NOBODY)
        if found:
            self._swap(found, hunk.removed)
        return bool(found)

    # Forwards

    def make_all(self) -> "_Choice":
        for hunk in self._weave.hunks:
            if hunk in self._own and hunk.way in THROWING:
                self._throw_away(hunk)
            elif hunk in self._own and not hunk.is_rewrite:
                self._make(hunk)
            elif hunk.is_rewrite and self.lines.issuperset(hunk.removed) and self._follows(hunk):
                self._swap(hunk.removed, hunk.added)
        return self

    def _make(self, hunk: Hunk) -> None:
        missing = [line for line in hunk.added if line not in self._alive and line not in self.lines]
        if len(missing) == len(hunk.added):
            for line in hunk.removed:
                if not self._fetch(line) and (missing or line.added_by not in self._own):
                    self._check_not_needed(hunk, line)
            self._fetch_surroundings(hunk)
        self.lines.difference_update(hunk.removed)
        self.lines.update(missing)
        self._fresh.update(missing)

    def _check_not_needed(self, hunk: Hunk, line: Line) -> None:
        """A line that the hunk removed is not there. That is no matter if the hunk only removed lines."""
        remover = line.removed_by
        if remover and remover is not hunk and line in self._alive:
            raise BlockedError(Obstacle.LATER_WORK, line, remover.change)
        if hunk.written or any(other in self.lines for other in hunk.removed):
            raise BlockedError(Obstacle.MISSING, line, line.author)

    def _throw_away(self, hunk: Hunk) -> None:
        for line in hunk.removed:
            self._fetch(line)
        self._swap(hunk.removed, hunk.added)

    def _fetch(self, line: Line) -> bool:
        """Have the line in this spelling, by making the rewrite that gave it or taking a later one back."""
        if line in self.lines:
            return True
        if line.added_by.is_rewrite and all(map(self._fetch_earlier, line.added_by.removed)):
            self._swap(line.added_by.removed, line.added_by.added)
            return True
        return line.removed_by is not None and line.removed_by.is_rewrite and self._recover(line)

    def _fetch_earlier(self, line: Line) -> bool:
        return line in self.lines or (line.added_by.is_rewrite and self._fetch(line))

    def _fetch_surroundings(self, hunk: Hunk) -> None:
        """New lines need the layout that they were written for: within a rewrapped line, or at its depth."""
        around = [
            line for line in (hunk.above, hunk.below, *hunk.removed) if line and line.added_by.is_rewrite
        ]
        for line in around:
            rewrite, group = line.added_by, line.added_by.group or []
            if hunk.above and hunk.below and hunk.above.added_by is rewrite is hunk.below.added_by:
                self._fetch_earlier(line)
            is_indented = rewrite.way is not Way.EDIT and all(one.is_rewrite for one in group)
            if is_indented and not _is_move(group) and any(is_telling(one.text) for one in hunk.added):
                for new in (one.added[0] for one in group):
                    self._fetch_earlier(new)

    def _follows(self, hunk: Hunk) -> bool:
        """Whether a rewrite is made along with the own hunks."""

        def is_ready(one: Hunk) -> bool:
            if one.is_rewrite and not self._fresh.isdisjoint(one.removed):
                return True
            return not one.added or not (
                self.lines.isdisjoint(one.added) and self._alive.isdisjoint(one.added)
            )

        if hunk in self._own:
            is_committed = any(map(self._weave.is_committed, hunk.added))
            return hunk.way is Way.EDIT or is_committed or not self._fresh.isdisjoint(hunk.removed)
        is_in_effect = all(line.removed_by is hunk for line in hunk.removed)  # no other layout took it back
        return (
            is_in_effect
            and not self._fresh.isdisjoint(hunk.removed)
            and self._holds_for_group(hunk, is_ready)
        )

    def _holds_for_group(self, hunk: Hunk, test: Callable[[Hunk], bool]) -> bool:
        """It is tested once, before any of the group has been touched."""
        if not hunk.group:
            return test(hunk)
        if id(hunk.group) not in self._verdicts:
            self._verdicts[id(hunk.group)] = all(map(test, hunk.group))
        return self._verdicts[id(hunk.group)]

    def _swap(self, old: list[Line], new: list[Line]) -> None:
        if not self._fresh.isdisjoint(old):
            self._fresh.update(new)
        self.lines.difference_update(old)
        self.lines.update(new)


def _only_passed_through(weave: Weave, line: Line, changes: set[int]) -> bool:
    """Whether it is another's uncommitted line, which these changes removed and wrote again."""
    first = line.first_spelling
    removals = filter(None, (one.returned_from for one in line.spellings()))
    is_back = any(hunk.change in changes and hunk.is_deletion for hunk in removals)
    return is_back and first.added_by.change not in changes and not weave.is_committed(line)


def _is_edit(hunk: Hunk | None) -> bool:
    return hunk is not None and hunk.way in (Way.EDIT, Way.UNKNOWN) and not hunk.is_rewrite


def _is_move(group: list[Hunk]) -> bool:
    return bool(group) and group[0].removed[-1].next is not group[0].added[0]
