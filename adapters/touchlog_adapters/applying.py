"""Make a record's edits in a text. Queries do so too, and importing `events` would delay them."""

from collections.abc import Iterable
from typing import Protocol


class Edit(Protocol):
    """An `events.Edit`, or one that was read from the store."""

    @property
    def old(self) -> str: ...
    @property
    def new(self) -> str: ...
    @property
    def where(self) -> str: ...
    @property
    def line(self) -> int | None: ...
    @property
    def if_present(self) -> bool: ...


def applied(text: str, edits: Iterable[Edit]) -> str | None:
    """Make edits in a text. None unless each fits in exactly the way that it says."""
    for edit in edits:
        if edit.where == "end":
            text += edit.new
        elif edit.if_present and edit.old not in text:
            continue
        elif edit.where == "first" and edit.old in text:
            text = text.replace(edit.old, edit.new, 1)
        elif edit.where == "first_on_each_line" and edit.old in text:
            text = "\n".join(line.replace(edit.old, edit.new, 1) for line in text.split("\n"))
        elif edit.where == "everywhere" and edit.old and edit.old in text:
            text = text.replace(edit.old, edit.new)
        elif (start := _place_of(edit, text)) is not None:
            text = text[:start] + edit.new + text[start + len(edit.old) :]
        else:
            return None
    return text


def _place_of(edit: Edit, text: str) -> int | None:
    if edit.where == "lines" and edit.line:
        *above, rest = text.split("\n", edit.line - 1)
        return len(text) - len(rest) if len(above) == edit.line - 1 and rest.startswith(edit.old) else None
    mark = "\n" if edit.where == "lines" else ""
    haystack, needle = mark + text, mark + edit.old
    return haystack.find(needle) if edit.old and haystack.count(needle) == 1 else None
