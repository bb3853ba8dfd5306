"""Which file a recorded path is: a repository and a relative path where that is known, else the path."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.model import FileId
from touchlog.store.connection import Store
from touchlog.store.sql import among, listed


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
        for prefix, repo, subfolder in self._folders.get(session, ()):
            if path.startswith(prefix):
                return FileId(repo, subfolder + path[len(prefix) :] if repo else path)
        return FileId(None, path)
