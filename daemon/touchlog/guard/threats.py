"""Which claims a call would hit, and how hard."""

import os
import time
from collections.abc import Callable, Hashable, Iterator
from enum import IntEnum
from typing import NamedTuple

from msgspec.structs import replace

from touchlog.queries.check import Claim, Touched, claims_in
from touchlog.relay import HOOK_PATIENCE
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.trees import find_tree
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.hooks import Effects
from touchlog_adapters.nesting import is_under
from touchlog_adapters.shell import Discard, Reach


class Harm(IntEnum):
    """From the mildest to the worst."""

    EDIT = 1
    MOVE = 2
    STASH = 3
    WRITE = 4
    """It is not known how much of the file would stay."""
    OVERWRITE = 5
    DELETE = 6
    DISCARD = 7


class Threat(NamedTuple):
    claim: Claim
    harm: Harm


class Threats(NamedTuple):
    found: list[Threat]
    unexamined: int = 0
    """How many more files the rivals have changed there, for which there was no time."""


class Target(NamedTuple):
    """A file or folder that a call acts on."""

    path: str
    harm: Harm
    covers: Callable[[str], bool]
    """Whether the call names a real path. It needs no git."""
    takes: Callable[[str], bool] = lambda _: True
    """Whether it would then act on the kind of uncommitted work that is there."""
    scope: Hashable = None
    """What tells it from another target with the same path and harm."""

    def hits(self, claim: Claim) -> bool:
        return any(map(self.acts_on, claim.paths))

    def acts_on(self, path: str) -> bool:
        return self.covers(path) and self.takes(path)


_FIRST_BATCH = 16  # files
_ENOUGH = 0.5  # seconds
_HARMS = {"modify": Harm.EDIT, "rename": Harm.MOVE, "delete": Harm.DELETE}


def targets_of(effects: Effects, cwd: str | None) -> list[Target]:
    """A formatter that is given a folder or a glob takes nobody's work away, so it has no target."""
    named = {touch.path for touch in effects.touches}
    return [
        *(target for touch in effects.touches for target in _touched(touch, effects.discards)),
        *(_reached(reach) for reach in effects.reaches if not (reach.keeps_words or reach.pattern in named)),
        *(target for discard in effects.discards for target in _discarded(discard, cwd)),
    ]


def threats_to(db: Store, touched: Touched, targets: list[Target]) -> Threats:
    """Each claim comes once, with the worst that would happen to it.

    Finding the owners of hundreds of files takes seconds, and a late answer lets the call pass just when the
    most is at stake. So it stops early once it has a reason to deny the call, or nobody waits any more.
    """
    # What is no file may have been a folder, of which a target covers only a part.
    paths = [p for p in sorted(touched.found) if not os.path.isfile(p) or any(t.acts_on(p) for t in targets)]
    found: dict[Hashable, Threat] = {}
    size, began = _FIRST_BATCH, time.monotonic()
    while paths and time.monotonic() - began <= (_ENOUGH if found else HOOK_PATIENCE):
        for claim in claims_in(db, touched._replace(found=frozenset(paths[:size]))):
            if harms := [target.harm for target in targets if target.hits(claim)]:
                found[claim.file.path, claim.owner.session.id, claim.owner.prompt.seq] = Threat(
                    claim, max(harms)
                )
        paths, size = paths[size:], min(2 * size, 4 * _FIRST_BATCH)
    return Threats(list(found.values()), len(paths))


def _touched(touch: Touch, discards: list[Discard]) -> Iterator[Target]:
    exact = touch.exact or ExactText()
    if touch.from_path:
        yield _whole(touch.from_path, Harm.MOVE)
        if not os.path.isdir(touch.path):
            yield _whole(touch.path, Harm.OVERWRITE)
    elif exact.after is not None:
        yield _whole(touch.path, Harm.OVERWRITE)
    elif exact.edits:
        yield _whole(touch.path, Harm.EDIT)
    # A file that `git restore` names is a touch too, but the discard knows that staged work stays.
    elif touch.op != "modify" or not any(one.pathspecs and one.covers(touch.path, "/") for one in discards):
        yield _whole(touch.path, _HARMS.get(touch.op, Harm.WRITE))


def _whole(path: str, harm: Harm) -> Target:
    """An edit follows a symlink, but removing or moving one leaves alone what it points to."""
    is_spared = harm in (Harm.MOVE, Harm.DELETE) and os.path.islink(path)
    real = os.path.realpath(path)
    return Target(path, harm, lambda other: not is_spared and is_under(other, real))


def _reached(reach: Reach) -> Target:
    if reach.moved_from:
        reach = replace(reach, pattern=reach.moved_from + reach.pattern.removeprefix(reach.folder))
    real = os.path.realpath(reach.folder)

    def covers(path: str) -> bool:
        return is_under(path, real) and reach.covers(reach.folder + path.removeprefix(real))

    return Target(reach.folder, _HARMS.get(reach.op, Harm.WRITE), covers, scope=reach.pattern)


def _discarded(discard: Discard, cwd: str | None) -> Iterator[Target]:
    folder = discard.folder or cwd
    if not folder or not (tree := find_tree(folder)) or not tree.git_dir:
        return
    checkout, here = Checkout(tree.real), replace(discard, folder=os.path.realpath(folder))

    def takes(path: str) -> bool:
        """Git lists no file of a work tree that lies within this one."""
        name = os.path.relpath(path, checkout.root)
        return name in checkout.status and _takes(here, checkout, name, checkout.status[name])

    harm = Harm.STASH if discard.recoverable else Harm.DISCARD
    yield Target(tree.root, harm, lambda path: here.covers(path, checkout.root), takes, scope=here)


def _takes(discard: Discard, checkout: Checkout, name: str, code: str) -> bool:
    """`code` has the two letters of `git status --short`."""
    if code != "??":
        return (discard.staged and code[0] != " ") or (discard.unstaged and code[1] != " ")
    folder = os.path.dirname(name)
    if discard.spares_new_folders and not is_under(discard.folder or "", f"{checkout.root}/{folder}"):
        return discard.untracked and bool(checkout.index([folder]))
    return discard.untracked
