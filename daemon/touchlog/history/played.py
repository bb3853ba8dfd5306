"""What comes of playing a file's steps: its weave, and what is in doubt about it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, Protocol

from touchlog.history.steps import CLOCK_TICK, Acted, Moved, Recorded, Seen
from touchlog.lines import choosing
from touchlog.lines.text import File
from touchlog.lines.weave import NOBODY, Hunk, Line, Weave
from touchlog.lines.weaving import Loom
from touchlog.repos.heads import Head
from touchlog.store.exact import ExactText
from touchlog.store.reading.changes import Change


class Doubt(Enum):
    """Why a change's text is only presumed."""

    TEXT = "the exact text of a change to it is not known"
    OVERWRITTEN = "it was overwritten, and the exact text before that is not known"
    REPLACED = "a command replaced text in it, and the exact text before that is not known"
    DELETED = "it was deleted, and its exact text before that is not known"
    DISCARDED = "lines that no record shows may have been thrown away with it"


class Committed(NamedTuple):
    """The file in one commit."""

    lines: list[Line]
    before: frozenset[Line]


class Origin(NamedTuple):
    """Of a line that a change only took over."""

    author: Change | None = None
    is_uncommitted: bool = False


class Sources(Protocol):
    """What the steps refer to."""

    def exact(self, step: Recorded) -> ExactText | None: ...

    def head(self, step: Moved) -> tuple[Head, File | None] | None:
        """None if git lacks the text."""

    def file(self, step: Seen) -> File | None: ...

    def is_kept(self, step: Seen) -> bool: ...

    def is_formatter(self, step: Recorded) -> bool: ...

    def is_in_git(self, file: File) -> bool:
        """Whether git has held this text, as it does for a stash."""

    def origins(self, step: Recorded | Seen, lines: list[str]) -> dict[int, Origin]:
        """By their indexes, those lines of an overwrite or a copy that are older than it."""


@dataclass
class Played:
    loom: Loom = field(default_factory=Loom)
    changes: dict[int, Change] = field(default_factory=dict)
    doubts: dict[int, Doubt] = field(default_factory=dict)
    likely: set[int] = field(default_factory=set)
    """The changes that may not be the author of each of their lines."""
    unplaced: dict[int, Recorded] = field(default_factory=dict)
    """The changes whose lines are known only by their text."""
    copied: set[Line] = field(default_factory=set)
    """Those that were uncommitted in another file."""
    undone: dict[int, Acted] = field(default_factory=dict)
    before_undo: dict[tuple[frozenset[Hunk], frozenset[Line]], list[Line]] = field(default_factory=dict)
    """By the hunks that an undo took out and the lines that it left, the lines that it found."""
    bases: dict[int, frozenset[Line]] = field(default_factory=dict)
    """By a change's id, the lines that were committed when it was made."""
    commits: dict[str, Committed] = field(default_factory=dict)
    times: dict[int, int] = field(default_factory=dict)
    """By a step's number in the weave, when the journal saw it."""

    @property
    def weave(self) -> Weave:
        return self.loom.weave

    def redone(self, start: Collection[Line], hunks: list[Hunk]) -> set[Line]:
        """The lines `start` with these hunks made. What is just as an undo left it becomes just as it was."""
        before = self.before_undo.get((frozenset(hunks), frozenset(start)))
        return set(before) if before else choosing.with_hunks(self.weave, start, hunks)

    def unowned_during(self, start: int, end: int) -> list[Hunk]:
        """Those that the journal saw being made between two times."""
        steps = {step for step, at in self.times.items() if start - CLOCK_TICK <= at <= end + CLOCK_TICK}
        return [hunk for hunk in unowned_hunks(self.weave) if hunk.step in steps]


def unowned_hunks(weave: Weave) -> list[Hunk]:
    """Nobody's real changes that are not committed."""
    added = {line.first_spelling.added_by for line in weave.present if not weave.is_committed(line)}
    removed = {line.removed_by for line in weave.committed}
    return [
        hunk
        for hunk in weave.hunks
        if hunk.change == NOBODY and not hunk.is_rewrite and (hunk in added or hunk in removed)
    ]
