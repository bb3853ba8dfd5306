"""Which file a recorded path is: a repository and a relative path where that is known, else the path."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from touchlog.model import FileId, Filters
from touchlog.store.connection import Store
from touchlog.store.order import LAST_SEQ
from touchlog.store.reading.selection import where_touch
from touchlog.store.sql import TOUCH_JOINS, among, listed
from touchlog.text.plain import storable


class _Folder(NamedTuple):
    prefix: str
    repo: str | None
    subfolder: str


class FileIds:
    """Gives what the view `touches` has as `repo_id` and `relative_path`, for many touches at once."""

    def __init__(self, db: Store, sessions: Iterable[str]) -> None:
        self._folders: dict[str, list[_Folder]] = defaultdict(list)
        sql = f"""SELECT session, folder || '/', repo, subfolder FROM placement
            WHERE session {among("?")} AND reason != 'unknown' ORDER BY length(folder) DESC"""
        for session, *folder in db.execute(sql, (listed(sessions),)):
            self._folders[session].append(_Folder(*folder))

    def of(self, session: str, path: str) -> FileId:
        for folder in self._folders.get(session, ()):
            if path.startswith(folder.prefix):
                return _in_folder(folder, path)
        return FileId(None, path)


@functools.lru_cache(maxsize=4096)
def _in_folder(folder: _Folder, path: str) -> FileId:
    return FileId(folder.repo, folder.subfolder + path[len(folder.prefix) :] if folder.repo else path)


class Naming(NamedTuple):
    """How one touch names its file."""

    file: FileId
    path: str
    from_path: str | None


def last_names(touches: Sequence[Naming]) -> list[FileId]:
    """For each of some touches in order, its file under the last name that they give it."""
    histories: dict[FileId, list[int]] = {}
    known: dict[str | None, FileId] = {}
    for n, (file, path, from_path) in enumerate(touches):
        known[path] = file
        if (earlier := known.get(from_path)) in histories and file not in histories:
            histories[file] = histories.pop(earlier)
        histories.setdefault(file, []).append(n)
    names = {n: file for file, numbers in histories.items() for n in numbers}
    return [names[n] for n in range(len(touches))]


def last_session_at(db: Store, path: str) -> str | None:
    """The one that last changed a file under exactly this path."""
    sql = f"""SELECT s.id FROM touch t {TOUCH_JOINS} WHERE (t.path = ?1 OR t.from_path = ?1) AND NOT r.hidden
        ORDER BY t.position DESC LIMIT 1"""
    return next((session for (session,) in db.execute(sql, (storable(path),))), None)


def touch_ids_of_file(db: Store, file: FileId, filters: Filters) -> list[int]:
    """By the store alone, with no look at what lies at the recorded paths now. The newest first."""
    found, names = set(), [(file, LAST_SEQ)]
    sql = f"""SELECT t.id, t.position, s.id, t.path, t.from_path FROM touch t {TOUCH_JOINS}
        WHERE (t.path {among("?1")} OR t.from_path {among("?1")}) AND +t.position <= ?2 AND NOT r.hidden"""
    for name, until in names:  # which grows as earlier names are found
        rows = db.execute(sql, (listed(_recorded_paths(db, name)), until)).fetchall()
        ids = FileIds(db, {session for _, _, session, *_ in rows})
        for touch, position, session, path, from_path in rows:
            new, old = ids.of(session, path), ids.of(session, from_path or path)
            if touch not in found and name in (new, old):
                found.add(touch)
                names += [(old, position)] if old != name else []
    condition, values = where_touch(filters._replace(temporary=True))
    sql = f"""SELECT t.id FROM touch t {TOUCH_JOINS} WHERE t.id {among(":ids")} AND {condition}
        ORDER BY t.position DESC, t.id DESC LIMIT :limit OFFSET :offset"""
    return [touch for (touch,) in db.execute(sql, values | {"ids": listed(found)})]


def _recorded_paths(db: Store, file: FileId) -> list[str]:
    sql = "SELECT DISTINCT folder, subfolder FROM placement WHERE repo = ?"
    return [
        f"{folder}/{file.path.removeprefix(subfolder)}"
        for folder, subfolder in db.execute(sql, (file.repo_id,))
        if file.path.startswith(subfolder)
    ] or [storable(file.path)]
