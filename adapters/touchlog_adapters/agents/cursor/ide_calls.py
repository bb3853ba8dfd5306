"""A call as the IDE records it, in a bubble's `toolFormerData`: its input, its end and its changes."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.agents.cursor.ide_records import unpacked
from touchlog_adapters.calls import Result
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_dict, as_list, as_text, first_of

KNOWN_STATUSES = (None, "loading", "running", "pending", "completed", "error", "cancelled")
CONTENT = "composer.content."
_EMPTY_FILE = CONTENT + sha256().hexdigest()
_NAMES_BY_NUMBER = {5: "read_file", 6: "list_dir", 7: "edit_file", 11: "delete_file", 15: "run_terminal_cmd"}
_BOOKKEEPING = ("parsingResult", "requestedSandboxPolicy", "streamingContent")


def name_of(data: dict[str, Any]) -> str | None:
    """Old releases give only a number. A stub with neither is no call."""
    number = data.get("tool")
    by_number = _NAMES_BY_NUMBER.get(number, f"tool_{number}") if isinstance(number, int) and number else None
    return as_text(data.get("name")) or by_number


def arguments_of(data: dict[str, Any]) -> dict[str, Any]:
    """What the model asked for, over what the IDE made of it: either can be missing."""
    raw = unpacked(data.get("rawArgs"))
    if isinstance(raw, str) and raw.lstrip().startswith("*** Begin Patch"):
        raw = {"patch": raw}
    arguments = as_dict(unpacked(data.get("params"))) | as_dict(raw)
    return {name: value for name, value in arguments.items() if name not in _BOOKKEEPING}


def result_of(data: dict[str, Any], tool: ToolSpec, at: int | None) -> Result | None:
    """Return None while the call has not ended. The result's `details` are the record's own."""
    details, extra = as_dict(unpacked(data.get("result"))), as_dict(data.get("additionalData"))
    status = data.get("status") or ("completed" if data.get("result") else None)
    result = Result("ok", at, _output(data, details, tool), details=details)
    decisions = (data.get("userDecision"), extra.get("userDecision"), extra.get("status"))
    if "rejected" in decisions or details.get("rejected"):
        result.status = "denied"
    elif status not in ("completed", "error", "cancelled"):
        return None
    elif tool.command:
        _end_command(result, status, extra.get("status"))
    elif status != "completed" or extra.get("status") == "error" or _reports_failure(details):
        result.status = "failed"
    return result


def refined(touch: Touch, details: dict[str, Any], content: Callable[[str], str | None]) -> Touch | None:
    """Improve a touch with what the result says. Return None if the edit changed nothing."""
    before_id, after_id = as_text(details.get("beforeContentId")), as_text(details.get("afterContentId"))
    if after_id:
        if before_id == after_id != _EMPTY_FILE:
            return None
        after = "" if after_id == _EMPTY_FILE else content(after_id)
        if before_id in (None, _EMPTY_FILE):
            diff = touch.diff if after is None else diffs.whole_file(after)
            return replace(
                touch,
                op="create" if before_id else touch.op,
                diff=diff,
                exact=_exact(None, after) or touch.exact,
            )
        before = content(before_id or "")
        diff = touch.diff if before is None or after is None else diffs.between(before, after)
        return replace(touch, op="modify", diff=diff, exact=_exact(before, after) or touch.exact)
    chunks = [as_dict(chunk) for chunk in as_list(as_dict(details.get("diff")).get("chunks"))]
    hunks = "".join(map(_hunk, chunks))
    if not hunks or touch.op not in ("write", "modify"):
        return touch
    had_lines = "\n-" in hunks or "\n " in hunks
    return replace(touch, op="modify" if had_lines else touch.op, diff=hunks)


def _exact(before: str | None, after: str | None) -> ExactText | None:
    """A replacement character may stand for bytes that were no UTF-8."""
    is_faithful = after is not None and "\ufffd" not in f"{before}{after}"
    return ExactText(before, after) if is_faithful else None


def as_creation(touch: Touch) -> Touch:
    """The lines that an edit added to a new file are all of it."""
    added = [line[1:] for line in diffs.lines_of(touch.diff or "") if line.startswith("+")]
    diff = touch.diff and diffs.whole_file("".join(f"{line}\n" for line in added))
    return replace(touch, op="create", diff=diff)


def _end_command(result: Result, status: str, verdict: object) -> None:
    details = result.details
    code = first_of(details, ["exitCodeV2", "exitCode"])
    stopped = details.get("notInterrupted") is False or str(details.get("endedReason")).endswith("ABORTED")
    if details.get("poppedOutIntoBackground") or details.get("isRunningInBackground"):
        result.status = "unknown"
    elif stopped or status == "cancelled":
        result.status, result.interrupted = "failed", stopped or bool(details.get("output"))
    elif isinstance(code, int):
        result.status, result.exit_code = "failed" if code else "ok", code
    elif status == "error":
        result.status = "failed"
    elif verdict == "error":  # it ran and failed, but its exit code is not kept
        result.status, result.exit_code = "failed", 1
    elif verdict == "success":
        result.exit_code = 0


def _reports_failure(details: dict[str, Any]) -> bool:
    failed = any(details.get(name) for name in ("error", "applyFailed", "fileNonExistent", "fileNotFound"))
    return failed or details.get("fileDeletedSuccessfully") is False


def _output(data: dict[str, Any], details: dict[str, Any], tool: ToolSpec) -> str:
    error = unpacked(data.get("error"))
    message = as_text(first_of(error, ["modelVisibleErrorMessage", "clientVisibleErrorMessage", "input"]))
    text = as_text(first_of(details, ["output", "resultForModel", "contents"])) or message
    if text or tool.command or tool.modifies:
        return text or ""
    return as_text(data.get("result")) or (msgspec.json.encode(details).decode() if details else "")


def _hunk(chunk: dict[str, Any]) -> str:
    """Each line of a chunk has a space after its mark."""
    lines = [(line[:1] or " ") + line[2:] for line in diffs.lines_of(as_text(chunk.get("diffString")) or "")]
    if not lines:
        return ""
    header = "@@"
    old_start, new_start = chunk.get("oldStart"), chunk.get("newStart")
    if isinstance(old_start, int) and isinstance(new_start, int):
        old, new = (sum(line[0] != mark for line in lines) for mark in "+-")
        header = f"@@ -{old_start},{old} +{new_start},{new} @@"
    return "\n".join([header, *lines]) + "\n"
