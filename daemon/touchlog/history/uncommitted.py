"""Whose are the uncommitted lines of each file that `git status` lists?"""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.played import Doubt, unowned_hunks
from touchlog.history.shell_steps import Commands
from touchlog.history.steps import Recorded
from touchlog.lines.text import is_text
from touchlog.lines.weave import NOBODY, THROWING, Line
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.reading.changes import Change


@dataclass
class Share:
    """One that renamed the file, or whose text is not known, has no lines."""

    added: int = 0
    removed: int = 0
    rewritten: int = 0
    """The committed lines that it only laid out anew, or moved."""
    is_likely: bool = False


class OwnedFile(NamedTuple):
    name: str
    from_name: str | None
    code: str
    """The two letters of `git status --short`."""
    shares: dict[Change, Share]
    unowned: Share
    unowned_at: list[int]
    """When the journal saw the changes that have no owner."""


def owned_files(
    db: Store, checkout: Checkout, codes: dict[str, str], spelled: str = ""
) -> Iterator[OwnedFile]:
    """`codes` are some of `checkout.status`. A file that was renamed comes once."""
    folders = Folders(db, checkout, spelled)
    chmods = Commands(db, folders).chmods() if _has_new_mode(checkout, codes) else []
    histories = Histories(db, checkout, folders, codes, chmods)
    files = [file for file in reversed(histories.files) if not codes.keys().isdisjoint(file.names)]
    histories.preload(files)
    done: set[str] = set()
    for file in files:
        try:
            woven = histories.woven(file)
        except UnusableFileError:  # it has no lines to go by
            name, steps = file.names[0], [step for step in file.steps if isinstance(step, Recorded)]
            shares = {step.change: Share(is_likely=True) for step in steps[-1:] if step.change.id}
            owned = OwnedFile(name, None, codes.get(name, ""), shares, Share(), [])
        else:
            owned = _owned(woven, codes)
        if owned.code and owned.name not in done:
            done.update([owned.name, owned.from_name or ""])
            yield owned
    yield from (OwnedFile(name, None, codes[name], {}, Share(), []) for name in codes.keys() - done)


def shares_in(woven: Woven) -> dict[int, Share]:
    """By the id of a change, or NOBODY."""
    weave = woven.weave
    shares: dict[int, Share] = defaultdict(Share)
    for line in (line for line in weave.present if line not in weave.committed):
        if not weave.is_committed(line):
            shares[line.author].added += is_text(line.text)
        elif all(
            one.added_by.change for one in takewhile(lambda one: one not in weave.committed, line.spellings())
        ):
            shares[line.added_by.change].rewritten += is_text(line.text)
        else:
            shares[NOBODY].added += 1
    for line in (line for line in weave.committed if not line.is_present):
        if (remover := _remover(line)) is not None:
            shares[remover].removed += is_text(line.text)
    for change in changes_in_doubt(woven):
        shares[change].is_likely |= not shares[change].added and not shares[change].removed
    for change, share in shares.items():
        share.is_likely |= woven.is_likely(change)
    return shares


def changes_in_doubt(woven: Woven) -> list[int]:
    """Those whose text is not known, and which may be behind uncommitted lines that have no owner."""
    weave, played = woven.weave, woven.played
    placed = {hunk.change for hunk in weave.hunks}
    doubtful = [
        change
        for change, doubt in played.doubts.items()
        if doubt is not Doubt.DISCARDED and change not in played.undone
        if played.bases[change] is weave.committed or (change not in placed and doubt is Doubt.TEXT)
    ]
    return doubtful if doubtful and unowned_hunks(weave) else []


def _remover(line: Line) -> int | None:
    """None if a recorded change only rewrote it."""
    hunk = line.removed_by
    if not hunk or not hunk.is_rewrite:
        return hunk.change if hunk and hunk.way not in THROWING else NOBODY
    if any(new.is_present for new in hunk.added):
        return None if hunk.change else NOBODY
    return _remover(hunk.added[0])


def _owned(woven: Woven, codes: dict[str, str]) -> OwnedFile:
    weave, shares = woven.weave, shares_in(woven)
    committed = weave.file(weave.committed)
    from_name = committed.name if committed and committed.name != woven.name else None
    code = codes.get(woven.name) or codes.get(from_name or "", "")
    changes = {woven.played.changes[change]: share for change, share in shares.items() if change}
    seen = {woven.played.times.get(hunk.step) for hunk in unowned_hunks(weave)}
    is_dirty = committed is not None or woven.now is not None or woven.name in codes
    return OwnedFile(
        woven.name,
        from_name,
        code * is_dirty,
        changes,
        shares.get(NOBODY, Share()),
        sorted(filter(None, seen)),
    )


def _has_new_mode(checkout: Checkout, names: Collection[str]) -> bool:
    entries = git.entries_in(checkout.root, checkout.head, names) if checkout.head and names else {}
    for name in names:
        path, entry = checkout.path(name), entries.get(name)
        if os.path.isfile(path) and (os.stat(path).st_mode ^ (entry.mode if entry else 0)) & stat.S_IXUSR:
            return True
    return False
