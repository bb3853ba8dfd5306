"""What the calls of a response changed. An edit counts only if the editor recorded making it."""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import calls, diffs
from touchlog_adapters.agents.vscode_copilot.response import Change, Invocation
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import ExactText, Status, Touch
from touchlog_adapters.values import as_dict, as_list, as_text

_REFUSED = (0, 5)  # denied, skipped
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd|popd|Set-Location)\b")
_ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|\r")


def arguments_of(invocation: Invocation) -> Any:
    """The call's input, or as much of it as the editor shows. The person may have edited a command."""
    data = invocation.data
    line = as_dict(data.get("commandLine"))
    if (
        command := line.get("userEdited")
        or line.get("toolEdited")
        or line.get("original")
        or data.get("command")
    ):
        return as_dict(invocation.arguments) | {"command": command}
    if invocation.arguments is not None:
        return invocation.arguments
    message = invocation.shown.get("invocationMessage")
    shown: dict[str, Any] = {
        name: data[name] for name in ("description", "prompt", "todoList") if name in data
    }
    return shown or {"message": as_dict(message).get("value") or message}


def changes_folder(command: str) -> bool:
    return _CHANGES_FOLDER.search(command) is not None


def asked_touches(dialect: Dialect, call: Call, status: Status = "ok") -> list[Touch]:
    """What an edit tool was asked to change. One of them takes a list of replacements in several files."""
    inputs = as_list(as_dict(call.input).get("replacements")) or [call.input]
    return [t for own in inputs for t in calls.touches_of(dialect, replace(call, input=own), Result(status))]


def made_touches(asked: list[Touch], changes: list[Change], output: str) -> list[Touch]:
    """The touches of a call, given the changes that followed it."""
    made = {change.path: change for change in changes}
    touches = [_with_text(touch, made[touch.path]) for touch in asked if touch.path in made]
    # Not every release records that a file was deleted or renamed.
    succeeded = bool(touches) or "successfully edited" in output
    touches += [t for t in asked if t.path not in made and t.op in ("delete", "rename") and succeeded]
    named = {path for touch in touches for path in (touch.path, touch.from_path)}
    others = [change for change in made.values() if change.path not in named]
    return touches + [Touch(change.path, "delete" if change.is_deletion else "write") for change in others]


def result_of(invocation: Invocation, is_command: bool, has_ended: bool) -> Result | None:
    """None while the call may be running: the editor saves every call as complete."""
    shown, at = invocation.shown, invocation.at
    confirmed, state = shown.get("isConfirmed"), as_dict(invocation.data.get("terminalCommandState"))
    printed = as_text(as_dict(invocation.data.get("terminalCommandOutput")).get("text")) or ""
    output = invocation.output or _ESCAPE.sub("", printed) or as_text(invocation.data.get("result")) or ""
    if confirmed is False or as_dict(confirmed).get("type") in _REFUSED:
        return Result("denied", at)
    if isinstance(code := state.get("exitCode"), int):
        return Result("failed" if code else "ok", at, output, code)
    if not has_ended:
        return None
    if shown.get("resultError") or as_dict(shown.get("resultDetails")).get("isError"):
        return Result("failed", at, output)
    if is_command:  # without the terminal's shell integration there is no exit code
        return Result("unknown" if confirmed else "failed", at, output)
    return Result("ok", at, output)


def _with_text(touch: Touch, change: Change) -> Touch:
    """A new file's text is the editor's one insertion, which may differ from what was asked for."""
    if touch.op != "create" or len(change.texts) != 1:
        return touch
    return replace(touch, diff=diffs.whole_file(change.texts[0]), exact=ExactText(after=change.texts[0]))
