"""Which work a call would hit: that of other live sessions, and that of which the journal has no copy."""

import os
import time
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import NamedTuple

from touchlog.guard.targets import Harm, Target
from touchlog.guard.unkept import NOT_SEEN, Unkept, ignored_files, why_unkept
from touchlog.history.memo import Memo, states_of
from touchlog.queries.check import LiveWork, Touched, by_tree
from touchlog.queries.worktree import DirtyFile, dirty_among
from touchlog.relay import HOOK_PATIENCE
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.trees import Tree

_FIRST_BATCH = 16  # files
_ENOUGH = 0.5  # seconds
_OWNED = Memo[DirtyFile]()


class Threat(NamedTuple):
    claim: LiveWork
    harm: Harm


def owned(
    db: Store, tree: Tree, checkout: Checkout, codes: dict[str, str], touched: Touched
) -> list[DirtyFile]:
    """As `dirty_among`, but a file is woven only if something has happened to it since the last time."""
    states = {
        name: (codes[name], state, tuple(touched.get(checkout.path(name), ())))
        for name, state in states_of(db, checkout, codes).items()
    }
    known = {name: file for name in codes if (file := _OWNED.get((tree, name), states[name]))}
    new = dirty_among(db, tree, checkout, {name: code for name, code in codes.items() if name not in known})
    for file in new:
        if not file.from_path and file.relative_path in states:
            _OWNED.put((tree, file.relative_path), states[file.relative_path], file)
    return [*known.values(), *new]


class Look:
    """One look at the work trees, for one call.

    Finding the owners of hundreds of files takes seconds, and a late answer lets the call pass just when the
    most is at stake. So it stops early once it has a reason to deny the call, or nobody waits any more.
    """

    def __init__(self, db: Store, targets: list[Target], touched: Touched) -> None:
        self._db, self._targets, self._touched = db, targets, touched
        self._began = time.monotonic()
        self._discards = [one for one in targets if one.harm is Harm.DISCARD]
        self._discarded = {one.tree.real: Checkout(one.tree.real) for one in self._discards if one.tree}
        self.threats: dict[Hashable, Threat] = {}
        """Each claim comes once, with the worst that would happen to it."""
        self.unkept: list[Unkept] = []
        self.unexamined: set[str] = set()
        """The files for which there was no time."""

    def find_claims(self, rivals: Collection[str], paths: Collection[str]) -> None:
        """`paths` are those that the rivals have touched."""
        # What is no file may have been a folder, of which a target covers only a part.
        named = [p for p in paths if not os.path.isfile(p) or any(one.covers(p) for one in self._targets)]
        for tree, names in by_tree(named).items():
            checkout = self._discarded.get(tree.real)
            if checkout:
                codes = {name: code for name, code in checkout.status.items() if _is_among(name, names)}
            else:
                checkout = Checkout(tree.real)
                codes = checkout.status_of(map(checkout.spelled, names))
            harms = {name: self._harm(checkout, name, code) for name, code in codes.items()}
            for file in self._owned(tree, checkout, {name: codes[name] for name in codes if harms[name]}):
                # A file that was renamed is at stake under its former name too.
                both = harms.get(file.relative_path), harms.get(file.from_path or "")
                harm = max(filter(None, both), default=None)
                for owner in file.owners:
                    if harm and owner.session.id in rivals:
                        key = file.path, owner.session.id, owner.prompt.seq
                        self.threats[key] = Threat(LiveWork(tree.real, file, owner), harm)

    def find_unkept(self, is_own: Callable[[str], bool]) -> None:
        """A session may throw away its own work."""
        for tree in {one.tree.real: one.tree for one in self._discards if one.tree}.values():
            checkout = self._discarded[tree.real]
            found = dict(self._unkept_in(checkout))
            maybe_own = {
                name: checkout.status[name]
                for name, one in found.items()
                if one.reason == NOT_SEEN and one.path in self._touched
            }
            for file in self._owned(tree, checkout, maybe_own):
                is_owned = file.owners and not file.unowned_added and not file.unowned_removed
                if is_owned and all(is_own(owner.session.id) for owner in file.owners):
                    found.pop(file.relative_path, None)
            self.unkept += found.values()

    def _unkept_in(self, checkout: Checkout) -> Iterator[tuple[str, Unkept]]:
        claimed = {threat.claim.file.path for threat in self.threats.values()}
        ignored = ignored_files(checkout) if any(one.takes_ignored for one in self._discards) else {}
        has_reason = bool(claimed)
        for name, code in (ignored | checkout.status).items():
            path = checkout.path(name)
            if path in claimed or not any(one.hits(checkout, name, code) for one in self._discards):
                continue
            if self._is_late(has_reason):
                self.unexamined.add(path)
            elif reason := why_unkept(self._db, checkout, name, code):
                has_reason |= path not in self._touched
                yield name, Unkept(path, reason)

    def _harm(self, checkout: Checkout, name: str, code: str) -> Harm | None:
        return max((one.harm for one in self._targets if one.hits(checkout, name, code)), default=None)

    def _owned(self, tree: Tree, checkout: Checkout, codes: dict[str, str]) -> Iterator[DirtyFile]:
        left, size = list(codes.items()), _FIRST_BATCH
        while left and not self._is_late(has_reason=bool(self.threats)):
            yield from owned(self._db, tree, checkout, dict(left[:size]), self._touched)
            left, size = left[size:], min(2 * size, 4 * _FIRST_BATCH)
        self.unexamined.update(checkout.path(name) for name, _ in left)

    def _is_late(self, has_reason: bool) -> bool:
        return time.monotonic() - self._began > (_ENOUGH if has_reason else HOOK_PATIENCE / 2)


def _is_among(name: str, names: Collection[str]) -> bool:
    return name in names or (bool(name) and _is_among(os.path.dirname(name), names))
