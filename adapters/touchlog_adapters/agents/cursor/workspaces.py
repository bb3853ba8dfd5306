"""Find the folder of an IDE chat whose own record does not name it, as before Cursor 3.12."""

import os
import re
import sqlite3
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from touchlog_adapters import jsontext
from touchlog_adapters.agents.cursor.ide_rows import Rows
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, first_of

_URI = re.compile(r"[a-z-]+://([^/]*)(/.*)")
_DRIVE = re.compile(r"/[A-Za-z]:/")
_OPENING_COST = 2**16


class Workspaces:
    """Serves one read of the global database, and opens each workspace's at most once."""

    def __init__(self, rows: Rows, database: Path, side_file: Callable[[Path], bytes | None]) -> None:
        self._rows = rows
        self._storage = database.parent.parent / "workspaceStorage"
        self._side_file = side_file
        self._workspace_of: dict[str, str] = {}
        self._opened = 0

    def named_by(self, identifier: object) -> str | None:
        """Return the folder of a `workspaceIdentifier`."""
        fields = as_dict(identifier)
        uri = fields.get("uri")
        if folder := _path_of(first_of(uri, ["external", "input"])) or absolute(
            first_of(uri, ["fsPath", "path"])
        ):
            return folder
        name = as_text(fields.get("id"))
        return self._folder_of(name) if name and name.isalnum() else None

    def search(self, chat: str, since: int) -> Generator[None, None, str | None]:
        """Return the folder of the workspace that lists a chat, among those written since a time."""
        if folder := self.named_by(self._sidebar.get(chat)):
            return folder
        while chat not in self._workspace_of and self._opened < len(self._newest_first):
            modified_at, name = self._newest_first[self._opened]
            if modified_at < since:
                break
            self._opened += 1
            for listed in _chats_in(self._storage / name / "state.vscdb"):
                self._workspace_of.setdefault(listed, name)
            self._rows.pace.count(_OPENING_COST)
            yield from self._rows.pace.pause()
        return self._folder_of(self._workspace_of[chat]) if chat in self._workspace_of else None

    @property
    def last_written(self) -> int:
        return self._newest_first[0][0] if self._newest_first else 0

    @cached_property
    def _sidebar(self) -> dict[str, Any]:
        """The first releases of Cursor 3 list all chats in the global database."""
        heads = map(as_dict, as_list(_item(self._rows.db, "composer.composerHeaders").get("allComposers")))
        return {str(head.get("composerId")): head.get("workspaceIdentifier") for head in heads}

    @cached_property
    def _newest_first(self) -> list[tuple[int, str]]:
        found = []
        with suppress(OSError):
            for name in os.listdir(self._storage):
                database = f"{self._storage}/{name}/state.vscdb"
                if modified_at := max(_modified_at(database), _modified_at(f"{database}-wal")):
                    found.append((modified_at, name))
        return sorted(found, reverse=True)

    def _folder_of(self, workspace: str) -> str | None:
        with suppress(OSError, ValueError, RecursionError):
            described = jsontext.loads(self._side_file(self._storage / workspace / "workspace.json") or b"{}")
            return _path_of(as_dict(described).get("folder"))
        return None


def _chats_in(database: Path) -> list[str]:
    # Without a log nothing is writing it, and a plain read-only open would leave one behind.
    option = "mode=ro" if os.path.exists(f"{database}-wal") else "immutable=1"
    uri = f"{database.as_uri()}?{option}"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0.2)) as db:
        listing = _item(db, "composer.composerData")
        chats = [as_dict(head).get("composerId") for head in as_list(listing.get("allComposers"))]
        return [str(chat) for chat in chats + as_list(listing.get("selectedComposerIds"))]
    return []


def _item(db: sqlite3.Connection, key: str) -> dict[str, Any]:
    """Read `ItemTable` only by exact key: it also holds the login."""
    row = db.execute("SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ?", (key,)).fetchone()
    with suppress(ValueError, RecursionError):
        return as_dict(jsontext.loads(row[0])) if row and row[0] else {}
    return {}


def _modified_at(path: str) -> int:
    """An empty log is a reader's, and says nothing."""
    with suppress(OSError):
        info = os.stat(path)
        return info.st_mtime_ns // 10**6 if info.st_size else 0
    return 0


def _path_of(uri: object) -> str | None:
    """The path of a local or remote folder, on the machine where the agent's tools ran."""
    if not (match := _URI.fullmatch(as_text(uri) or "")):
        return None
    path = unquote(match[2])
    if unquote(match[1]) in ("wsl.localhost", "wsl$"):
        path = "/" + path[1:].partition("/")[2]  # the distribution's name comes first
    return absolute(path[1:] if _DRIVE.match(path) else path)
