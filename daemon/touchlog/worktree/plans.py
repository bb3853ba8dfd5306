"""What one file must become, for some of its changes to be taken out, put back, staged or shown."""

from collections.abc import Collection
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.worktree.checkout import Checkout, Content
from touchlog.worktree.files import WovenFile
from touchlog.worktree.lines import decoded, encoded, joined, split
from touchlog.worktree.weave import NOBODY, Hunk, Line

_LATER_WORK = "later work changed the same lines"
_NOT_STAGED = "it changes lines that are not staged yet"
_NOT_THERE = "the lines that it changed are not there"
_OVERWRITTEN = "it was overwritten, and the exact text before that is not known"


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
        self._present = set(self._weave.present())
        self._steps = [step for step in file.replayed.steps if step.change.id in changes]
        self._hunks = dict.fromkeys(self._weave.hunks_of(changes, file.replayed.formatters))
        """In order. Where a formatter only laid their lines out anew, that is a part of them."""
        removed = {line for hunk in self._hunks for line in hunk.removed}
        self._added = {line for hunk in self._hunks for line in hunk.added} - removed
        self._removed = {line for line in removed if line.added_by not in self._hunks}
        self._passing = removed - self._removed
        """The lines that these changes added and then removed again."""
        self._moves = [step for step in self._steps if step.from_name]
        self._mode = next((step.is_executable for step in self._steps[::-1] if step.op == "chmod"), None)
        """Whether they left it executable, or None if they did not say."""
        self._existed = file.replayed.existed[self._steps[0].change.id] if self._steps else True
        self._deletes = bool(self._steps) and self._steps[-1].op == "delete"

    def undone(self) -> FileEdit:
        """The file on disk, without the changes."""
        file = self._file
        self._check_exact(undoing=True)
        for hunk in self._hunks:
            self._check_untouched(hunk)
        self._check_not_partly_back()
        restored = self._lines_to_restore()
        if restored and self._deletes and self._existed and file.now:
            raise OverlapError("it has been created again since", self._later_step())
        if restored and not self._deletes and not file.now:
            raise OverlapError("it does not exist any more", self._later_step())
        chosen = self._present - self._added - self._passing | restored
        self._check_untangled(self._present, chosen, _LATER_WORK)
        exists = bool(chosen) or (self._existed and (file.now is not None or self._deletes))
        is_executable = _is_executable(file.now or file.replayed.base)
        if self._mode == is_executable:
            is_executable = _is_executable(file.replayed.base)
        new = self._content(chosen, is_executable) if exists else None
        return FileEdit(Placed(file.name, file.now), Placed(self._former_name(), new))

    def redone(self) -> FileEdit:
        """The file on disk, with the changes."""
        file, present = self._file, self._present
        self._check_exact()
        if file.now and not self._existed and not self._deletes and present and not present & self._added:
            raise OverlapError("another file of this name is there now")
        if not file.now and self._existed and not self._deletes:
            raise OverlapError("it does not exist any more", self._later_step())
        chosen = present - self._removed - self._passing | self._added
        for hunk in self._hunks:
            if reverted := self._put_back_over(hunk):
                chosen.difference_update(reverted)
            else:
                self._check_repeatable(hunk)
        self._check_fits(present, _NOT_THERE)
        self._check_untangled(present, chosen, _NOT_THERE)
        if self._deletes and chosen:
            raise OverlapError("it has lines now that it did not have when it was deleted", _author(chosen))
        name = self._moves[-1].name if self._moves and file.name == self._moves[0].from_name else file.name
        new = None if self._deletes else self._content(chosen, self._mode_over(file.now))
        return FileEdit(Placed(file.name, file.now), Placed(name, new))

    def staged(self, checkout: Checkout) -> FileEdit:
        """The file in git's index, with the changes."""
        file, present = self._file, self._present
        name = next((name for name in file.names if name in checkout.index), file.name)
        old = checkout.content(name, checkout.index.get(name))
        if not self._steps or (name == file.name and old == file.now):
            return FileEdit(Placed(name, old), Placed(name, old))
        self._check_exact()
        if not old and self._existed and file.now:
            raise OverlapError("it was not created by this work, and is not in git's index", self._creator())
        indexed = self._weave.find(split(decoded(old.data)) if old else [], unlikely=self._changes)
        for hunk in self._hunks:
            self._check_stageable(hunk, indexed)
        self._check_fits(indexed, _NOT_STAGED)
        chosen = indexed - (self._removed | self._passing).difference(present) | self._added & present
        self._check_untangled(indexed, chosen, _NOT_STAGED)
        is_deleted = self._deletes and not file.now
        if is_deleted and chosen:
            raise OverlapError("git's index has lines of it that were removed before it was deleted")
        is_executable = _is_executable(file.now if file.now and (self._mode is not None or not old) else old)
        new = self._content(chosen, is_executable) if not is_deleted and (old or file.now) else None
        is_moved = (
            any(name == move.from_name for move in self._moves) and file.name != self._moves[0].from_name
        )
        return FileEdit(Placed(name, old), Placed(self._moves[-1].name if is_moved else name, new))

    def alone(self, earlier: Collection[int]) -> FileEdit:
        """The changes on top of the committed text and the `earlier` changes, or of all before them."""
        self._check_exact()
        start = self._state(self._weave.hunks_of(earlier, self._file.replayed.formatters))
        if not self._removed <= start or (self._existed and not start):
            first = self._weave.hunks.index(next(iter(self._hunks))) if self._hunks else 0
            start = self._state(self._weave.hunks[:first]) | self._removed
        first_change = self._steps[0].change.id
        if self._existed and first_change in self._file.replayed.blind and not start:
            raise OverlapError(_OVERWRITTEN, first_change)
        name = self._steps[0].from_name or self._steps[0].name
        base = self._file.replayed.base
        old = self._content(start, _is_executable(base)) if self._existed and (base or start) else None
        new = (
            None
            if self._deletes
            else self._content(start - self._removed | self._added, self._mode_over(base))
        )
        if not self._existed and first_change in self._file.replayed.blind and base == self._file.now != new:
            raise OverlapError(_OVERWRITTEN, first_change)  # git's text may be the older one
        return FileEdit(Placed(name, old), Placed(self._steps[-1].name, new))

    def _lines_to_restore(self) -> set[Line]:
        """A line does not come back if its own change has been taken out, or if it is back already."""
        return {
            line
            for hunk in self._hunks
            if not self._weave.is_written_again(hunk, apart_from=self._changes)
            for line in self._removed.intersection(hunk.removed)
            if line.added_by.change not in self._file.replayed.gone and line.removed_by in self._hunks
        }

    def _former_name(self) -> str:
        name = self._file.name
        if not self._moves or name == self._moves[0].from_name:
            return name
        if name != self._moves[-1].name:
            raise OverlapError("it has been renamed again since", self._later_step())
        return self._moves[0].from_name or name

    def _mode_over(self, content: Content | None) -> bool:
        return _is_executable(content) if self._mode is None else self._mode

    def _state(self, hunks: list[Hunk]) -> set[Line]:
        """The lines that the committed text has after these hunks."""
        lines = self._weave.original()
        for hunk in hunks:
            lines.difference_update(hunk.removed)
            lines.update(hunk.added)
        return lines

    def _check_exact(self, undoing: bool = False) -> None:
        replayed = self._file.replayed
        if self._deletes and not self._existed:  # whatever it held, it came and went
            return
        if self._deletes and not (undoing or replayed.weave.lines or replayed.base):
            return  # git never had it, so only bringing it back needs its text
        for step in self._steps:
            # A command whose text is not known did no harm if only their own lines' layout has changed.
            unexplained = replayed.unexplained.get(step.change.id, [])
            is_harmless = unexplained and all(hunk in self._hunks for hunk in unexplained)
            if step.change.id in replayed.inexact and not is_harmless:
                raise OverlapError("the exact text of a change to it is not known", step.change.id)
            if undoing and step.change.id in replayed.blind and step.change.id not in replayed.gone:
                raise OverlapError(_OVERWRITTEN, step.change.id)

    def _check_not_partly_back(self) -> None:
        """Work that was undone or thrown away can be undone again only if all of it has come back."""
        gone = [hunk for hunk in self._hunks if hunk.change in self._file.replayed.gone]
        is_back = {line in self._present for hunk in gone for line in hunk.added if line in self._added} | {
            line.removed_by is hunk for hunk in gone for line in hunk.removed if line in self._removed
        }
        if len(is_back) > 1:
            raise OverlapError("it was undone or thrown away, and only a part of it is back")

    def _check_untouched(self, hunk: Hunk) -> None:
        """Its lines must all be there, unless the whole hunk has been taken back."""
        own, present = self._added.intersection(hunk.added), self._present
        if missing := own - present:
            removers = [line.removed_by for line in missing if line.removed_by]
            is_taken_back = missing == own and present >= self._replaced_by(hunk, present)
            is_gone = hunk.change in self._file.replayed.gone
            if not is_gone and (not is_taken_back or any(self._is_in_effect(other) for other in removers)):
                raise OverlapError(_LATER_WORK, max(other.change for other in removers))

    def _replaced_by(self, hunk: Hunk, target: set[Line]) -> set[Line]:
        """Others' lines that it took the place of, also by way of own lines that the target lacks."""
        hunks, passing = [hunk], self._passing - target
        for one in hunks:
            hunks += {line.added_by for line in one.removed if line in passing}.difference(hunks)
        return {line for one in hunks for line in one.removed if line in self._removed}

    def _check_fits(self, target: set[Line], cause: str) -> None:
        """Where the target lacks others' lines, these changes can neither remove nor split them."""
        reached = set(target)
        for hunk in self._hunks:
            if not (lacking := set(hunk.removed) - reached):
                reached.update(hunk.added)
            elif not target.isdisjoint(hunk.removed):
                raise OverlapError(cause, _author(lacking))

    def _check_untangled(self, old: set[Line], new: set[Line], cause: str) -> None:
        """The new text may not rest on a doubtful edge, unless a text that really existed does so too."""
        known = {*self._weave.tangles(old), *self._weave.tangles(self._present)}
        for hunk, line in self._weave.tangles(new):
            if (hunk, line) not in known:
                others = (
                    one for one in (hunk, line.added_by, line.removed_by) if one and one not in self._hunks
                )
                raise OverlapError(cause, max((one.change for one in others), default=NOBODY))

    def _check_stageable(self, hunk: Hunk, indexed: set[Line]) -> None:
        own = self._added.intersection(hunk.added)
        if not own or not own <= indexed:
            self._check_untouched(hunk)
        if (own & self._present) - indexed and (lacking := self._replaced_by(hunk, indexed) - indexed):
            raise OverlapError(_NOT_STAGED, _author(lacking))

    def _check_repeatable(self, hunk: Hunk) -> None:
        """What it replaced must be there, and nobody else's lines may have taken the place of its own."""
        present = self._present
        own, taken = self._added.intersection(hunk.added), self._replaced_by(hunk, present)
        if own - present or (taken & present):
            for line in (own | taken) - present:
                if (
                    line.removed_by
                    and line.removed_by not in self._hunks
                    and self._is_in_effect(line.removed_by)
                ):
                    raise OverlapError(_LATER_WORK, line.removed_by.change)
        if own and not own & present and not taken <= present and self._added.isdisjoint(present):
            raise OverlapError(_NOT_THERE, _author(taken - present))

    def _put_back_over(self, hunk: Hunk) -> list[Line]:
        """The lines with which a later change restored just what this hunk had replaced."""
        later = {
            line.removed_by for line in hunk.added if line.removed_by and line.removed_by not in self._hunks
        }
        lines = [line for other in later for line in other.added if line in self._present]
        return lines if [line.text for line in lines] == [line.text for line in hunk.removed] else []

    def _is_in_effect(self, hunk: Hunk) -> bool:
        """Whether a line that it added, or one that replaced such a line, is there but for these changes."""
        pending, seen = list(hunk.added), set(hunk.added)
        for one in pending:
            if one in self._present or one in self._removed:
                return True
            following = set(one.removed_by.added if one.removed_by else ()) - seen
            seen |= following
            pending += following
        return False

    def _later_step(self) -> int:
        """The file's last change, if that is someone else's."""
        last = self._file.replayed.steps[-1].change.id
        return NOBODY if last in self._changes else last

    def _creator(self) -> int:
        return next(
            (change for change, existed in self._file.replayed.existed.items() if not existed), NOBODY
        )

    def _content(self, chosen: set[Line], is_executable: bool) -> Content:
        return Content(encoded(joined(self._weave.texts(chosen))), is_executable)


def _is_executable(content: Content | None) -> bool:
    return bool(content and content.is_executable)


def _author(lines: set[Line]) -> int:
    return max((line.added_by.change for line in lines), default=NOBODY)
