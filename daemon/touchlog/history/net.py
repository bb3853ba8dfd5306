"""What a session's changes to each file come to in all."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.names import follow_records
from touchlog.history.played import Doubt
from touchlog.history.steps import Recorded
from touchlog.history.work import FileEdit, WorkInTree
from touchlog.lines import choosing
from touchlog.lines.diffs import diff_between
from touchlog.lines.text import split
from touchlog.repos.checkout import Checkout, Nowhere, UnusableFileError
from touchlog.repos.heads import HeadTimeline
from touchlog.store.connection import Store
from touchlog.store.journal.versions import versions_at
from touchlog.store.reading.changes import Change, only_edited


class NetChange(NamedTuple):
    op: str
    """`modify` without a diff means that nothing is left of the changes."""
    path: str
    from_path: str | None
    diff: str | None
    """None if the changes cannot be joined."""
    touches: list[int]
    unknown: str | None = None
    """What the diff may lack."""


def without_text(db: Store, checkout: Checkout, paths: set[str]) -> set[str]:
    """The files in which no change can be placed: no disk, record, commit or version has them whole."""
    missing = only_edited(db, (path for path in paths if not os.path.lexists(path)))
    names = {os.path.relpath(os.path.realpath(path), checkout.root): path for path in missing}
    known = {*HeadTimeline(checkout.root, checkout.heads_between(0, 2**63) if names else [], names).names}
    known.update(version.name for version in versions_at(db, checkout.root, names))
    return {path for name, path in names.items() if name not in known}


def in_work_tree(work: WorkInTree) -> Iterator[NetChange]:
    """Of the files that the work tree's history can tell about."""
    for file in work.files():
        with suppress(UnusableFileError, choosing.BlockedError):
            woven = work.woven(file)
            own = work.changes_in(woven)
            if any(number > 0 for number in own) and own.isdisjoint(woven.played.unplaced):
                yield _net(woven, own, work.alone(woven), work.checkout.root)


def from_records(db: Store, changes: list[Change]) -> Iterator[NetChange]:
    """Where the files are not here, only the lines that the records show are known."""
    steps = [Recorded(change, change.op, change.path, change.from_path) for change in changes]
    histories = Histories(db, nowhere := Nowhere(), Folders(db, nowhere), ())
    for file in (file for file in follow_records(steps) if file.steps):
        woven = histories.sketch(file)
        weave, own = woven.weave, set(woven.played.changes)
        net = _net(woven, own, FileEdit(None, None), "")._replace(diff=None)
        with suppress(choosing.BlockedError):
            if own.isdisjoint(woven.played.unplaced):
                before = choosing.without(weave, weave.present, weave.hunks_of(own))
                net = _net(woven, own, FileEdit(weave.file(before), weave.file()), "")
        played = woven.played.changes.values()
        is_partial = any(one.diff is None and one.op not in ("rename", "delete") for one in played)
        yield net._replace(unknown=Doubt.TEXT.value) if is_partial else net


def _net(woven: Woven, own: set[int], edit: FileEdit, root: str) -> NetChange:
    old, new = edit
    ops = [woven.played.changes[number].op for number in woven.played.changes if number in own and number > 0]
    doubts = [doubt for number, doubt in woven.played.doubts.items() if number in own]
    if old and new:
        op = edit.op
    elif new:
        op = "write" if Doubt.OVERWRITTEN in doubts and ops[0] != "create" else "create"
    else:
        op = "delete" if old or "delete" in ops or ops[0] == "create" else "modify"
    is_text = not any(file.is_binary for file in edit if file)
    diff = diff_between(*(split(file.text) if file else [] for file in edit)) if is_text else ""
    unknown = next((doubt.value for doubt in doubts if doubt is not Doubt.DISCARDED and (old or new)), None)
    path = os.path.join(root, edit.name if old or new else woven.name)
    from_path = os.path.join(root, old.name) if old and op == "rename" else None
    return NetChange(op, path, from_path, diff, sorted(number for number in own if number > 0), unknown)
