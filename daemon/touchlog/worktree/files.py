"""The files of a work tree, each with its changes replayed."""

import functools
import math
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from touchlog.provenance.discards import Ending, Survival
from touchlog.provenance.hunks import hunks_in, loose
from touchlog.provenance.matching import is_telling
from touchlog.repos import git
from touchlog.store.connection import Store
from touchlog.store.exact import ExactText, exact_texts
from touchlog.worktree.checkout import Checkout, Content, UnusableFileError
from touchlog.worktree.lines import decoded, joined, split
from touchlog.worktree.replay import Departure, Replayed, edited, replay
from touchlog.worktree.swap import SAVED
from touchlog.worktree.tracking import Step, TrackedFile
from touchlog.worktrees import Tree

_MAX_STEPS_BACK = 200


class WovenFile(NamedTuple):
    names: list[str]
    """All that it has had, the latest first."""
    name: str
    """Where it is, or where it was last."""
    now: Content | None
    replayed: Replayed


FirstStep = Callable[[TrackedFile, str], int]
"""Given a file and its present name, the index of the earliest step that matters."""


class Weaver:
    """Weaves the files that `tracking` found."""

    def __init__(self, db: Store, tree: Tree, checkout: Checkout, files: list[TrackedFile]) -> None:
        self._db, self._checkout, self._survival = db, checkout, Survival(db, tree)
        self._taken = {file.names[0]: file for file in files}
        names = {name for file in files for name in file.names}
        checkout.load(entries.get(name) for entries in (checkout.head, checkout.index) for name in names)

    def woven(self, file: TrackedFile, first_step: FirstStep) -> WovenFile:
        """Raises UnusableFileError."""
        free = [name for name in file.names if self._taken.get(name, file) is file] or file.names[:1]
        name = next(
            (name for name in free if os.path.lexists(os.path.join(self._checkout.root, name))), free[0]
        )
        now = self._checkout.read(name) if self._taken.get(name, file) is file else None
        steps = self._since_commit(file, first_step(file, name))
        gone = self.endings(steps, name)
        replayed = (
            self._replayed(file, steps, now, self._departures(file, gone))
            if steps
            else replay([], now, now, {}, {}, [])
        )
        return WovenFile(file.names, name, now, replayed)

    def first_of(self, changes: Collection[int]) -> FirstStep:
        return lambda file, _: next(
            (n for n, step in enumerate(file.steps) if step.change.id in changes), len(file.steps)
        )

    def first_uncommitted(self, file: TrackedFile, name: str) -> int:
        """A step that is older than the file's last commit may have been left out of it."""
        checkout = self._checkout
        committed_as = next((other for other in file.names if other in checkout.head), name)
        head, now = (
            set(loose(split(decoded(content.data)))) if content else set[str]()
            for content in (
                checkout.content(committed_as, checkout.head.get(committed_as)),
                checkout.read(name),
            )
        )
        last_commit = self._last_commit(file)
        added, removed = set(filter(is_telling, now - head)), set(filter(is_telling, head - now))

        def matters(step: Step) -> bool:
            if step.change.at >= last_commit:
                return True
            if step.op in ("rename", "delete"):
                return (step.from_name or step.name) == committed_as and (committed_as != name or not now)
            hunks = hunks_in(step.change.diff)
            if any(
                hunk.kind == "excerpt" and any(hunk.after[:1] and hunk.after[0] in line for line in added)
                for hunk in hunks
            ):
                return True
            return any(not added.isdisjoint(h.added()) or not removed.isdisjoint(h.removed()) for h in hunks)

        start = max(len(file.steps) - _MAX_STEPS_BACK, 0)
        return next((n for n in range(start, len(file.steps)) if matters(file.steps[n])), len(file.steps))

    def endings(self, steps: list[Step], name: str) -> dict[int, Ending]:
        """By the ids of those that were undone or thrown away."""
        return self._survival.endings([step.change for step in steps if step.op != "chmod"], name)

    def since_last_commit(self, file: TrackedFile) -> list[Step]:
        last_commit = self._last_commit(file)
        return [step for step in file.steps if step.change.at >= last_commit]

    def _departures(self, file: TrackedFile, endings: dict[int, Ending]) -> dict[int, Departure]:
        """The copy that `undo` saved tells exactly where the lines stood among everyone else's."""

        @functools.cache
        def saved_text(folder: str) -> str | None:
            copies = (Path(self._checkout.git_dir, SAVED, folder, name) for name in file.names)
            return next((decoded(copy.read_bytes()) for copy in copies if copy.is_file()), None)

        return {
            change: Departure(ending.at, saved_text(ending.saved) if ending.saved else None)
            for change, ending in endings.items()
        }

    def _last_commit(self, file: TrackedFile, before: float = math.inf) -> int:
        times = (version.at for name in file.names for version in self._checkout.versions(name))
        return max((at for at in times if at + git.ROUNDING < before), default=0)

    def _since_commit(self, file: TrackedFile, first: int) -> list[Step]:
        """From the step `first` on, with the earlier ones that had not been committed by then."""
        if first < len(file.steps):
            last_commit = self._last_commit(file, file.steps[first].change.started_at)
            while first and file.steps[first - 1].change.started_at > last_commit + git.ROUNDING:
                first -= 1
        return file.steps[first:]

    def _replayed(
        self, file: TrackedFile, steps: list[Step], now: Content | None, gone: dict[int, Departure]
    ) -> Replayed:
        checkout, name = self._checkout, steps[0].from_name or steps[0].name
        exact = exact_texts(self._db, (step.change.id for step in steps))
        for step in steps:
            if step.source and (text := self._text_when_moved(step.source, step)) is not None:
                edits = exact[step.change.id].edits if step.change.id in exact else ()
                exact[step.change.id] = ExactText(None, edited(text, edits, []), ())
        if file.reuses_name and steps[0] is file.steps[0]:
            return replay(steps, None, now, exact, gone, [])
        began = steps[0].change.started_at
        then, head = checkout.entry_at(name, began), checkout.head.get(name)
        # Where all commits are younger than the work, their dates do not say what it began with.
        is_undated = (
            bool(head) and not then and steps[0].op != "create" and not checkout.has_commit_before(began)
        )
        if is_undated:
            replayed = replay(steps, checkout.content(name, head), now, exact, gone, [])
            if replayed.is_seamless and (gone or replayed.base != now):
                return replayed
        later = [version.before for version in checkout.versions(name) if version.at + git.ROUNDING >= began]
        entries = dict.fromkeys([*later[:2], head, checkout.index.get(name)])
        others = [
            content
            for entry in entries
            if entry and entry.is_plain and (content := checkout.content(name, entry))
        ]
        base = checkout.content(name, then)
        replayed = replay(steps, base, now, exact, gone, [decoded(content.data) for content in others])
        if is_undated and not replayed.existed[steps[0].change.id]:
            replayed.blind.add(steps[0].change.id)
        replayed.base = base or next(iter(others), None)
        return replayed

    def _text_when_moved(self, source: TrackedFile, move: Step) -> str | None:
        steps = [step for step in source.steps if step.change.order <= move.change.order]
        try:
            replayed = self._replayed(
                source, self._since_commit(TrackedFile(source.first_name, steps), len(steps) - 1), None, {}
            )
        except UnusableFileError:
            return None
        removed = [
            line for hunk in replayed.weave.hunks if hunk.change == move.change.id for line in hunk.removed
        ]
        return None if replayed.inexact else joined(replayed.weave.texts(set(removed)))


def with_changes(files: Iterable[TrackedFile], changes: Collection[int]) -> list[TrackedFile]:
    return [file for file in files if any(step.change.id in changes for step in file.steps)]
