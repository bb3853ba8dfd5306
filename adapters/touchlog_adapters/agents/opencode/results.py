"""What a tool part says about how its call ended, and about the files that it changed."""

import re
from collections import Counter
from typing import Any

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.calls import Call, Result, replacements
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_dict, as_list, as_text, as_time

_REFUSED = re.compile(r"(?:\w*Error: )?The user (?:rejected permission|has specified a rule|dismissed)")
_CHANGED_OR_CONTEXT = re.compile(r"^[-+ ](?=.*\S)", re.MULTILINE)


def result_of(tool: str, state: dict[str, Any], is_shell: bool) -> Result | None:
    """None while the call runs."""
    metadata, at = as_dict(state.get("metadata")), as_time(as_dict(state.get("time")).get("end"))
    if state["status"] == "error":
        error = as_text(state.get("error")) or ""
        if state.get("denied") or _REFUSED.match(error):
            return Result("denied", at, error)
        # A call can be aborted while it waits for approval. One that had begun has left these.
        began = is_shell and ("output" in metadata or "shellID" in metadata)
        output = "\n".join(filter(None, (as_text(metadata.get("output")), error)))
        return Result("failed", at, output, interrupted=began)
    if state["status"] != "completed":
        return None
    output = as_text(state.get("output")) or ""
    if not is_shell:
        # `invalid` stands in for a call whose arguments did not fit its tool.
        return Result("failed" if tool == "invalid" else "ok", at, output, details=metadata)
    if metadata.get("status") == "running":
        return Result("unknown", at, output)  # sent to the background
    code = metadata.get("exit")
    killed = any(metadata.get(reason) for reason in ("timeout", "signal", "killed"))
    if killed or ("exit" in metadata and not isinstance(code, int)):
        return Result("failed", at, output, interrupted=True)
    return Result("failed" if code else "ok", at, output, code)


def refined(touch: Touch, tool: ToolSpec, call: Call, result: Result) -> Touch:
    """Improve on what the call's input says: whether the file was new, and the diff with its places."""
    metadata = as_dict(result.details)
    if touch.op == "write":
        existed = metadata.get("exists")
        if existed is False or result.output.startswith("Created file"):
            return replace(touch, op="create")
        # 2.x has no `exists`, and says "Wrote" only of a file that was there.
        overwritten = existed or result.output.startswith("Wrote file successfully: ")
        return replace(touch, op="modify") if overwritten else touch
    change = _change_of(touch.path, metadata, call.cwd)
    before, after = change.get("before"), change.get("after")
    if touch.op == "create":
        return replace(touch, op="modify", exact=_over(before, touch)) if as_text(before) else touch
    if isinstance(before, str) and isinstance(after, str):
        diff = diffs.deleted_file(before) if touch.op == "delete" else diffs.between(before, after)
        return replace(touch, diff=diff, exact=ExactText(before, None if touch.op == "delete" else after))
    if hunks := diffs.hunks_of(as_text(change.get("patch")) or as_text(change.get("diff")) or ""):
        hunks = _indented_again(hunks, touch.diff or "")
        return replace(touch, diff=hunks, exact=_exact(touch, hunks, tool, call))
    return touch


def _over(before: str | None, touch: Touch) -> ExactText:
    return ExactText(before, touch.exact.after if touch.exact else None)


def _exact(touch: Touch, hunks: str, tool: ToolSpec, call: Call) -> ExactText | None:
    """The hunks show what loose matching really replaced, but may have lost their indentation."""
    made = diffs.exact_hunks(hunks)
    if touch.op == "delete":
        text = made.edits[0].old if made and len(made.edits) == 1 else ""
        return None if text[:1].isspace() or not text else ExactText(before=text)
    if not made or not touch.exact:
        return touch.exact
    # New text is written as it was given, so its whole lines prove the indentation. A replaced string may
    # begin and end within a line.
    is_string = bool(replacements(tool, call.input))
    given = {line for edit in touch.exact.edits for line in edit.new.splitlines()[is_string:]}
    added = [
        line[1:].rstrip("\r") for line in diffs.lines_of(hunks) if line.startswith("+") and line[1:].strip()
    ]
    removed = {line[1:].rstrip("\r") for line in diffs.lines_of(hunks) if line.startswith("-")}
    added = [line for line in added if line not in removed]  # those only got another line ending
    proven = sum(line in given for line in added)
    if proven and len(added) - proven <= 2 * is_string * len(made.edits):
        return made
    shown = _unindented("".join(edit.old for edit in made.edits))
    was_literal = all(_unindented(edit.old) in shown for edit in touch.exact.edits)
    return touch.exact if was_literal else None


def _unindented(text: str) -> str:
    return "\n".join(line.lstrip() for line in text.split("\n"))


def _change_of(path: str, metadata: dict[str, Any], cwd: str | None) -> dict[str, Any]:
    if "files" not in metadata:
        return {"diff": metadata.get("diff")} | as_dict(metadata.get("filediff"))
    changes = [
        change
        for change in map(as_dict, as_list(metadata["files"]))
        if absolute(change.get("movePath") or change.get("filePath") or change.get("file"), cwd) == path
    ]
    return changes[0] if len(changes) == 1 else {}


def _indented_again(hunks: str, requested: str) -> str:
    """opencode cuts from a diff the indentation that all its lines share. The call's input still has it."""
    whole = _unique_lines(requested)
    cuts = Counter(
        whole[text].removesuffix(line)
        for text, line in _unique_lines(hunks).items()
        if text in whole and whole[text][0].isspace() and whole[text].endswith(line)
    )
    if not cuts or not (cut := cuts.most_common(1)[0][0]):
        return hunks
    return _CHANGED_OR_CONTEXT.sub(lambda mark: mark[0] + cut, hunks)


def _unique_lines(diff: str) -> dict[str, str]:
    """A diff's lines by their bare text, but for those that it has at several depths."""
    lines = dict.fromkeys(line[1:].rstrip() for line in diffs.lines_of(diff) if line[:1] in "+- ")
    depths = Counter(line.lstrip() for line in lines)
    return {line.lstrip(): line for line in lines if line and depths[line.lstrip()] == 1}
