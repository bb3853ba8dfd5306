"""The IDE's `state.vscdb`, which holds every chat of every project."""

import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from touchlog_adapters.agents.cursor import ide_calls
from touchlog_adapters.agents.cursor.dialogue import unwrapped
from touchlog_adapters.agents.cursor.ide_chat import (
    BUBBLE,
    COMPOSER,
    HEADERS,
    Chat,
    Spot,
    chat_rows,
    load_chat,
)
from touchlog_adapters.agents.cursor.ide_records import ASSISTANT, USER, Bubble, Composer, decode
from touchlog_adapters.agents.cursor.ide_rows import Progress, Rows
from touchlog_adapters.agents.cursor.sqlite import has_tables
from touchlog_adapters.agents.cursor.workspaces import Workspaces
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Kind, Touch
from touchlog_adapters.formats import DatabaseParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, as_time

_COLUMNS = {"ItemTable": {"key", "value"}, "cursorDiskKV": {"key", "value"}}
_MAX_CHATS = 32
_MAX_AWAITED = 32
_MAX_COMPARED_BYTES = 4 * 2**20
_SHORTEST_UNIQUE_ID = 20


class Visit(Struct, omit_defaults=True):
    """What is remembered of a chat that changed lately."""

    cwd: str | None = None
    """The folder against which its paths were resolved."""
    located: bool = False
    """That folder is the workspace's, and no guess."""
    searched_until: int | None = None
    """Set while the folder is sought: the workspaces written up to this time do not list the chat."""
    reviews: int = 0
    """The checksum of what the chat says about its edits."""
    early_rowid: int | None = None
    """The first of the bubbles that it did not list yet."""


class State(Struct):
    progress: Progress = field(default_factory=Progress)
    chats: dict[str, Visit] = {}
    awaited: dict[str, str] = {}
    """The keys of file contents that were missing, each with the bubble whose diff needs it."""


