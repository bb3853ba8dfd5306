"""Commit each work alone, through the user's own `git commit` and an index of its own.

A work is staged in the real index before it is committed. So wherever the command is killed, the work is
either staged or committed, and the index never lacks lines that HEAD has gained.
"""

import fcntl
import os
import shlex
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from touchlog.errors import GitError, TouchlogError
from touchlog.history.work import FileEdit, WorkInTree
from touchlog.lines.text import File
from touchlog.model import Work
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.repos.git import Entry, TreeChange
from touchlog.repos.heads import head_of
from touchlog.store.connection import Store
from touchlog.store.reading.changes import Change
from touchlog.store.reading.masker import masker_for
from touchlog.text.plain import iso_time
from touchlog.trees import Tree, commit_note, git_dir_of
from touchlog.worktree import plans, porcelain
from touchlog.worktree.index import outcome, set_entries, write_index
from touchlog.worktree.plans import Plan, PlanRequest, Refusal
from touchlog.worktree.porcelain import CommitMessage
from touchlog.worktree.writing import act_on, carry_out, save_files

_UNFINISHED = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase or `git am`",
    "MERGE_HEAD": "a merge",
    "SQUASH_MSG": "a squashed merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


class Draft(NamedTuple):
    """A commit that is planned. Its changes are the `index_edits` of its plan."""

    work: Work
    plan: Plan
    staging: list[FileEdit]
    """The same changes in the real index, which may hold others too."""
    blocker: Work | None = None
    """Another of the works, for whose sake it is refused."""


class Attempt(NamedTuple):
    sha: str | None
    """None if git made no commit."""
    amended: list[str]
    """The files that a hook changed in the commit. After that, the later drafts no longer fit."""
    rewritten: list[str]
    """The saved files that are not on the disk as they were."""
    saved_at: int


def check_idle(root: str) -> None:
    """`git commit` would conclude an unfinished operation, with only one work's lines."""
    git_dir, refs = git_dir_of(root), git.commits_among(root, _UNFINISHED)
    for name, operation in _UNFINISHED.items():
        if name in refs or os.path.lexists(os.path.join(git_dir, name)):
            cause = f"nothing was committed, because {operation} is in progress"
            raise TouchlogError(cause, "finish or abort it first")


def drafts_for(
    db: Store, tree: Tree, works: Sequence[Work], paths: Sequence[str], skips_refused: bool
) -> list[Draft]:
    """In an order that applies, and as near to the given one as can be. A refusal ends the list.

    A work that only removed another's uncommitted lines applies before that one, and then blocks it. So a
    work that stands in the way goes to the end, and all is drafted again.
    """
    order = list(works)
    for _ in works:
        drafts = _drafted(db, tree, order, paths, skips_refused)
        if not (blocker := next((draft.blocker for draft in drafts if draft.blocker), None)):
            break
        order.remove(blocker)
        order.append(blocker)
    return drafts


def _drafted(
    db: Store, tree: Tree, works: Sequence[Work], paths: Sequence[str], skips_refused: bool
) -> list[Draft]:
    with _scratch(tree.real, head_only=True) as (alone, _), _scratch(tree.real) as (whole, _):
        found = {work: WorkInTree(db, tree, alone, work) for work in works}
        left = dict(found)
        staged = set(git.fields(whole.git("diff-index", "--cached", "--name-only", "-z", _tree_of(alone))))

        def draft_of(work: Work) -> Draft:
            def is_later(change: Change) -> bool:
                return any(other.is_own(change) for other in left.values() if other is not left[work])

            request = PlanRequest("stage", paths, is_turn=bool(work.turn), is_later=is_later)
            plan = plans.plan(left[work], request)
            plan.refuse(list(_with_passing_secrets(db, plan, works)))
            shared = [edit for edit in plan.index_edits if not staged.isdisjoint(outcome([edit]))]
            if not shared:
                return Draft(work, plan, plan.index_edits)
            beside = plans.plan(WorkInTree(db, tree, whole, work), request._replace(paths=[*outcome(shared)]))
            plan.refuse(beside.refusals)
            others = [edit for edit in plan.index_edits if edit not in shared]
            return Draft(work, plan, [*others, *beside.index_edits])

        drafts = []
        while left:
            draft = _first_that_applies(map(draft_of, left))
            del left[draft.work]
            culprits = [refusal.culprit for refusal in draft.plan.refusals if refusal.culprit]
            blockers = (
                work for work in works if work != draft.work and any(map(found[work].is_own, culprits))
            )
            drafts.append(draft._replace(blocker=next(blockers, None)))
            if draft.plan.refusals and not skips_refused:
                break
            if left:
                write_index(alone, draft.plan.index_edits)
                write_index(whole, draft.staging)
        return drafts


def _with_passing_secrets(db: Store, plan: Plan, works: Sequence[Work]) -> Iterator[Refusal]:
    """A key that later work has taken out again would stay in git's history."""
    if not plan.passing:
        return
    masker = masker_for(db, [work.session.id for work in works])
    for name, lines in groupby(plan.passing, lambda line: line.name):
        text = "\n".join(line.text or "" for line in lines)
        if masker.text(text, name) != text:
            yield Refusal(name, "its commit would hold a secret that later work takes out", remedy="git add")


def _first_that_applies(drafts: Iterator[Draft]) -> Draft:
    """If none does, one that does not merely wait for another."""
    refused = []
    for draft in drafts:
        if not draft.plan.refusals:
            return draft
        refused.append(draft)
    return min(refused, key=lambda draft: sum(one.remedy == "stage it first" for one in draft.plan.refusals))


