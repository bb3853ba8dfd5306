"""One session's or turn's work in a work tree, and what `stage`, `undo`, `redo` and a patch make of it."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from touchlog.model import Filters, Touch, Work
from touchlog.store.aliases import spellings
from touchlog.store.calls import calls_holding
from touchlog.store.connection import Store
from touchlog.store.replays import Replay, note_replay
from touchlog.store.touches import touches_by_id, touches_in
from touchlog.store.turns import stretches_of
from touchlog.worktree.checkout import Checkout, Content, UnusableFileError
from touchlog.worktree.files import Loom, with_changes
from touchlog.worktree.modes import CHMOD, mode_steps
from touchlog.worktree.plans import FileEdit, OverlapError, OwnPart
from touchlog.worktree.swap import Replacement, swap
from touchlog.worktree.tracking import Folders, TrackedFile, track
from touchlog.worktree.weave import NOBODY
from touchlog.worktrees import Tree, is_under

Action = Literal["stage", "undo", "redo", "patch"]


class Refusal(NamedTuple):
    name: str
    reason: str
    touch: Touch | None = None
    """The change that stands in the way, if one is known to."""


class Plan(NamedTuple):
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
    files = [
        file
        for file in with_changes(tracked, own)
        if not paths or any(is_under(n, p) or not p for n in file.names for p in paths)
    ]
    loom = Loom(db, tree, checkout, tracked)
    earlier = _earlier_turns(db, work) if action == "patch" else set()
    acts: dict[Action, Callable[[OwnPart], FileEdit]] = {
        "stage": lambda part: part.staged(checkout),
        "undo": OwnPart.undone,
        "redo": OwnPart.redone,
        "patch": lambda part: part.alone(earlier),
    }
    left_out = [] if paths else list(_left_out(touches_in(db, stretches, Filters()), folders))
    ignored = checkout.ignored(file.names[0] for file in files)
    edits: list[FileEdit] = []
    refusals: list[Refusal] = []
    for file in files:
        if action in ("stage", "patch") and file.names[0] in ignored:
            left_out.append(Refusal(file.names[0], "git ignores it"))
            continue
        try:
            if nested := _nested_repository(tree.real, file):
                left_out.append(Refusal(file.names[0], f"it belongs to the repository in {nested}"))
                continue
            woven = loom.woven(file, loom.first_uncommitted if action == "stage" else loom.first_of(own))
            edit = acts[action](OwnPart(woven, own))
            edits += [edit] if edit.old != edit.new and (edit.old.content or edit.new.content) else []
        except (OverlapError, UnusableFileError) as error:
            touch = touches_by_id(db, [error.change if isinstance(error, OverlapError) else NOBODY])
            # Build output that a session removed must not keep the rest of its work from being undone.
            is_junk = file.names[0] in ignored and file.steps[-1].op == "delete"
            (left_out if is_junk else refusals).append(
                Refusal(file.names[0], error.cause, next(iter(touch), None))
            )
    refusals += _clashes(checkout, edits, action)
    ids = [
        step.change.id
        for file in files
        for step in file.steps
        if step.change.id in own and step.op != "chmod"
    ]
    return Plan(
        tree.real,
        sorted(edits, key=lambda edit: edit.new.name),
        sorted(refusals, key=lambda one: one.name),
        left_out,
        ids,
    )


def stage(checkout: Checkout, found: Plan) -> None:
    checkout.write_index(_outcome(found))


def rewrite(db: Store, checkout: Checkout, lock: int, found: Plan, is_undo: bool) -> str | None:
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
    saved = swap(checkout.root, checkout.git_dir, lock, files)
    note_replay(
        db, found.touches, Replay(is_undo, int(time.time() * 1000), saved and os.path.basename(saved))
    )
    return saved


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
        taken.add(name)
    for name in sorted(checkout.filtered(freed | taken)):
        yield Refusal(name, "git passes it through a filter, which touchlog does not run")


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
    turns = Work(work.session, work.turn._replace(seq=-(2**62), end=work.turn.seq))
    return {touch.id for touch in touches_in(db, stretches_of(db, turns), Filters(temporary=True))}
