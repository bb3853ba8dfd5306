"""What a command says of the text that it puts in a file."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import diffs
from touchlog_adapters.events import Edit, ExactText
from touchlog_adapters.shell.words import UNKNOWN

MAX_EDITS = 500
MAX_DIFF = 500_000

Syntax = Literal["basic", "extended"]
"""Of regular expressions. Perl's and JavaScript's count as extended."""

_PATTERN_TOKEN = re.compile(r"\\.?|.", re.DOTALL)
_OPERATORS = {
    "basic": frozenset(["*", "[", r"\(", r"\)", r"\{", r"\}", r"\+", r"\?", r"\|", r"\`", r"\'"]),
    "extended": frozenset([*"*[()+?|{", r"\`", r"\'"]),
}
_ANCHORS = frozenset([r"\b", r"\<", r"\>"])
CONTROL_ESCAPES = {r"\n": "\n", r"\t": "\t", r"\r": "\r"}


class Text(Struct, frozen=True):
    """A change's text: `diff` for reading, and `exact` where it is known to the byte."""

    diff: str | None = None
    exact: ExactText | None = None


NO_TEXT = Text()


def written(text: str, appends: bool = False) -> Text:
    if UNKNOWN in text or (appends and not text):
        return NO_TEXT
    if appends:
        return Text(diffs.appended(text), ExactText(edits=(Edit("", text, "end"),)))
    return Text(diffs.whole_file(text), ExactText(after=text))


class Rewrite(Struct, frozen=True):
    """A file's text after a row of replacements. What it was before them is not known."""

    hunks: tuple[str, ...] = ()
    edits: tuple[Edit, ...] | None = ()
    """None once a step is known only roughly."""

    def then(self, edit: Edit, exact: bool = True) -> "Rewrite":
        if exact and edit.old == edit.new:
            return self
        if self._is_full():
            return self.roughly()
        hunk = diffs.replacement(edit.old, edit.new) if edit.old else diffs.appended(edit.new)
        edits = (*self.edits, edit) if exact and self.edits is not None else None
        return replace(self, hunks=(*self.hunks, hunk), edits=edits)

    def roughly(self, inserted: str = "") -> "Rewrite":
        """Add a step of which only the text that it inserts is known, if even that."""
        hunks = [diffs.replacement("", inserted)] if inserted and not self._is_full() else []
        return Rewrite((*self.hunks, *hunks), None)

    def _is_full(self) -> bool:
        return len(self.hunks) >= MAX_EDITS or sum(map(len, self.hunks)) > MAX_DIFF

    def text(self) -> Text:
        if not self.hunks:
            return NO_TEXT
        return Text("".join(self.hunks), ExactText(edits=self.edits) if self.edits else None)


class Spelling(Struct, frozen=True):
    """The string that a regular expression spells out."""

    text: str
    exact: bool
    """It matches wherever that string stands, and nothing else. An anchor or a bare `.` spoils that."""


def spelled_by(pattern: str, syntax: Syntax) -> Spelling | None:
    """None for a pattern with repeats, classes, groups or alternatives."""
    tokens = _PATTERN_TOKEN.findall(pattern)
    pieces, exact = [], True
    for position, token in enumerate(tokens, 1):
        is_literal_brace = token == "{" and not "".join(tokens[position : position + 1]).strip(" \\nt")
        if token in _ANCHORS or (token, position) in (("^", 1), ("$", len(tokens))):
            exact = False
        elif token in CONTROL_ESCAPES:
            pieces.append(CONTROL_ESCAPES[token])
        elif (
            (token in _OPERATORS[syntax] and not is_literal_brace)
            or token in ("\\", UNKNOWN)
            or token[1:].isalnum()
            or (token in "^$" and syntax == "extended")
        ):
            return None
        else:
            pieces.append(token[-1])
            exact &= token != "."
    return Spelling("".join(pieces), exact) if pieces else None
