"""A task's `ui_messages.json`. It has what the history lacks: times, tokens, and which files were new."""

from contextlib import suppress
from typing import Any, Self

from msgspec import Struct

from touchlog_adapters import jsontext
from touchlog_adapters.events import Op
from touchlog_adapters.values import as_dict, as_list, as_time

_OPS: dict[str, Op] = {"newFileCreated": "create", "editedExistingFile": "modify"}


class Shown(Struct):
    """All is kept by the number of the history's message that came next."""

    times: dict[int, int | None] = {}
    requests: dict[int, dict[str, Any]] = {}
    subagents: dict[int, list[dict[str, Any]]] = {}
    """What they used, by the number of the answer that started them."""
    ops: dict[tuple[int, str], Op] = {}

    @classmethod
    def read(cls, document: bytes | None) -> Self:
        shown = cls()
        with suppress(ValueError):  # it may be half written, and is read again with the history
            for entry in map(as_dict, as_list(jsontext.loads(document or b"[]"))):
                with suppress(ValueError, TypeError, KeyError):
                    shown._add(entry)
        return shown

    def op_before(self, index: int, path: str) -> Op | None:
        """A call is shown as it arrives, which may be before its message joins the history."""
        return self.ops.get((index, path)) or self.ops.get((index - 1, path))

    def _add(self, entry: dict[str, Any]) -> None:
        kind = entry.get("say") or entry.get("ask")
        if kind == "api_req_started" and "conversationHistoryIndex" not in entry:
            index = 2 * len(self.times)  # the earliest releases name none; each request adds two messages
        else:
            index = entry["conversationHistoryIndex"] + 1
        if kind == "api_req_started":
            self.times[index] = as_time(entry.get("ts"))
            self.requests[index] = as_dict(jsontext.loads(str(entry["text"])))
        elif kind == "subagent_usage":
            answer = max(self.requests) + 1
            self.subagents.setdefault(answer, []).append(as_dict(jsontext.loads(str(entry["text"]))))
        elif kind == "tool":
            tool = jsontext.loads(str(entry["text"]))
            self.ops[index, tool["path"]] = _OPS[tool["tool"]]
