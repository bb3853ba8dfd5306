"""Carry a plan out. Whatever it overwrites, on the disk or in the index, goes into the journal first."""

import math
import os
import sqlite3
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from touchlog.errors import TouchlogError
from touchlog.lines.text import File
from touchlog.model import Work
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.exact import digest
from touchlog.store.journal.acts import Act, ActKind, add_act, drop_act
from touchlog.store.journal.versions import Version, add_versions, drop_versions, version_before, versions_at
from touchlog.store.places.repositories import briefly_writing
from touchlog.worktree.index import check_unchanged, outcome, write_index
from touchlog.worktree.plans import Plan
from touchlog.worktree.swap import Replacement, swap

_Saved = tuple[Version, bytes | None]


def act_on(work: Work, kind: ActKind, root: str) -> Act:
    return Act(kind, now_ms(), root, work.session.id, work.turn and work.turn.number)


def carry_out(db: Store, checkout: Checkout, plan: Plan, act: Act) -> Act:
    """Call it while the work tree is `locked`. The files as they were can be restored at a time just before
    that of the act that is returned.

    The act is noted before it is done. If it is then killed, the files look as if they had been put back.
    """
    if plan.index_edits:
        check_unchanged(checkout, plan.index_edits)
    replacements = _replacements(db, checkout, plan)
    act = act._replace(at=now_ms(), files=len(outcome(plan.edits or plan.index_edits)))
    versions = [*_from_index(checkout, plan, act.at - 2), *_from_disk(db, checkout, replacements, act.at)]
    with _saving(db):
        number = add_act(db, act, plan.changes if plan.edits else ())
        added = add_versions(db, checkout.root, versions)
    try:
        if replacements:
            swap(checkout.root, replacements)
    except TouchlogError:
        with suppress(sqlite3.OperationalError), briefly_writing(db):
            drop_act(db, number)
            drop_versions(db, [version.id for version in added if version.cause == "act"])
        raise
    if plan.index_edits:
        try:
            write_index(checkout, plan.index_edits)
        except TouchlogError as error:
            done = "the files were changed, but git's index was not" if replacements else "nothing was staged"
            raise TouchlogError(f"{done}: {error.cause}", error.remedy) from None
    return act._replace(id=number)


def save_files(db: Store, checkout: Checkout, names: Iterable[str]) -> tuple[int, dict[str, File | None]]:
    """Before another program may overwrite them. Return the time to restore them at, and what they hold."""
    at, files = now_ms(), {}
    for name in sorted(names):
        with suppress(UnusableFileError):
            files[name] = checkout.read(name)
    versions = [saved for name, file in files.items() for saved in _as_it_is(db, checkout, name, file, at)]
    with _saving(db):
        add_versions(db, checkout.root, versions)
    return at, files


@contextmanager
def _saving(db: Store) -> Iterator[None]:
    try:
        with briefly_writing(db):
            yield
    except sqlite3.OperationalError as error:
        cause = f"nothing was changed, because the old files cannot be saved in the store: {error}"
        raise TouchlogError(cause, "make room on its disk, or make it writable") from None


def _replacements(db: Store, checkout: Checkout, plan: Plan) -> dict[str, Replacement]:
    olds = {edit.old.name: edit.old for edit in plan.edits if edit.old}
    origins = {edit.new.name: edit.old for edit in plan.edits if edit.new and edit.old}
    found = {}
    for name, new in outcome(plan.edits).items():
        origin = origins.get(name)
        model = os.lstat(checkout.path(origin.name)) if origin and not origin.is_link else None
        kept = plan.permissions.get(name) or (model.st_mode if model else _last_mode(db, checkout, name))
        found[name] = Replacement(olds.get(name), new, _mode_of(new, kept, olds.get(name)), model)
    return found


def _last_mode(db: Store, checkout: Checkout, name: str) -> int:
    """A file comes back with the permissions that it had."""
    os.umask(mask := os.umask(0o077))
    modes = [version.mode for version in versions_at(db, checkout.root, [name]) if not version.blob]
    return next(filter(stat.S_ISREG, reversed(modes)), 0o666 & ~mask)


def _from_disk(db: Store, checkout: Checkout, files: dict[str, Replacement], at: int) -> Iterator[_Saved]:
    """Each file as it is, and as it will be."""
    for name, (old, new, mode, _) in files.items():
        yield from _as_it_is(db, checkout, name, old, at - 1)
        yield Version(name, at, mode, follows=True, cause="act"), new and new.data


def _as_it_is(db: Store, checkout: Checkout, name: str, file: File | None, at: int) -> Iterator[_Saved]:
    """Unless the journal has that already."""
    mode = os.lstat(checkout.path(name)).st_mode if file else 0
    last = version_before(db, checkout.root, name, math.inf)
    if not last or (last.mode, last.hash) != (mode, file and digest(file.data)) or last.at > at:
        yield Version(name, at, mode, cause="unknown"), file and file.data


def _mode_of(file: File | None, kept: int, old: File | None) -> int:
    """Where git does not keep modes, no file counts as executable, and the bits stay as they are."""
    if not file or file.is_link:
        return file.mode | 0o777 if file else 0
    mode, has_bit = stat.S_IFREG | stat.S_IMODE(kept), bool(kept & stat.S_IXUSR)
    if file.is_executable:
        return mode if has_bit else mode | (mode & 0o444) >> 2
    return mode & ~0o111 if (old.is_executable if old else has_bit) else mode


def _from_index(checkout: Checkout, plan: Plan, at: int) -> Iterator[_Saved]:
    """The staged texts that are neither committed nor on the disk."""
    olds = [edit.old for edit in plan.index_edits if edit.old]
    names = [old.name for old in olds]
    committed = git.entries_in(checkout.root, checkout.head, names) if checkout.head and names else {}
    index = checkout.index(names) if names else {}
    for old in olds:
        if index[old.name].entry != committed.get(old.name) and old != checkout.on_disk(old.name):
            yield Version(old.name, at, old.mode, cause="index"), old.data
