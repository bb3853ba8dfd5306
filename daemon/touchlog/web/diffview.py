"""A stored diff as numbered, classified lines. `touchlog_adapters.diffs` describes the stored form."""

import re
from html import escape
from typing import NamedTuple

from markupsafe import Markup

from touchlog.text.plain import safe_lines
from touchlog_adapters.diffs import EXCERPT, lines_of

_HEADER = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@")
_KINDS = {"+": "add", "-": "del", "\\": "hunk"}
_HEADINGS = {EXCERPT: "@@ excerpt, line numbers not recorded", "@@": "@@ line numbers not recorded"}


class DiffLine(NamedTuple):
    kind: str
    """`add`, `del`, `same` or `hunk`."""
    text: str
    old: int | None = None
    new: int | None = None


class Diff(NamedTuple):
    lines: list[DiffLine]
    left_out: int

    def rows(self) -> Markup:
        """As HTML. A template would take several times as long over a page's thousands of lines."""
        return Markup(
            "".join(
                f'<tr class="{kind}"><td>{old or ""}<td>{new or ""}<td>{escape(safe_lines(text))}'
                for kind, text, old, new in self.lines
            )
        )


def read_diff(diff: str, most: int | None = None) -> Diff:
    stored = lines_of(diff)
    lines: list[DiffLine] = []
    old = new = 0
    numbered = False
    for text in stored[:most]:
        text = text.removesuffix("\r")
        kind = "hunk" if text.startswith("@@") else _KINDS.get(text[:1], "same")
        if text.startswith("@@"):
            header = _HEADER.match(text)
            numbered = bool(header)
            old, new = (int(header[1]), int(header[2])) if header else (0, 0)
        if kind == "hunk":
            lines.append(DiffLine(kind, _HEADINGS.get(text, text)))
            continue
        in_old, in_new = numbered and kind != "add", numbered and kind != "del"
        lines.append(DiffLine(kind, text[1:], old if in_old else None, new if in_new else None))
        old, new = old + in_old, new + in_new
    return Diff(lines, len(stored) - len(lines))
