"""What Claude Code's tool results say."""

import re

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.agents.claude_code.records import Block, Details, Record
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.tags import TagStripper
from touchlog_adapters.values import as_dict, as_list, joined_text

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\n?")
_KILLED = re.compile(r"Command timed out|\[Request interrupted by user")
_REFUSED = re.compile(
    r"The user doesn't want to|Permission (?:to use|for this action)|Claude requested permissions"
)
_BOOKKEEPING = TagStripper(["usage", "tools-used-before-summary"])
_NOTIFIED_CODE = re.compile(r"exit code:? (-?\d{1,9})")


def result_of(block: Block, record: Record, details: Details, at: int | None) -> Result:
    output = joined_text(block.content)
    if not block.is_error:
        if details.background_task_id or output.startswith("Command running in background"):
            return Result("unknown", at, output)
        if details.interrupted:
            return Result("failed", at, output, interrupted=True)
        # grep's and diff's exit code 1 is explained, and not reported as an error.
        exit_code = 1 if details.return_code_interpretation else 0
        return Result("ok", at, output, exit_code, details=_edit_details(details))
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


def notified_result(notification: str, at: int | None) -> Result:
    """How a background command ended, from the notification that follows it."""
    if match := _NOTIFIED_CODE.search(notification):
        return Result("failed" if int(match[1]) else "ok", at, exit_code=int(match[1]))
    if "<status>completed</status>" in notification:
        return Result("ok", at, exit_code=0)
    return Result("failed", at, interrupted=True)


def refined(touch: Touch, call: Call, result: Result) -> Touch:
    """Improve on what the call's input says: whether the file was new, and the diff with its places."""
    details = as_dict(result.details)
    if details.get("type") == "create" or result.output.startswith("File created successfully"):
        touch = replace(touch, op="create")
    elif touch.op == "write" and (details.get("type") == "update" or "has been updated" in result.output):
        touch = replace(touch, op="modify")
    if details.get("user_modified"):
        return replace(touch, diff=None)  # some of the lines are the person's own
    if touch.op == "create":
        return touch
    if diff := details.get("diff"):
        return replace(touch, diff=_with_tabs(diff, call.input))
    if details.get("type") == "update" and details.get("unchanged"):
        return replace(touch, diff="")
    if isinstance(source := as_dict(call.input).get("new_source"), str):
        return replace(touch, diff=diffs.replacement(details.get("old_source") or "", source))
    return touch


def _edit_details(details: Details) -> dict[str, object] | None:
    if details.structured_patch is None and details.old_source is None and details.type is None:
        return None
    return {
        "type": details.type,
        "diff": "".join(map(_hunk, as_list(details.structured_patch))),
        "unchanged": details.structured_patch == [],
        "user_modified": details.user_modified,
        "old_source": details.old_source,
    }


def _hunk(hunk: dict[str, object]) -> str:
    old, new = (f"{hunk.get(f'{side}Start')},{hunk.get(f'{side}Lines')}" for side in ("old", "new"))
    return "\n".join([f"@@ -{old} +{new} @@", *as_list(hunk.get("lines"))]) + "\n"


def _with_tabs(diff: str, arguments: object) -> str:
    """`structuredPatch` shows each leading tab as two spaces. The call's input tells if there were any."""
    edits = as_list(as_dict(arguments).get("edits")) or [arguments]
    texts = [text for edit in edits for text in as_dict(edit).values() if isinstance(text, str)]
    if not any(text.startswith("\t") or "\n\t" in text for text in texts):
        return diff
    if re.search(r"^.\t", diff, re.MULTILINE):
        return diff
    spaced = {line for text in texts for line in text.split("\n") if line.startswith(" ")}

    def restore(line: re.Match[str]) -> str:
        return line[0] if line[0][1:] in spaced else line[1] + "\t" * (len(line[2]) // 2) + line[3]

    return re.sub(r"^([-+ ])((?:  )+)(.*)", restore, diff, flags=re.MULTILINE)
