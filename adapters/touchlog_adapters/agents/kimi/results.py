"""What Kimi Code's tool results, and its backups of files, say."""

import hashlib
import posixpath
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.applying import applied
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Edit, ExactText, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_text, joined_text

_REFUSED = re.compile(r'Tool "[^"]*" was (?:not run because|denied)')
_EXIT_CODE = re.compile(r"^Command failed with exit code: (\d{1,9})\.$", re.MULTILINE)
_KILLED = re.compile(r"^(?:Command killed by timeout|Interrupted by user)", re.MULTILINE)
_IN_BACKGROUND = re.compile(r"task_id: \S+\n(?:[^\n]*\n){0,4}status: running$", re.MULTILINE)


class Backup(Struct):
    """A file as it was before a turn first changed it."""

    path: str | None
    existed: bool
    name: str | None = None
    """Of the copy. A large file has none."""
    sha256: str | None = None


def backup_of(record: dict[str, Any], cwd: str | None) -> Backup:
    entry = as_dict(record.get("entry"))
    name = posixpath.basename(as_text(entry.get("key")) or "") or None
    existed = bool(name or entry.get("oversize"))
    return Backup(absolute(record.get("path"), cwd), existed, name, as_text(entry.get("contentHash")))


def result_of(result: dict[str, Any], is_task: bool, at: int | None) -> Result:
    """A task is a command or a subagent, either of which may go on in the background."""
    output = joined_text(result.get("output"))
    if not result.get("isError"):
        if is_task and _IN_BACKGROUND.match(output):
            return Result("unknown", at, output)
        return Result("ok", at, output, exit_code=0)  # any other code makes it an error
    if _REFUSED.match(output):
        return Result("denied", at, output)
    if codes := _EXIT_CODE.findall(output):
        return Result("failed", at, output, int(codes[-1]))
    return Result("failed", at, output, interrupted=bool(_KILLED.search(output)))


def task_result(task: dict[str, Any], at: int | None) -> Result:
    """How a command that ran in the background ended."""
    code = task.get("exitCode")
    if task.get("status") in ("completed", "failed") and isinstance(code, int):
        return Result("failed" if code else "ok", at, exit_code=code)
    return Result("failed", at, interrupted=True)


def refined(touch: Touch, call: Call, backup: Backup | None, saved: bytes) -> Touch:
    """Add what only the backup tells: whether the file was new, and its text before the change."""
    if not touch.exact:
        return touch
    if as_dict(call.input).get("mode") == "append" and (text := touch.exact.after) is not None:
        if backup and not backup.existed:
            return replace(touch, op="create")
        touch = replace(touch, diff=diffs.appended(text), exact=ExactText(edits=(Edit("", text, "end"),)))
    if not backup:
        return touch
    touch = replace(touch, op="modify" if backup.existed else "create")
    before = _text_of(saved, backup)
    after = _after(before, touch.exact) if before is not None and touch.exact else None
    if before is None or after is None:
        return touch
    return replace(touch, diff=diffs.between(before, after), exact=ExactText(before, after))


def _text_of(saved: bytes, backup: Backup) -> str | None:
    """None if the copy is gone, as old ones soon are, or is no text."""
    try:
        return saved.decode() if hashlib.sha256(saved).hexdigest() == backup.sha256 else None
    except UnicodeDecodeError:
        return None


def _after(before: str, change: ExactText) -> str | None:
    if change.after is not None:
        return change.after
    if change.edits[0].where == "end":
        return applied(before, change.edits)
    # An edit drops a byte order mark, and is made on a copy with LF if every line ends in CRLF.
    text = before.removeprefix("\ufeff")
    if not 0 < text.count("\r\n") == text.count("\n") == text.count("\r"):
        return applied(text, change.edits)
    edited = applied(text.replace("\r\n", "\n"), change.edits)
    return edited and edited.replace("\r\n", "\n").replace("\n", "\r\n")
