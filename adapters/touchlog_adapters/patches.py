"""The `*** Begin Patch` format, which Codex, opencode, Copilot CLI and Cursor all use."""

import re

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.events import Edit, ExactText, Touch
from touchlog_adapters.paths import absolute

_FILE = re.compile(r"^[ \t]?\*\*\* (Add|Update|Delete) File: ([^\n]*)\n?", re.MULTILINE)
_CRLF = re.compile(r"(?<!\r)\r+\n")
_HUNK_START = re.compile(r"^@@([^\n]*)\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: ([^\n]*)\n?")


def patch_touches(patch: str, cwd: str | None) -> list[Touch]:
    """Return what a patch changes, given that it applied."""
    if "\r\n" in patch:
        # Agents differ in whether the carriage returns reach the file, so the bytes are not known.
        return [replace(touch, exact=None) for touch in patch_touches(_CRLF.sub("\n", patch), cwd)]
    patch = patch.partition("\n*** End Patch")[0]
    headers = [header for header in _FILE.finditer(patch) if not _is_context(header, patch)]
    ends = [header.start() for header in headers[1:]] + [len(patch)]
    touches = []
    for header, end in zip(headers, ends, strict=False):
        if path := absolute(header[2].strip(), cwd):
            touches.append(_touch(header[1], path, patch[header.end() : end], cwd))
    return touches


def _is_context(header: re.Match[str], patch: str) -> bool:
    """An indented header is a line of the patched file, unless no hunk can have begun."""
    return header[0][0] != "*" and not patch.endswith("Begin Patch\n", 0, header.start())


def _touch(action: str, path: str, body: str, cwd: str | None) -> Touch:
    if action == "Delete":
        return Touch(path, "delete")
    if action == "Add":
        text = "".join(f"{line[1:]}\n" for line in diffs.lines_of(body) if line.startswith("+"))
        return Touch(path, "create", diff=diffs.whole_file(text), exact=ExactText(after=text))
    if move := _MOVE.match(body):
        body = body[move.end() :]
        target = absolute(move[1].strip(), cwd)
        if target and target != path:
            return Touch(target, "rename", from_path=path, diff=_hunks(body), exact=_exact(body))
    return Touch(path, "modify", diff=_hunks(body), exact=_exact(body))


def _exact(body: str) -> ExactText | None:
    """The hunks as they were asked for. Agents forgive stray whitespace, so prefer a result's own diff."""
    first, *rest = _HUNK_START.split(body)
    edits = []
    for anchor, hunk in [("", first), *zip(rest[::2], rest[1::2], strict=True)]:
        edit = diffs.edit_of(_marked_lines(hunk))
        if not edit or (edit.new and not edit.old and anchor.strip()):
            return None  # agents differ in where lines without context go after an anchor
        if edit.old != edit.new:
            edits.append(edit if edit.old else Edit("", edit.new, "end"))
    return ExactText(edits=tuple(edits)) if edits else None


def _marked_lines(body: str) -> list[str]:
    """An empty line is a blank line of context."""
    return [line or " " for line in diffs.lines_of(body) if not line.startswith("***")]


def _hunks(body: str) -> str | None:
    lines = _marked_lines(body)
    if not lines:
        return None
    # What follows `@@` here is a line to search for, which must not be taken for a position.
    lines = ["@@" if line.startswith("@@") else line for line in lines]
    return "\n".join(lines if lines[0] == "@@" else ["@@", *lines]) + "\n"
