"""Find the folder of an IDE chat whose own record does not name it, as before Cursor 3.12."""

import re
from collections.abc import Generator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from touchlog_adapters import jsontext
from touchlog_adapters.agents.cursor.ide_rows import Rows
from touchlog_adapters.parser import Parser
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, first_of

_URI = re.compile(r"[a-z-]+://([^/]*)(/.*)")
_OPENING_COST = 2**16
# This table also holds the login, so it is read only by exact key.
_ITEM = "SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ?"


class Workspaces:
    """Serves one read of the global database, and opens each workspace's at most once."""

    def __init__(self, rows: Rows, parser: Parser[Any]) -> None:
        self._rows = rows
        self._storage = parser.path.parent.parent / "workspaceStorage"
        self._parser = parser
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
            for listed in self._chats_in(name):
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
        listing = _item(self._rows.db.execute(_ITEM, ("composer.composerHeaders",)).fetchall())
        heads = map(as_dict, as_list(listing.get("allComposers")))
        return {str(head.get("composerId")): head.get("workspaceIdentifier") for head in heads}

    @cached_property
    def _newest_first(self) -> list[tuple[int, str]]:
        files = self._parser.side_files
        found = [(files.written_at(self._database(name)), name) for name in files.names(self._storage)]
        return sorted((entry for entry in found if entry[0]), reverse=True)

    def _database(self, workspace: str) -> Path:
        return self._storage / workspace / "state.vscdb"

    def _chats_in(self, workspace: str) -> list[str]:
        listing = _item(
            self._parser.side_files.query(self._database(workspace), _ITEM, "composer.composerData")
        )
        chats = [as_dict(head).get("composerId") for head in as_list(listing.get("allComposers"))]
        return [str(chat) for chat in chats + as_list(listing.get("selectedComposerIds"))]

    def _folder_of(self, workspace: str) -> str | None:
        with suppress(OSError):
            return _path_of(
                self._parser.side_json(self._storage / workspace / "workspace.json").get("folder")
            )
        return None


def _item(rows: list[Any]) -> dict[str, Any]:
    with suppress(ValueError):
        return as_dict(jsontext.loads(rows[0][0])) if rows and rows[0][0] else {}
    return {}


def _path_of(uri: object) -> str | None:
    """The path of a local or remote folder, on the machine where the agent's tools ran."""
    if not (match := _URI.fullmatch(as_text(uri) or "")):
        return None
    is_in_wsl = unquote(match[1]) in ("wsl.localhost", "wsl$")
    return absolute(unquote(f"//{match[1]}{match[2]}") if is_in_wsl else f"file://{match[2]}")
