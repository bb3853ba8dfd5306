"""The files in `agent-transcripts`, as JSON lines or as text. They record no ids and no results.

Cursor rewrites them when a chat is resumed, so a record is named by its content and not by its place.
"""

import re
from contextlib import suppress
from hashlib import blake2b
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import Any

import msgspec

from touchlog_adapters import jsontext
from touchlog_adapters.agents.cursor import plaintext
from touchlog_adapters.agents.cursor.dialogue import Dialogue, Scene, unwrapped
from touchlog_adapters.agents.cursor.prompts import user_message
from touchlog_adapters.calls import Result
from touchlog_adapters.errors import UnsupportedFormatError
from touchlog_adapters.events import Kind, Message
from touchlog_adapters.formats import DocumentParser, LineParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, first_of, joined_text

_NOT_IN_SLUG = re.compile(r"[^A-Za-z0-9]+")
_TEXT_START = re.compile(rb"\s*user:\r?\n.*?<user_query>", re.DOTALL)
_MAX_PATH = 4096


class State(Scene):
    turn: str = ""
    turns: dict[str, int] = {}
    """How often each prompt has come, by its hash: identical records are distinct messages."""
    in_turn: dict[str, int] = {}
    """The same, for the replies and calls since the last prompt."""
    is_working: bool = False
    """The last record was a call, so the turn is not over."""
    first_prompt: tuple[str, int] | None = None
    """The key and seq of a subagent's prompt, while nothing has been said in answer to any."""
    has_answered: bool = False


class Transcript(Dialogue[State]):
    state_type = State

    @property
    def session(self) -> str:
        return self.path.stem

    def user(self, text: str) -> None:
        state, said = self.state, user_message(self.adapter, text)
        if not said.text:
            return
        if state.is_working and said.at and state.turn.startswith(_digest((said.name, said.at))):
            return  # a compaction in mid-turn writes the running prompt again
        if state.first_prompt:
            # A forked subagent begins with copies of its parent's prompts. Only the last is its task.
            self.events.append(Message(self.session, *state.first_prompt, None, "notice", ""))
        state.stamp = said.at
        state.turn, state.in_turn = _numbered(state.turns, (said.name, said.at)), {}
        self._say(state.turn, said.kind, said.text)
        if self._parent and not state.has_answered and isinstance(message := self.events[-1], Message):
            state.first_prompt = (message.key, message.seq)
        if said.attached:
            self._say(f"{state.turn}/attached", "notice", said.attached)

    def assistant(self, kind: Kind, text: str) -> None:
        if text := self.adapter.strip_tags(text):
            self._say(self._key(kind, text), kind, text)

    def tool_use(self, tool: str, arguments: Any, has_run: bool = True) -> None:
        tool, arguments = unwrapped(tool, arguments)
        seq = self._next()
        if self.state.cwd is None:
            self._learn_cwd(tool, arguments)
        key, folder = self._key(tool, arguments), self.folder_for(tool)
        call = self.call(self.session, key, self.now, tool, arguments, folder, seq=seq, wait=False)
        if has_run:
            self.finish(call, Result("unknown", self.now))
        self.state.is_working = True

    def _say(self, key: str, kind: Kind, text: str) -> None:
        self.state.is_working = False
        self.message(self.session, key, self.now, kind, text, seq=self._next(), verbatim=True)

    def _key(self, *content: Any) -> str:
        """Name what the model says or does."""
        self.state.has_answered, self.state.first_prompt = True, None
        return f"{self.state.turn}-{_numbered(self.state.in_turn, content)}"

    def _next(self) -> int:
        """Return the next record's `seq`. The first record also says where the chat belongs."""
        if not self.tally.records:
            self.facts(self.session, parent=self._parent)
            self._place(self._trusted_folder() or self._parents_folder())
        return self.next_seq(self.state.stamp)

    @property
    def _parent(self) -> str | None:
        """A chat's own transcript is sometimes repeated among those of its subagents."""
        folder = self.path.parent
        return (
            folder.parent.name if folder.name == "subagents" and folder.parent.name != self.session else None
        )

    @property
    def _project(self) -> Path | None:
        return next((f.parent for f in self.path.parents if f.name == "agent-transcripts"), None)

    def _trusted_folder(self) -> str | None:
        """The command line notes the folder when the person trusts it, which is before any chat."""
        note = self._project and self.side_files.read(self._project / ".workspace-trusted")
        with suppress(ValueError):
            return absolute(as_dict(jsontext.loads(note or b"{}")).get("workspacePath"))
        return None

    def _parents_folder(self) -> str | None:
        """A subagent works where its parent does, and may never name a path of its own."""
        if not self._parent:
            return None
        folder = self.path.parent.parent
        name = f"{folder.name}{self.path.suffix}"
        document = self.side_files.read(folder.with_name(name)) or self.side_file(folder / name) or b""
        parent = type(self)(self.adapter, folder / name)
        with suppress(UnsupportedFormatError):
            parent.read_until_placed(document)
        return parent.state.cwd

    def read_until_placed(self, document: bytes) -> None:
        raise NotImplementedError

    def _place(self, cwd: str | None) -> None:
        if cwd:
            self.state.cwd = cwd
            self.facts(self.session, cwd=cwd)

    def _learn_cwd(self, tool: str, arguments: Any) -> None:
        """The project folder's name cannot be turned back into a path, but a path can be tested on it."""
        project = self._project
        spec = self.adapter.tool(tool)
        path = absolute(first_of(arguments, [*spec.workdir, *spec.path, "path", "target_directory"]))
        if project and path and len(path) <= _MAX_PATH:
            folders = accumulate(path.split("/"), lambda folder, name: f"{folder}/{name}")
            self._place(next((folder for folder in folders if _slug(folder) == _slug(project.name)), None))


