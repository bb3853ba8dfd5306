"""Follow the files of one work tree through their recorded changes, under all their names."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from touchlog.model import Touch
from touchlog.store.changes import Change, changes_near
from touchlog.store.connection import Store
from touchlog.text import storable
from touchlog.worktree.checkout import Checkout
from touchlog.worktrees import is_under

_MAX_CHANGES = 20_000
_MAX_RENAMES = 20


class Step(NamedTuple):
    """What one change did to one file. A change to a folder is a step of each file in it."""

    change: Change
    op: str
    """As a touch's, or `replace` if another file was moved over this one, or `chmod`."""
    name: str
    from_name: str | None = None
    source: "TrackedFile | None" = None
    """For `replace`, the file that was moved."""
    is_executable: bool = False


@dataclass(eq=False)
class TrackedFile:
    first_name: str
    steps: list[Step] = field(default_factory=list)
    reuses_name: bool = False
    """Its first name was that of another file, which had been moved away."""

    @property
    def names(self) -> list[str]:
        """The latest first."""
        return list(dict.fromkeys([*(step.name for step in reversed(self.steps)), self.first_name]))


class Folders(NamedTuple):
    """The recorded folders that are this work tree."""

    root: str
    recorded: list[str]
    inner: list[str]
    """Other work trees that lay within them."""
    strangers: frozenset[str]

    def name_of(self, path: str | None, may_be_link: bool = False) -> str | None:
        """None for a path outside the work tree, or inside git's own folder.

        With `may_be_link`, a symbolic link at the path stands for itself, not for the file behind it.
        """
        top = max((top for top in self.recorded if path and is_under(path, top)), key=len, default=None)
        if not path or not top or any(is_under(path, other) for other in self.inner if len(other) > len(top)):
            return None
        name = path[len(top) + 1 :]
        # A record may name a file through a link. Only a link that stays in the work tree is followed.
        folder, last = os.path.split(here := os.path.join(self.root, name))
        real = os.path.join(os.path.realpath(folder), last) if may_be_link else os.path.realpath(here)
        if is_under(real, self.root):
            name = real[len(self.root) + 1 :]
        return name if name and ".git" not in name.lower().split("/") else None

    def names_of(self, change: Change | Touch) -> tuple[str | None, str | None]:
        """Its file's name and former name. Moving, removing or making a link does not touch its target."""
        may_be_link = change.op in ("rename", "delete") or (
            change.via != "tool" and change.op != "modify" and not change.diff
        )
        return self.name_of(change.path, may_be_link), self.name_of(change.from_path, may_be_link=True)


def track(
    db: Store, checkout: Checkout, folders: Folders, names: Iterable[str], more: Collection[Step] = ()
) -> list[TrackedFile]:
    """The files that have or had these names, or lie in these folders. `more` are steps without a touch."""
    wanted = {*names, *(step.name for step in more)}
    changes: dict[int, Change] = {}
    asked: set[str] = set()
    links = checkout.links()
    for _ in range(_MAX_RENAMES):
        if not (new := wanted - asked):
            break
        asked |= new
        linked = [
            link + name.removeprefix(real)
            for link, real in links.items()
            for name in new
            if is_under(name, real)
        ]
        paths = [f"{top}/{storable(name)}" for top in folders.recorded for name in (*new, *linked)]
        changes |= {
            c.id: c for c in changes_near(db, paths, _MAX_CHANGES) if c.session_id not in folders.strangers
        }
        wanted |= _other_names(wanted, _steps(changes.values(), folders))
    steps = sorted([*_steps(changes.values(), folders), *more], key=lambda step: step.change.order)
    if not steps:
        return []
    checkout.list_versions(wanted, min(step.change.started_at for step in steps))
    files = _Files(checkout, wanted, steps)
    for step in steps:
        files.follow(step)
    return files.all


def _steps(changes: Iterable[Change], folders: Folders) -> Iterable[Step]:
    """A move out of the work tree is a removal, and one into it a creation."""
    for change in changes:
        name, from_name = folders.names_of(change)
        change = change._replace(root=change.path.removesuffix(f"/{name}") if name else "")
        if name and name != from_name:
            yield Step(change, "write" if change.from_path and not from_name else change.op, name, from_name)
        elif from_name and not name:
            yield Step(change, "delete", from_name)


