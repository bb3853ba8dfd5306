"""The CLI's `store.db`: one chat, as blobs that are named by their hash.

A root is a blob that lists the messages of the chat at one moment. The latest root lacks what was rewound
or summarized, so all roots are followed, oldest first, each for what it adds to the one before.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.agents.cursor.cli_results import result_of
from touchlog_adapters.agents.cursor.dialogue import Dialogue, Scene, unwrapped
from touchlog_adapters.agents.cursor.prompts import user_message
from touchlog_adapters.agents.cursor.protobuf import listed_ids
from touchlog_adapters.agents.cursor.sqlite import Pace, has_tables
from touchlog_adapters.events import Kind
from touchlog_adapters.formats import DatabaseParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

_COLUMNS = {"blobs": {"id", "data"}, "meta": {"key", "value"}}
_LISTS = """SELECT rowid, id, CAST(data AS BLOB) FROM blobs
    WHERE rowid >= ? AND (id = ? OR substr(data, 1, 2) = x'0a20') ORDER BY rowid LIMIT 32"""
_FOLDER = re.compile(r"^(?:Workspace Path|Working directory): (.+)", re.MULTILINE)
_KINDS: dict[str, Kind] = {"text": "reply", "reasoning": "thinking", "thinking": "thinking"}
_UNKEPT_BLOCKS = ("redacted-reasoning", "image", "file")
_UNNAMED = "New Agent"


class State(Scene):
    root: str = ""
    taken: int = 0
    """How many of that root's messages have been read."""
    model: str | None = None


