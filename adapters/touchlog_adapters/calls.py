"""From a call and its result to touches, by what agents.yaml says of the tool."""

import functools
import os
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import diffs, shell
from touchlog_adapters.adapter import Adapter
from touchlog_adapters.events import Status, Touch
from touchlog_adapters.patches import patch_touches
from touchlog_adapters.paths import absolute
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_dict, as_list, as_text, first_of

_HOME = re.compile(r"(/home/[^/]+|/Users/[^/]+|/root)(?=/|$)")


class Call(Struct):
    """A tool call, as it is remembered until its result comes."""

    session: str
    key: str
    tool: str
    input: Any
    cwd: str | None
    shared: bool = False
    output: str = ""
    """What a command that is still running has printed so far."""


class Result(Struct):
    """How a call ended. A shell command that failed counts as run only with an exit code."""

    status: Status
    at: int | None = None
    output: str = ""
    exit_code: int | None = None
    interrupted: bool = False
    """The command began, but was not seen to end."""
    touches: list[Touch] | None = None
    """What the record itself says was changed. None: work it out from the call's input."""
    details: Any = None
    """Anything that the parser's own `touches` method needs."""


def touches_of(adapter: Adapter, call: Call, result: Result) -> list[Touch]:
    tool = adapter.tool(call.tool)
    if tool.command:
        command = adapter.tool_command(call.tool, call.input)
        ran = result.exit_code is not None or result.interrupted or result.status in ("ok", "unknown")
        if not command or not ran:
            return []
        outcome = shell.Outcome(result.exit_code, result.output, result.interrupted)
        return shell.touches(command, call.cwd, outcome, _home(call.cwd))
    if not tool.modifies or result.status not in ("ok", "unknown"):
        return []
    touches = _edits(tool, call)
    return touches if result.status == "ok" else [replace(t, confidence="likely") for t in touches]


def one_per_path_and_op(touches: list[Touch]) -> list[Touch]:
    merged: dict[tuple[str, str], Touch] = {}
    for touch in touches:
        earlier = merged.get((touch.path, touch.op))
        if earlier and earlier.diff and touch.diff:
            touch = replace(touch, diff=earlier.diff + touch.diff)
        merged[touch.path, touch.op] = touch
    return list(merged.values())


def _edits(tool: ToolSpec, call: Call) -> list[Touch]:
    patch = as_text(first_of(call.input, tool.patch))
    if patch and (touches := patch_touches(patch, call.cwd)):
        return touches
    path = as_text(first_of(call.input, tool.path)) or ""
    if path.startswith("~/") and (home := _home(call.cwd)):
        path = home + path[1:]
    if not (full_path := absolute(path, call.cwd)):
        return []
    if isinstance(content := first_of(call.input, tool.content), str):
        return [Touch(full_path, tool.op or "write", diff=diffs.whole_file(content))]
    edits = as_list(as_dict(call.input).get("edits")) or [call.input]
    pairs = [(first_of(edit, tool.old), first_of(edit, tool.new)) for edit in edits]
    pairs = [(old, new) for old, new in pairs if isinstance(old, str) and isinstance(new, str)]
    hunks = [diffs.replacement(old, new) if old else diffs.whole_file(new) for old, new in pairs]
    # Replacing the empty string is how these tools create a file.
    created = bool(pairs) and not pairs[0][0]
    return [Touch(full_path, tool.op or ("create" if created else "modify"), diff="".join(hunks) or None)]


@functools.lru_cache(maxsize=64)
def _home(cwd: str | None) -> str | None:
    """The home folder of whoever ran the session, which may have been on another machine."""
    own = os.environ.get("HOME", "").rstrip("/")
    if cwd and own and f"{cwd}/".startswith(f"{own}/"):
        return own
    match = _HOME.match(cwd or "")
    return match[1] if match else None
