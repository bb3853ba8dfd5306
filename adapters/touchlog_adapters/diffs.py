"""The one form in which a touch's diff is kept: unified hunks without file headers.

A hunk's header says how much is known:

    @@ -3,4 +3,5 @@    whole lines at a known place
    @@ -0,0 +1,5 @@    the whole text of the file, whatever it held before
    @@                 whole lines at an unknown place
    @@ excerpt @@      a replaced string: its first and last line may be parts of lines

That form is for reading: it loses a last newline. The `exact_` functions keep a change to the byte.
"""

import difflib
import re
from collections.abc import Iterable

from touchlog_adapters.events import Edit, ExactText

EXCERPT = "@@ excerpt @@"
_MAX_COMPARED_LINES = 5000  # difflib is quadratic at worst
_LONG = 200  # From so many lines on, difflib passes over frequent ones, and may take them for changed.
_CONTEXT = 3
_START = re.compile(r"(?<=[-+])\d+")
# It begins a line. Saying so after the literal text, and not with ^, lets the search leap to that text.
_HUNK_HEADER = re.compile(r"@@ -(?<![^\n]@@ -)\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@[^\n]*\n")


def lines_of(text: str) -> list[str]:
    """Split at LF alone; `str.splitlines` also cuts at U+2028 and form feeds."""
    return text.removesuffix("\n").split("\n") if text else []


def whole_file(text: str) -> str:
    lines = lines_of(text)
    return _hunk(f"@@ -0,0 +1,{len(lines)} @@", "+", lines)


def deleted_file(text: str) -> str:
    lines = lines_of(text)
    return _hunk(f"@@ -1,{len(lines)} +0,0 @@", "-", lines)


def appended(text: str) -> str:
    return _hunk("@@", "+", lines_of(text))


def between(before: str, after: str) -> str:
    """Compare two whole versions of a file."""
    old, new = lines_of(before), lines_of(after)
    head, tail = (max(0, equal - _CONTEXT) for equal in _equal_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) + len(new) > 2 * _MAX_COMPARED_LINES:
        lines = [f"@@ -1,{len(old)} +1,{len(new)} @@", *_compared(old, new)]
    else:
        lines = list(difflib.unified_diff(old, new, n=_CONTEXT, lineterm=""))[2:]

    def moved_down(start: re.Match[str]) -> str:
        return str(int(start[0]) + head)

    return _joined([_START.sub(moved_down, line) if line.startswith("@@") else line for line in lines])


def replacement(old: str, new: str) -> str:
    """Describe a string replaced somewhere in a file."""
    return f"{EXCERPT}\n" + _joined(_compared(lines_of(old), lines_of(new)))


def hunks_of(unified: str) -> str:
    """Drop the file headers from one file's unified diff."""
    if unified.startswith("@@"):
        return unified
    start = unified.find("\n@@")
    return unified[start + 1 :] if start >= 0 else ""


def count(diff: str) -> tuple[int, int]:
    """Return the numbers of added and removed lines."""
    return diff.count("\n+"), diff.count("\n-")


def exact_hunks(unified: str) -> ExactText | None:
    """Read one file's unified diff as edits. None if a hunk does not fit its header, as when it was cut."""
    headers = list(_HUNK_HEADER.finditer(unified))
    ends = [header.start() for header in headers[1:]] + [len(unified)]
    edits = []
    for header, end in zip(headers, ends, strict=False):
        edit = edit_of(lines_of(unified[header.end() : end]))
        old_count, start, new_count = (int(number or 1) for number in header.groups())
        if not edit or (len(lines_of(edit.old)), len(lines_of(edit.new))) != (old_count, new_count):
            return None
        # The earlier hunks have been applied, so the new start counts. An empty side names the line before.
        edits.append(Edit(edit.old, edit.new, "lines", start if new_count else start + 1))
    return ExactText(edits=tuple(edits)) if edits else None


def edit_of(marked: list[str]) -> Edit | None:
    """Join the marked lines of one hunk. None if a line has no mark."""
    old: list[str] = []
    new: list[str] = []
    last = ""
    for line in marked:
        mark = line[:1]
        if mark == "\\":  # "\ No newline at end of file", in any language
            for side in {" ": (old, new), "-": (old,), "+": (new,)}.get(last, ()):
                side[-1] = side[-1].removesuffix("\n")
            continue
        text, last = f"{line[1:]}\n", mark
        if mark == " ":
            old.append(text)
            new.append(text)
        elif mark == "+":
            new.append(text)
        elif mark == "-":
            old.append(text)
        else:
            return None
    return Edit("".join(old), "".join(new), "lines")


def exact_versions(before: str | None, after: str | None) -> ExactText | None:
    """Keep the whole versions of a file that a record has."""
    return None if before is None and after is None else ExactText(before, after)


def _compared(old: list[str], new: list[str]) -> list[str]:
    """Mark every line of both versions, leaving out none of the context."""
    head, tail = _equal_ends(old, new)
    marked, end = [f" {line}" for line in old[:head]], [f" {line}" for line in old[len(old) - tail :]]
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    steps: Iterable[tuple[str, int, int, int, int]] = [("replace", 0, len(old), 0, len(new))]
    if len(old) + len(new) <= 2 * _MAX_COMPARED_LINES:
        steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    for step, i1, i2, j1, j2 in steps:
        if step == "equal":
            marked += [f" {line}" for line in old[i1:i2]]
        else:
            marked += [f"-{line}" for line in old[i1:i2]] + [f"+{line}" for line in new[j1:j2]]
    return marked + end


def _equal_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many lines at the start and at the end of long versions need not be compared."""
    if max(len(old), len(new)) < _LONG:
        return 0, 0
    head = _common_start(old, new)
    return head, _common_start(old[head:][::-1], new[head:][::-1])


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _hunk(header: str, mark: str, lines: list[str]) -> str:
    return f"\n{mark}".join([header, *lines]) + "\n"


def _joined(lines: list[str]) -> str:
    return "\n".join(lines) + "\n" if lines else ""