class CliStore(Dialogue[State], DatabaseParser[State]):
    state_type = State
    rank = 1

    @classmethod
    def recognizes(cls, tables: set[str]) -> bool:
        return _COLUMNS.keys() <= tables

    def read(self, db: sqlite3.Connection) -> Iterator[None]:
        if not has_tables(db, _COLUMNS) or not (meta := self._meta(db)):
            return
        self._db, self._pace = db, Pace()
        self._session = as_text(meta.get("agentId")) or self.path.parent.name
        self._created_at = as_time(meta.get("createdAt"))
        self._describe(meta)
        latest = as_text(meta.get("latestRootBlobId")) or ""
        self._listed = listed_ids(self._blob(self.state.root))[: self.state.taken]
        for root, ids in self._roots(latest):
            yield from self._follow(root, ids, is_latest=root == latest)
            yield from self._pace.pause()
        self.facts(self._session, model=self.state.model or as_text(meta.get("lastUsedModel")))

    def _meta(self, db: sqlite3.Connection) -> dict[str, Any]:
        for (value,) in db.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchall():
            with self.one_record():
                return as_dict(jsontext.loads(value if value.startswith("{") else bytes.fromhex(value)))
        return {}

    def _describe(self, meta: dict[str, Any]) -> None:
        beside = self.side_json(self.path.with_name("meta.json"))
        self._locate(beside.get("cwd") or meta.get("workspacePath"))
        titles = (as_text(beside.get("title")), as_text(meta.get("name")))
        origin = as_dict(meta.get("subagentInfo"))
        self.facts(
            self._session,
            title=next((title for title in titles if title and title != _UNNAMED), None),
            parent=as_text(origin.get("parentAgentId")),
            parent_call_id=as_text(origin.get("toolCallId")),
        )

    def _locate(self, folder: object) -> None:
        if self.state.cwd is None and (cwd := absolute(folder)):
            self.state.cwd = cwd
            self.facts(self._session, cwd=cwd)

    def _roots(self, latest: str) -> Iterator[tuple[str, list[bytes]]]:
        """Yield the roots from the one last read. It is found by its id: some releases rewrite every row."""
        row = self._db.execute("SELECT rowid FROM blobs WHERE id = ?", (self.state.root,)).fetchone()
        start = row[0] if row else 0
        # Other blobs list ids too, but only a root begins with the system prompt.
        begins_root = dict.fromkeys(listed_ids(self._blob(latest))[:1], True)
        while page := self._db.execute(_LISTS, (start, latest)).fetchall():
            start = page[-1][0] + 1
            for _, name, data in page:
                self._pace.count(len(data or b""))
                if ids := listed_ids(data or b""):
                    if ids[0] not in begins_root:
                        begins_root[ids[0]] = self._is_system_prompt(ids[0])
                    if begins_root[ids[0]]:
                        yield name, ids

    def _follow(self, root: str, ids: list[bytes], is_latest: bool) -> Iterator[None]:
        """Read the messages that a root adds."""
        before = self._listed
        start = _common_length(before, ids)
        ids = ids[: self._written(ids, start, is_latest)]
        if start == len(ids):
            return
        carried = _carried_over(before, ids, start)
        last_carried = max(carried, default=-1)
        for index in range(start, len(ids)):
            if index not in carried:
                self._take(ids[index].hex(), index)
            if index >= last_carried:  # from here on, the root before is not needed to resume
                self.state.root, self.state.taken = root, index + 1
                yield from self._pace.pause()
        self._listed = ids

    def _written(self, ids: list[bytes], start: int, is_latest: bool) -> int:
        """How many of a root's messages to read: it can be written before them.

        A gap in the latest root is a lost message, which must not hold up those after it.
        """
        sql = "SELECT 1 FROM blobs WHERE id = ?"
        end = start
        for index in range(start, len(ids)):
            if self._db.execute(sql, (ids[index].hex(),)).fetchone():
                end = index + 1
            elif not is_latest:
                break
        return end

    def _blob(self, name: str) -> bytes:
        row = self._db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (name,)).fetchone()
        data: bytes = (row and row[0]) or b""
        self._pace.count(len(data))
        return data

    def _is_system_prompt(self, name: bytes) -> bool:
        data = self._blob(name.hex())
        with suppress(ValueError):
            return data.startswith(b"{") and jsontext.loads(data).get("role") == "system"
        return False

    def _take(self, name: str, index: int) -> None:
        data = self._blob(name)
        self.tally.records_since_output += 1
        with self.one_record():
            self._message(jsontext.loads(data), name, index)

    def _message(self, message: dict[str, Any], name: str, index: int) -> None:
        role, content = message.get("role"), message.get("content")
        options = as_dict(as_dict(message.get("providerOptions")).get("cursor"))
        at = as_time(message.get("createdAt"))
        if role == "system":
            self._find_folder(joined_text(content))
        elif role == "user":
            self._user(joined_text(content), f"{name}/{index}", at, is_summary=bool(options.get("isSummary")))
        elif role in ("assistant", "tool"):
            self.state.model = as_text(options.get("modelName")) or self.state.model
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)
            for n, block in enumerate(blocks):
                self._block(as_dict(block), f"{name}/{n}", index, at or self.now)
        else:
            self.unknown(role)

    def _find_folder(self, context: str) -> None:
        if self.state.cwd is None and (line := _FOLDER.search(context)):
            self._locate(line[1].strip())

    def _user(self, text: str, key: str, at: int | None, is_summary: bool) -> None:
        if text.lstrip().startswith("<user_info>"):
            self._find_folder(text)
        said = user_message(self.adapter, text)
        if said.text:
            self.state.stamp = at or said.at
            at = self.state.stamp or (None if self.tally.records else self._created_at) or self.modified_at
            kind: Kind = "notice" if is_summary else said.kind
            if kind == "prompt":
                self.give_up(self._session, at)
            self.message(self._session, key, at, kind, said.text, seq=self.next_seq(None), verbatim=True)
            if said.attached:
                self.message(
                    self._session, f"{key}/attached", at, "notice", said.attached, seq=self.next_seq(None)
                )

    def _block(self, block: dict[str, Any], key: str, index: int, at: int) -> None:
        """Identical messages are one blob, so `index` tells them apart. A call's id makes its blob unique."""
        kind, call_id = str(block.get("type")), as_text(block.get("toolCallId")) or key
        if kind in _KINDS:
            text = as_text(block.get("text")) or ""
            self.message(self._session, f"{key}/{index}", at, _KINDS[kind], text, seq=self.next_seq(None))
        elif kind == "tool-call":
            tool, arguments = unwrapped(str(block["toolName"]), block.get("args"))
            folder = self.folder_for(tool)
            self.call(self._session, call_id, at, tool, arguments, folder, key=key, seq=self.next_seq(None))
        elif kind == "tool-result":
            if call := self.take(call_id):
                self.finish(call, result_of(block, self.adapter.tool(call.tool), at))
        elif kind not in _UNKEPT_BLOCKS:
            self.unknown(f"block {kind}")


def _common_length(before: list[bytes], after: list[bytes]) -> int:
    if after[: len(before)] == before:
        return len(before)
    differing = (n for n, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    return next(differing, len(after))


def _carried_over(before: list[bytes], after: list[bytes], start: int) -> set[int]:
    """Return the places of the messages that only moved, as the last ones do when the rest is summarized."""
    left, places = Counter(before[start:]), set()
    for index in range(start, len(after)):
        if left[after[index]]:
            left[after[index]] -= 1
            places.add(index)
    return places