class IdeState(DatabaseParser[State]):
    state_type = State
    rank = 2

    @classmethod
    def recognizes(cls, tables: set[str]) -> bool:
        return "cursorDiskKV" in tables

    def read(self, db: sqlite3.Connection) -> Iterator[None]:
        if not has_tables(db, _COLUMNS):
            return
        self._rows = rows = Rows(db, self.state.progress)
        self._workspaces = Workspaces(rows, self)
        self._copies: dict[str, set[str]] = {}
        updated = rows.updated() + self._chats_to_locate()
        for keys in rows.added():
            yield from self._changed(updated + keys)
            yield from rows.pace.pause()
            updated = []
        yield from self._changed(updated)

    def _chats_to_locate(self) -> list[str]:
        """A workspace can list a chat long after the chat was saved."""
        return [
            COMPOSER + chat_id
            for chat_id, visit in self.state.chats.items()
            if visit.searched_until is not None and visit.searched_until < self._workspaces.last_written
        ]

    def _changed(self, keys: list[str]) -> Iterator[None]:
        chats: dict[str, set[str]] = {}
        for key in keys:
            key = self.state.awaited.get(key, key)
            if key.startswith(COMPOSER):
                chats.setdefault(key.removeprefix(COMPOSER), set())
            elif key.startswith((BUBBLE, HEADERS)):
                chat_id, _, bubble_id = key.partition(":")[2].partition(":")
                chats.setdefault(chat_id, set()).update([bubble_id] if key.startswith(BUBBLE) else [])
        for chat_id, bubble_ids in chats.items():
            yield from self._visit(chat_id, bubble_ids)
            yield from self._rows.pace.pause()

    def _visit(self, chat_id: str, changed: set[str]) -> Iterator[None]:
        """Read a chat's changed bubbles, and those on which its own changes bear."""
        before = self.state.chats.get(chat_id)
        own_rows = chat_rows(self._rows, chat_id)
        chat = self._chat(chat_id, own_rows)
        visit = replace(before or Visit(), early_rowid=None)
        if chat.listed:
            yield from self._locate(chat, visit)
            self._describe(chat, visit)
            visit.reviews = zlib.crc32(ascii((sorted(chat.rejected), sorted(chat.creating))).encode())
        changed = changed | chat.inline.keys() | self._affected(chat, before, visit)
        if chat_id not in self._copies and any(map(chat.is_dropped, changed)):
            self._copies[chat_id] = yield from chat.find_copies()
        early = []
        for bubble_id in sorted(changed, key=lambda name: (chat.listed.get(name, (-1,))[0], name)):
            if not self._take(chat, bubble_id):
                early.append(bubble_id)
            yield from self._rows.pace.pause()
        if early:
            stored = chat.stored()
            visit.early_rowid = min(stored.get(bubble_id, 0) for bubble_id in early)
        # Noted last, so that a read that is cut short finds the same changes again.
        for key, value in own_rows.items():
            self._rows.watch(key, value)
        if chat.listed or early:
            keep_recent(self.state.chats, chat_id, visit, _MAX_CHATS)

    def _chat(self, chat_id: str, own_rows: dict[str, bytes | None]) -> Chat:
        """A chat that is missing or unreadable lists nothing, so its bubbles wait."""
        with self.one_record():
            return load_chat(self._rows, chat_id, own_rows)
        return Chat(self._rows, chat_id, Composer(), [])

    def _affected(self, chat: Chat, before: Visit | None, visit: Visit) -> set[str]:
        affected: set[str] = set()
        waiting = (key.removeprefix(chat.key_of("")) for key in self.state.progress.unsettled)
        affected.update(filter(chat.is_past, waiting))
        if before is None or before.reviews != visit.reviews:
            affected |= (chat.rejected | chat.creating) & chat.listed.keys()
        if before and before.cwd != visit.cwd:
            affected |= chat.stored().keys()
        elif before and before.early_rowid is not None:
            affected |= {name for name, rowid in chat.stored().items() if rowid >= before.early_rowid}
        return affected

    def _locate(self, chat: Chat, visit: Visit) -> Iterator[None]:
        composer, workspaces = chat.composer, self._workspaces
        folder = workspaces.named_by(composer.workspace_identifier) or (visit.cwd if visit.located else None)
        if not folder and not composer.workspace_identifier:
            since = max(chat.created_at or 0, visit.searched_until or 0)
            folder = yield from workspaces.search(chat.id, since)
            if not folder and composer.parent:
                parent = self._chat(composer.parent, chat_rows(self._rows, composer.parent)).composer
                folder = workspaces.named_by(parent.workspace_identifier)
                folder = folder or (yield from workspaces.search(composer.parent, since))
            visit.searched_until = workspaces.last_written
        if folder:
            visit.located, visit.searched_until = True, None
        repositories = (
            absolute(as_dict(repo).get("repoPath")) for repo in as_list(composer.tracked_git_repos)
        )
        chat.cwd = visit.cwd = folder or next(repositories, None)

    def _describe(self, chat: Chat, visit: Visit) -> None:
        composer = chat.composer
        # The earliest report of a folder wins, so a guess is dated after the real one.
        self.facts(chat.id, None if visit.located else 1, cwd=chat.cwd)
        self.facts(
            chat.id,
            title=as_text(composer.name),
            model=as_text(as_dict(composer.model_config).get("modelName")),
            parent=composer.parent,
            parent_call_id=as_text(as_dict(composer.subagent_info).get("toolCallId")),
        )
        for child in as_list(composer.subagent_composer_ids):
            if as_text(child) and child != chat.id:
                self.facts(child, parent=chat.id)

    def _take(self, chat: Chat, bubble_id: str) -> bool:
        """Report a bubble. Return False if it has to wait until the chat lists it."""
        key = chat.key_of(bubble_id)
        value, unsettled = self._rows.get(key), False
        with self.one_record():
            bubble = decode(value, Bubble) if value else chat.inline.get(bubble_id)
            if bubble and chat.is_early(bubble_id, bubble):
                self._rows.watch(key, value)
                return False
            if bubble and (bubble_id in chat.listed or self._was_rewound(chat, bubble_id, bubble)):
                unsettled = not self._bubble(chat, bubble_id, bubble)
        self._rows.watch(key, value, unsettled)
        return True

    def _was_rewound(self, chat: Chat, bubble_id: str, bubble: Bubble) -> bool:
        """Without a time, a bubble that left the list has no place in the chat."""
        return bubble.created is not None and bubble_id not in self._copies.get(chat.id, ())

    def _bubble(self, chat: Chat, bubble_id: str, bubble: Bubble) -> bool:
        """Return False if it holds a call that has not ended."""
        self.tally.records_since_output += 1
        if bubble.type not in (USER, ASSISTANT):
            self.unknown(f"bubble {bubble.type}")
            return True
        spot = chat.spot(bubble_id, bubble)
        at = spot.at or self.modified_at
        # A duplicated chat keeps the ids and times of its bubbles.
        shared = bubble.created is not None
        if bubble.created and bubble.created < (chat.created_at or 0):
            self.facts(chat.id, may_be_copy=True)
        for n, (kind, text) in enumerate(zip(_kinds(bubble), bubble.words, strict=True)):
            key, seq = f"{bubble_id}/{n}", spot.seq + n
            self.message(chat.id, key, at, kind, text, seq=seq, shared=shared, verbatim=True)
        count = as_dict(bubble.token_count)
        tokens = (count.get("inputTokens"), count.get("outputTokens"), 0, 0)
        self.usage(chat.id, bubble_id, at, spot.model, tokens, shared=shared)
        return self._call(chat, bubble_id, bubble, Spot(spot.seq + 2, at, spot.model))

    def _call(self, chat: Chat, bubble_id: str, bubble: Bubble, spot: Spot) -> bool:
        data: dict[str, Any] = as_dict(bubble.tool_former_data or chat.calls.get(bubble_id))
        if not (name := ide_calls.name_of(data)):
            return True
        name, arguments = unwrapped(name, ide_calls.arguments_of(data))
        tool = self.adapter.tool(name)
        call_id = as_text(data.get("toolCallId")) or bubble_id
        # Copies of a bubble keep the call's id, but some models merely number their calls.
        key = call_id if len(call_id) >= _SHORTEST_UNIQUE_ID else bubble_id
        shared = bubble.created is not None
        call = self.call(
            chat.id,
            call_id,
            spot.at,
            name,
            arguments,
            chat.cwd,
            key=key,
            shared=shared,
            seq=spot.seq,
            wait=False,
        )
        if data.get("status") not in ide_calls.KNOWN_STATUSES:
            self.unknown(f"status {data['status']}")
        if not (result := ide_calls.result_of(data, tool, as_time(bubble.completed_at_ms) or spot.at)):
            if chat.is_past(bubble_id):
                self.finish(call, Result("unknown", spot.at, touches=[]))
            return False
        if tool.modifies and bubble_id in chat.rejected:
            result.status = "denied"
        if tool.modifies and result.status == "ok":
            result.touches = self._edits(chat, bubble_id, call, result)
        self.finish(call, result)
        return True

    def _edits(self, chat: Chat, bubble_id: str, call: Call, result: Result) -> list[Touch]:
        def content(key: str) -> str | None:
            if not key.startswith(ide_calls.CONTENT):
                return None
            if (value := self._rows.get(key)) is None:
                keep_recent(self.state.awaited, key, chat.key_of(bubble_id), _MAX_AWAITED)
                return None
            return value.decode(errors="replace") if len(value) <= _MAX_COMPARED_BYTES else None

        touches = self.touches(call, result)
        if len(touches) != 1:
            return touches
        touch = ide_calls.refined(touches[0], result.details, content)
        if touch and touch.op == "write" and bubble_id in chat.creating:
            touch = ide_calls.as_creation(touch)
        return [touch] if touch else []


def _kinds(bubble: Bubble) -> tuple[Kind, Kind]:
    if bubble.type == ASSISTANT:
        return "thinking", "reply"
    return "thinking", "notice" if bubble.is_simulated_msg else "prompt"
