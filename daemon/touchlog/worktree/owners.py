"""Whose are the uncommitted lines of each file that `git status` lists?"""

import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.provenance.blame import blame_file
from touchlog.store.calls import calls_in_folder_holding
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.worktree.checkout import EXECUTABLE, Checkout, Content, UnusableFileError
from touchlog.worktree.files import Weaver, WovenFile
from touchlog.worktree.lines import NO_NEWLINE, decoded, split
from touchlog.worktree.modes import CHMOD, mode_steps
from touchlog.worktree.replay import Replayed
from touchlog.worktree.tracking import Folders, TrackedFile, track
from touchlog.worktree.weave import NOBODY, Line, Weave
from touchlog.worktree.work import folders_of
from touchlog.worktrees import Tree

_CHMOD_SESSIONS = 50
_NOT_A_WORD = re.compile(r"\W")


class Share(NamedTuple):
    added: int = 0
    removed: int = 0
    is_likely: bool = False


class OwnedFile(NamedTuple):
    name: str
    from_name: str | None
    code: str
    """The two letters of `git status --short`."""
    shares: dict[int, Share]
    """By a touch's id, or NOBODY. A touch that renamed the file, or whose text is not known, has no lines."""
    chmod: Change | None = None
    """The command that changed whether it is executable."""


def owned_files(db: Store, tree: Tree, checkout: Checkout, names: Collection[str]) -> Iterator[OwnedFile]:
    """`names` are among those of `checkout.status`. A file that was renamed comes once."""
    chmods = _chmods(db, checkout, folders_of(db, tree), names)
    return (file._replace(chmod=chmods.get(file.name)) for file in _by_text(db, tree, checkout, names))


def _by_text(db: Store, tree: Tree, checkout: Checkout, names: Collection[str]) -> Iterator[OwnedFile]:
    codes = {one.name: one.code for one in checkout.status}
    checkout.load(checkout.head.get(name) for name in names)
    explained: set[str] = set()
    own, former = folders_of(db, tree), folders_of(db, tree, with_gone=True)
    for folders in [own] if former == own else [own, former]:
        rest = set(names) - explained
        tracked = track(db, checkout, folders, rest)
        weaver = Weaver(db, tree, checkout, tracked)
        for file in reversed(tracked):
            is_wanted = not rest.isdisjoint(file.names) and file.names[0] not in explained
            if is_wanted and (owned := _if_dirty(db, checkout, weaver, file, codes)):
                explained.update([owned.name, owned.from_name or ""])
                yield owned
    for name in set(names) - explained:
        yield OwnedFile(name, None, codes[name], {NOBODY: _unowned(checkout, name)})


def _chmods(db: Store, checkout: Checkout, folders: Folders, names: Collection[str]) -> dict[str, Change]:
    """For each file whose mode is not the committed one, the last command that gave it its present mode."""
    changed = {}
    for name in names:
        with suppress(OSError):
            is_executable = bool(os.lstat(os.path.join(checkout.root, name)).st_mode & stat.S_IXUSR)
            if (
                (entry := checkout.head.get(name))
                and entry.is_plain
                and (entry.mode == EXECUTABLE) != is_executable
            ):
                changed[name] = is_executable
    tops = folders.recorded if changed else []
    calls = (call for top in tops for call in calls_in_folder_holding(db, top, CHMOD, _CHMOD_SESSIONS))
    last = {
        step.name: step
        for step in sorted(mode_steps(calls, folders, checkout), key=lambda step: step.change.order)
    }
    return {name: step.change for name, step in last.items() if changed.get(name) == step.is_executable}


def _if_dirty(
    db: Store, checkout: Checkout, weaver: Weaver, file: TrackedFile, codes: dict[str, str]
) -> OwnedFile | None:
    try:
        woven = weaver.woven(file, weaver.first_uncommitted)
        is_dirty = woven.name in codes or any(name in codes for name in woven.names if name in checkout.head)
        return _owned(db, checkout, file, woven, codes) if is_dirty else None
    except UnusableFileError:  # a link or a huge file has no lines to go by
        name = file.names[0]
        shares = {step.change.id: Share(is_likely=True) for step in weaver.since_last_commit(file)}
        from_name = file.first_name if file.first_name != name and file.first_name in codes else None
        return OwnedFile(name, from_name, codes[name], shares) if shares and name in codes else None


