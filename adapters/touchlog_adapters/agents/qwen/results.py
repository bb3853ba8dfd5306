"""What Qwen Code's tool results say. A subagent's results have only the text that its model saw."""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import calls, diffs
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Edit, ExactText, Op, Touch
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_count, as_dict, as_text

_REFUSED = re.compile(r"User did not allow|permission was declined|denied by|blocked by", re.IGNORECASE)
_BROKEN_OFF = re.compile(r"before it could complete|The tool had already completed")
_IN_BACKGROUND = re.compile(r"Background (?:shell|command)|Monitor started|Foreground command .* promoted")
_BEFORE_OUTPUT = re.compile(r"\ACommand: .*?\nDirectory: [^\n]*\nOutput: (?:\(empty\)\Z)?", re.DOTALL)
_EXIT_CODE = re.compile(r"(\d{1,9})\nSignal: (?:\(none\)|0)$", re.MULTILINE)
_CREATED = ("Successfully created", "Created new file")
_EDITED_BY_THE_PERSON = re.compile(r"[^\n]* User modified the `")
_SPACE = re.compile(r"\s+", re.ASCII)


def result_of(response: dict[str, Any], outcome: dict[str, Any], is_command: bool, at: int | None) -> Result:
    """`response` is what the model was told, and `outcome` what the terminal showed."""
    error = as_text(response.get("error"))
    output = error or as_text(response.get("output")) or ""
    failed = bool(error) or outcome.get("status") in ("error", "cancelled")
    report, has_code, end = output.rpartition("\nExit Code: ")
    if failed and _BROKEN_OFF.search(output, 0, 200):
        return Result("failed", at, output, interrupted=True) if is_command else Result("unknown", at, output)
    if is_command and has_code:
        printed = _BEFORE_OUTPUT.sub("", report.removesuffix("\nError: (none)"))
        code = int(match[1]) if (match := _EXIT_CODE.match(end)) else None
        return Result("ok" if code == 0 else "failed", at, printed, code, interrupted=code is None)
    if failed:
        return Result("denied" if _REFUSED.search(output, 0, 300) else "failed", at, output)
    if is_command and _BROKEN_OFF.search(output, 0, 200):  # older releases call a timeout a success
        return Result("failed", at, output, interrupted=True)
    if (is_command and _IN_BACKGROUND.match(output)) or output.startswith("Background agent launched"):
        return Result("unknown", at, output)
    return Result("ok", at, output, details=outcome.get("resultDisplay"))


def refined(touch: Touch, tool: ToolSpec, call: Call, result: Result) -> Touch:
    """Improve on what an edit's input says, with the file's two versions where the result has them."""
    shown = as_dict(result.details)
    op: Op = "create" if result.output.startswith(_CREATED) else "modify"
    touch = replace(touch, op=op) if result.status == "ok" else touch
    before, after = shown.get("originalContent"), shown.get("newContent")
    if isinstance(after, str) and not shown.get("truncatedForSession"):
        if touch.op == "create" or not isinstance(before, str):
            return replace(touch, diff=diffs.whole_file(after), exact=ExactText(after=after))
        if "\r\n" in before:  # the new text is written with the line endings of the old
            after = after.replace("\r\n", "\n").replace("\n", "\r\n")
        return replace(touch, diff=diffs.between(before, after), exact=ExactText(before, after))
    if _EDITED_BY_THE_PERSON.match(result.output):
        return replace(touch, diff=None, exact=None)
    if touch.op == "create" and (edits := calls.replacements(tool, call.input)):
        return replace(touch, exact=ExactText(after=edits[0].new))
    if tool.old and (edit := _confirmed(calls.replacements(tool, call.input), shown)):
        return replace(touch, exact=ExactText(edits=(edit,)))
    return touch


def _confirmed(asked: list[Edit], shown: dict[str, Any]) -> Edit | None:
    """The edit of a file that is too large to be recorded, if it is proved to have matched to the byte.

    The recorded diff ignores whitespace, and proves all other characters. The growth proves the rest.
    """
    hunks = diffs.exact_hunks(as_text(shown.get("fileDiff")) or "")
    if not asked or not hunks or not (old := _SPACE.sub("", asked[0].old)):
        return None
    edit = asked[0]
    found = sum(_SPACE.sub("", hunk.old).count(old) for hunk in hunks.edits)
    times = found if edit.where == "everywhere" else min(found, 1)
    growth = as_count(shown.get("newContentLength")) - as_count(shown.get("originalContentLength"))
    # Deleting text also deletes a newline that follows it.
    candidates = [edit] if edit.new else [edit, replace(edit, old=f"{edit.old}\n")]
    return next(
        (e for e in candidates if times and growth == times * (_length(e.new) - _length(e.old))), None
    )


def _length(text: str) -> int:
    """As JavaScript counts it."""
    return len(text.encode("utf-16-le", "replace")) // 2
