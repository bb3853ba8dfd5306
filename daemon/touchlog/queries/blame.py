"""Who wrote each line of a file."""

import os
from itertools import groupby
from typing import NamedTuple

from touchlog.errors import GitError, InputError
from touchlog.history.blame import BlameLine, blame_file
from touchlog.history.notes import DEEPEN, NotedLine, Notes, damaged_notes, is_shallow
from touchlog.model import Filters, Json, Page, Touch
from touchlog.queries.inputs import LineSpan
from touchlog.queries.paging import paged
from touchlog.queries.repositories import recognize
from touchlog.repos import git
from touchlog.store.connection import Store
from touchlog.store.places.aliases import copies_here, repository_path, spellings
from touchlog.store.reading.overview import is_touched
from touchlog.store.reading.touches import touches_among
from touchlog.text.plain import counted, iso_time
from touchlog.trees import work_tree_at


class BlameRun(NamedTuple):
    """Neighbouring lines that one change wrote, or none, and of which blame is equally sure."""

    touch: Touch | None
    confidence: str | None
    lines: list[BlameLine]


class NotedBlame(NamedTuple):
    lines: dict[int, NotedLine]
    """By their numbers."""
    gaps: list[str]
    """Sentences that say why lines may be missing."""

    def json_of(self, line: BlameLine) -> Json:
        fields = line.json_fields() | {"from_notes": False if line.touch else None}
        if noted := self.lines.get(line.line):
            session = noted.author.session._asdict()
            fields |= {name: value for name, value in session.items() if name in fields}
            fields |= noted.author.prompt.flattened()
            fields |= {"at": iso_time(noted.committed_at), "confidence": "confirmed", "from_notes": True}
        return fields


def from_notes(db: Store, path: str, lines: list[BlameLine]) -> NotedBlame:
    """What git's notes say of those of a file's lines for which the store knows no author."""
    real = os.path.realpath(on_this_machine(db, path))
    wanted = {line.line for line in lines if not line.touch}
    if not (wanted and git.program() and (tree := work_tree_at(os.path.dirname(real)))):
        return NotedBlame({}, [])
    try:
        notes = Notes(tree.real)
        found = notes.of_lines(os.path.relpath(real, tree.real), wanted)
    except GitError as error:
        return NotedBlame({}, [f"Notes could not be used: {error}"])
    gaps = [damaged_notes(len(notes.damaged))] if notes.damaged else []
    if notes.tips and len(found) < len(wanted) and is_shallow(tree):
        gaps.append(f"Older commits' notes were not used: {DEEPEN}.")
    return NotedBlame(found, gaps)


def blame(db: Store, path: str) -> list[BlameLine]:
    return blame_file(db, on_this_machine(db, path))


def changes_behind(db: Store, path: str, span: LineSpan, filters: Filters) -> Page[Touch]:
    """The changes that wrote these lines, the newest first."""
    ids = {line.touch.id for line in within(blame(db, path), span) if line.touch}
    return paged(filters, lambda some: touches_among(db, ids, some))


def on_this_machine(db: Store, path: str) -> str:
    """A path as a session recorded it may be gone, while the file lies in a work tree that is here."""
    recognize(db, path)
    return next(filter(os.path.lexists, [path, *copies_here(db, path)]), path)


def is_recorded_file(db: Store, path: str) -> bool:
    """Whether a touch names the very file that blame would read.

    The only symlinks that count are those that led to a project when its session was recorded. Any
    other may have been laid since, and a touch of a folder says nothing of what lies in it today.
    Another machine's word opens only the files of this machine's clone of the same repository.
    """
    here = on_this_machine(db, path)
    real = os.path.realpath(here) if here.startswith("/") else here
    place = repository_path(db, real)
    repo = place.repo if place and ".git" not in place.relative.split("/") else None
    return is_touched(db, [alias.path for alias in spellings(db, real, links=False)], repo)


def within(lines: list[BlameLine], span: LineSpan) -> list[BlameLine]:
    if span.first > max(len(lines), 1):
        raise InputError(f"the file has only {counted(len(lines), 'line')}")
    return lines[span.first - 1 : span.last]


def runs_of(lines: list[BlameLine]) -> list[BlameRun]:
    runs = groupby(lines, key=lambda line: (line.touch, line.confidence))
    return [BlameRun(touch, confidence, list(run)) for (touch, confidence), run in runs]