def _owned(
    db: Store, checkout: Checkout, file: TrackedFile, woven: WovenFile, codes: dict[str, str]
) -> OwnedFile:
    replayed, weave = woven.replayed, woven.replayed.weave
    moved_from = (name for name in woven.names if name in checkout.head and name in codes)
    committed_as = (
        woven.name if woven.name in checkout.head or file.reuses_name else next(moved_from, woven.name)
    )
    head = checkout.content(committed_as, checkout.head.get(committed_as))
    committed, present = weave.find(_lines(head)), weave.present()

    def owner(change: int) -> int:
        return NOBODY if change in replayed.gone else change

    authors = _before_formatting(replayed, committed)
    added = {
        n: owner(authors.get(line, line.added_by.change))
        for n, line in enumerate(present)
        if line not in committed
    }
    removed = Counter(
        owner(line.removed_by.change) for line in committed if line.removed_by and _counts(line)
    )
    likely = (
        _by_blame(db, os.path.join(checkout.root, woven.name), added) if _may_lack_owners(replayed) else {}
    )
    steps = {step.change.id for step in replayed.steps}
    likely = {n: change for n, change in likely.items() if change in steps}
    counts = Counter(change for n, change in (added | likely).items() if _counts(present[n]))
    is_text = not any(b"\0" in content.data for content in (head, woven.now) if content)
    doubtful = {
        *likely.values(),
        *(step.change.id for step in replayed.steps if step.change.confidence == "likely"),
    }
    shares: dict[int, Share] = defaultdict(Share)
    for change in counts.keys() | removed.keys():
        shares[change] = Share(counts[change] * is_text, removed[change] * is_text, change in doubtful)
    is_unexplained = NOBODY in shares or not shares or bool(likely)
    for step in (
        step
        for step in replayed.steps
        if step.change.id not in replayed.gone and step.change.id not in shares
    ):
        is_moved = step.op == "rename" and committed_as != woven.name
        made_or_removed = bool(head) != bool(woven.now) and (
            step.op == "delete" if head else not replayed.existed[step.change.id]
        )
        if is_moved or made_or_removed or (step.change.id in replayed.inexact and is_unexplained):
            shares[step.change.id] = Share(is_likely=not (is_moved or made_or_removed))
    from_name = committed_as if committed_as != woven.name else None
    return OwnedFile(
        woven.name, from_name, codes.get(woven.name) or codes[committed_as], dict(shares) or {NOBODY: Share()}
    )


def _before_formatting(replayed: Replayed, committed: set[Line]) -> dict[Line, int]:
    """An uncommitted line that a formatter only laid out anew stays with the change that wrote its words."""
    formatters = replayed.formatters
    authors: dict[Line, int] = {}
    for hunk in (hunk for hunk in replayed.weave.hunks if hunk.change in formatters):
        if hunk.change == NOBODY and not hunk.laid_out:  # a person may have changed a sign on purpose
            continue
        old, new = ([_NOT_A_WORD.sub("", line.text) for line in side] for side in (hunk.removed, hunk.added))
        if "".join(old) != "".join(new) or not any(old):
            continue
        source_of_letter = [line for line, words in zip(hunk.removed, old, strict=True) for _ in words]
        start = 0
        for line, words in zip(hunk.added, new, strict=True):
            sources = source_of_letter[start : start + len(words)] or [source_of_letter[max(start - 1, 0)]]
            if source := next((one for one in sources if one not in committed), None):
                authors[line] = authors.get(source, source.added_by.change)
            start += len(words)
    return authors


def _may_lack_owners(replayed: Replayed) -> bool:
    """Whether a change may have lines in the file that the weave does not know as its own."""
    unexplained = (line for hunk in replayed.weave.hunks if hunk.change == NOBODY for line in hunk.removed)
    return bool(replayed.inexact) or any(line.added_by.change != NOBODY for line in unexplained)


def _by_blame(db: Store, path: str, added: dict[int, int]) -> dict[int, int]:
    """Blame needs no exact text, so it can name the author of a line that a formatter has since moved."""
    unowned = [n for n, change in added.items() if change == NOBODY]
    with suppress(TouchlogError):
        lines = blame_file(db, path) if unowned else []
        return {n: touch.id for n in unowned if n < len(lines) and (touch := lines[n].touch)}
    return {}


def _unowned(checkout: Checkout, name: str) -> Share:
    with suppress(UnusableFileError):
        head, now = checkout.content(name, checkout.head.get(name)), checkout.read(name)
        if not any(b"\0" in content.data for content in (head, now) if content):
            weave = Weave(_lines(head))
            weave.observe(_lines(now))
            added = [line for hunk in weave.hunks for line in hunk.added if _counts(line)]
            return Share(len(added), sum(_counts(line) for hunk in weave.hunks for line in hunk.removed))
    return Share()


def _lines(content: Content | None) -> list[str]:
    return split(decoded(content.data)) if content else []


def _counts(line: Line) -> bool:
    return line.text != NO_NEWLINE
