"""Rules for the programs that apply a patch."""

import re

from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.events import ExactText, Op
from touchlog_adapters.patches import patch_touches
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule
from touchlog_adapters.shell.texts import Text
from touchlog_adapters.shell.words import UNKNOWN

_HEADERS = re.compile(r"^--- ([^\t\n]+)[^\n]*\n\+\+\+ ([^\t\n]+)[^\n]*\n(?=@@ )", re.MULTILINE)
_HUNKS = re.compile(r"(?>(?:[-+ @\\][^\n]*\n|\n)*)")
_PATCHED = re.compile(r"^patching file '?([^\n']+)'?$", re.MULTILINE)


def _apply_patch(call: Call) -> list[Change]:
    patch = call.args[0] if call.args else call.stdin
    if "*** Begin Patch" not in patch:
        return []
    return [
        Change(replace(touch, diff=None, exact=None) if UNKNOWN in (touch.diff or "") else touch)
        for touch in patch_touches(patch, call.cwd)
    ]


def _patch(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-p -d -i -o -r -F -z -B --strip --directory --input --output")
    if parsed.has("--dry-run -C --check -o --output"):
        return []
    if folder := parsed.value("-d --directory"):
        call = replace(call, cwd=call.path(folder))
    if parsed.operands:
        return call.change(parsed.operands[0], "modify")
    if call.stdin == UNKNOWN or parsed.has("-i --input -R --reverse"):
        return call.changes(_PATCHED.findall(call.output.text), "write")
    return unified_changes(call, parsed.value("-p --strip"))


def unified_changes(call: Call, strip: str | None) -> list[Change]:
    """Read a unified diff from stdin. `strip` is the value of `-p`; without it only base names count."""
    if strip is not None and not (strip.isdecimal() and len(strip) < 3):
        return []
    headers = list(_HEADERS.finditer(call.stdin))
    ends = [header.start() for header in headers[1:]] + [len(call.stdin)]
    changes = []
    for header, end in zip(headers, ends, strict=False):
        old, new = ("/".join(name.split("/")[int(strip or -1) :]) for name in header.groups())
        op: Op = "create" if header[1] == "/dev/null" else "delete" if header[2] == "/dev/null" else "modify"
        hunks = _HUNKS.match(call.stdin, header.end(), end)
        diff = diffs.hunks_of(hunks[0]) if hunks and UNKNOWN not in hunks[0] else None
        if (op != "modify" or old in (new, f"{new}.orig")) and not new.startswith('"'):
            changes += call.change(old if op == "delete" else new, op, Text(diff, _exact(op, diff)))
    return changes


def _exact(op: Op, diff: str | None) -> ExactText | None:
    """A hunk may have been applied some lines away from where its header says."""
    hunks = diffs.exact_hunks(diff) if diff else None
    if hunks is None:
        return None
    if op == "create":
        return ExactText(after=hunks.edits[0].new)
    if op == "delete":
        return ExactText(before=hunks.edits[0].old)
    edits = tuple(replace(edit, line=None) for edit in hunks.edits)
    return ExactText(edits=edits) if all(edit.old for edit in edits) else None


RULES: dict[str, Rule] = {"apply_patch": _apply_patch, "applypatch": _apply_patch, "patch": _patch}
