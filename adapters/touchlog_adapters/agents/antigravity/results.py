"""What Antigravity's result steps say. They are prose for the model."""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Edit, ExactText, Touch
from touchlog_adapters.values import as_dict, as_text

_TIMES = re.compile(r"\A(?:(?:Created|Completed) At: [^\n]*\n?)+")
_ENDED = re.compile(
    r"\s*The command (?:completed successfully|(?:failed with exit code:|exited with code) (-?\d{1,10}))\.?"
    r"\s*(?:Output:\n\t*)?"
)
_STARTED_TASK = re.compile(r"Tool is running as a background task with task id: (\S+)")
_ENDED_TASK = re.compile(r'content=Task id "([^"\n]+)" (?:finished|was canceled) with result:\n')
_REFUSED = re.compile(r"[^\n]{0,200}?(?:[Uu]ser (?:denied|rejected)|[Pp]ermission denied for)")
_CREATED = re.compile(r"Created file `?(file://\S+?)`?(?: with requested content|\s*\Z)")
_CHANGED = re.compile(r"The following changes were made by the (\w+) tool to: ([^\n]+?)\.(?: If relevant|\n)")
_CUT = re.compile(r"<truncated \d+ (?:bytes|lines)>")


def is_cut(text: str | None) -> bool:
    return bool(text and _CUT.search(text))


def text_of(step: dict[str, Any]) -> str:
    return _TIMES.sub("", as_text(step.get("content")) or "") or as_text(step.get("error")) or ""


def result_of(step: dict[str, Any], at: int | None) -> Result:
    """A command that fails is `DONE` like any other. Only its text tells."""
    output = text_of(step)
    if ended := _command_result(output, at):
        return ended
    if step.get("status") in ("RUNNING", "PENDING", "WAITING"):
        return Result("unknown", at, output)
    if step.get("status") != "DONE" or output.startswith("Encountered error"):
        return Result("denied" if _REFUSED.match(output) else "failed", at, output)
    return Result("ok", at, output)


def started_task(result: Result) -> str | None:
    started = _STARTED_TASK.match(result.output)
    return started[1] if started else None


def ended_task(message: str, at: int | None) -> tuple[str, Result] | None:
    """The id and the result of a command that ran in the background."""
    if not (ended := _ENDED_TASK.search(message)):
        return None
    output = message[ended.end() :].removesuffix("</SYSTEM_MESSAGE>")
    return ended[1], _command_result(output, at) or Result("failed", at, output, interrupted=True)


def edit_behind(result: Result) -> tuple[str, str] | None:
    """The tool and the file of an edit, as its result names them."""
    if created := _CREATED.match(result.output):
        return "write_to_file", created[1]
    changed = _CHANGED.match(result.output)
    return (changed[1], changed[2]) if changed else None


def refined(touch: Touch, call: Call, result: Result) -> Touch:
    arguments = as_dict(call.input)
    if call.tool == "write_to_file" and "CodeContent" not in arguments:
        return replace(touch, op="write")
    if "CodeContent" in arguments:
        # The result says "Created" of an overwritten file too.
        touch = touch if arguments.get("Overwrite") else replace(touch, op="create")
        text = as_text(arguments["CodeContent"])
        if not text or is_cut(text):
            return replace(touch, diff=None, exact=None)
        return replace(touch, exact=ExactText(after=text if text.endswith("\n") else f"{text}\n"))
    hunks, is_whole, _ = result.output.partition("[diff_block_start]\n")[2].rpartition("[diff_block_end]")
    if is_whole and not is_cut(hunks) and (exact := diffs.exact_hunks(hunks)):
        return replace(
            touch, diff=hunks, exact=ExactText(edits=tuple(map(_without_last_line_end, exact.edits)))
        )
    return replace(touch, diff=None) if is_cut(touch.diff) else touch


def _command_result(output: str, at: int | None) -> Result | None:
    if not (ended := _ENDED.match(output)):
        return None
    code = int(ended[1] or 0)
    return Result("failed" if code else "ok", at, output[ended.end() :], code)


def _without_last_line_end(edit: Edit) -> Edit:
    """The diff's lines are the pieces between newlines, so none is known to follow a hunk's last line."""
    return replace(edit, old=edit.old.removesuffix("\n"), new=edit.new.removesuffix("\n"))
