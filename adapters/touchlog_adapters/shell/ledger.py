"""Collect a script's changes, and reduce them to one touch per path and op."""

import re

from msgspec.structs import replace

from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.shell.calls import Change
from touchlog_adapters.shell.texts import NO_TEXT, Text, written

_NOT_FILES = re.compile(r"/(?:dev(?!/shm/)|proc|sys)(?:/|$)|/$|[A-Za-z]:.*/(?i:nul)$")


def is_file(path: str) -> bool:
    return not _NOT_FILES.match(path)


class Ledger:
    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.clears_paths = False

    def add(self, change: Change, sure: bool) -> None:
        touch = change.touch
        if not is_file(touch.path):
            return
        if touch.op != "delete":
            self.about_to_make(touch.path)
        elif change.if_present:
            change.if_present = not any(_holds(touch.path, other) for other in self.changes)
        if not sure or change.if_present:
            change.touch = replace(touch, confidence="likely")
        self.clears_paths |= change.if_present
        self.changes.append(change)

    def about_to_make(self, path: str) -> None:
        """`rm -rf out; mkdir out` clears the way, and says nothing of whether `out` was there."""
        for change in self.changes if self.clears_paths else ():
            if change.if_present and f"{path}/".startswith(f"{change.touch.path}/"):
                change.touch = replace(change.touch, path="")

    def may_have_changed(self, path: str) -> None:
        """A step that is left out as doubtful makes the text of an earlier write doubtful too."""
        for change in self.changes:
            if change.touch.path == path:
                change.touch = replace(change.touch, diff=None, exact=None)

    def touches(self) -> list[Touch]:
        merged: dict[tuple[str, str], Touch] = {}
        latest: dict[str, Change] = {}
        for change in self.changes:
            touch = change.touch
            key = (touch.path, touch.op)
            if earlier := merged.get(key):
                previous = latest[touch.path]
                if previous.touch.op != touch.op:
                    del merged[key]  # The order must show what became of the file in the end.
                text = _merged_text(earlier, change, in_a_row=previous.touch.op == touch.op)
                confidence = "confirmed" if earlier.confidence == "confirmed" else touch.confidence
                touch = replace(touch, diff=text.diff, exact=text.exact, confidence=confidence)
            merged[key], latest[touch.path] = touch, change
            if touch.from_path:
                latest[touch.from_path] = change
        return [touch for touch in merged.values() if touch.path]


def _holds(path: str, change: Change) -> bool:
    return change.touch.op != "delete" and f"{change.touch.path}/".startswith(f"{path}/")


def _merged_text(earlier: Touch, change: Change, in_a_row: bool) -> Text:
    """`in_a_row` says that nothing else happened to the file between the two."""
    later = change.touch
    if later.op != "modify" and not change.appends:
        return Text(later.diff, later.exact)
    first, second = (earlier.exact, later.exact) if in_a_row else (None, None)
    if later.op == "modify":
        edits = first.edits + second.edits if first and first.edits and second and second.edits else ()
        # An edit's diff is worth keeping even if a formatter then runs, which gives none.
        diff = (earlier.diff or "") + (later.diff or "") or None
        return Text(diff, ExactText(edits=edits) if edits else None)
    if not first or not second:
        return NO_TEXT
    start = first.edits[0].new if first.after is None else first.after
    return written(start + second.edits[0].new, appends=first.after is None)
