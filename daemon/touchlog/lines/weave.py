"""Every line that a file has had, in one order, with the hunk that added it and the one that removed it.

Any mix of changes is then a choice of lines. Unlike a three-way merge, it has no trouble with changes to
neighbouring lines. docs/architecture.md draws an example.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from touchlog.lines.text import File, file_of, lines_for

NOBODY = 0
"""In place of a change's id: the text that was there at first, and whatever nothing explains."""


class Way(Enum):
    """How a file came to change, which decides what its new lines can be."""

    UNKNOWN = auto()
    """Nothing says how. Lines that were there before count as the same only on evidence."""
    EDIT = auto()
    FORMATTER = auto()
    FIXER = auto()
    """These two own only their rewrites."""
    DISCARD = auto()
    """Work was thrown away. If somebody types it again, it is theirs."""
    STASH = auto()
    GIT = auto()
    """git or one of our acts did it, and wrote nothing of its own."""


THROWING = (Way.DISCARD, Way.STASH)
REWRITING = (Way.FORMATTER, Way.FIXER)


class Maker(NamedTuple):
    way: Way = Way.UNKNOWN
    change: int = NOBODY
    overwrites: int | None = None
    """The change that removed the file just before, only so that this one could write it again."""


@dataclass(eq=False, slots=True)
class Hunk:
    """Neighbouring lines that one change replaced."""

    change: int
    way: Way
    step: int
    removed: list["Line"] = field(default_factory=list)
    added: list["Line"] = field(default_factory=list)
    """Among them may be older lines that it brought back."""
    is_rewrite: bool = False
    group: list["Hunk"] | None = None
    """The hunks that make sense only together: a moved block, or one that was indented and its new head."""
    above: "Line | None" = None
    below: "Line | None" = None
    """Its neighbours just after it was made."""

    @property
    def is_deletion(self) -> bool:
        return not self.added and self.way is Way.EDIT

    @property
    def written(self) -> list["Line"]:
        return [line for line in self.added if line.added_by is self]


@dataclass(eq=False, slots=True)
class Line:
    text: str
    added_by: Hunk
    author: int = NOBODY
    source: "Line | None" = None
    """If a rewrite added it, the line whose text it carries on."""
    replaces: "Line | None" = None
    """The first of the lines that stood in its place, one after the other."""
    is_present: bool = False
    removed_by: Hunk | None = None
    returned_from: Hunk | None = None
    """The hunk that had removed it before it came back, as it does with a stash or an undo."""
    is_sealed: bool = False
    """It left or came back for good, so that no accident of equal text can reverse that."""
    next: "Line | None" = field(default=None, repr=False)

    @property
    def place(self) -> "Line":
        return self.replaces or self

    def spellings(self) -> Iterator["Line"]:
        """Itself, and what it was before each rewrite."""
        line: Line | None = self
        while line:
            yield line
            line = line.source

    @property
    def first_spelling(self) -> "Line":
        return self.source.first_spelling if self.source else self


class Weave:
    def __init__(self) -> None:
        self.hunks: list[Hunk] = []
        self.steps = 0
        self.texts = lines_for(None)
        origin = Hunk(NOBODY, Way.UNKNOWN, 0)
        self.present = [Line(text, origin, is_present=True) for text in self.texts]
        """The lines that the file has now. `texts` are theirs."""
        for line, following in zip(self.present, self.present[1:], strict=False):
            line.next = following
        self.committed = frozenset(self.present)

    def __iter__(self) -> Iterator[Line]:
        return iter([self.present[0], *self.between(self.present[0], None)])

    def between(self, above: Line, below: Line | None) -> list[Line]:
        lines, line = [], above.next
        while line and line is not below:
            lines.append(line)
            line = line.next
        return lines

    def in_order(self, chosen: frozenset[Line] | set[Line]) -> list[Line]:
        return [line for line in self if line in chosen]

    def file(self, chosen: frozenset[Line] | set[Line] | None = None) -> File | None:
        """As it is now, or with the chosen lines."""
        return file_of(self.texts if chosen is None else [line.text for line in self.in_order(chosen)])

    def is_committed(self, line: Line) -> bool:
        """In this spelling or an earlier one."""
        return line in self.committed or (
            line.source is not None and not self.committed.isdisjoint(line.spellings())
        )

    def present_before(self, step: int) -> set[Line]:
        return {
            line
            for line in self
            if line.added_by.step < step and (line.is_present or step <= step_of(line.removed_by))
        }

    def hunks_of(self, changes: Iterable[int]) -> list[Hunk]:
        wanted = set(changes)
        return [hunk for hunk in self.hunks if hunk.change in wanted]

    def reassign(self, hunks: Iterable[Hunk], change: int) -> None:
        """Give these hunks, and their lines in every later spelling, to another change or to nobody."""
        written: set[Line] = set()
        for hunk in hunks:
            hunk.change = change
            written.update(() if hunk.is_rewrite else hunk.written)
        for line in self if written else ():
            if line.first_spelling in written:
                line.author = change


def living_on(weave: Weave, lines: Iterable[Line]) -> set[Line]:
    """These lines, and those that were rewritten as, or replaced by, any of them."""
    alive = set(lines)
    for hunk in reversed(weave.hunks):
        if any(line in alive and line.added_by is hunk for line in hunk.added):
            alive.update(line for line in hunk.removed if line.removed_by is hunk)
    return alive


def step_of(hunk: Hunk | None) -> int:
    return hunk.step if hunk else 0
