"""Who wrote each line of a file."""

import os
from itertools import groupby
from typing import NamedTuple

from touchlog.errors import InputError
from touchlog.history.blame import BlameLine, blame_file
from touchlog.model import Filters, Page, Touch
from touchlog.queries.inputs import LineSpan
from touchlog.queries.paging import paged
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.places.aliases import copies_here, repository_path, spellings
from touchlog.store.reading.overview import is_touched
from touchlog.store.reading.touches import touches_among
from touchlog.text.plain import counted


class BlameRun(NamedTuple):
    """Neighbouring lines that one change wrote, or none, and of which blame is equally sure."""

    touch: Touch | None
    confidence: str | None
    lines: list[BlameLine]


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
