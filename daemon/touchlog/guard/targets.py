"""The files and folders that a call acts on, and what it would do to the work there."""

import functools
import os
from collections.abc import Callable, Hashable, Iterator
from enum import IntEnum
from typing import NamedTuple

from msgspec.structs import replace

from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.trees import Tree, ancestors, work_tree_at
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.hooks import Effects
from touchlog_adapters.nesting import is_under
from touchlog_adapters.shell import Discard, Reach, Selection


class Harm(IntEnum):
    """From the mildest to the worst."""

    EDIT = 1
    COMMIT = 2
    """Or stage, which is the step before it."""
    MOVE = 3
    STASH = 4
    WRITE = 5
    """It is not known how much of the file would stay."""
    OVERWRITE = 6
    DELETE = 7
    DISCARD = 8


class Target(NamedTuple):
    path: str
    harm: Harm
    covers: Callable[[str], bool]
    """Whether the call names a real path. It needs no git."""
    scope: str | Selection | None = None
    """What tells it from another target with the same path and harm."""
    tree: Tree | None = None
    """That in which a git command runs."""
    takes: Callable[[str, str], bool] = lambda _name, _code: True
    """Whether it would act on the kind of uncommitted work that a file holds."""

    @property
    def key(self) -> Hashable:
        return self.path, self.harm, self.scope

    @property
    def takes_ignored(self) -> bool:
        return isinstance(self.scope, Discard) and self.scope.ignored

    def hits(self, checkout: Checkout, name: str, code: str) -> bool:
        """`code` has the two letters of `git status --short`."""
        if self.tree and self.tree.real != checkout.root:
            return False
        return self.covers(checkout.path(name).removesuffix("/")) and self.takes(name, code)


_HARMS = {"modify": Harm.EDIT, "rename": Harm.MOVE, "delete": Harm.DELETE}


def targets_of(effects: Effects, cwd: str | None) -> list[Target]:
    """A formatter that is given a folder or a glob takes nobody's work away, so it has no target."""
    named = {touch.path for touch in effects.touches}
    return [
        *(target for touch in effects.touches for target in _touched(touch, effects.discards)),
        *(_reached(reach) for reach in effects.reaches if not (reach.keeps_words or reach.pattern in named)),
        *(target for one in (*effects.discards, *effects.sweeps) for target in _selected(one, cwd)),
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
    return Target(path, harm, lambda other: not is_spared and is_under(other, real))


def _reached(reach: Reach) -> Target:
    if reach.moved_from:
        reach = replace(reach, pattern=reach.moved_from + reach.pattern.removeprefix(reach.folder))
    real = os.path.realpath(reach.folder)

    def covers(path: str) -> bool:
        return is_under(path, real) and reach.covers(reach.folder + path.removeprefix(real))

    return Target(reach.folder, _HARMS.get(reach.op, Harm.WRITE), covers, scope=reach.pattern)


def _selected(selection: Selection, cwd: str | None) -> Iterator[Target]:
    folder = selection.folder or cwd
    if not folder or not (tree := work_tree_at(folder)):
        return
    here, harm = replace(selection, folder=os.path.realpath(folder)), Harm.COMMIT
    if isinstance(selection, Discard):
        harm = Harm.STASH if selection.recoverable else Harm.DISCARD

    @functools.cache
    def tracked_folders() -> set[str]:
        folders = set(map(os.path.dirname, git.fields(Checkout(tree.real).git("ls-files", "-z"))))
        return {above for one in folders for above in ancestors(f"{tree.real}/{one}/")}

    def takes(name: str, code: str) -> bool:
        if not _takes(here, code):
            return False
        if not isinstance(here, Discard) or not here.spares_new_folders:
            return True
        above = os.path.dirname(f"{tree.real}/{name}")
        return is_under(here.folder or "", above) or above in tracked_folders()

    yield Target(tree.root, harm, lambda path: here.covers(path, tree.real), here, tree, takes)


def _takes(selection: Selection, code: str) -> bool:
    if code == "!!":
        return isinstance(selection, Discard) and selection.ignored
    if code == "??":
        return selection.untracked
    is_staged, is_unstaged = code[0] != " ", code[1] != " "
    # Whoever commits a file that is only partly staged has chosen its lines.
    takes_staged = selection.staged and (isinstance(selection, Discard) or not is_unstaged)
    return (takes_staged and is_staged) or (selection.unstaged and is_unstaged)
