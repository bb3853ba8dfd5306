"""From a path that a session recorded to the file that it meant, on this machine or only in the store."""

import os
from typing import NamedTuple

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.history.blame import BlameLine
from touchlog.model import FileId, Filters, Page
from touchlog.queries.blame import blame, is_recorded_file, on_this_machine
from touchlog.queries.inputs import here
from touchlog.queries.paging import paged
from touchlog.queries.repositories import recognize
from touchlog.queries.touches import change_ids_to
from touchlog.store.connection import Store
from touchlog.store.places.aliases import spellings
from touchlog.store.places.repositories import checkouts
from touchlog.store.reading import files as stored
from touchlog.text.plain import short_path
from touchlog.trees import work_tree_at


class File(NamedTuple):
    recorded: str
    id: FileId
    here: str | None
    """The path by which to ask for it. None if its project is not here, whatever lies at `recorded`."""


def find_file(db: Store, path: str, session: str | None = None) -> File:
    """With the `session` that recorded the path, it is that one's file, even if another lies there now."""
    recognize(db, path)
    if session is None and not change_ids_to(db, path, Filters(limit=1)).items:
        session = stored.last_session_at(db, path)
    if session is None:
        return File(path, FileId(None, path), path)
    file = stored.FileIds(db, [session]).of(session, path)
    if file.repo_id is None:
        is_replaced = any(alias.path == path and session in alias.strangers for alias in spellings(db, path))
        return File(path, file, None if is_replaced else path)
    return nearest_copy(path, file, work_trees_of(db, file.repo_id))


def nearest_copy(path: str, file: FileId, work_trees: list[str]) -> File:
    """Of a repository's file that was recorded as `path`."""
    copies = [os.path.join(root, file.path) for root in work_trees]
    ours = work_tree_at(here())

    def rank(copy: str) -> tuple[bool, bool, bool, int]:
        is_ours = ours is not None and copy == os.path.join(ours.real, file.path)
        return not os.path.lexists(copy), copy != path, not is_ours, len(copy)

    return File(path, file, min(copies, key=rank, default=None))


def history_of(db: Store, file: File, filters: Filters) -> Page[int]:
    """The ids of its touches, the newest first."""
    if file.here:
        found = change_ids_to(db, file.here, filters)
        if found.items or change_ids_to(db, file.here, Filters(limit=1)).items:
            return found
    return paged(filters, lambda some: stored.touch_ids_of_file(db, file.id, some))


def guarded_blame(db: Store, file: File) -> list[BlameLine] | None:
    """None unless agents have changed the file: whoever asks over HTTP must not be able to read any other."""
    if file.here is None:
        raise NotFoundError("its project is not on this machine", "clone it, and run `touchlog repos` in it")
    if is_recorded_file(db, file.here):
        return blame(db, file.here)
    # It may have been renamed by hand, moved with its folder, or changed through a symlink.
    try:
        lines = blame(db, file.here)
    except TouchlogError:
        return None
    return lines if any(line.touch for line in lines) else None


def has_blame(db: Store, file: File) -> bool:
    if file.here is None or is_recorded_file(db, file.here):
        return True
    return os.path.isfile(on_this_machine(db, file.here)) and guarded_blame(db, file) is not None


def unknown_file(path: str) -> NotFoundError:
    return NotFoundError(f"no agent is known to have changed {short_path(path)}", "look it up under Files")


def work_trees_of(db: Store, repo: str) -> list[str]:
    """Each is looked at anew, because another project may have taken its place."""
    roots = [checkout.root for checkout in checkouts(db) if checkout.repo == repo]
    for root in (roots := list(filter(os.path.isdir, roots))):
        recognize(db, root)
    return [checkout.root for checkout in checkouts(db, roots) if checkout.repo == repo]
