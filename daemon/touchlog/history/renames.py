"""The renames that git knows of. A person's `git mv` is in no transcript."""

import functools
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.store.connection import Store
from touchlog.store.order import LAST_SEQ, SEQ_PER_MILLISECOND
from touchlog.store.places.aliases import Alias, aliases_of, repository_path
from touchlog.store.reading.projects import first_activity_in
from touchlog.trees import change_time, git_dir_of

_MAX_COMMITS = 5000
_SECONDS = 2
_RENAMES = ("-M", "--diff-filter=R")
_ADDING_OR_REMOVING = (
    *("--diff-filter=AD", "--no-renames", "--no-merges", "--full-history"),
    *("--format=%H %ct", "--encoding=UTF-8", "--no-follow", "--no-show-signature"),
)


class Rename(NamedTuple):
    """The names are relative to the work tree."""

    old: str
    new: str
    position: int
    """The latest that a touch can have if it came before the rename."""


def renames_in(db: Store, repo: str, root: str, names: Collection[str] = ()) -> list[Rename]:
    """Those that are staged, or were committed since agents began to work there. The oldest first.

    With `names`, git compares the files of only those commits that add or remove one of them.
    """
    since = first_activity_in(db, repo)
    if since is None or not os.path.lexists(f"{root}/.git"):
        return []
    files = (f"{git_dir_of(root)}/{name}" for name in ("HEAD", "logs/HEAD", "index"))
    version = tuple(map(change_time, files))
    return _asked(root, since, frozenset(names), version)


def name_after(renames: list[Rename], name: str, position: int) -> str:
    """What has become of the file that had this name at that position."""
    for rename in renames:
        if rename.old == name and rename.position >= position:
            name = rename.new
    return name


def renames_of(db: Store, root: str, names: Collection[str]) -> list[Rename]:
    """Those that lead to or from any of these names, the oldest first."""
    place = repository_path(db, f"{root}/{next(iter(names))}") if names else None
    asked: set[str] = set()
    found: list[Rename] = []
    while place and (new := {*names, *(name for one in found for name in (one.old, one.new))} - asked):
        asked |= new
        found = _connected(renames_in(db, place.repo, root, asked), names)
    return found


def _connected(renames: list[Rename], names: Collection[str]) -> list[Rename]:
    found, earlier, later = set(), set(names), set(names)
    for rename in renames:
        if rename.old in later:
            found.add(rename)
            later.add(rename.new)
    for rename in reversed(renames):
        if rename.new in earlier:
            found.add(rename)
            earlier.add(rename.old)
    return [rename for rename in renames if rename in found]


def earlier_names(db: Store, path: str) -> Iterator[Alias]:
    """The names that the file at this path had before git renamed it."""
    if os.path.isdir(path) or not (place := repository_path(db, path)):
        return
    name = place.relative
    for old, new, position in reversed(renames_of(db, place.root, [name])):
        if new == name:
            name = old
            for alias in aliases_of(db, f"{place.root}/{old}"):
                yield alias._replace(until=min(alias.until, position))


@functools.lru_cache(maxsize=64)
def _asked(root: str, since: int, names: frozenset[str], _version: object) -> list[Rename]:
    """If git fails or is slow, a history has only the names that the transcripts give."""
    from touchlog.repos import git

    found: list[Rename] = []
    with suppress(GitError):
        recent = (f"--max-count={_MAX_COMMITS}", git.made_since(since), "--date-order", "--reverse", "HEAD")
        listing = git.run(root, "log", *_ADDING_OR_REMOVING, *recent, *git.pathspecs(names), seconds=_SECONDS)
        commits = map(str.split, listing.decode().splitlines())
        ends = {sha: (int(at) * 1000 + git.ROUNDING) * SEQ_PER_MILLISECOND for sha, at in commits}
        changes = git.changes_between(root, ends, *_RENAMES, seconds=_SECONDS) if ends else []
        for end, files in zip(ends.values(), changes, strict=True):
            found += [Rename(file.old_name, file.name, end) for file in files]
    with suppress(GitError):
        command = ("diff-index", "--cached", *_RENAMES, "--name-status", "-z", "HEAD", "--")
        staged = git.fields(git.run(root, *command, seconds=_SECONDS))
        found += [Rename(old, new, LAST_SEQ) for old, new in zip(staged[1::3], staged[2::3], strict=True)]
    return found
