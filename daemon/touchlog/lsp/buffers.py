"""An editor's text, saved or not, with the authors that blame gives for the file on the disk."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from touchlog.errors import StoreError, TouchlogError
from touchlog.history.notes import FETCHED, REF
from touchlog.lines.align import aligned
from touchlog.lsp.authors import Author, noted_author, touch_author
from touchlog.queries.blame import blame, from_notes, runs_of
from touchlog.settings import addresses
from touchlog.store.opening import reading
from touchlog.trees import git_dir_of, work_tree_at

Blamed = list[tuple[str, Author | None]]
Stamp = list[tuple[str, int, int]]

_PADDING = "\ufeff \t"


def blamed_at(path: str) -> Blamed:
    """A file that is new, binary or too large has no lines. Raises StoreError."""
    try:
        with reading() as db:
            lines = blame(db, path)
            noted = from_notes(db, path, lines).lines
    except StoreError:
        raise
    except TouchlogError:
        return []
    described = functools.cache(noted_author)
    authors = {number: described(line) for number, line in noted.items()}
    for touch, confidence, run in runs_of(lines):
        if touch:
            authors |= dict.fromkeys((line.line for line in run), touch_author(touch, confidence))
    # For an editor, a lone carriage return ends a line too.
    return [(part, authors.get(line.line)) for line in lines for part in line.text.split("\r")]


def stamp_of(path: str) -> Stamp:
    """It changes when blame may: with the file, the store, a commit or a note."""
    store = os.fspath(addresses.store_path())
    paths = [path, store, f"{store}-wal"]
    if tree := work_tree_at(os.path.dirname(path)):
        paths += [
            git_dir_of(tree.real),
            f"{tree.git_dir}/{os.path.dirname(REF)}",
            f"{tree.git_dir}/{FETCHED}",
        ]
    stamp = []
    for one in paths:
        with suppress(OSError, ValueError):
            if (info := os.stat(one)).st_size:  # every reader makes an empty `-wal` for a moment
                stamp.append((one, info.st_size, info.st_mtime_ns))
    return stamp


class Buffer:
    """A line that the user has typed or changed has no author, unless only its indentation differs."""

    def __init__(self, text: str, blamed: Blamed) -> None:
        self.text, self.blamed = text, blamed
        self.lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self._authors: list[Author | None] = [None] * len(self.lines)
        old = [line.strip(_PADDING) for line, _ in blamed]
        new = [line.strip(_PADDING) for line in self.lines]
        if "\ufffd" in "".join(old):  # the editor has decoded what is not UTF-8
            old, new = ([re.sub("[^\0-\x7f]+", "\ufffd", line) for line in side] for side in (old, new))
        if not new[-1] and text.endswith(("\r", "\n")):
            new.pop()
        for a, b, size in aligned(old, new):
            self._authors[b : b + size] = (author for _, author in blamed[a : a + size])

    def author_at(self, number: int) -> Author | None:
        """Lines count from 0."""
        return self._authors[number] if 0 <= number < len(self._authors) else None

    def beginnings(self, first: int, last: int) -> Iterator[tuple[int, Author]]:
        """The first lines of the runs that one turn wrote. A blank line is a poor place for a label."""
        label = None
        for number, author in enumerate(self._authors[: last + 1]):
            if self.lines[number].strip():
                if author and author.label != label and number >= first:
                    yield number, author
                label = author and author.label
