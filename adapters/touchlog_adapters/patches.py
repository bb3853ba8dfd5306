"""The `*** Begin Patch` format, which Codex, opencode, Copilot CLI and Cursor all use."""

import re

from touchlog_adapters import diffs
from touchlog_adapters.events import Touch
from touchlog_adapters.paths import absolute

_FILE = re.compile(r"^[ \t]?\*\*\* (Add|Update|Delete) File: ([^\n]*)\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: ([^\n]*)\n?")


def patch_touches(patch: str, cwd: str | None) -> list[Touch]:
    """Return what a patch changes, given that it applied."""
    patch = patch.replace("\r\n", "\n").partition("\n*** End Patch")[0]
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
        return Touch(path, "create", diff=diffs.whole_file(text))
    if move := _MOVE.match(body):
        body = body[move.end() :]
        target = absolute(move[1].strip(), cwd)
        if target and target != path:
            return Touch(target, "rename", from_path=path, diff=_hunks(body))
    return Touch(path, "modify", diff=_hunks(body))


def _hunks(body: str) -> str | None:
    lines = [line or " " for line in diffs.lines_of(body) if not line.startswith("***")]
    if not lines:
        return None
    # What follows `@@` here is a line to search for, which must not be taken for a position.
    lines = ["@@" if line.startswith("@@") else line for line in lines]
    return "\n".join(lines if lines[0] == "@@" else ["@@", *lines]) + "\n"
