"""What Gemini CLI's tool results say."""

import re

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.agents.gemini.records import FileChange, ToolCall
from touchlog_adapters.calls import Result
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

ENDED = ("success", "error", "cancelled")

_REFUSED = re.compile(r"User denied|User did not allow|denied by policy|^Tool execution blocked")
_KILLED = re.compile(r"Command was (?:automatically cancelled|cancelled by user before it could complete)")
_NOT_RUN = ("Command was cancelled by user before it could start", "Command rejected")
# Masking replaces an old result, exit code and all, to save tokens.
_END_NOT_TOLD = ("Command moved to background", "Command is running in background", "<tool_output_masked>")
_TRAILER = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_BEFORE_OUTPUT = re.compile(r"\A(?:Command: .*?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ", re.DOTALL)
_NUMBER = re.compile(r"-?\d{1,9}")
_EDITED_BY_THE_PERSON = re.compile(r"[^\n]* modified the `(?:content|new_string)`")


def response_of(call: ToolCall) -> tuple[str, bool]:
    """Return a call's output, and whether it is an error."""
    parts = as_list(call.result) or [call.result]
    answers = [answer for part in parts if (answer := as_dict(as_dict(part).get("functionResponse")))]
    if not answers:
        return joined_text(call.result), False
    # A rewritten history gives each call the answers of all that ran beside it.
    own = next((answer for answer in answers if answer.get("id") == call.id), answers[0])
    response = as_dict(own.get("response"))
    error = as_text(response.get("error"))
    text = error or as_text(response.get("output")) or ""
    if text.startswith("<untrusted_context>\n"):
        text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    return text, bool(error)


def result_of(call: ToolCall, is_command: bool) -> Result:
    at = as_time(call.timestamp)
    output, is_error = response_of(call)
    if is_command and _KILLED.search(output, 0, 200):
        return Result("failed", at, output, interrupted=True)
    if is_error or call.status != "success":
        return Result("denied" if _REFUSED.search(output, 0, 200) else "failed", at, output)
    return _command_result(output, at) if is_command else Result("ok", at, output)


def _command_result(output: str, at: int | None) -> Result:
    """A command is a `success` however it ends. The last lines of its output tell more."""
    if output.startswith(_NOT_RUN):
        return Result("failed", at, output)
    if not output or output.startswith(_END_NOT_TOLD):
        return Result("unknown", at, output)
    numbers = {}
    for name in _TRAILER:
        rest, _, line = output.rpartition("\n")
        if line.startswith(f"{name}: "):
            output, numbers[name] = rest, line.removeprefix(f"{name}: ")
    output = _BEFORE_OUTPUT.sub("", output).removesuffix("\nError: (none)")
    output = "" if output == "(empty)" else output
    code = numbers.get("Exit Code", "0")
    if numbers.get("Signal", "0") not in ("0", "(none)") or not _NUMBER.fullmatch(code):
        return Result("failed", at, output, interrupted=True)
    return Result("failed" if int(code) else "ok", at, output, int(code))


def refined(touch: Touch | None, change: FileChange, output: str) -> Touch | None:
    """Improve on what an edit's input says. The tools correct paths and match loosely, so it may be off."""
    if path := absolute(change.file_path):
        touch = replace(touch, path=path) if touch else Touch(path, "write")
    if not touch:
        return None
    if change.is_new_file or output.startswith(("Successfully created", "Created new file")):
        diff = touch.diff if change.new_content is None else diffs.whole_file(change.new_content)
        touch = replace(touch, op="create", diff=diff, exact=_exact(None, change.new_content) or touch.exact)
    elif change.file_diff or output.startswith(("Successfully overwrote", "Successfully modified")):
        diff = _diff(change)
        exact = _exact(change.original_content, change.new_content) or touch.exact
        touch = replace(touch, op="modify", diff=touch.diff if diff is None else diff, exact=exact)
    return replace(touch, diff=None, exact=None) if _EDITED_BY_THE_PERSON.match(output) else touch


def _exact(before: str | None, after: str | None) -> ExactText | None:
    if before and after and "\r\n" in before and "\r\n" not in after:
        return ExactText(before)  # some releases then write CRLF, and others do not
    return diffs.exact_versions(before, after)


def _diff(change: FileChange) -> str | None:
    hunks = diffs.hunks_of(change.file_diff or "")
    before, after = change.original_content, change.new_content
    if before is None or after is None:
        return hunks or None
    # Some releases leave changes of whitespace out of `fileDiff`; comparing anew is slow, so test first.
    growth = sum({"+": 1, "-": -1}.get(line[:1], 0) * len(line) for line in diffs.lines_of(hunks))
    return hunks if hunks and growth == len(after) - len(before) else diffs.between(before, after)
