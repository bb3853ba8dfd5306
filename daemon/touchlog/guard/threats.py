"""Which claims a call would hit, and how hard."""

import functools
import os
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from msgspec.structs import replace

from touchlog.queries.check import Claim
from touchlog.worktree.checkout import Checkout
from touchlog.worktrees import find_tree, is_under
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.hooks import Effects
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


class Target(NamedTuple):
    """A file or folder that a call acts on, with a test for the claims at or below it."""

    path: str
    harm: Harm
    hits: Callable[[Claim], bool]


_HARMS = {"modify": Harm.EDIT, "rename": Harm.MOVE, "delete": Harm.DELETE}


def targets_of(effects: Effects, cwd: str | None) -> list[Target]:
    """A formatter that is given a folder or a glob takes nobody's work away, so it has no target."""
    named = {touch.path for touch in effects.touches}
    return [
        *(target for touch in effects.touches for target in _touched(touch, effects.discards)),
        *(_reached(reach) for reach in effects.reaches if not (reach.keeps_words or reach.pattern in named)),
        *(target for discard in effects.discards for target in _discarded(discard, cwd)),
    ]


def threats_to(claims: list[Claim], targets: list[Target]) -> list[Threat]:
    """Each claim comes once, with the worst that would happen to it."""
    return [
        Threat(claim, max(harms))
        for claim in claims
        if (harms := [target.harm for target in targets if target.hits(claim)])
    ]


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
    return Target(path, harm, lambda claim: not is_spared and any(is_under(p, real) for p in claim.paths))


def _reached(reach: Reach) -> Target:
    if reach.moved_from:
        reach = replace(reach, pattern=reach.moved_from + reach.pattern.removeprefix(reach.folder))
    real = os.path.realpath(reach.folder)

    def hits(claim: Claim) -> bool:
        path = claim.file.path
        return is_under(path, real) and reach.covers(reach.folder + path.removeprefix(real))

    return Target(reach.folder, _HARMS.get(reach.op, Harm.WRITE), hits)


def _discarded(discard: Discard, cwd: str | None) -> Iterator[Target]:
    folder = discard.folder or cwd
    if not folder or not (tree := find_tree(folder)) or not tree.git_dir:
        return
    checkout, here = Checkout(tree.real), replace(discard, folder=os.path.realpath(folder))
    codes = functools.cache(lambda: {one.name: one.code for one in checkout.status})

    def hits(claim: Claim) -> bool:
        if claim.root != tree.real:
            return False
        return any(
            here.covers(os.path.join(tree.real, name), tree.real)
            and _takes(here, checkout, name, codes()[name])
            for name in (claim.file.relative_path, claim.file.from_path)
            if name and name in codes()
        )

    yield Target(tree.root, Harm.STASH if discard.recoverable else Harm.DISCARD, hits)


def _takes(discard: Discard, checkout: Checkout, name: str, code: str) -> bool:
    """`code` has the two letters of `git status --short`."""
    if code != "??":
        return (discard.staged and code[0] != " ") or (discard.unstaged and code[1] != " ")
    folder = os.path.dirname(name)
    if discard.spares_new_folders and not is_under(discard.folder or "", f"{checkout.root}/{folder}"):
        return discard.untracked and any(is_under(tracked, folder) for tracked in checkout.index)
    return discard.untracked