def _other_names(names: set[str], steps: Iterable[Step]) -> set[str]:
    """What these files and folders were called before a move, or after it."""
    within = _by_folder(names)
    found = set()
    for step in steps:
        ends = [(step.name, step.from_name), (step.from_name, step.name)] if step.from_name else []
        for here, there in ends:
            found |= {there + name.removeprefix(here) for name in within.get(here, ())}
            if not names.isdisjoint([here, *_folders_above(here)]):
                found.add(there)
    return found


def _folders_above(name: str) -> list[str]:
    return [name[:n] for n, letter in enumerate(name) if letter == "/"]


def _by_folder(names: Iterable[str]) -> dict[str, set[str]]:
    """The names in each folder, at any depth."""
    within = defaultdict(set)
    for name in names:
        for folder in _folders_above(name):
            within[folder].add(name)
    return within


class _Files:
    def __init__(self, checkout: Checkout, wanted: set[str], steps: list[Step]) -> None:
        self.all: list[TrackedFile] = []
        self._checkout = checkout
        self._at: dict[str, TrackedFile] = {}
        self._left: dict[str, TrackedFile] = {}
        """The names that files have been moved away from."""
        self._known = checkout.known_names()
        named = self._known | {step.name for step in steps if step.op not in ("rename", "delete")}
        self._folders = set(_by_folder(named))
        self._files = self._known | {step.name for step in steps if step.change.diff}
        """A file's name may be a folder's too, at another time."""
        self._names = {
            name for name in named | wanted if not wanted.isdisjoint([name, *_folders_above(name)])
        } - (self._folders - self._files)

    def follow(self, step: Step) -> None:
        if step.from_name:
            self._follow_move(step, step.from_name)
        elif step.op == "delete":
            for name in self._members(step.name, step):
                self._file(name).steps.append(step._replace(name=name))
        elif step.name in self._names:
            self._file(step.name).steps.append(step)

    def _follow_move(self, step: Step, old: str) -> None:
        is_file = not self._is_folder(old, step)
        into = f"{step.name}/{os.path.basename(old)}"
        new = into if into in self._folders or (is_file and into in self._known) else step.name
        if is_file and new not in self._folders:
            members = [old]
        else:  # what lies in the new folder may be known under no other name
            arrived = [old + name.removeprefix(new) for name in self._names if name.startswith(f"{new}/")]
            members = sorted({*self._members(old, step), *(name for name in arrived if name not in self._at)})
        for name in members:
            target, file = new + name.removeprefix(old), self._file(name)
            self._names.add(target)
            self._folders.update(_folders_above(target))
            if self._exists(target, step):
                self._file(target).steps.append(Step(step.change, "replace", target, source=file))
                file.steps.append(Step(step.change, "delete", name))
            else:
                file.steps.append(step._replace(name=target, from_name=name))
                self._at[target] = self._left[name] = self._at.pop(name)

    def _members(self, name: str, step: Step) -> list[str]:
        """A file, or the files that a folder held."""
        if not self._is_folder(name, step):
            return [name] if name in self._names else []
        return [other for other in self._names if other.startswith(f"{name}/") and self._exists(other, step)]

    def _is_folder(self, name: str, step: Step) -> bool:
        return name in self._folders and not (name in self._files and self._exists(name, step))

    def _exists(self, name: str, step: Step) -> bool:
        if file := self._at.get(name):
            return file.steps[-1].op != "delete"
        checkout = self._checkout
        # Whatever the clocks say, a file of the last commit that is missing now was there.
        is_missing = name in checkout.head and not os.path.lexists(os.path.join(checkout.root, name))
        return name not in self._left and (
            is_missing or bool(checkout.entry_at(name, step.change.started_at))
        )

    def _file(self, name: str) -> TrackedFile:
        if name not in self._at:
            self.all.append(file := TrackedFile(name, reuses_name=name in self._left))
            self._at[name] = file
            self._folders.update(_folders_above(name))
        return self._at[name]
