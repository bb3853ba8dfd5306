"""What the calls of a response changed. An edit counts only if the editor recorded making it."""

import re
from collections import deque
from typing import Any

from msgspec import Struct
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


class EditCall(Struct):
    invocation: Invocation
    call: Call
    asked: list[Touch] = []
    changes: list[Change] = []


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


class Makers:
    """Tells which call made each of a response's changes. Both come in the order of their places."""

    def __init__(self, edits: list[EditCall]) -> None:
        self._to_come = deque(edits)
        self._last: EditCall | None = None
        self._last_asking: dict[str, EditCall] = {}
        self._waiting: dict[str, list[EditCall]] = {}
        """By file, the calls that asked to change it and have had no change to it yet."""

    def of(self, change: Change) -> EditCall | None:
        """The last earlier call that waits for this file, else that asked for it, else the last of all."""
        while self._to_come and self._to_come[0].invocation.place < change.place:
            edit = self._last = self._to_come.popleft()
            for file in _files_of(edit.asked):
                self._last_asking[file] = edit
                self._waiting.setdefault(file, []).append(edit)
        waiting = self._waiting.get(file := _file(change.path))
        return waiting.pop() if waiting else self._last_asking.get(file, self._last)


def edit_result(edit: EditCall, has_ended: bool) -> Result | None:
    at, output = edit.invocation.at, edit.invocation.output or ""
    if touches := _made_touches(edit.asked, edit.changes, output):
        return Result("ok", at, output, touches=touches)
    ended = result_of(edit.invocation, False, has_ended)
    return ended and Result("denied" if ended.status == "denied" else "failed", at, output)


def _made_touches(asked: list[Touch], changes: list[Change], output: str) -> list[Touch]:
    first = {_file(change.path): change for change in reversed(changes)}
    made = [(touch, first.get(_file(touch.path)) or first.get(_file(touch.from_path))) for touch in asked]
    touches = [_as_made(touch, change) for touch, change in made if change]
    # Not every release records that a file was deleted or renamed.
    if touches or "successfully edited" in output:
        touches += [touch for touch, change in made if not change and touch.op in ("delete", "rename")]
    files = _files_of(asked)
    others = [change for change in changes if _file(change.path) not in files]
    return touches + [Touch(change.path, "delete" if change.is_deletion else "write") for change in others]


def _files_of(touches: list[Touch]) -> set[str]:
    return {_file(path) for touch in touches for path in (touch.path, touch.from_path) if path}


def _file(path: str | None) -> str:
    """Where the file system ignores case, the editor may spell a path otherwise than the model did."""
    return (path or "").casefold()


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


def _as_made(touch: Touch, change: Change) -> Touch:
    """A new file's text may differ from what was asked for: a first line that names the file is dropped."""
    touch = touch if touch.op == "rename" else replace(touch, path=change.path)
    if touch.op != "create" or change.new_file is None:
        return touch
    return replace(touch, diff=diffs.whole_file(change.new_file), exact=ExactText(after=change.new_file))
