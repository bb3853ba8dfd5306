"""A session's or a turn's work file by file, as a reviewer reads it. Subagents' work is included."""

import os
from collections import defaultdict
from typing import NamedTuple

from touchlog.history import net
from touchlog.history.net import NetChange
from touchlog.history.work import WorkInTree
from touchlog.model import FileId, Prompt, Touch, Work
from touchlog.queries.repositories import recognize
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.reading.changes import changes_among
from touchlog.store.reading.files import Naming, last_names
from touchlog.store.reading.turns import main_prompt_behind
from touchlog.text.describe import doubt
from touchlog.trees import Tree, work_tree_at
from touchlog_adapters import diffs


class FileChanges(NamedTuple):
    """All the changes to one file, in order."""

    touches: list[Touch]

    @property
    def first(self) -> Touch:
        return self.touches[0]

    @property
    def last(self) -> Touch:
        return self.touches[-1]

    @property
    def from_path(self) -> str | None:
        origin = next((touch.from_path for touch in self.touches if touch.from_path), None)
        return None if origin == self.last.path or self.first.op == "create" else origin

    @property
    def op(self) -> str:
        """Their net effect."""
        if self.last.op == "delete":
            return "delete"
        if self.first.op == "create":
            return "create"
        return "rename" if self.from_path else "write" if self.first.op == "write" else "modify"

    @property
    def evidence(self) -> Touch:
        """A file is in doubt only while all of its touches are."""
        return next((touch for touch in self.touches if not doubt(touch)), self.last)

    @property
    def unrecorded(self) -> list[Touch]:
        """The changes of text that the diffs lack."""
        return [
            touch for touch in self.touches if touch.diff is None and touch.op not in ("rename", "delete")
        ]

    @property
    def is_fleeting(self) -> bool:
        """It was made and deleted again."""
        return self.first.op == "create" and self.last.op == "delete"


class NetFile(NamedTuple):
    """What is left of all the changes to one file."""

    file: FileChanges
    diffs: list[str]
    """There are several for a folder, and where the changes cannot be joined."""
    added: int
    removed: int
    unknown: str | None
    """What the diffs may lack."""
    left_nothing: bool
    """It was made and deleted again, or all its changes were taken back."""


class TurnTouches(NamedTuple):
    prompt: Prompt
    touches: list[Touch]


def by_file(work: Work, touches: list[Touch]) -> list[FileChanges]:
    """By their last names. Those outside the project come later, and those that were deleted again last."""
    histories: dict[FileId, list[Touch]] = {}
    names = [Naming(FileId(t.repo_id, t.relative_path or t.path), t.path, t.from_path) for t in touches]
    for touch, file in zip(touches, last_names(names), strict=True):
        histories.setdefault(file, []).append(touch)

    def place(file: FileId) -> tuple[bool, bool, str]:
        is_outside = not file.repo_id and not file.path.startswith(f"{work.session.cwd}/")
        return FileChanges(histories[file]).is_fleeting, is_outside, file.path

    return [FileChanges(histories[file]) for file in sorted(histories, key=place)]


def by_turn(db: Store, work: Work, touches: list[Touch]) -> list[TurnTouches]:
    """A subagent's touches belong to the turn that started it."""
    turns: dict[Prompt, list[Touch]] = {}
    started_by: dict[str, Prompt] = {}
    for touch in touches:
        if touch.session_id != work.session.id and touch.session_id not in started_by:
            started_by[touch.session_id] = main_prompt_behind(db, touch.session_id, touch.seq)
        turns.setdefault(started_by.get(touch.session_id, touch.prompt), []).append(touch)
    return [TurnTouches(*pair) for pair in turns.items()]


def net_files(db: Store, work: Work, files: list[FileChanges]) -> list[NetFile]:
    """It takes time in proportion to the changes, so ask only for the files that are shown."""
    touches = {touch.id: touch for file in files for touch in file.touches}
    found: list[NetChange] = []
    trees: dict[Tree, set[str]] = defaultdict(set)
    for path in {touch.path for touch in touches.values() if touch.is_local} if git.program() else ():
        if tree := work_tree_at(os.path.dirname(path)):
            trees[tree].add(path)
    for tree, paths in trees.items():
        recognize(db, tree.real)
        checkout = Checkout(tree.real)
        if (lost := net.without_text(db, checkout, paths)) != paths:
            only = {touch.id for touch in touches.values() if touch.path not in lost}
            found += net.in_work_tree(WorkInTree(db, tree, checkout, work, only))
    rest = touches.keys() - {touch for one in found for touch in one.touches}
    found += net.from_records(db, changes_among(db, rest))
    by_touch: dict[int, list[NetChange]] = defaultdict(list)
    for one in found:
        own = [touches[number] for number in one.touches if number in touches]
        for touch in sorted(own, key=lambda touch: (touch.diff is not None, touch.position))[-1:]:
            by_touch[touch.id].append(one)
    return [_net_file(file, [one for touch in file.touches for one in by_touch[touch.id]]) for file in files]


def _net_file(file: FileChanges, parts: list[NetChange]) -> NetFile:
    """A change to a folder has a part for each file in it."""
    shown = [one.diff for one in parts if one.diff]
    counts = [diffs.count(diff) for diff in shown]
    unknown = next(filter(None, (one.unknown for one in parts)), None)
    is_untold = not shown and file.unrecorded and not file.is_fleeting and (unknown or not parts)
    if is_untold or any(one.diff is None for one in parts):
        # The touches' own diffs and counts are all there is.
        shown = [touch.diff for touch in file.touches if touch.diff]
        counts = [(touch.added or 0, touch.removed or 0) for touch in file.touches]
    if not parts and any(touch.diff for touch in file.touches):
        unknown = "its folder was moved, and its changes stand under its new name"
    is_gone = bool(parts) and all(one.diff == "" and one.op == "modify" for one in parts) and not unknown
    return NetFile(
        file,
        shown,
        sum(n for n, _ in counts),
        sum(n for _, n in counts),
        unknown,
        file.is_fleeting or is_gone,
    )
