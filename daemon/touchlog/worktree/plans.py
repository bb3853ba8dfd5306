"""What `stage`, `undo`, `redo` and a patch make of one session's or turn's work."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from touchlog.history.files import Woven
from touchlog.history.shell_steps import discards_in
from touchlog.history.steps import Recorded, TrackedFile
from touchlog.history.work import FileEdit, WorkInTree
from touchlog.lines.choosing import BlockedError, Obstacle
from touchlog.lines.text import UNENDED, File, is_text, text_start
from touchlog.lines.weave import THROWING, Line
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.journal.acts import Act, ActedChange
from touchlog.store.reading.changes import Change
from touchlog.worktree import choices
from touchlog.worktree.choices import Choice, RefusedError
from touchlog_adapters.nesting import is_under

Action = Literal["stage", "undo", "redo", "patch"]
Remedy = Literal["undo it first", "stage it first", "stage both", "claim", "by hand", "redo it", "git add"]

_UNWATCHED = "the journal was not watching then, so only lines that agents recorded can come back"
_PASSING = "the commit holds a line that later work takes out"
_UNOWNED = "it changed while a command of this work ran, and that change has no owner"
_UNSEEN = "a change to it has no owner, and may come from a command of this work that no journal saw"


class PlanRequest(NamedTuple):
    action: Action
    paths: Sequence[str] = ()
    """Names of files or folders within the work tree. With none, it is all of the work."""
    is_turn: bool = False
    only_uncommitted: bool = False
    is_later: Callable[[Change], bool] = lambda _: False
    """For `stage`: whether a change will be staged after this work."""


class Refusal(NamedTuple):
    name: str
    reason: str
    culprit: Change | None = None
    """The change that stands in the way, if one is known to."""
    line: int | None = None
    text: str | None = None
    remedy: Remedy | None = None


@dataclass
class Plan:
    """What a command would do. It may be carried out only if there are no refusals, or they are skipped."""

    root: str
    edits: list[FileEdit] = field(default_factory=list)
    index_edits: list[FileEdit] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    left_out: list[Refusal] = field(default_factory=list)
    """What the command does not concern, such as changes outside the work tree."""
    passing: list[Refusal] = field(default_factory=list)
    """The lines that it stages although later work, which is to be staged next, has replaced them."""
    changes: list[ActedChange] = field(default_factory=list)
    committed_lines: int = 0
    staged_before: set[str] = field(default_factory=set)
    """The files of which the index held changes of others."""
    permissions: dict[str, int] = field(default_factory=dict)
    """By name, those that a file is to have in place of its present ones."""
    outdated: set[str] = field(default_factory=set)
    """The files that `restore` gives an earlier text, since nothing watched them at the time asked for."""

    def refuse(self, refusals: Sequence[Refusal]) -> None:
        names = {refusal.name for refusal in refusals}
        self.refusals += refusals
        self.passing = [line for line in self.passing if line.name not in names]
        self.changes = [change for change in self.changes if change.name not in names]
        for edits in (self.edits, self.index_edits):
            edits[:] = [edit for edit in edits if names.isdisjoint(file.name for file in edit if file)]


class _Redo(Enum):
    """What `redo` means, in the order in which it is tried."""

    UNDONE = auto()
    MISSING = auto()
    """Also what something else has thrown away."""
    ANYTHING = auto()
    """Also what was undone turn by turn, or what the work threw away itself."""


def plan(work: WorkInTree, request: PlanRequest) -> Plan:
    return _Planner(work, request).plan()


class _Planner:
    def __init__(self, work: WorkInTree, request: PlanRequest) -> None:
        self._work, self._request, self._reach = work, request, _Redo.UNDONE
        self._checkout = checkout = work.checkout
        self._files = [file for file in work.files() if self._is_asked(file.names)]
        names = {name for file in self._files for name in file.names}
        self._index, self._planned = checkout.index(names) if names else {}, names
        checkout.load(one.entry.blob for one in self._index.values() if one.entry.is_file)
        self._plan = Plan(checkout.root)

    def plan(self) -> Plan:
        action, ignored = self._request.action, self._checkout.ignored(file.names[0] for file in self._files)
        for reach in _Redo:
            self._reach, self._plan = reach, (found := Plan(self._checkout.root))
            for file in self._files:
                self._consider(file, is_ignored=file.names[0] in ignored)
            if action != "redo" or found.edits or found.refusals:
                break
        found.left_out += self._not_in_files()
        if action != "patch":
            found.refuse(list(clashes(self._checkout, found)))
        for edits in (found.edits, found.index_edits):
            edits.sort(key=lambda edit: edit.name)
        found.refusals.sort(key=lambda refusal: refusal.name)
        return found

    def _consider(self, file: TrackedFile, is_ignored: bool) -> None:
        if reason := self._why_left_out(file, is_ignored):
            if any(step.change and self._work.is_own(step.change) for step in file.steps):
                self._plan.left_out.append(Refusal(file.names[0], reason))
        elif refusal := self._add(file):
            # Build output that a session removed must not keep the rest of its work from being undone.
            is_junk = is_ignored and not os.path.lexists(self._checkout.path(file.names[0]))
            (self._plan.left_out if is_junk else self._plan.refusals).append(refusal)

    def _is_asked(self, names: Sequence[str]) -> bool:
        paths = self._request.paths
        return not paths or any(not path or is_under(name, path) for name in names for path in paths)

    def _why_left_out(self, file: TrackedFile, is_ignored: bool) -> str | None:
        name, is_shared = file.names[0], self._request.action in ("stage", "patch")
        if nested := self._checkout.nested_repository(name):
            return f"it belongs to the repository in {nested}"
        if is_ignored and is_shared:
            return "git ignores it"
        if is_shared and (source := self._work.ignored_source(file)):
            return f"it may hold a copy of {source}, which git ignores"
        if is_shared and any(self._index[one].is_hidden for one in file.names if one in self._index):
            return "it is marked skip-worktree or assume-unchanged"
        return None

    def _add(self, file: TrackedFile) -> Refusal | None:
        try:
            woven = self._work.woven(file)
            own = self._work.changes_in(woven)
            choice = self._choose(file, woven, own) if own else Choice()
        except UnusableFileError as error:
            return Refusal(file.names[0], error.cause)
        except RefusedError as error:
            remedy: Remedy | None = "claim" if error.is_presumed and woven.now else None
            return Refusal(woven.name, error.reason, woven.played.changes.get(error.culprit), remedy=remedy)
        except BlockedError as error:
            return self._refusal(woven, error)
        found = self._plan
        if choice.note:
            found.left_out.append(Refusal(woven.name, choice.note))
        on_disk, in_index = _if_real(choice.on_disk), _if_real(choice.in_index)
        if on_disk:
            found.edits.append(on_disk)
        if in_index:
            found.index_edits.append(in_index)
        if on_disk or in_index:
            found.changes += [
                ActedChange(change, woven.name, bool(in_index) and change not in choice.committed)
                for change in choice.changes
            ]
            found.committed_lines += choice.committed_lines
        if choice.has_others:
            found.staged_before.add(woven.name)
        for line in choice.passing:
            culprit = woven.played.changes.get(line.removed_by.change) if line.removed_by else None
            found.passing.append(Refusal(woven.name, _PASSING, culprit, text=line.text.strip()))
        return None

    def _choose(self, file: TrackedFile, woven: Woven, own: set[int]) -> Choice:
        request, changes = self._request, woven.played.changes
        if request.action == "patch":
            return choices.patched(woven, own, self._work.alone(woven))
        entries = [self._index[name] for name in file.names if name in self._index]
        if not woven.now and any(entry.is_hidden for entry in entries):
            raise RefusedError("it lies outside the sparse checkout")
        is_unmerged = any(entry.is_unmerged for entry in entries)
        index = self._in_index(file, woven) if not is_unmerged else woven.weave.file(woven.weave.committed)
        if request.action == "undo":
            return choices.undone(woven, own, index, request.only_uncommitted)
        if request.action == "redo":
            return choices.redone(woven, self._to_redo(woven, own), index)
        if is_unmerged:
            raise RefusedError("it has a merge conflict")
        later = {number for number, change in changes.items() if request.is_later(change)}
        return choices.staged(woven, own, index, later)

    def _in_index(self, file: TrackedFile, woven: Woven) -> File | None:
        names = [*file.names, *(file.predecessor.names if file.predecessor else ())]
        entries = {name: self._index[name].entry for name in names if name in self._index}
        found = self._work.histories.entry_of(file, entries.get)
        return self._checkout.file(*found, woven.now) if found else None

    @functools.cached_property
    def _last_undo(self) -> Act | None:
        """Of those whose changes are still out."""
        acts: list[Act] = []
        for file in self._files:
            with suppress(UnusableFileError):
                woven = self._work.woven(file)
                own = self._work.changes_in(woven)
                acts += (acted.act for number, acted in woven.played.undone.items() if number in own)
        wanted = (act for act in acts if self._request.is_turn or not act.turn)
        return max(wanted, key=lambda act: act.at, default=None)

    def _to_redo(self, woven: Woven, own: set[int]) -> set[int]:
        """What an earlier undo took out stays out, and so does a turn that was undone by itself."""
        played = woven.played
        if self._reach is _Redo.ANYTHING:
            return own - {hunk.change for hunk in woven.weave.hunks_of(own) if hunk.way in THROWING}
        apart = {n for n in own & played.undone.keys() if played.undone[n].act != self._last_undo}
        if apart:
            reason, number = "a change to it was undone on purpose", next(iter(apart))
            self._plan.left_out.append(Refusal(woven.name, reason, played.changes[number], remedy="redo it"))
        return (own & played.undone.keys() if self._reach is _Redo.UNDONE else own) - apart

    def _refusal(self, woven: Woven, error: BlockedError) -> Refusal:
        culprit, is_stage = woven.played.changes.get(error.culprit), self._request.action == "stage"
        reason = error.obstacle.value
        remedy: Remedy = "git add" if is_stage and error.obstacle is Obstacle.COPIED else "by hand"
        if is_stage and error.obstacle in (Obstacle.MISSING, Obstacle.MEANING):
            reason, remedy = "it builds on lines that are not staged yet", "stage it first"
        elif culprit and error.obstacle in (Obstacle.LATER_WORK, Obstacle.MEANING):
            remedy = "stage both" if is_stage else "undo it first"
        text = error.line.text.removesuffix(UNENDED).strip() if is_text(error.line.text) else None
        number = _number_of(woven, error.line) if text else None
        return Refusal(woven.name, reason, culprit, number, text, remedy)

    def _not_in_files(self) -> Iterator[Refusal]:
        """What the work changed, or may have, apart from the files that were planned."""
        work, planned = self._work, self._planned
        reasons = {}
        for touch in work.touches if not self._request.paths else ():
            name, from_name, is_elsewhere = work.folders.place_of(touch)
            if is_elsewhere or not (name or from_name or touch.path in work.folders.own):
                reasons[touch.path] = "it lies outside this work tree"
            elif name and touch.via == "observed" and not work.versions and name not in planned:
                reasons[name] = "a change to it was only seen on disk, and may be a person's"
            elif name and from_name and self._request.action == "undo":
                reasons |= dict.fromkeys(self._strangers_in(name), "it is not known to have been moved here")
            elif name and touch.op == "delete" and self._request.action == "undo":
                is_folder = any(other.startswith(f"{name}/") for other in planned)
                if is_folder:
                    reasons[f"{name}/"] = "any files in it that git ignores were never kept"
        yield from (Refusal(name, reason) for name, reason in reasons.items())
        if self._request.action == "undo" and any(map(discards_in, work.unwatched_commands)):
            yield Refusal("what its git command threw away", _UNWATCHED)
        if self._request.action in ("stage", "undo"):
            for name, is_seen in sorted(work.changed_meanwhile(self._request.action == "undo").items()):
                if self._is_asked([name]):
                    yield Refusal(name, _UNOWNED if is_seen else _UNSEEN, remedy="claim")

    def _strangers_in(self, folder: str) -> list[str]:
        return [
            file.names[0]
            for file in self._work.histories.files
            if file.names[0].startswith(f"{folder}/") and file.names[0] not in self._planned
            if not any(isinstance(step, Recorded) for step in file.steps)
        ]


def _if_real(edit: FileEdit | None) -> FileEdit | None:
    return edit if edit and edit.old != edit.new else None


def _number_of(woven: Woven, line: Line) -> int:
    """In the file as it is now. A line that is gone has the number of the one that follows its place."""
    number = 1 - text_start(woven.weave.texts)
    for other in woven.weave:
        if other is line:
            break
        number += other.is_present
    return max(number, 1)


def clashes(checkout: Checkout, found: Plan, checks_filters: bool = True) -> Iterator[Refusal]:
    """A file may not be written where another one stays, or through a filter."""
    freed = {edit.old.name for edit in found.edits if edit.old}
    taken: set[str] = set()
    for name in (edit.new.name for edit in found.edits if edit.new):
        path = checkout.path(name)
        is_there = os.path.islink(path) or os.path.isfile(path)
        if name in taken or (is_there and checkout.spelled(name) not in freed):
            yield Refusal(name, "another file of this name is there now")
        elif os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            yield Refusal(name, "a folder above it is a symbolic link")
        elif obstacle := _in_the_way(checkout.root, name, freed):
            yield Refusal(name, f"{obstacle} stands in its way")
        taken.add(name)
    unstaged = {edit.old.name for edit in found.index_edits if edit.old}
    staged = {edit.new.name for edit in found.index_edits if edit.new}
    if new_in_index := staged - unstaged:
        for name in sorted(checkout.index(new_in_index).keys() & new_in_index):
            yield Refusal(name, "git's index has another file of this name")
    if checks_filters:
        for name in sorted(checkout.filtered(freed | taken | staged | unstaged)):
            yield Refusal(name, "git passes it through a filter, which touchlog does not run")


def _in_the_way(root: str, name: str, freed: set[str]) -> str | None:
    """A file that stays in a folder of this name, or where this name needs a folder."""
    path = Path(root, name)
    inside = path.rglob("*") if not path.is_symlink() else ()
    others = (
        str(other.relative_to(root))
        for other in chain(inside, path.parents[: name.count("/")])
        if other.is_file()
    )
    return next((other for other in others if other not in freed), None)
