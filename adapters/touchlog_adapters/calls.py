"""From a call and its result to touches, by what agents.yaml says of the tool."""

import functools
import os
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import diffs, shell
from touchlog_adapters.applying import applied
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import Edit, ExactText, Status, Touch
from touchlog_adapters.patches import patch_touches
from touchlog_adapters.paths import absolute
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_dict, as_list, as_text, first_of

_HOME = re.compile(r"(/home/[^/]+|/Users/[^/]+|/root)(?=/|$)")
_ERROR = re.compile(r"Error(?::| executing)")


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
    has_ended: bool = False
    """It has a result, and is remembered only because a better one may follow."""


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


def touches_of(adapter: Dialect, call: Call, result: Result) -> list[Touch]:
    tool = adapter.tool(call.tool)
    if tool.command:
        command = adapter.tool_command(call.tool, call.input)
        ran = result.exit_code is not None or result.interrupted or result.status in ("ok", "unknown")
        if not command or not ran:
            return []
        outcome = shell.Outcome(result.exit_code, result.output, result.interrupted)
        return shell.touches(command, call.cwd, outcome, home_of(call.cwd))
    if not tool.modifies or result.status not in ("ok", "unknown"):
        return []
    # MCP servers often report a failure as an ordinary result.
    if first_of(call.input, tool.dry_run) or _ERROR.match(result.output):
        return []
    touches = edit_touches(tool, call)
    if tool.loose:
        touches = [replace(touch, exact=None) for touch in touches]
    return touches if result.status == "ok" else [replace(t, confidence="likely") for t in touches]


def one_per_path_and_op(touches: list[Touch]) -> list[Touch]:
    merged: dict[tuple[str, str], Touch] = {}
    for touch in touches:
        earlier = merged.get((touch.path, touch.op))
        if earlier:
            diff = earlier.diff + touch.diff if earlier.diff and touch.diff else touch.diff
            touch = replace(touch, diff=diff, exact=_in_sequence(earlier.exact, touch.exact))
        merged[touch.path, touch.op] = touch
    return list(merged.values())


def _in_sequence(first: ExactText | None, second: ExactText | None) -> ExactText | None:
    """What is known of two changes to one file, taken as one."""
    first, second = first or ExactText(), second or ExactText()
    edits = first.edits + second.edits if first.edits and second.edits else ()
    both = ExactText(first.before, second.after, edits)
    return both if both != ExactText() else None


def edit_touches(tool: ToolSpec, call: Call) -> list[Touch]:
    """What the input of an editing tool asks for."""
    patch = as_text(first_of(call.input, tool.patch))
    if patch and (touches := patch_touches(patch, call.cwd)):
        return touches
    path = as_text(first_of(call.input, tool.path)) or ""
    if path.startswith("~/") and (home := home_of(call.cwd)):
        path = home + path[1:]
    if not (full_path := absolute(path, call.cwd)):
        return []
    if source := absolute(first_of(call.input, tool.from_path), call.cwd):
        return [Touch(full_path, "rename", from_path=source)]
    if not tool.old and (inserted := as_text(first_of(call.input, tool.new))):
        return [Touch(full_path, tool.op or "modify", diff=diffs.appended(inserted))]
    if isinstance(content := first_of(call.input, tool.content), str):
        written = ExactText(after=content)
        return [Touch(full_path, tool.op or "write", diff=diffs.whole_file(content), exact=written)]
    edits = replacements(tool, call.input)
    hunks = [diffs.replacement(e.old, e.new) if e.old else diffs.whole_file(e.new) for e in edits]
    # Replacing the empty string is how these tools create a file.
    created = bool(edits) and not edits[0].old
    op = tool.op or ("create" if created else "modify")
    if created:
        exact = diffs.exact_versions(None, applied(edits[0].new, edits[1:]))
    else:
        exact = ExactText(edits=tuple(edits)) if edits else None
    return [Touch(full_path, op, diff="".join(hunks) or None, exact=exact)]


def replacements(tool: ToolSpec, arguments: object) -> list[Edit]:
    """The replacements that a call asks for, in order."""
    edits = []
    for fields in as_list(as_dict(arguments).get("edits")) or [arguments]:
        old, new = first_of(fields, tool.old), first_of(fields, tool.new)
        if isinstance(old, str) and isinstance(new, str):
            # Some tools take a flag, and others the number of occurrences.
            many = first_of(fields, tool.everywhere)
            is_everywhere = many is True or many == "true" or (isinstance(many, int) and many > 1)
            edits.append(Edit(old, new, "everywhere" if is_everywhere else "once"))
    return edits


@functools.lru_cache(maxsize=64)
def home_of(cwd: str | None) -> str | None:
    """The home folder of whoever ran the session, which may have been on another machine."""
    own = os.environ.get("HOME", "").rstrip("/")
    if cwd and own and f"{cwd}/".startswith(f"{own}/"):
        return own
    match = _HOME.match(cwd or "")
    return match[1] if match else None
