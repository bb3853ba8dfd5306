"""Split a text transcript into its entries.

Nothing in the format is escaped, so a written file can look like a marker or a key. Each is therefore
believed only where Cursor could have put one.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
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


def entries(document: str) -> Iterator[Entry]:
    for marker, tool, lines in _sections(document.split("\n")):
        if marker == "user":
            yield Entry("user", "\n".join(lines))
        elif marker == "call":
            yield Entry("call", tool, _arguments(lines))
        elif marker == "assistant":
            yield from (entry for entry in _prose("\n".join(lines).strip()) if entry.text.strip())


def _sections(lines: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each marker, with its tool and the lines below it."""
    last_query_end = max((n for n, line in enumerate(lines) if line.endswith("</user_query>")), default=-1)
    marker, tool, start = "", "", 0
    in_query = False
    called: set[str] = set()
    for n, line in enumerate(lines):
        if marker == "user" and (in_query or (line.startswith("<user_query>") and n <= last_query_end)):
            in_query = not line.endswith("</user_query>")
        elif found := _marker(lines, n, marker, called):
            # Only a call follows the section before it without a blank line.
            yield marker, tool, lines[start : n if found[0] == "call" else max(start, n - 1)]
            (marker, tool), start = found, n + 1
            if marker == "call":
                called.add(tool)
            elif marker != "result":
                called.clear()
    yield marker, tool, lines[start:] if lines[-1] else lines[start:-1]


def _marker(lines: list[str], n: int, section: str, called: set[str]) -> tuple[str, str] | None:
    line, after_blank = lines[n], n == 0 or not lines[n - 1]
    if line in ("user:", "assistant:"):
        following = lines[n + 1] if n + 1 < len(lines) else ""
        if line == "user:" and section == "call" and not following.startswith(("<", "[Image]")):
            return None
        return (line[:-1], "") if after_blank and not following.startswith("  ") else None
    if section != "user" and (match := _TOOL.fullmatch(line)):
        is_real = match[1] == "call" or (after_blank and match[2] in called)
        return (match[1], match[2]) if is_real else None
    return None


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
