"""Improve on what an edit's input says, with what its result says.

A result's hunks show each leading tab as two spaces, so they are for reading. The exact text comes from the
input and from the result's copy of the file.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.agents.claude_code.records import Details
from touchlog_adapters.calls import Call, Result, replacements
from touchlog_adapters.events import Edit, ExactText, Touch
from touchlog_adapters.spec import ToolSpec
from touchlog_adapters.values import as_dict, as_list, as_text

_CONTEXT = 3
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
_SPACED_LINE = re.compile(r"\n( [^\n]*)")


class Change(Struct, omit_defaults=True):
    """What a result says of an edit."""

    type: str | None = None
    hunks: str | None = None
    """Empty if the file was new or stayed the same."""
    by_person: bool = False
    before: str | None = None
    after: str | None = None
    matched: str | None = None
    """The text that was replaced, which may have curly quotes where the input has straight ones."""
    old_source: str | None = None


def change_of(details: Details, write_kind: object) -> Change:
    befores = (details.original_file, details.original_file_contents, details.notebook_before)
    return Change(
        type=as_text(details.type) or as_text(write_kind),
        hunks=None if details.structured_patch is None else hunks_of(details.structured_patch),
        by_person=bool(details.user_modified),
        before=next((text for text in befores if isinstance(text, str)), None),
        after=as_text(details.notebook_after) or (as_text(details.content) if details.type else None),
        matched=as_text(details.old_string),
        old_source=as_text(details.old_source),
    )


def hunks_of(structured: object) -> str:
    lines = []
    for hunk in map(as_dict, as_list(structured)):
        old, new = (f"{hunk.get(f'{side}Start')},{hunk.get(f'{side}Lines')}" for side in ("old", "new"))
        lines += [f"@@ -{old} +{new} @@", *as_list(hunk.get("lines"))]
    return "\n".join([*lines, ""])


def refined(touch: Touch, tool: ToolSpec, call: Call, result: Result, change: Change) -> Touch:
    if change.type == "create" or result.output.startswith("File created successfully"):
        touch = replace(touch, op="create")
    elif touch.op == "write" and (change.type == "update" or "has been updated" in result.output):
        touch = replace(touch, op="modify")
    if change.by_person:
        return replace(touch, diff=None, exact=None)  # some of the lines are the person's own
    if touch.op == "create":
        return touch if change.after is None else replace(touch, exact=ExactText(after=change.after))
    return replace(touch, diff=_diff(touch, call, change), exact=_exact(touch, tool, call, change))


def _diff(touch: Touch, call: Call, change: Change) -> str | None:
    if change.hunks:
        return _with_tabs(change.hunks, call.input)
    if change.type == "update" and change.hunks == "":
        return ""
    if isinstance(source := as_dict(call.input).get("new_source"), str):
        return diffs.replacement(change.old_source or "", source)
    return touch.diff


def _exact(touch: Touch, tool: ToolSpec, call: Call, change: Change) -> ExactText | None:
    asked = replacements(tool, call.input)
    if not asked or tool.loose:
        written = touch.exact.after if touch.exact else None
        return diffs.exact_versions(change.before, written if change.after is None else change.after)
    if change.matched not in (None, asked[0].old):
        # The new text was given curly quotes as well, and only the hunks show where.
        hunks = diffs.exact_hunks(change.hunks or "") if change.before and "\t" not in change.before else None
        return ExactText(change.before, None, hunks.edits) if hunks else None
    if change.before is not None:
        return ExactText(change.before, None, tuple(_as_made(edit, change.before) for edit in asked))
    if len(asked) == 1 and (hunks := diffs.exact_hunks(change.hunks or "")):
        return ExactText(edits=tuple(_located(_as_made(asked[0], hunks.edits[0].old), hunks)))
    return None if any(map(_may_take_newline, asked)) else ExactText(edits=tuple(asked))


def _may_take_newline(edit: Edit) -> bool:
    """Replacing a text by nothing also takes a newline that follows it."""
    return not edit.new and not edit.old.endswith("\n")


def _as_made(edit: Edit, surroundings: str) -> Edit:
    takes_newline = _may_take_newline(edit) and f"{_as_shown(edit.old)}\n" in _as_shown(surroundings)
    return replace(edit, old=f"{edit.old}\n") if takes_newline else edit


def _located(edit: Edit, hunks: ExactText) -> list[Edit]:
    """Without the file, only the hunks tell where the new text stands, which may not be its only place."""
    has_tabs = any(
        line.startswith("  ") for hunk in hunks.edits for line in (hunk.old + hunk.new).split("\n")
    )
    # A hunk that reaches the end of the file has less context, and need not show whether a newline ends it.
    last = hunks.edits[-1]
    ends_early = last.old.split("\n")[-_CONTEXT - 1 :] == last.new.split("\n")[-_CONTEXT - 1 :]
    if not has_tabs and (ends_early or not edit.new):
        return list(hunks.edits)
    first, shown = hunks.edits[0], _as_shown(edit.old)
    if edit.where == "once" and first.line and first.old.count(shown) == 1:
        return [replace(edit, line=first.line + first.old.partition(shown)[0].count("\n"))]
    return [edit]


def _as_shown(text: str) -> str:
    return _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), text)


def _with_tabs(diff: str, arguments: object) -> str:
    """`structuredPatch` shows each leading tab as two spaces. The call's input tells if there were any."""
    edits = as_list(as_dict(arguments).get("edits")) or [arguments]
    texts = [text for edit in edits for text in as_dict(edit).values() if isinstance(text, str)]
    if not any(text.startswith("\t") or "\n\t" in text for text in texts):
        return diff
    if "\t" in diff and re.search(r"\t(?<=^.\t)", diff, re.MULTILINE):
        return diff
    spaced = set(_SPACED_LINE.findall("\n".join(["", *texts])))

    def restore(line: str) -> str:
        if not line.startswith(("-  ", "+  ", "   ")) or (text := line[1:]) in spaced:
            return line
        tabs = (len(text) - len(text.lstrip(" "))) // 2
        return line[0] + "\t" * tabs + text[2 * tabs :]

    return "\n".join(map(restore, diff.split("\n")))
