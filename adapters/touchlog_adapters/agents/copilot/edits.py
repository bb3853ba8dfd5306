"""Improve an edit's touches with what its result says: `fileEdits`, and a diff with line numbers.

That diff counts what follows a file's last newline as one more line, even if it is nothing.
"""

import re

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.events import Edit, ExactText, Op, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list

_OPS: dict[object, Op] = {"create": "create", "edit": "modify", "delete": "delete"}
_OLD_PATH = re.compile(r"^--- a/(.+)", re.MULTILINE)


def refined(touches: list[Touch], file_edits: object, details: str) -> list[Touch]:
    """The input comes first, since `fileEdits` shows a move as two changes and older releases lack it."""
    listed = {
        path: _OPS.get(edit.get("kind"), "write")
        for edit in map(as_dict, as_list(file_edits))
        if (path := absolute(edit.get("path")))
    }
    hunks = _hunks_by_old_path(details)
    improved = []
    for touch in touches or [Touch(path, op) for path, op in listed.items()]:
        if touch.op == "create" and listed.get(touch.path) == "modify":
            touch = replace(touch, op="modify")  # a patch can add a file that exists
        diff = hunks.get((touch.from_path or touch.path).lstrip("/"))
        if diff and touch.op == "delete":
            text = "\n".join(line[1:] for line in diffs.lines_of(diff) if line.startswith("-"))
            touch = replace(touch, diff=diffs.deleted_file(text), exact=ExactText(before=text))
        elif diff and touch.op != "create":
            touch = replace(touch, diff=diff, exact=_exact(diff))
        improved.append(touch)
    return improved


def _hunks_by_old_path(details: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for section in f"\n{details}".split("\ndiff --git ")[1:]:
        if (path := _OLD_PATH.search(section)) and (hunks := diffs.hunks_of(section)):
            found[path[1]] = hunks.rstrip("\n") + "\n"
    return found


def _exact(hunks: str) -> ExactText | None:
    """A hunk's last line may be the one without a newline. If it is only context, it is left out."""
    read = diffs.exact_hunks(hunks)
    if not read:
        return None
    *earlier, last = read.edits
    if (final_line := diffs.lines_of(hunks)[-1]).startswith(" "):
        old, new = last.old[: -len(final_line)], last.new[: -len(final_line)]
    else:
        old, new = last.old.removesuffix("\n"), last.new.removesuffix("\n")
    return ExactText(edits=(*earlier, Edit(old, new, "lines", last.line)))
