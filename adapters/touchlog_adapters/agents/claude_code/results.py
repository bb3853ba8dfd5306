"""What Claude Code's tool results say."""

import re
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import diffs, shell
from touchlog_adapters.agents.claude_code.edits import hunks_of
from touchlog_adapters.agents.claude_code.records import Block, Details, Record
from touchlog_adapters.calls import Result
from touchlog_adapters.events import Op, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import TagStripper
from touchlog_adapters.values import as_dict, as_list, as_text, joined_text

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\n?")
_KILLED = re.compile(r"Command timed out|\[Request interrupted by user")
_REFUSED = re.compile(
    r"The user doesn't want to|Permission (?:to use|for this action)|Claude requested permissions"
)
_BOOKKEEPING = TagStripper(["usage", "tools-used-before-summary"])
_IN_BACKGROUND = re.compile(
    r"(?:Command running in background(?: with ID: )?|Monitor started \(task "
    r"|Async agent launched successfully[^\n]*\nagentId: )(\w*)"
)
_POLLED_CODE = re.compile(r"<exit_code>(-?\d{1,9})</exit_code>")


def result_of(block: Block, record: Record, details: Details, at: int | None) -> Result:
    output = joined_text(block.content)
    if not block.is_error:
        if details.background_task_id or details.is_async or _IN_BACKGROUND.match(output):
            return Result("unknown", at, output)
        if details.interrupted:
            return Result("failed", at, output, interrupted=True)
        # grep's and diff's exit code 1 is explained, and not reported as an error.
        exit_code = 1 if details.return_code_interpretation else 0
        return Result("ok", at, output, exit_code)
    if match := _EXIT_CODE.match(output):
        killed = bool(_KILLED.match(output, match.end()))
        return Result("failed", at, output, None if killed else int(match[1]), interrupted=killed)
    rejected = as_dict(record.permission_decision).get("decision") == "reject"
    if record.tool_denial_kind or rejected or _REFUSED.match(output):
        return Result("denied", at, output)
    return Result("failed", at, output, interrupted=output.startswith("Command timed out"))


def subagent_report(output: str) -> str:
    """Without the bookkeeping that the program wraps it in."""
    return _BOOKKEEPING.strip(output)


def task_of(result: Result, details: Details) -> str | None:
    """The id under which a command or a subagent goes on in the background."""
    named = _IN_BACKGROUND.match(result.output)
    return as_text(details.background_task_id or details.task_id or details.agent_id) or (
        named[1] if named else None
    )


def polled(poll: Result) -> Result | None:
    """The end of a background command, if asking for its output told it."""
    head, _, output = poll.output.partition("<output>")
    if code := _POLLED_CODE.search(head):
        return _exited(code[1], poll.at, output.rpartition("</output>")[0].strip())
    return stopped(poll.at) if "<status>killed</status>" in head else None


def stopped(at: int | None) -> Result:
    return Result("failed", at, interrupted=True)


def with_seen_changes(named: list[Touch], command: str, details: Details) -> list[Touch]:
    """Add `bashEditDiff`: the files that changed while a command ran, even if somebody else saved them."""
    seen = as_dict(details.bash_edit_diff)
    if not shell.may_write(command) or shell.moves_head(command):
        return named
    files = {absolute(file.get("filePath")): file for file in map(as_dict, as_list(seen.get("files")))}
    paths = dict.fromkeys([*files, *map(absolute, as_list(seen.get("changedFiles")))])
    hunks = {path: hunks_of(file.get("hunks")) or None for path, file in files.items()}
    touches = [_with_hunks(touch, hunks.get(touch.path), files.get(touch.path, {})) for touch in named]
    explained = tuple(f"{path}/" for touch in named for path in (touch.path, touch.from_path) if path)
    for path in paths:
        if path and not f"{path}/".startswith(explained):
            op = _seen_op(path, files.get(path, {}), seen)
            touches.append(Touch(path, op, diff=hunks.get(path), via="shell", confidence="likely"))
    return touches


def _with_hunks(touch: Touch, hunks: str | None, file: dict[str, Any]) -> Touch:
    """Those of a file that was created or deleted do not show whether it ended in a newline."""
    if not hunks or touch.op == "rename":
        return touch
    is_edit = touch.op in ("modify", "write") and not file.get("created") and not file.get("deleted")
    if is_edit and not touch.exact:
        return replace(touch, op="modify", diff=hunks, exact=diffs.exact_hunks(hunks))
    return replace(touch, diff=touch.diff or hunks)


def _seen_op(path: str, file: dict[str, Any], seen: dict[str, Any]) -> Op:
    if file.get("created") or path in map(absolute, as_list(seen.get("createdFiles"))):
        return "create"
    if file.get("deleted") or path in map(absolute, as_list(seen.get("deletedFiles"))):
        return "delete"
    return "modify" if file else "write"


def _exited(code: str, at: int | None, output: str = "") -> Result:
    return Result("failed" if int(code) else "ok", at, output, int(code))
