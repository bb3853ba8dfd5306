"""What one file must become, for some of its changes to be taken out, put back, staged or shown."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.worktree.checkout import Checkout, Content
from touchlog.worktree.files import WovenFile
from touchlog.worktree.lines import decoded, encoded, joined, split
from touchlog.worktree.weave import NOBODY, Hunk, Line


class Placed(NamedTuple):
    name: str
    content: Content | None


class FileEdit(NamedTuple):
    old: Placed
    new: Placed


class OverlapError(TouchlogError):
    """The file cannot be changed exactly. `change` is the touch that stands in the way, or NOBODY."""

    def __init__(self, cause: str, change: int = NOBODY) -> None:
        super().__init__(cause)
        self.change = change


class OwnPart:
    """The part of a file that some changes made, without what they took back among themselves."""

    def __init__(self, file: WovenFile, changes: Collection[int]) -> None:
        self._file, self._weave, self._changes = file, file.replayed.weave, changes
        self._steps = [step for step in file.replayed.steps if step.change.id in changes]
        self._hunks = [hunk for hunk in self._weave.hunks if hunk.change in changes]
        removed = {line for hunk in self._hunks for line in hunk.removed}
        self._added = {line for hunk in self._hunks for line in hunk.added} - removed
        self._removed = {line for line in removed if line.added_by.change not in changes}
        self._passing = removed - self._removed
        self._moves = [step for step in self._steps if step.from_name]
        self._modes = [step for step in self._steps if step.op == "chmod"]
        self._existed = file.replayed.existed[self._steps[0].change.id] if self._steps else True
        self._deletes = bool(self._steps) and self._steps[-1].op == "delete"

    def undone(self) -> FileEdit:
        file, present = self._file, set(self._weave.present())
        self._check_exact(undoing=True)
        for hunk in self._hunks:
            self._check_untouched(hunk, present)
        # A line whose own change has been taken out does not come back.
        restored = {
            line
            for line in self._removed
            if line.added_by.change not in file.gone and self._is_ours(line.removed_by)
        }
        chosen = present - self._added - self._passing | restored
        if self._deletes and self._existed and file.now and restored:
            raise OverlapError("it has been created again since", self._later_step())
        if restored and not file.now and not self._deletes:
            raise OverlapError("it does not exist any more", self._later_step())
        exists = bool(chosen) or (self._existed and (file.now is not None or self._deletes))
        name = file.name
        if self._moves and name != self._moves[0].from_name:
            if name != self._moves[-1].name:
                raise OverlapError("it has been renamed again since", self._later_step())
            name = self._moves[0].from_name or name
        was_executable = bool(file.replayed.base and file.replayed.base.is_executable)
        is_executable = file.now.is_executable if file.now else was_executable
        if self._modes and self._modes[-1].is_executable == is_executable:
            is_executable = was_executable
        return self._edit(file.name, file.now, name, chosen if exists else None, is_executable)

    def redone(self) -> FileEdit:
        file, present = self._file, set(self._weave.present())
        self._check_exact()
        if file.now and not self._existed and not self._deletes and present and not present & self._added:
            raise OverlapError("another file of this name is there now")
        if not file.now and self._existed and not self._deletes:
            raise OverlapError("it does not exist any more", self._later_step())
        reverted = {line for hunk in self._hunks for line in self._put_back_over(hunk, present)}
        for hunk in (hunk for hunk in self._hunks if not self._put_back_over(hunk, present)):
            self._check_repeatable(hunk, present)
        chosen = present - reverted - self._removed - self._passing | self._added
        if self._deletes and chosen:
            raise OverlapError("it has lines now that it did not have when it was deleted", _author(chosen))
        name = self._moves[-1].name if self._moves and file.name == self._moves[0].from_name else file.name
        is_executable = (
            self._modes[-1].is_executable if self._modes else bool(file.now and file.now.is_executable)
        )
        return self._edit(file.name, file.now, name, None if self._deletes else chosen, is_executable)

    def staged(self, checkout: Checkout) -> FileEdit:
        file, present = self._file, set(self._weave.present())
        name = next((name for name in file.names if name in checkout.index), file.name)
        old = checkout.content(name, checkout.index.get(name))
        indexed = self._weave.find(split(decoded(old.data)) if old else [], unlikely=self._changes)
        if not self._steps or (name == file.name and old == file.now):
            return FileEdit(Placed(name, old), Placed(name, old))
        self._check_exact()
        if not old and self._existed and file.now:
            raise OverlapError("it was not created by this work, and is not in git's index", self._creator())
        for hunk in self._hunks:
            own = self._added.intersection(hunk.added)
            if not own or not own <= indexed:
                self._check_untouched(hunk, present)
            if own & present - indexed and (lacking := self._removed.intersection(hunk.removed) - indexed):
                raise OverlapError("it changes lines that are not staged yet", _author(lacking))
        chosen = indexed - (self._removed | self._passing).difference(present) | self._added & present
        if self._deletes and not file.now and chosen:
            raise OverlapError("git's index has lines of it that were removed before it was deleted")
        exists = not (self._deletes and not file.now) and bool(old or file.now)
        is_moved = self._moves and file.name != self._moves[0].from_name and name != self._moves[-1].name
        mode = file.now if file.now and (self._modes or not old) else old
        new_name = (
            self._moves[-1].name if is_moved and name in (step.from_name for step in self._moves) else name
        )
        return self._edit(name, old, new_name, chosen if exists else None, bool(mode and mode.is_executable))

    def alone(self, earlier: Collection[int]) -> FileEdit:
        """The changes on top of the committed text and the `earlier` changes, or of all before them."""
        self._check_exact()
        start = self._state(lambda hunk: hunk.change in earlier)
        if not self._removed <= start or (self._existed and not start):
            first = self._weave.hunks.index(self._hunks[0]) if self._hunks else 0
            before = set(self._weave.hunks[:first])
            start = self._state(before.__contains__) | self._removed
        name = self._steps[0].from_name or self._steps[0].name
        base = self._file.replayed.base
        was_executable = bool(base and base.is_executable)
        old = self._content(start, was_executable) if self._existed else None
        is_executable = self._modes[-1].is_executable if self._modes else was_executable
        chosen = None if self._deletes else start - self._removed | self._added
        return self._edit(name, old, self._steps[-1].name, chosen, is_executable)

    def _state(self, counts: Callable[[Hunk], bool]) -> set[Line]:
        lines = self._weave.original()
        for hunk in filter(counts, self._weave.hunks):
            lines = lines.difference(hunk.removed).union(hunk.added)
        return lines

    def _check_exact(self, undoing: bool = False) -> None:
        replayed = self._file.replayed
        if self._deletes and not self._existed:  # whatever it held, it came and went
            return
        for step in self._steps:
            if step.change.id in replayed.inexact:
                raise OverlapError("the exact text of a change to it is not known", step.change.id)
            if undoing and step.change.id in replayed.blind and step.change.id not in self._file.gone:
                raise OverlapError(
                    "it was overwritten, and the exact text before that is not known", step.change.id
                )

    def _check_untouched(self, hunk: Hunk, present: set[Line]) -> None:
        """Its lines must all be there, unless the whole hunk has been taken back."""
        own = self._added.intersection(hunk.added)
        if missing := own - present:
            removers = [line.removed_by for line in missing if line.removed_by]
            is_taken_back = missing == own and present.issuperset(self._removed.intersection(hunk.removed))
            is_gone = hunk.change in self._file.gone
            if not is_gone and (
                not is_taken_back or any(self._is_in_effect(other, present) for other in removers)
            ):
                raise OverlapError(
                    "later work changed the same lines", max(other.change for other in removers)
                )

    def _check_repeatable(self, hunk: Hunk, present: set[Line]) -> None:
        own, taken = self._added.intersection(hunk.added), self._removed.intersection(hunk.removed)
        if own - present or (taken & present):
            for line in (own | taken) - present:
                if (
                    line.removed_by
                    and not self._is_ours(line.removed_by)
                    and self._is_in_effect(line.removed_by, present)
                ):
                    raise OverlapError("later work changed the same lines", line.removed_by.change)
        if own and not own & present and not taken <= present and self._added.isdisjoint(present):
            raise OverlapError("the lines that it changed are not there", _author(taken - present))

    def _put_back_over(self, hunk: Hunk, present: set[Line]) -> list[Line]:
        """The lines with which a later change restored just what this hunk had replaced."""
        later = {
            line.removed_by for line in hunk.added if line.removed_by and not self._is_ours(line.removed_by)
        }
        lines = [line for other in later for line in other.added if line in present]
        return lines if [line.text for line in lines] == [line.text for line in hunk.removed] else []

    def _is_in_effect(self, hunk: Hunk, present: set[Line]) -> bool:
        """Whether something that it put in the place of other lines is still there."""
        return any(self._lives_on(line, present) for line in hunk.added)

    def _lives_on(self, line: Line, present: set[Line]) -> bool:
        """The line is there, or one that replaced it."""
        pending, seen = [line], {line}
        for one in pending:
            if one in present:
                return True
            following = set(one.removed_by.added if one.removed_by else ()) - seen
            seen |= following
            pending += following
        return False

    def _is_ours(self, hunk: Hunk | None) -> bool:
        return hunk is not None and hunk.change in self._changes

    def _later_step(self) -> int:
        last = self._file.replayed.steps[-1].change.id
        return NOBODY if last in self._changes else last

    def _creator(self) -> int:
        return next(
            (change for change, existed in self._file.replayed.existed.items() if not existed), NOBODY
        )

    def _edit(
        self, name: str, old: Content | None, new_name: str, chosen: set[Line] | None, is_executable: bool
    ) -> FileEdit:
        return FileEdit(
            Placed(name, old),
            Placed(new_name, None if chosen is None else self._content(chosen, is_executable)),
        )

    def _content(self, chosen: set[Line], is_executable: bool) -> Content:
        return Content(encoded(joined(self._weave.texts(chosen))), is_executable)


def _author(lines: set[Line]) -> int:
    return max((line.added_by.change for line in lines), default=NOBODY)