class JsonTranscript(Transcript, LineParser[State]):
    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return record.keys() == {"role", "message"} and "content" in as_dict(record["message"])

    def handle(self, record: dict[str, Any]) -> None:
        role = self.adapter.normalize_role(record.get("role"))
        if role is None:
            self.state.is_working = False
            if record.get("type") != "turn_ended":
                self.unknown(record.get("type") or record.get("role"))
            return
        content = record["message"]["content"]
        if role == "user":
            self.user(joined_text(content))
        elif isinstance(content, str):
            self.assistant("reply", content)
        else:
            for block in as_list(content):
                self._block(as_dict(block))

    def read_until_placed(self, document: bytes) -> None:
        for line in BytesIO(document):
            if self.state.cwd:
                return
            self.feed(line)

    def _block(self, block: dict[str, Any]) -> None:
        kind = block.get("type")
        if kind == "text":
            self.assistant("reply", as_text(block.get("text")) or "")
        elif kind == "thinking":
            self.assistant("thinking", as_text(first_of(block, ["thinking", "text"])) or "")
        elif kind == "tool_use" and (tool := as_text(block.get("name"))):
            self.tool_use(tool, block.get("input"))
        else:
            self.unknown(f"block {kind}")


class TextTranscript(Transcript, DocumentParser[State]):
    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        return _TEXT_START.match(head) is not None

    def read_until_placed(self, document: bytes) -> None:
        self.read(document)

    def read(self, document: bytes) -> None:
        text = document.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        found = list(plaintext.entries(text))
        if not found and text.strip() not in ("user:", "assistant:"):
            raise UnsupportedFormatError("the text has none of the markers of a Cursor transcript")
        for entry in found:
            with self.one_record():
                if entry.kind == "user":
                    self.user(entry.text)
                elif entry.kind == "call":
                    self.tool_use(entry.text, entry.arguments, entry.has_result)
                else:
                    self.assistant(entry.kind, entry.text)


def _numbered(seen: dict[str, int], content: object) -> str:
    """Name a record by its content, and by how often the same has come before."""
    digest = _digest(content)
    seen[digest] = seen.get(digest, 0) + 1
    return f"{digest}.{seen[digest]}"


def _digest(content: object) -> str:
    return blake2b(msgspec.json.encode(content, order="sorted"), digest_size=6).hexdigest()


def _slug(path: str) -> str:
    return _NOT_IN_SLUG.sub("-", path).strip("-").lower()
