"""Make a record's edits in a text that may not be quite the one that they were made in."""

import itertools

from touchlog.lines.align import aligned, anchors_of, shared_runs
from touchlog.lines.diffs import UNKNOWN, UNKNOWN_MANY, DiffHunk, hunks_in
from touchlog.lines.rewrites import gist
from touchlog.lines.text import joined, plain, restyled, split
from touchlog.store.exact import Edit, ExactText
from touchlog.store.reading.changes import Change
from touchlog_adapters.applying import applied

Edits = tuple[Edit, ...]

_MAX_UNKNOWN = 200_000
_numbers = itertools.count()


def text_in_diff(change: Change) -> ExactText:
    """What a diff says, for a change without exact text. It may have lost tabs and line endings."""
    hunks = hunks_in(change.diff)
    if hunks and hunks[0].kind == "whole":
        return ExactText(None, joined(hunks[0].after), ())
    return ExactText(None, None, tuple(_edit(hunk, change) for hunk in hunks))


def _edit(hunk: DiffHunk, change: Change) -> Edit:
    if hunk.kind == "excerpt":
        old, new = "\n".join(hunk.before), "\n".join(hunk.after)
        # A command succeeds even if there is nothing to replace.
        return (
            Edit(old, new, "everywhere", None, True)
            if change.via == "shell"
            else Edit(old, new, "once", None)
        )
    line = None if hunk.place is None else hunk.place + 1
    return Edit(joined(hunk.before), joined(hunk.after), "lines" if hunk.before or line else "end", line)


def edited(text: str, edits: Edits, model: str | None = None) -> str | None:
    """None unless every edit fits. Lines may have moved, so a hunk also fits at its only occurrence."""
    is_styled = "\r" in text or text.startswith("\ufeff")
    is_recorded_plain = is_styled and not any("\r" in edit.old + edit.new for edit in edits)
    result: str | None = plain(text) if is_recorded_plain else text
    for edit in edits:
        # A hunk does not always say that the file's last line had no newline.
        is_open = edit.where == "lines" and not (result or "\n").endswith("\n")
        texts = [result or "", f"{result}\n"] if is_open else [result or ""]
        fits = (applied(one, [form]) for one in texts for form in (edit, edit._replace(line=None)))
        if (result := next((fit for fit in fits if fit is not None), None)) is None:
            return None
    return restyled(result or "", [model, text]) if is_recorded_plain else result


def unedited(text: str, edits: Edits) -> str | None:
    """The text before these edits, if they can be reversed."""
    for edit in reversed(edits):
        if edit.where == "end" and text.endswith(edit.new):
            text = text.removesuffix(edit.new)
        elif (
            edit.where not in ("once", "lines")
            or edit.if_present
            or (earlier := edited(text, (edit._replace(old=edit.new, new=edit.old),))) is None
        ):
            return None
        else:
            text = earlier
    return text


def covers_lines(text: str, edits: Edits) -> bool:
    """Whether the edits spell out all that the lines which they change hold, but for indentation."""
    lines = {line.strip() for line in text.split("\n")}
    return all(lines.issuperset(map(str.strip, edit.old.strip().split("\n"))) for edit in edits if edit.old)


def grafted(text: str, edits: Edits) -> str | None:
    """A hunk shows a part of the file as it was. Where most of that part is found, the rest is put in."""
    lines = split(plain(text))
    for edit in edits:
        if edit.where != "lines" or edited(joined(lines), (edit._replace(line=None),)) is not None:
            continue
        old = split(edit.old)
        wanted, present = ([gist(line) or line.strip() for line in side] for side in (old, lines))
        anchors = anchors_of(wanted, present)
        if len(anchors) < (1 if edit.line else 2):
            return None
        # Braces beyond the outermost anchors may be a neighbour's, unless all of the hunk's end is there.
        (above, start), (below, end) = anchors[0], anchors[-1]
        start -= above if present[max(start - above, 0) : start] == wanted[:above] else 0
        end += len(old) - below if present[end : end + len(old) - below] == wanted[below:] else 1
        shared = sum(run.size for run in shared_runs(wanted, present[start:end]))
        if shared * 2 < len(old) or end - start > 2 * len(old):
            return None
        lines[start:end] = old
    found = restyled(joined(lines), [text])
    return found if edits and edited(found, edits) is not None else None


def sketched(lines: list[str], edits: Edits) -> list[str] | None:
    """Where no whole text is known: fill in the lines that the edits show, among lines that stay unknown."""
    lines, grown = list(lines), 0
    for edit in edits:
        old = split(edit.old if edit.where == "lines" else edit.old.removesuffix("\n") + "\n")
        if edit.line and edit.line < _MAX_UNKNOWN and edit.where == "lines":
            start = edit.line - 1 - grown
            lines += [f"{UNKNOWN}{next(_numbers)}" for _ in range(start + len(old) - len(lines))]
            there = zip(lines[start : start + len(old)], old, strict=False)
            if start < 0 or any(gist(a) != gist(b) and not a.startswith(UNKNOWN) for a, b in there):
                return None
            lines[start : start + len(old)] = old
        elif edit.where != "end" and edit.old not in "\n".join([*lines, ""]):
            lines += [f"{UNKNOWN_MANY}{next(_numbers)}", *old]
        grown += edit.new.count("\n") - edit.old.count("\n")
    return lines


def hunks_between(before: str, after: str, context: int = 3) -> list[DiffHunk]:
    old, new = split(before), split(after)
    hunks = []
    i = j = reach = 0
    for a, b, size in aligned(old, new):
        if (a, b) != (i, j):
            below = min(size, context)
            hunks.append(DiffHunk("lines", old[i - reach : a + below], new[j - reach : b + below]))
        i, j, reach = a + size, b + size, min(size, context)
    return hunks


def lines_below(before: str, after: str, edits: Edits) -> int:
    """Where new lines end like those that follow them, only the edit's own extent tells them apart."""
    if len(edits) != 1 or not (old := edits[0].old) or before.count(old) != 1:
        return 0
    rest = before.partition(old)[2]
    below = rest if old.endswith("\n") and edits[0].new[-1:] in ("", "\n") else rest.partition("\n")[2]
    return below.count("\n") + (below[-1:] not in ("", "\n")) if after.endswith(below) else 0
