"""What one file must become, for some of its changes to be taken out, put back or staged."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from touchlog.history.files import Woven
from touchlog.history.played import Doubt
from touchlog.history.uncommitted import changes_in_doubt
from touchlog.history.work import FileEdit
from touchlog.lines import choosing
from touchlog.lines.choosing import BlockedError, Obstacle
from touchlog.lines.fitting import fitted_file
from touchlog.lines.meaning import check_meaning
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, is_text, lines_for, name_in
from touchlog.lines.weave import NOBODY, THROWING, Hunk, Line

_VANISHED = "some of its lines are not here any more"


class RefusedError(Exception):
    """The file as a whole cannot be changed exactly. `culprit` is the change that stands in the way."""

    def __init__(self, reason: str, culprit: int = NOBODY, is_presumed: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.culprit, self.is_presumed = reason, culprit, is_presumed


class Choice(NamedTuple):
    on_disk: FileEdit | None = None
    in_index: FileEdit | None = None
    changes: frozenset[int] = frozenset()
    """Those that it takes out or puts in."""
    committed_lines: int = 0
    """How many of the lines that it takes out are committed."""
    note: str | None = None
    """What it leaves."""
    has_others: bool = False
    """The index already holds changes of others to the file."""
    committed: frozenset[int] = frozenset()
    """Those of its changes that the index keeps, because they are committed."""
    passing: Sequence[Line] = ()
    """The lines that it stages, and that the file no longer has."""


def undone(woven: Woven, own: set[int], index: File | None, only_uncommitted: bool = False) -> Choice:
    """Out of the file, and out of the index as far as the changes are staged and not committed."""
    weave, played = woven.weave, woven.played
    hunks = weave.hunks_of(own)
    wanted = set(choosing.missing_from(weave, weave.committed, hunks))
    # A hunk that only took such lines out again is uncommitted too, although the commit lacks them as well.
    wanted.update(
        hunk for hunk in hunks if any(line.first_spelling.added_by in wanted for line in hunk.removed)
    )
    uncommitted = [hunk for hunk in hunks if hunk in wanted]
    if only_uncommitted:
        hunks = [hunk for hunk in hunks if hunk.way in THROWING or hunk in wanted]
        own = own.intersection([*(hunk.change for hunk in hunks), *changes_in_doubt(woven), *_arrived(woven)])
    came_and_went = not woven.now and _creates(woven, own) and all(_names(hunk.added) for hunk in hunks[:1])
    _check_known(woven, () if came_and_went else own - played.undone.keys(), allowed=[Doubt.DISCARDED])
    present = set(weave.present)
    chosen = choosing.without(weave, present, hunks, played.undone)
    # A committed line that is only back because work was thrown away must make room for that work again.
    uncovered = {line for hunk in hunks if hunk.way in THROWING for line in hunk.added}
    if only_uncommitted:
        chosen |= (present & weave.committed) - uncovered
    chosen = choosing.named(weave, chosen)
    naming = [hunk for hunk in hunks if _names(hunk.added + hunk.removed)]
    if chosen != present and woven.now and naming and naming[-1].is_deletion:
        raise RefusedError("it has been created again since", _creator(woven))
    new = _file(woven, present, chosen, hunks)
    note = None
    if any(played.doubts.get(number) is Doubt.DISCARDED for number in own):
        note = Doubt.DISCARDED.value
    elif any(_has_vanished(hunk) and hunk.change not in played.undone for hunk in hunks):
        note = _VANISHED
    return Choice(
        FileEdit(woven.now, new),
        _unstaged(woven, uncommitted, index),
        frozenset(hunk.change for hunk in hunks if hunk.change not in played.undone and not _is_void(hunk)),
        sum(
            is_text(line.text) and weave.is_committed(line) and not line.added_by.is_rewrite
            for line in present - chosen - uncovered
        ),
        note,
        committed=frozenset(own - {hunk.change for hunk in uncommitted}),
    )


def redone(woven: Woven, own: set[int], index: File | None) -> Choice:
    """Into the file, and into the index as far as `undo` took the changes out of it."""
    weave, played = woven.weave, woven.played
    hunks, present = weave.hunks_of(own), set(weave.present)
    # A file that was removed without a trace comes back as it was committed.
    is_lost = not woven.now and not any(_names(hunk.added + hunk.removed) for hunk in hunks)
    start = set(weave.committed) if is_lost and hunks else present
    chosen = played.redone(start, hunks)
    _check_known(woven, own, allowed=[doubt for doubt in Doubt if doubt is not Doubt.TEXT])
    edit = FileEdit(woven.now, _file(woven, start, chosen, hunks))
    staged = {number for number in own if number in played.undone and number in played.undone[number].staged}
    in_index = None
    if staged:
        lines = played.loom.find(lines_for(index)).lines
        again = choosing.with_hunks(weave, lines, weave.hunks_of(staged))
        in_index = FileEdit(index, fitted_file(weave, again, is_on_disk=False))
    return Choice(edit, in_index, frozenset(own))


def staged(woven: Woven, own: set[int], index: File | None, later: Collection[int] = ()) -> Choice:
    """Lines that the changes `later` have replaced are staged as they were written."""
    if index == woven.now:
        return Choice(note=_lost_note(woven, own))
    weave = woven.weave
    lines, displaced = woven.played.loom.find(lines_for(index))
    made = [hunk for hunk in weave.hunks_of(own) if hunk.way not in THROWING]
    hunks = choosing.missing_from(weave, lines, made)
    due = {*(hunk.change for hunk in hunks), *changes_in_doubt(woven), *_arrived(woven)}
    if not woven.now and not hunks:  # the weave may not know what the index has of a file that was removed
        due.update(number for number in own if woven.played.changes[number].op == "delete")
    is_removed = not woven.now and bool(hunks)
    _check_known(woven, own & due, allowed=list(Doubt) if is_removed else [Doubt.DISCARDED])
    _check_not_copied(woven, hunks, own)
    chosen = choosing.staged(weave, lines, made, later)
    for line in displaced & chosen - lines:
        raise BlockedError(Obstacle.LATER_WORK, line, NOBODY)
    left = weave.file(chosen) if is_removed and index else None
    if left and not left.name and index == weave.file(weave.committed):
        chosen = {line for line in chosen if not is_text(line.text)}
    if (new := weave.file(chosen)) and not new.name:
        if not woven.now:
            raise RefusedError("git's index has lines of it that were removed before it was deleted")
        raise RefusedError("it was not created by this work, and is not in git's index", _creator(woven))
    makers = {line.author for line in lines - weave.committed}
    makers.update(line.removed_by.change if line.removed_by else NOBODY for line in weave.committed - lines)
    edit = FileEdit(index, _file(woven, lines, chosen, hunks))
    changes = frozenset(hunk.change for hunk in hunks)
    taken_out = {line for hunk in weave.hunks_of(later) if not hunk.is_rewrite for line in hunk.removed}
    staged_now = weave.in_order((chosen - lines) & taken_out)
    passing = [line for line in staged_now if is_text(line.text) and gist(line.text) and not line.is_present]
    is_untracked = made and woven.now and not index and not edit.new
    note = "it is not in git's index" if is_untracked else _lost_note(woven, own)
    return Choice(None, edit, changes, note=note, has_others=not makers <= own, passing=passing)


def patched(woven: Woven, own: set[int], edit: FileEdit) -> Choice:
    """Only the text of a file that it removes may be presumed."""
    if edit.new or woven.now:
        _check_known(woven, own, allowed=[Doubt.DISCARDED] if edit.new else set(Doubt) - {Doubt.TEXT})
        _check_not_copied(woven, woven.weave.hunks_of(own), own)
    return Choice(edit)


def _lost_note(woven: Woven, own: set[int]) -> str | None:
    """Of what the work has written since the last commit."""
    weave, played = woven.weave, woven.played
    recent = (n for n in own - played.undone.keys() if played.bases[n] is weave.committed)
    return _VANISHED if any(map(_has_vanished, weave.hunks_of(recent))) else None


def _unstaged(woven: Woven, hunks: list[Hunk], index: File | None) -> FileEdit | None:
    weave = woven.weave
    if not hunks or index == weave.file(weave.committed):
        return None
    lines = woven.played.loom.find(lines_for(index)).lines
    lacking = set(choosing.missing_from(weave, lines, hunks))
    there = [hunk for hunk in hunks if hunk not in lacking or not lines.isdisjoint(hunk.added)]
    chosen = choosing.without(weave, lines, there) | (lines & weave.committed)
    new = fitted_file(weave, chosen, is_on_disk=False) if chosen != lines else index
    return FileEdit(index, new._replace(name=index.name) if new and index and not new.name else new)


def _file(woven: Woven, start: set[Line], chosen: set[Line], hunks: list[Hunk]) -> File | None:
    weave = woven.weave
    file = weave.file(chosen)
    if chosen == start:
        return file
    if len(_names(chosen)) > 1:
        raise RefusedError("another file of this name is there now", _creator(woven))
    if file and not file.name and woven.now:
        raise RefusedError("it has lines now that it did not have when it was deleted")
    if file and not file.name:
        removers = (line.removed_by.change for line in _names(weave) if line.removed_by)
        raise RefusedError("it is not there any more", max(removers, default=NOBODY))
    binary_lines = sum(not is_text(line.text) and line.text.endswith("\n") for line in chosen)
    if file and binary_lines > (1 if file.is_binary else 0):
        raise RefusedError("later work changed this binary file", weave.present[-1].author)
    check_meaning(weave, start, chosen, hunks)
    return fitted_file(weave, chosen, is_on_disk=start == set(weave.present))


def _check_known(woven: Woven, changes: Collection[int], allowed: Collection[Doubt]) -> None:
    for number, doubt in woven.played.doubts.items():
        if number in changes and doubt not in allowed:
            raise RefusedError(doubt.value, number, is_presumed=True)


def _check_not_copied(woven: Woven, hunks: list[Hunk], own: set[int]) -> None:
    weave, made = woven.weave, set(hunks)
    for line in weave.present if woven.played.copied else ():
        first = line.first_spelling
        is_copied = first in woven.played.copied and first.added_by in made
        if is_copied and line.author not in own and not weave.is_committed(line):
            raise BlockedError(Obstacle.COPIED, line, line.author)


def _arrived(woven: Woven) -> set[int]:
    """The changes with uncommitted lines that only their text has placed."""
    weave = woven.weave
    authors = {line.author for line in weave.present if not weave.is_committed(line)}
    return authors & woven.played.unplaced.keys()


def _creates(woven: Woven, own: set[int]) -> bool:
    """Whether the first of the changes made the file."""
    first = next((change for number, change in woven.played.changes.items() if number in own), None)
    return first is not None and first.op in ("create", "write")


def _names(lines: Iterable[Line]) -> list[Line]:
    """Those that stand for the file's name."""
    return [line for line in lines if name_in(line.text)]


def _is_void(hunk: Hunk) -> bool:
    """It only removed lines, and a person has put them back."""
    is_removal = hunk.is_deletion and all(is_text(line.text) for line in hunk.removed)
    return is_removal and all(line.is_present for line in hunk.removed)


def _has_vanished(hunk: Hunk) -> bool:
    """Nothing recorded says where its lines went."""
    removers = [line.removed_by for line in hunk.written if not name_in(line.text)]
    is_unexplained = all(one and not one.change and not one.is_rewrite for one in removers)
    return bool(removers) and is_unexplained and not hunk.is_rewrite


def _creator(woven: Woven) -> int:
    return next((line.author for line in _names(woven.weave.present)), NOBODY)
