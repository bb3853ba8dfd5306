"""Repositories and their folders."""

import os
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Json
from touchlog.repos.fingerprint import fingerprint, inode_of
from touchlog.store.connection import Store
from touchlog.store.places import repositories as stored
from touchlog.store.places.repositories import Link, PlacedFolder
from touchlog.store.places.traces import has_unseen_touches, sessions_in
from touchlog.text.plain import short_path, storable
from touchlog.trees import ancestors, nearest_folder, work_tree_at

WHY = {
    "git": "it was a work tree of this repository",
    "path": "the repository is known at this path, and nothing speaks against it",
    "remote": "its sessions recorded this repository's remote",
    "commits": "commits that its sessions made or saw are here",
    "text": "text that its sessions wrote stands here, at the same paths",
    "link": "you linked it",
    "told": "the machine that recorded its sessions knew it as this repository",
    "unknown": "no repository on this machine holds evidence for it",
    "replaced": "another project lies at this path now",
    "unlinked": "you unlinked it",
}


class Folder(NamedTuple):
    path: str
    exists: bool
    reason: str
    why: str
    sessions: int
    last_active: str | None


class Repository(NamedTuple):
    """The folders that belong to none are listed as one without an id."""

    id: str | None
    name: str | None
    remotes: list[str]
    root_commits: list[str]
    folders: list[Folder]

    def json_fields(self) -> Json:
        return self._asdict() | {"repo_id": self.id}


def recognize(db: Store, path: str) -> None:
    """Make sure that the repository around a path is known, with the recorded folders that belong to it.

    It costs a few `stat` calls unless something has changed. A store that cannot be written to answers
    from what it knows.
    """
    if not path.startswith("/"):
        return
    real = os.path.realpath(path)
    tree = work_tree_at(nearest_folder(real))
    with suppress(sqlite3.OperationalError):
        if has_unseen_touches(db):
            from touchlog.repos.placing import place_new

            place_new(db)
        if not tree:
            _notice_replacement(db, real)
            return
        known = stored.checkouts(db, [storable(tree.real)])
        if (
            not known
            or known[0].fingerprint != fingerprint(tree)
            or known[0].searched < stored.last_noted(db)
        ):
            from touchlog.repos.examining import examine

            examine(db, tree)


def recognize_here(db: Store) -> None:
    """For a question that names no path. The working folder may be a fresh clone, or have been renamed."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        folder = "/"
    recognize(db, folder)


def list_repositories(db: Store, here: str) -> list[Repository]:
    """The most recently active first. The evidence in the repository around `here` is weighed afresh."""
    from touchlog.repos.examining import examine
    from touchlog.repos.placing import place_all, place_new

    with suppress(sqlite3.OperationalError):
        if tree := work_tree_at(here):
            place_new(db)
            examine(db, tree, afresh=True)
        place_all(db)
    folders: dict[str | None, list[PlacedFolder]] = {}
    for folder in stored.placed_folders(db):
        folders.setdefault(folder.repo, []).append(folder)
    for checkout in stored.checkouts(db):
        own = folders.get(checkout.repo, [])
        if own and os.path.isdir(checkout.root) and all(folder.path != checkout.root for folder in own):
            own.append(
                PlacedFolder(checkout.repo, checkout.root, "git" if checkout.fingerprint else "link", 0, None)
            )
    return [_repository(db, repo, folders[repo]) for repo in sorted(folders, key=lambda repo: repo is None)]


def link(db: Store, old: str, new: str) -> int:
    """Say that the recorded folder `old` is the folder `new`. Return how many sessions that concerns."""
    from touchlog.repos.identity import identify, identify_plain
    from touchlog.repos.placing import relink

    _check_recorded(db, old)
    if not os.path.isdir(new):
        raise NotFoundError(
            f"{short_path(new)} is not a folder", "give the folder in which the project is now"
        )
    real = os.path.realpath(new)
    tree = work_tree_at(real)
    checkout = identify(db, tree) if tree else identify_plain(db, real)
    subfolder = f"{storable(real)}/".removeprefix(f"{checkout.root}/")
    return relink(db, Link(storable(old), checkout.repo, subfolder))


def unlink(db: Store, old: str) -> int:
    """Say that what was recorded in a folder so far belongs to no repository that is known."""
    from touchlog.repos.placing import relink

    _check_recorded(db, old)
    return relink(db, Link(storable(old), None))


def _check_recorded(db: Store, folder: str) -> None:
    if folder == "/":
        raise InputError("the root folder cannot be linked", "give a project's folder")
    if not sessions_in(db, storable(folder)):
        raise NotFoundError(
            f"no session has worked in {short_path(folder)}", "`touchlog repos` lists the folders"
        )


def _notice_replacement(db: Store, real: str) -> None:
    """A new folder outside git, in the place of a work tree that was moved away, is another project."""
    for known in stored.checkouts(db, map(storable, [real, *ancestors(real)])):
        if inode_of(known.root) not in (0, known.inode):
            from touchlog.repos.identity import identify_plain

            identify_plain(db, known.root)


def _repository(db: Store, repo: str | None, placed: list[PlacedFolder]) -> Repository:
    folders = [
        Folder(one.path, os.path.isdir(one.path), one.reason, WHY[one.reason], one.sessions, one.last_active)
        for one in placed
    ]
    if repo is None:
        return Repository(None, None, [], [], folders)
    remotes = stored.remotes_of(db, repo)
    roots = [
        key.removeprefix(stored.ROOT_KEY)
        for key in stored.keys_of(db, repo)
        if key.startswith(stored.ROOT_KEY)
    ]
    nearest = min(folders, key=lambda folder: (not folder.exists, len(folder.path)))
    return Repository(repo, os.path.basename([*remotes, nearest.path][0]), remotes, roots, folders)
