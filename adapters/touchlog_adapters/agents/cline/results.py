"""What Cline's tool results say. Most failures are not marked `is_error`, but `success: false` within."""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import diffs, jsontext
from touchlog_adapters.calls import Result
from touchlog_adapters.events import Edit, ExactText, Touch
from touchlog_adapters.values import as_count, as_dict, as_list, as_text, joined_text

_REFUSED = re.compile(r"denied by user|was not approved|[Uu]ser denied")
_EXIT_CODE = re.compile(r"Command exited with code (\d{1,9})")
_KILLED = re.compile(r"timed out|abort|Command terminated", re.IGNORECASE)
_STILL_RUNNING = "[Command is still running"


def commands_in(arguments: object) -> list[Any]:
    """One input for each command. A command is a line for the shell, or a program with its `args`."""
    commands = as_dict(arguments).get("commands", arguments)
    inputs = []
    for command in as_list(commands) or [commands]:
        if "args" in as_dict(command):
            inputs.append({"command": [command.get("command"), *as_list(command["args"])]})
        else:
            inputs.append(command if isinstance(command, dict) else {"command": command})
    return inputs


def results_of(block: dict[str, Any], count: int, at: int | None) -> list[Result]:
    """The results of so many calls. An error of the whole, such as a refusal, is that of each."""
    content, is_error = _parsed(block.get("content")), bool(block.get("is_error"))
    parts = as_list(content) or [content]
    if len(parts) == count:
        return [_result([part], is_error, at) for part in parts]
    return [_result(parts, is_error, at) for _ in range(count)]


def edited(touch: Touch, arguments: dict[str, Any], output: str) -> Touch:
    """`editor` creates, inserts or replaces, depending on its input and on whether the file exists."""
    text, line = arguments.get("new_text") or "", as_count(arguments.get("insert_line"))
    if not isinstance(text, str):
        return touch
    if output.startswith("File created"):
        return Touch(touch.path, "create", diff=diffs.whole_file(text), exact=ExactText(after=text))
    if line:
        inserted = ExactText(edits=(Edit("", f"{text}\n", "lines", line),))
        touch = replace(touch, op="modify", diff=diffs.appended(f"{text}\n"), exact=inserted)
    # The file's own line endings replace those of the input.
    return replace(touch, exact=None) if "\r" in f"{text}{arguments.get('old_text')}" else touch


def patched(touch: Touch, output: str) -> Touch:
    if touch.op == "create" and touch.exact and touch.exact.after is not None:
        # Cline writes no last newline.
        return replace(touch, exact=ExactText(after=touch.exact.after.removesuffix("\n")))
    return replace(touch, exact=None) if "\nNote: Patch applied with fuzz" in output else touch


def _parsed(content: object) -> object:
    is_json = isinstance(content, str) and content.startswith(("{", "["))
    return jsontext.value_in(content) if is_json else content


def _result(parts: list[Any], is_error: bool, at: int | None) -> Result:
    output = "\n".join(filter(None, map(_text, parts)))
    if not is_error and not all(as_dict(part).get("success") is False for part in parts):
        if output.startswith(_STILL_RUNNING):
            return Result("unknown", at, output)
        # Any code but 0 makes a command fail. Results that cannot be told apart prove nothing of one.
        return Result("ok", at, output, exit_code=0 if len(parts) == 1 else None)
    error = as_text(as_dict(parts[0]).get("error")) or output
    if code := _EXIT_CODE.search(error, 0, 200):
        return Result("failed", at, output, int(code[1]))
    if _REFUSED.search(error, 0, 200):
        return Result("denied", at, output)
    return Result("failed", at, output, interrupted=not is_error and bool(_KILLED.search(error, 0, 200)))


def _text(part: object) -> str:
    fields = as_dict(part)
    texts = (joined_text(fields.get(name)) for name in ("result", "error", "text", "message"))
    return as_text(part) or next(filter(None, texts), "")
