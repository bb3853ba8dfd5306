"""One session's or turn's work in a work tree, and what `stage`, `undo`, `redo` and a patch make of it."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from touchlog.model import Filters, Touch, Work
from touchlog.store.aliases import spellings
from touchlog.store.calls import calls_holding
from touchlog.store.connection import Store
from touchlog.store.order import FIRST_SEQ
from touchlog.store.replays import Replay, note_replay, undone_among
from touchlog.store.touches import touches_by_id, touches_in
from touchlog.store.turns import stretches_of
from touchlog.worktree.checkout import Checkout, Content, UnusableFileError
from touchlog.worktree.files import Weaver, with_changes
from touchlog.worktree.modes import CHMOD, mode_steps
from touchlog.worktree.plans import FileEdit, OverlapError, OwnPart
from touchlog.worktree.swap import Replacement, swap
from touchlog.worktree.tracking import Folders, TrackedFile, track
from touchlog.worktrees import Tree, is_under

Action = Literal["stage", "undo", "redo", "patch"]


class Refusal(NamedTuple):
    name: str
    reason: str
    touch: Touch | None = None
    """The change that stands in the way, if one is known to."""


class Plan(NamedTuple):
    """What a command would do. It may be carried out only if there are no refusals."""

    root: str
    edits: list[FileEdit]
    refusals: list[Refusal]
    left_out: list[Refusal]
    """Changes that the command does not concern, such as those outside the work tree."""
    touches: list[int]


def folders_of(db: Store, tree: Tree, touches: Sequence[Touch] = (), with_gone: bool = False) -> Folders:
    """The work tree's own names. A folder of the repository that is gone may be its former self.

    Such folders count `with_gone`, or if the touches lie in them and in none of its own.
    """
    aliases = spellings(db, tree.root, links=False)
    chosen = [alias for alias in aliases if not alias.elsewhere]

    def holder(touch: Touch) -> str | None:
        return max(
            (alias.path for alias in aliases if is_under(touch.path, alias.path)), key=len, default=None
        )

    holders = set(map(holder, touches))
    if holders.isdisjoint(alias.path for alias in chosen):
        gone = [alias for alias in aliases if alias.elsewhere and not os.path.isdir(alias.path)]
        chosen += [alias for alias in gone if with_gone or alias.path in holders]
    inner = [
        alias.path
        for alias in aliases
        if alias not in chosen and any(is_under(alias.path, own.path) for own in chosen)
    ]
    return Folders(
        tree.real,
        [alias.path for alias in chosen],
        inner,
        frozenset().union(*(alias.strangers for alias in chosen)),
    )


def plan(db: Store, tree: Tree, checkout: Checkout, work: Work, paths: Sequence[str], action: Action) -> Plan:
    """`paths` are names of files or folders within the work tree. With none, it is all of the work."""
    stretches = stretches_of(db, work)
    touches = touches_in(db, stretches, Filters(temporary=True))
    folders = folders_of(db, tree, touches)
    named = [
        touch for touch in touches if touch.via != "observed" and touch.session_id not in folders.strangers
    ]
    chmods = (call for stretch in stretches for call in calls_holding(db, stretch, CHMOD))
    modes = list(mode_steps(chmods, folders, checkout))
    own = {touch.id for touch in named} | {step.change.id for step in modes}
    names = {name for touch in named for name in folders.names_of(touch) if name}
    tracked = track(db, checkout, folders, names, modes)
    files = [file for file in with_changes(tracked, own) if _is_among(file, paths)]
    weaver = Weaver(db, tree, checkout, tracked)
    earlier = _earlier_turns(db, work) if action == "patch" else set()
    is_undone = bool(undone_among(db, own))

    def own_in(file: TrackedFile) -> set[int]:
        """What the work itself threw away is no part of it, unless that is all that `redo` can mean."""
        seqs = {step.change.id: step.change.seq for step in file.steps if step.change.id in own}
        return seqs.keys() - {
            change
            for change, (_, call, _) in weaver.endings(file.steps, file.names[0]).items()
            if call
            and change in seqs
            and any(
                call.session_id == session and start <= call.seq < end for session, start, end in stretches
            )
            and (action != "redo" or is_undone or max(seqs.values()) > call.seq)
        }

    def edit_of(file: TrackedFile, changes: set[int]) -> FileEdit:
        if action == "stage":
            return OwnPart(weaver.woven(file, weaver.first_uncommitted), changes).staged(checkout)
        part = OwnPart(weaver.woven(file, weaver.first_of(changes)), changes)
        return (
            part.undone() if action == "undo" else part.redone() if action == "redo" else part.alone(earlier)
        )

    found = Plan(tree.real, edits=[], refusals=[], left_out=[], touches=[])
    if not paths:
        found.left_out.extend(_left_out(touches_in(db, stretches, Filters()), folders))
    ignored = checkout.ignored(file.names[0] for file in files)
    for file in files:
        name = file.names[0]
        if name in ignored and action in ("stage", "patch"):
            found.left_out.append(Refusal(name, "git ignores it"))
        elif nested := _nested_repository(tree.real, file):
            found.left_out.append(Refusal(name, f"it belongs to the repository in {nested}"))
        elif changes := own_in(file):
            try:
                edit = edit_of(file, changes)
            except (OverlapError, UnusableFileError) as error:
                # Build output that a session removed must not keep the rest of its work from being undone.
                is_junk = name in ignored and file.steps[-1].op == "delete"
                (found.left_out if is_junk else found.refusals).append(_refusal(db, name, error))
                continue
            if edit.old != edit.new and (edit.old.content or edit.new.content):
                found.edits.append(edit)
            found.touches.extend(change for change in changes if change > 0)  # a `chmod` is no touch
    found.refusals.extend(_clashes(checkout, found.edits, action))
    found.edits.sort(key=lambda edit: edit.new.name)
    found.refusals.sort(key=lambda refusal: refusal.name)
    return found


def stage(checkout: Checkout, found: Plan) -> None:
    checkout.write_index(_outcome(found))


def rewrite(db: Store, checkout: Checkout, found: Plan, is_undo: bool) -> str | None:
    """Return the folder with copies of the files that were overwritten or removed."""
    olds = {edit.old.name: edit.old.content for edit in found.edits}
    origins = {edit.new.name: edit.old.name for edit in found.edits if edit.new.content}
    files = {
        name: Replacement(
            old.data if (old := olds.get(name)) else None,
            new.data if new else None,
            bool(new and new.is_executable),
            origins.get(name, name),
        )
        for name, new in _outcome(found).items()
    }
    saved = swap(checkout.root, checkout.git_dir, files)
    replay = Replay(is_undo, int(time.time() * 1000), saved and os.path.basename(saved))
    # The files have changed, so a full disk must not say otherwise. It will look like a change by hand.
    with suppress(sqlite3.OperationalError):
        note_replay(db, found.touches, replay)
    return saved


def _is_among(file: TrackedFile, paths: Sequence[str]) -> bool:
    return not paths or any(not path or is_under(name, path) for name in file.names for path in paths)


def _refusal(db: Store, name: str, error: OverlapError | UnusableFileError) -> Refusal:
    culprits = touches_by_id(db, [error.change]) if isinstance(error, OverlapError) else []
    return Refusal(name, error.cause, next(iter(culprits), None))


def _outcome(found: Plan) -> dict[str, Content | None]:
    outcome: dict[str, Content | None] = {edit.old.name: None for edit in found.edits if edit.old.content}
    return outcome | {edit.new.name: edit.new.content for edit in found.edits if edit.new.content}


def _clashes(checkout: Checkout, edits: list[FileEdit], action: Action) -> Iterator[Refusal]:
    """A file may not be written where another one stays, or through a filter."""
    if action == "patch":
        return
    freed = {edit.old.name for edit in edits if edit.old.content}
    taken: set[str] = set()
    for name in (edit.new.name for edit in edits if edit.new.content):
        path = os.path.join(checkout.root, name)
        is_there = (
            name in checkout.index if action == "stage" else os.path.lexists(path) and not os.path.isdir(path)
        )
        if name in taken or (is_there and name not in freed):
            yield Refusal(name, "another file of this name is there now")
        elif action != "stage" and os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
            yield Refusal(name, "a folder above it is a symbolic link")
        elif action != "stage" and (obstacle := _in_the_way(checkout.root, name, freed)):
            yield Refusal(name, f"{obstacle} stands in its way")
        taken.add(name)
    for name in sorted(checkout.filtered(freed | taken)):
        yield Refusal(name, "git passes it through a filter, which touchlog does not run")


def _in_the_way(root: str, name: str, freed: set[str]) -> str | None:
    """A file that stays in a folder of this name, or where this name needs a folder."""
    path = Path(root, name)
    others = (
        str(other.relative_to(root))
        for other in chain(path.rglob("*"), path.parents[: name.count("/")])
        if other.is_file()
    )
    return next((other for other in others if other not in freed), None)


def _left_out(touches: list[Touch], folders: Folders) -> Iterator[Refusal]:
    reasons = {}
    for touch in touches:
        name = folders.name_of(touch.path) or folders.name_of(touch.from_path)
        if not name and touch.path not in folders.recorded:
            reasons[touch.path] = "it lies outside this work tree"
        elif name and touch.via == "observed":
            reasons[name] = "a change to it was only seen on disk, and may be a person's"
    return (Refusal(name, reason) for name, reason in reasons.items())


def _nested_repository(root: str, file: TrackedFile) -> str | None:
    folder = file.names[0]
    while folder := os.path.dirname(folder):
        if os.path.lexists(os.path.join(root, folder, ".git")):
            return folder
    return None


def _earlier_turns(db: Store, work: Work) -> set[int]:
    """The touches on top of which a turn's patch is made."""
    if not work.turn:
        return set()
    turns = Work(work.session, work.turn._replace(seq=FIRST_SEQ, end=work.turn.seq))
    return {touch.id for touch in touches_in(db, stretches_of(db, turns), Filters(temporary=True))}
