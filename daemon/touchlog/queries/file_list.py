"""The changed files, each once and under its latest name."""

import functools
import os
import re
from collections.abc import Iterator
from itertools import accumulate, islice
from operator import attrgetter
from typing import NamedTuple

from touchlog.history.renames import name_after, renames_in
from touchlog.model import FileId, Filters, Page
from touchlog.queries.files import File, find_file, history_of, nearest_copy, work_trees_of
from touchlog.queries.repositories import recognize_here
from touchlog.store.connection import Store
from touchlog.store.places.aliases import repository_path
from touchlog.store.reading.file_list import Activity, NamedFile, activity_of, changed_files, recorded_renames
from touchlog.store.reading.touches import touches_by_id
from touchlog.text.terms import folded

_NEWEST = 20  # changes, among which one is expected that is no rename


class ListedFile(NamedTuple):
    name: NamedFile
    activity: Activity
    """Of the very changes that `history_of` gives for it."""


def find_files(db: Store, part: str, filters: Filters) -> Page[ListedFile]:
    """Those that have or had a path which holds `part`, in any case. The most recently changed first."""
    recognize_here(db)
    names = _Names(db)
    files = islice(_matching(db, names, folded(typed_path(part)), filters), filters.offset, None)
    whole = filters._replace(limit=None, offset=0)
    rows = [
        ListedFile(name, activity_of(db, touches))
        for name in islice(files, filters.limit or None)
        if (touches := history_of(db, names.file(name), whole).items)
    ]
    return Page(rows, next(files, None) is not None)


def typed_path(text: str) -> str:
    """Part of a path as pages, shells and compilers print it."""
    path = os.path.expanduser(text.strip().strip("\"'`")).replace("\\", "/")
    return re.sub(r"\A\./|(?<=.):\d+(?::\d+)?:?\Z", "", path)


def moved_to(db: Store, file: File) -> NamedFile | None:
    """The latest name of a file that is gone because it was renamed."""
    if file.here and os.path.lexists(file.here):
        return None
    place = repository_path(db, file.here) if file.here else None
    own = FileId(place.repo, place.relative) if place else file.id
    newest = touches_by_id(db, history_of(db, file, Filters(limit=_NEWEST)).items)
    position = next((touch.position for touch in newest if touch.op != "rename"), 0)
    name = _Names(db).latest(NamedFile(position, None, file.recorded, own))
    return name if name.id != own else None


class _Names:
    """Follows renames, and asks the disk and git as seldom as it can."""

    def __init__(self, db: Store) -> None:
        self._db = db
        self._recorded = recorded_renames(db)
        self._work_trees = functools.cache(functools.partial(work_trees_of, db))
        self._renames = functools.cache(functools.partial(renames_in, db))

    def file(self, name: NamedFile) -> File:
        """The one that a link to this name opens."""
        if name.session and name.id.repo_id:
            return nearest_copy(name.path, name.id, self._work_trees(name.id.repo_id))
        return find_file(self._db, name.path, name.session)

    def copies(self, file: FileId) -> list[str]:
        return [f"{root}/{file.path}" for root in self._work_trees(file.repo_id)] if file.repo_id else []

    def latest(self, name: NamedFile) -> NamedFile:
        # git may have brought an old name back, and a rename in one work tree leaves the others alone.
        while not self._exists(name):
            if not (new := min(self._next_names(name), key=attrgetter("position"), default=None)):
                return self._in_git(name)
            name = new
        return name

    def _exists(self, name: NamedFile) -> bool:
        return any(map(os.path.lexists, self.copies(name.id) if name.id.repo_id else [name.path]))

    def _next_names(self, name: NamedFile) -> Iterator[NamedFile]:
        """No record says whether `mv a b` made b/a, or what lay in a folder. There the disk decides."""
        repo, path = name.id
        for old in accumulate(path.split("/"), "{}/{}".format):
            for move in self._recorded.get(FileId(repo, old), ()):
                if move.position > name.position:
                    rest = path.removeprefix(old)
                    inside = (_below(move, end) for end in (f"/{os.path.basename(old)}{rest}", rest))
                    yield from filter(self._exists, inside)
                    yield from () if rest else [move]

    def _in_git(self, name: NamedFile) -> NamedFile:
        repo, path = name.id
        for root in self._work_trees(repo) if repo else ():
            if (new := name_after(self._renames(repo, root), path, name.position)) != path:
                return NamedFile(name.position, None, f"{root}/{new}", FileId(repo, new))
        return name


def _below(folder: NamedFile, end: str) -> NamedFile:
    return folder._replace(path=folder.path + end, id=FileId(folder.id.repo_id, folder.id.path + end))


def _matching(db: Store, names: _Names, part: str, filters: Filters) -> Iterator[NamedFile]:
    seen = set()
    for recorded in changed_files(db, filters):
        name = names.latest(recorded)
        paths = (recorded.path, name.path, *names.copies(recorded.id), *names.copies(name.id))
        if name.id not in seen and any(part in folded(path) for path in paths):
            seen.add(name.id)
            yield name
