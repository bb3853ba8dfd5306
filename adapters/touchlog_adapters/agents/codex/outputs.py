"""What Codex's tool outputs and file-change events say."""

import re

from touchlog_adapters import diffs, jsontext, shell
from touchlog_adapters.agents.codex.records import Payload
from touchlog_adapters.calls import Result
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_text, joined_text

_HEADER = re.compile(r"(?:Chunk ID|Command|Exit code|Wall time):")
_EXIT_CODE = re.compile(r"\n(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_PROCESS = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_DENIED = re.compile(r"aborted|(?:patch|exec command) rejected|rejected by|.{0,400}Rejected\(", re.DOTALL)
_FAILED = re.compile(r"Script failed|failed |error|unsupported |(?:\w+[ /]){1,3}failed\b")
_TIMED_OUT = 124
_SWITCHED = re.compile(r"^Switched to (?:a new |and reset )?branch '(\S+)'\r?$", re.MULTILINE)
_ELSEWHERE = re.compile(r"\bgit\s+(?:-C|--git-dir|--work-tree)\b|\(\s*cd\s")


def parse_output(output: object, at: int | None, changes_files: bool) -> tuple[Result, str | None]:
    """Return a call's result and, if its command is still running, the id of the process."""
    text = joined_text(as_dict(output).get("content") or output)
    if _HEADER.match(text):
        end = text.find("\nOutput:\n")
        header, body = (text[:end], text[end + 9 :]) if end >= 0 else (text, "")
        if code := _EXIT_CODE.search(f"\n{header}"):
            return ended(int(code[1]), body, at), None
        if process := _PROCESS.search(header):
            return Result("pending", at, body, interrupted=True), process[1]
        text = body
    if text.startswith('{"output"') and (wrapped := _unwrapped(text, at)):
        return wrapped, None
    if text.startswith("Success. Updated the following files"):
        return Result("ok", at, text, 0), None
    if _DENIED.match(text, 0, 500):
        return Result("denied", at, text), None
    # Anything else from a shell or a patch is the reason why it did not run.
    return Result("failed" if changes_files or _FAILED.match(text) else "ok", at, text), None


def ended(exit_code: int, output: str, at: int | None) -> Result:
    if exit_code < 0 or (exit_code == _TIMED_OUT and output.startswith("command timed out")):
        return Result("failed", at, output, interrupted=True)
    return Result("failed" if exit_code else "ok", at, output, exit_code)


def mcp_result(event: Payload, at: int | None) -> Result:
    """A legacy event wraps the server's answer in `Ok` or `Err`."""
    wrapped = as_dict(event.result)
    answer = as_dict(wrapped.get("Ok", wrapped))
    failed = "Err" in wrapped or answer.get("isError") or event.status not in ("completed", None)
    output = joined_text(answer.get("content")) or as_text(wrapped.get("Err")) or ""
    return Result("failed" if failed else "ok", at, output)


def change_touches(changes: object, cwd: str | None) -> list[Touch]:
    touches = []
    for name, change in as_dict(changes).items():
        path = absolute(name, cwd)
        if "type" not in change:  # early releases: {"add": {…}}
            change = next(({"type": kind, **as_dict(inner)} for kind, inner in change.items()), {})
        if not path or not change:
            continue
        content = change.get("content")
        if change["type"] == "add":
            exact = ExactText(after=content) if content is not None else None
            touches.append(Touch(path, "create", diff=diffs.whole_file(content or ""), exact=exact))
        elif change["type"] == "delete":
            diff = diffs.deleted_file(content) if content else None
            touches.append(Touch(path, "delete", diff=diff, exact=diffs.exact_versions(content, None)))
        else:
            diff = diffs.hunks_of(as_text(change.get("unified_diff")) or "") or None
            target = absolute(change.get("move_path"), cwd) or path
            moved = target != path
            # Some releases add a line about the move below the hunks.
            exact = diffs.exact_hunks((diff or "").removesuffix(f"\n\nMoved to: {change.get('move_path')}"))
            touches.append(
                Touch(target, "rename" if moved else "modify", path if moved else None, diff, exact=exact)
            )
    return touches


def _unwrapped(text: str, at: int | None) -> Result | None:
    try:
        wrapper = jsontext.loads(text)
    except ValueError:
        return None
    exit_code = as_dict(wrapper.get("metadata")).get("exit_code")
    return ended(exit_code, as_text(wrapper["output"]) or "", at) if isinstance(exit_code, int) else None


def branch_after(command: str, result: Result, cwd: str | None, home: str | None) -> str | None:
    """The branch that a command switched to, if that was in the session's own folder."""
    named = _SWITCHED.findall(result.output)
    if not named or not shell.moves_head(command) or _ELSEWHERE.search(command):
        return None
    outcome = shell.Outcome(result.exit_code, result.output)
    return named[-1] if home and shell.final_cwd(command, cwd, outcome) == home else None
