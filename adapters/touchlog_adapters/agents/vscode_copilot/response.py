"""A request's response, put together from its two records.

The `response` is what the editor shows, and is saved while it grows. It has the edits that were made, but
few of the calls' inputs. Those come with the `result`, when the request has ended.
"""

import re
from typing import Any

from msgspec import Struct

from touchlog_adapters import jsontext
from touchlog_adapters.agents.vscode_copilot.uris import path_of
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import Kind, ToolKind
from touchlog_adapters.values import as_dict, as_list, as_text, as_time

_FENCE = re.compile(r"\n`{3,}[^\n`]*\n")
_RANGE = ("startLineNumber", "startColumn", "endLineNumber", "endColumn")
_ONLY_SHOWN = frozenset(
    """autoModeResolution clearToPreviousToolInvocation codeblockUri command confirmation disabledClaudeHooks
    elicitation elicitation2 elicitationSerialized extensions hook info mcpServersStarting multiDiffData
    planReview prepareToolInvocation progressMessage progressTask progressTaskSerialized pullRequest
    questionCarousel systemNotification treeData undoStop warning""".split()  # noqa: SIM905
)


class Prose(Struct):
    place: int
    kind: Kind
    text: str


class Change(Struct):
    """What the editor did to a file. It records the new text, and only the position of the old."""

    place: int
    path: str
    new_file: str | None = None
    """The file's text, if it was empty before."""
    is_deletion: bool = False


class Invocation(Struct):
    place: int
    tool: str
    shown: dict[str, Any] = {}
    arguments: Any = None
    at: int | None = None
    output: str | None = None

    @property
    def data(self) -> dict[str, Any]:
        return as_dict(self.shown.get("toolSpecificData"))

    @property
    def id(self) -> str:
        return plain_id(self.shown.get("toolCallId") or self.place)


class Response:
    def __init__(self, dialect: Dialect, request: dict[str, Any]) -> None:
        self.prose: list[Prose] = []
        self.invocations: list[Invocation] = []
        self.changes: list[Change] = []
        self.unknown: list[str] = []
        self._last_prose = -1
        parts = [as_dict(part) for part in as_list(request.get("response"))]
        for place, part in enumerate(parts):
            self._add(place, part, parts[max(0, place - 1) : place + 3])
        self._add_inputs(dialect, as_dict(as_dict(request.get("result")).get("metadata")))

    def _add(self, place: int, part: dict[str, Any], nearby: list[dict[str, Any]]) -> None:
        kind = str(part.get("kind", "markdownContent"))
        if kind in ("markdownContent", "markdownVuln"):
            text = as_text(as_dict(part.get("content", part)).get("value")) or ""
            # An edit is shown as an empty code block.
            if not (_FENCE.fullmatch(text) and any("uri" in other for other in nearby)):
                self._say(place, "reply", text)
        elif kind == "inlineReference":
            self._say(place, "reply", f"`{_name_of(part)}`")
        elif kind == "thinking":
            value = part.get("value")
            self._say(place, "thinking", "".join(map(str, as_list(value))) or as_text(value) or "")
        elif kind in ("toolInvocationSerialized", "toolInvocation"):
            if not (tool := str(part.get("toolId"))).endswith("_internal"):  # those serve another tool
                self.invocations.append(Invocation(place, tool, part))
        elif kind in ("textEditGroup", "notebookEditGroup"):
            edits = [edit for batch in as_list(part.get("edits")) for edit in as_list(batch)]
            if edits and (path := path_of(part.get("uri"))):
                self.changes.append(Change(place, path, _appended(edits)))
        elif kind == "workspaceEdit":
            for edit in map(as_dict, as_list(part.get("edits"))):
                if not edit.get("newResource") and (path := path_of(edit.get("oldResource"))):
                    self.changes.append(Change(place, path, is_deletion=True))
        elif kind not in _ONLY_SHOWN:
            self.unknown.append(kind)

    def _say(self, place: int, kind: Kind, text: str) -> None:
        """A paragraph is split wherever it links to a file."""
        if self.prose and self.prose[-1].kind == kind and self._last_prose == place - 1:
            self.prose[-1].text += text
        else:
            self.prose.append(Prose(place, kind, text))
        self._last_prose = place

    def _add_inputs(self, dialect: Dialect, metadata: dict[str, Any]) -> None:
        """Older releases give a call two unrelated ids. Then calls of one kind are matched in order."""
        shown = [
            invocation for invocation in self.invocations if not invocation.shown.get("subAgentInvocationId")
        ]
        by_id = {invocation.id: invocation for invocation in shown}
        unmatched: dict[ToolKind, list[tuple[dict[str, Any], int | None]]] = {}
        pairs = []
        for step in map(as_dict, as_list(metadata.get("toolCallRounds"))):
            for called in map(as_dict, as_list(step.get("toolCalls"))):
                timed = (called, as_time(step.get("timestamp")))
                if invocation := by_id.pop(plain_id(called.get("id")), None):
                    pairs.append((invocation, timed))
                else:
                    unmatched.setdefault(dialect.tool_kind(str(called.get("name"))), []).append(timed)
        for kind, made in unmatched.items():
            left = [invocation for invocation in by_id.values() if dialect.tool_kind(invocation.tool) == kind]
            pairs += zip(left, made, strict=True) if len(left) == len(made) else ()
        for invocation, (called, at) in pairs:
            result = as_dict(metadata.get("toolCallResults")).get(str(called.get("id")))
            invocation.tool, invocation.at = str(called.get("name")), at
            invocation.arguments = jsontext.value_in(called.get("arguments"))
            invocation.output = None if result is None else _text_of(result)


def plain_id(call_id: object) -> str:
    """Without the ending that the extension adds in some places."""
    return str(call_id).partition("__vscode-")[0]


def _appended(edits: list[Any]) -> str | None:
    """A new file is written with one insertion for each line, always just past the end."""
    texts = []
    for line, edit in enumerate(map(as_dict, edits), 1):
        place = as_dict(edit.get("range"))
        if [place.get(name) for name in _RANGE] != [line, 1, line, 1] or not isinstance(
            edit.get("text"), str
        ):
            return None
        texts.append(edit["text"])
    return "".join(texts)


def _name_of(part: dict[str, Any]) -> str:
    target = as_dict(part.get("inlineReference"))
    path = as_text(as_dict(target.get("uri", target)).get("path")) or ""
    return as_text(part.get("name")) or as_text(target.get("name")) or path.rpartition("/")[2]


def _text_of(node: object) -> str:
    """A result is a tree of the elements that it was rendered from."""
    if isinstance(node, list):
        return "".join(map(_text_of, node))
    if isinstance(node, dict):
        return "".join(_text_of(node.get(name)) for name in ("content", "value", "node", "children", "text"))
    return as_text(node) or ""