def commit(db: Store, root: str, draft: Draft, parent: str | None, message: CommitMessage) -> Attempt:
    """Call it while the work tree is `locked`. `parent` is the commit that the draft was made for."""
    real, names = Checkout(root), outcome(draft.plan.index_edits)
    with _scratch(root, head_only=True) as (alone, index_file):
        if alone.head != parent:
            raise TouchlogError("somebody else has committed meanwhile", "try again")
        base = _tree_of(alone)
        write_index(alone, draft.plan.index_edits)
        drafted, status = _tree_of(alone), real.status
        # Hooks such as pre-commit and lint-staged take all that is not being committed off the disk.
        exposed = {*names, *(name for name, code in status.items() if code != "??")}
        saved_at, saved = save_files(db, real, exposed if porcelain.has_hooks(root) else ())
        before = _entries(real, names)
        carry_out(db, real, Plan(root, index_edits=draft.staging), act_on(draft.work, "stage", root))
        during = _entries(real, names)
        try:
            with _noted(root, saved_at) if saved else nullcontext():
                is_made = head_of(root) == parent and porcelain.commit(root, index_file, message)
        finally:
            head = head_of(root)
            committed = _changes(real, base, head or base)
            now = _entries(real, names)
            unused = [name for name in names if name not in committed and now[name] == during[name]]
            _unstage(real, {name: before[name] for name in unused if before[name] != now[name]}, status)
    amended = _changes(real, drafted, head) if head and is_made else {}
    _follow(real, {name: change for name, change in amended.items() if name not in unused})
    rewritten = [name for name, file in saved.items() if _differs(real, name, file)]
    return Attempt(head if is_made else None, list(amended), rewritten, saved_at)


@contextmanager
def _noted(root: str, saved_at: int) -> Iterator[None]:
    """If the command is killed, the note stays and the next one tells of it."""
    with open(commit_note(root), "wb", buffering=0) as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        note.write(os.fsencode(shlex.join(["touchlog", "restore", "--at", iso_time(saved_at) or "", root])))
        try:
            yield
        finally:
            os.remove(note.name)


@contextmanager
def _scratch(root: str, head_only: bool = False) -> Iterator[tuple[Checkout, str]]:
    """With a copy of the index, which knows the files' times and what a sparse checkout leaves out."""
    with tempfile.TemporaryDirectory(prefix="touchlog-") as folder:
        checkout = Checkout(root, index_file=(index_file := f"{folder}/index"))
        with suppress(FileNotFoundError):
            shutil.copy2(os.path.join(git_dir_of(root), "index"), index_file)
        if head_only:
            checkout.git("read-tree", *(("--reset", checkout.head) if checkout.head else ("--empty",)))
        yield checkout, index_file


def _tree_of(checkout: Checkout) -> str:
    return checkout.git("write-tree").decode().strip()


def _entries(checkout: Checkout, names: Collection[str]) -> dict[str, Entry | None]:
    index = checkout.index(names) if names else {}
    return {name: index[name].entry if name in index else None for name in names}


def _changes(checkout: Checkout, old: str, new: str) -> dict[str, TreeChange]:
    """Between two trees or commits."""
    listing = git.fields(checkout.git("diff-tree", "-r", "-z", "--no-renames", old, new))
    found = {}
    for header, name in zip(listing[::2], listing[1::2], strict=True):
        old_mode, mode, old_blob, blob, status = header[1:].split()
        before = Entry(int(old_mode, 8), old_blob) if status != "A" else None
        found[name] = TreeChange(name, name, Entry(int(mode, 8), blob) if status != "D" else None, before)
    return found


def _unstage(checkout: Checkout, entries: Mapping[str, Entry | None], status: Mapping[str, str]) -> None:
    """An entry from `git add --intent-to-add` would come back as an empty file."""
    intended = [name for name in entries if status.get(name) == " A"]
    set_entries(checkout, {**entries, **dict.fromkeys(intended)})
    if intended:
        checkout.git("add", "--intent-to-add", "--force", "--", *intended)


def _follow(checkout: Checkout, amended: Mapping[str, TreeChange]) -> None:
    """What a hook changed in the commit goes into the index too, or it would look reverted there."""
    entries = {}
    for name, staged in _entries(checkout, amended).items():
        drafted, committed = amended[name].old, amended[name].new
        if staged == drafted:
            entries[name] = committed
        elif staged and drafted and committed and stat.S_ISREG(staged.mode):
            entries[name] = _merged(checkout, staged, drafted, committed)
    set_entries(checkout, entries)


def _merged(checkout: Checkout, ours: Entry, base: Entry, theirs: Entry) -> Entry:
    """Where both have changed the same lines, or the file is binary, what was staged stays."""
    with tempfile.TemporaryDirectory(prefix="touchlog-") as folder:
        paths = [f"{folder}/{number}" for number in range(3)]
        for path, entry in zip(paths, (ours, base, theirs), strict=True):
            Path(path).write_bytes(checkout.git("cat-file", "blob", entry.blob))
        with suppress(GitError):
            checkout.git("merge-file", "--ours", *paths)
        blob = checkout.git("hash-object", "-w", "--no-filters", paths[0]).decode().strip()
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, blob)


def _differs(checkout: Checkout, name: str, file: File | None) -> bool:
    try:
        return checkout.read(name) != file
    except UnusableFileError:
        return True
