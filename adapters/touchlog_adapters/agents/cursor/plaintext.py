"""Split a text transcript into its entries.

Nothing in the format is escaped, so a written file can look like a marker or a key. Each is therefore
believed only where Cursor could have put one.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from touchlog_adapters import jsontext

_TOOL = re.compile(r"\[Tool (call|result)\] ([\w.:-]+)")
_KEY = re.compile(r"  (\w+):(?: |$)")
_SHELL_KEYS = {
    "description",
    "working_directory",
    "timeout",
    "block_until_ms",
    "is_background",
    "required_permissions",
}
# The keys whose values are free text, each with the only keys that can follow it.
_FOLLOWERS = {
    "contents": {"path"},
    "old_string": {"new_string", "replace_all", "path", "target_notebook"},
    "new_string": {"old_string", "replace_all", "path", "target_notebook"},
    "command": _SHELL_KEYS,
    "prompt": {"description", "subagent_type", "model", "readonly"},
    "input": set(),
    "patch": set(),
}


class Entry(NamedTuple):
    kind: Literal["user", "thinking", "reply", "call"]
    text: str
    """Of a call, the tool's name."""
    arguments: Any = None
    has_result: bool = False


@dataclass(eq=False)
class _Marker:
    line: int
    kind: str
    tool: str = ""
    call: "_Marker | None" = None
    """That which a result would answer."""
    has_result: bool = False


def entries(document: str) -> Iterator[Entry]:
    lines = document.removesuffix("\n").split("\n")
    markers = _without_quoted(list(_markers(lines)))
    # Only a call follows the section before it without a blank line.
    ends = [one.line if one.kind == "call" else one.line - 1 for one in markers[1:]]
    for marker, end in zip(markers, [*ends, len(lines)], strict=False):
        below = lines[marker.line + 1 : end]
        if marker.kind == "user":
            yield Entry("user", "\n".join(below))
        elif marker.kind == "call":
            yield Entry("call", marker.tool, _arguments(below), marker.has_result)
        elif marker.kind == "assistant":
            yield from (entry for entry in _prose("\n".join(below).strip()) if entry.text.strip())


def _markers(lines: list[str]) -> Iterator[_Marker]:
    """A result answers the first open call of its tool, in the latest run of calls that has one."""
    last_query_end = max((n for n, line in enumerate(lines) if line.endswith("</user_query>")), default=-1)
    section, in_query = "", False
    open_calls: dict[str, list[_Marker]] = defaultdict(list)
    run: list[_Marker] = []
    for n, line in enumerate(lines):
        if section == "user" and (in_query or (line.startswith("<user_query>") and n <= last_query_end)):
            in_query = not line.endswith("</user_query>")
        elif marker := _marker(lines, n, section):
            section = marker.kind
            if section == "call":
                run.append(marker)
            while section != "call" and run:
                open_calls[run[-1].tool].append(run.pop())
            if section == "result" and open_calls[marker.tool]:
                marker.call = open_calls[marker.tool].pop()
            yield marker


def _marker(lines: list[str], n: int, section: str) -> _Marker | None:
    line, after_blank = lines[n], n == 0 or not lines[n - 1]
    if line in ("user:", "assistant:"):
        following = lines[n + 1] if n + 1 < len(lines) else ""
        if line == "user:" and section == "call" and not following.startswith(("<", "[Image]")):
            return None
        return _Marker(n, line[:-1]) if after_blank and not following.startswith("  ") else None
    match = _TOOL.fullmatch(line) if section != "user" else None
    return _Marker(n, match[1], match[2]) if match and (match[1] == "call" or after_blank) else None


def _without_quoted(markers: list[_Marker]) -> list[_Marker]:
    """Calls are followed by their results, in the same order. Any other marker among them is quoted text."""
    kept: list[_Marker] = []
    awaited: deque[_Marker] = deque()
    for marker in reversed(markers):
        if not awaited:
            is_real = marker.kind != "result" or marker.call is not None
        elif marker.call:
            is_real = marker.line + 2 == kept[-1].line and marker.call.line < awaited[-1].line
        elif is_real := marker is awaited[0]:
            awaited.popleft().has_result = True
        if is_real:
            kept.append(marker)
            awaited += [marker.call] if marker.call else []
    return kept[::-1]


def _arguments(lines: list[str]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    key = ""
    for line in lines:
        match = _KEY.match(line)
        if match and match[1] not in values and (key not in _FOLLOWERS or match[1] in _FOLLOWERS[key]):
            key, line = match[1], line[match.end() :]
        elif not key:
            if not line:
                continue
            key = "input"  # the tool takes a bare string
        values.setdefault(key, []).append(line)
    return {key: _value(key, "\n".join(parts)) for key, parts in values.items()}


def _value(key: str, text: str) -> Any:
    if key in _FOLLOWERS:
        return text
    if text.startswith(('[{"', '["', '{"')):
        with suppress(ValueError):
            return jsontext.loads(text)
    return text.strip("\n")


def _prose(text: str) -> list[Entry]:
    if text.startswith("<think>") and "</think>" in text:
        thinking, _, reply = text.removeprefix("<think>").partition("</think>")
        return [Entry("thinking", thinking), Entry("reply", reply)]
    if not text.startswith("[Thinking]"):
        return [Entry("reply", text)]
    lines = text.removeprefix("[Thinking]").split("\n")
    end = _end_of_thinking(lines)
    return [Entry("thinking", "\n".join(lines[:end])), Entry("reply", "\n".join(lines[end:]))]


def _end_of_thinking(lines: list[str]) -> int:
    """No marker ends it, but a model puts a blank line between paragraphs and Cursor none between blocks."""
    in_code = False
    for n in range(1, len(lines)):
        before, line = lines[n - 1], lines[n]
        in_code ^= before.lstrip().startswith("```")
        begins_prose = line[:1].isalpha() or line.startswith(("#", "**"))
        if not in_code and before.endswith((".", "!", "?", "。")) and begins_prose:
            return n
    return len(lines)
