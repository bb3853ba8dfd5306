"""A `messages.json` of Cline's, which is rewritten whole. A fork's copies keep their ids and times."""

import re
from typing import Any

from touchlog_adapters import jsontext
from touchlog_adapters.agents.cline import results
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.errors import UnsupportedFormatError
from touchlog_adapters.events import Kind, Touch
from touchlog_adapters.formats import DocumentParser
from touchlog_adapters.parser import NoState, Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import is_slash_command
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

_START = re.compile(rb'\W*version"\s*:\s*\d+\s*,\s*"updated_at"\s*:\s*"[^"]*"\s*,\s*"agent"')
_USER_INPUT = re.compile(r"<user_input\b[^<>]*>(.*)</user_input>", re.DOTALL)
_USER_COMMAND = re.compile(r'<user_command slash="([^"]+)">(.*)</user_command>', re.DOTALL)
_PROSE: dict[str, Kind] = {"text": "reply", "thinking": "thinking"}
_AFTER_COPIED_TASK = "Warning: this is a legacy conversation, which means tool names may have changed."
_WITHOUT_TEXT = ("file", "image", "redacted_thinking")


class Messages(DocumentParser[NoState]):
    _session = ""
    _cwd: str | None = None
    _model: str | None = None

    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        return _START.match(head) is not None

    def read(self, document: bytes) -> None:
        file = jsontext.loads(document)
        if file.get("version", 1) != 1:
            raise UnsupportedFormatError("it is not in version 1 of Cline's format", "update touchlog")
        if not isinstance(file.get("messages"), list):
            raise UnsupportedFormatError("the file holds no list of messages")
        messages = _without_copied_task(file["messages"])
        self._begin(file, as_time(as_dict(messages[0]).get("ts")) if messages else None)
        for n, message in enumerate(messages):
            with self.one_record():
                self._message(message, as_text(message.get("id")) or f"{self._session}/{n}")
        self.unfinished.calls.clear()  # they are read again with the rest

    def touches(self, call: Call, result: Result) -> list[Touch]:
        touches = super().touches(call, result)
        if call.tool == "editor":
            return [results.edited(touch, as_dict(call.input), result.output) for touch in touches]
        if call.tool == "apply_patch":
            return [results.patched(touch, result.output) for touch in touches]
        return touches

    def _begin(self, file: dict[str, Any], at: int | None) -> None:
        origin, lead = as_dict(file.get("origin")), self.path.parent.name
        self._session = as_text(file.get("sessionId")) or self.path.name.removesuffix(".messages.json")
        self.agent_version = as_text(origin.get("version"))
        parent = (
            None if file.get("agent", "lead") == "lead" else as_text(origin.get("parentThreadId")) or lead
        )
        if parent == self._session:  # early releases give a subagent the id of its lead
            self._session = f"{parent}__{self.path.name.removesuffix('.messages.json')}"
        manifest = self.side_json(self.path.with_name(f"{lead}.json"))
        self._cwd = absolute(manifest.get("cwd"))
        self.facts(self._session, at, cwd=self._cwd, parent=parent)

    def _message(self, message: dict[str, Any], key: str) -> None:
        role, at = self.adapter.normalize_role(message.get("role")), as_time(message.get("ts"))
        content = message.get("content")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content)
        metadata = as_dict(message.get("metadata"))
        is_injected = metadata.get("userRunSpan") == 0 or "displayRole" in metadata or "kind" in metadata
        if not role:
            self.unknown(f"message/{message.get('role')}")
            return
        for n, block in enumerate(blocks):
            kind = block.get("type")
            if kind == "tool_use":
                self._call(block, f"{key}/{n}", at)
            elif kind == "tool_result":
                self._result(block, at)
            elif kind not in (*_PROSE, *_WITHOUT_TEXT):
                self.unknown(f"block/{kind}")
            elif kind in _PROSE and role == "assistant":
                said: Kind = "notice" if "displayRole" in metadata else _PROSE[kind]
                self.message(self._session, f"{key}/{n}", at, said, block[kind], shared=True, verbatim=True)
        if role == "assistant":
            self._request(message, key, at)
        elif not is_injected:
            self._typed(blocks, key, at)

    def _typed(self, blocks: list[dict[str, Any]], key: str, at: int | None) -> None:
        text = joined_text(blocks)
        if typed := _USER_INPUT.match(text, max(0, text.find("<user_input"))):
            text = typed[1]
        if command := _USER_COMMAND.match(text, max(0, text.find("<user_command"))):
            text = f"/{command[1]} {command[2]}"
        others = [block for block in blocks if block.get("type") != "text"]
        if text := self.adapter.prompt_in([{"text": text}, *others]):
            self.give_up(None, at)
        kind: Kind = "command" if is_slash_command(text) else "prompt"
        self.message(self._session, key, at, kind, text, asks=True, shared=True, verbatim=True)

    def _request(self, message: dict[str, Any], key: str, at: int | None) -> None:
        about, used = as_dict(message.get("modelInfo")), as_dict(message.get("metrics"))
        model, provider = as_text(about.get("id")), about.get("provider")
        if model and model != self._model:
            self._model = model
            self.facts(self._session, at, model=model)
        given, read, written = self.counts(
            *map(used.get, ("inputTokens", "cacheReadTokens", "cacheWriteTokens"))
        )
        fresh = given - read - written if given >= read + written else given
        tokens = Tokens(
            fresh, used.get("outputTokens"), read, written, cost=used.get("cost"), provider=provider
        )
        self.usage(self._session, key, at, self._model, tokens, shared=True)

    def _call(self, block: dict[str, Any], key: str, at: int | None) -> None:
        """Each command of `run_commands` has a shell and a result of its own, so it is reported as a call."""
        call_id, tool, arguments = str(block["id"]), str(block["name"]), block.get("input")
        inputs = results.commands_in(arguments) if tool == "run_commands" else [arguments]
        for n, own in enumerate(inputs):
            call = self.call(
                self._session, call_id, at, tool, own, self._cwd, key=f"{key}/{n}", shared=True, wait=False
            )
            self.remember(f"{call_id}/{n}", call)

    def _result(self, block: dict[str, Any], at: int | None) -> None:
        calls: list[Call] = []
        while call := self.take(f"{block['tool_use_id']}/{len(calls)}"):
            calls.append(call)
        for call, result in zip(calls, results.results_of(block, len(calls), at), strict=True):
            self.finish(call, result)


def _without_copied_task(messages: list[Any]) -> list[Any]:
    """A task of the earlier generation is resumed with a copy of its history, which its own file has."""
    for n, message in enumerate(messages):
        if joined_text(as_dict(message).get("content")).startswith(_AFTER_COPIED_TASK):
            return messages[n + 1 :]
    return messages
