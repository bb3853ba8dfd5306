"""What a note says, whatever its text looks like."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from touchlog.model import Prompt

_RANGE = re.compile(r"([0-9]+)(?:-([0-9]+))?")


class LineRange(NamedTuple):
    first: int
    last: int

    def json_fields(self) -> list[int]:
        return [self.first, self.last]


class NotedSession(NamedTuple):
    """It has the fields of a `Session` that say whose it is."""

    agent: str
    agent_session_id: str
    user: str | None = None
    id: None = None
    machine: None = None
    is_local: bool = False


class NotedTurn(NamedTuple):
    session: NotedSession
    model: str | None
    prompt: Prompt = Prompt()
    """At most its turn, its text and what it replied to are known."""


NotedFiles = dict[str, dict[int, NotedTurn]]
"""By path and line number."""


class NoteEntry(NamedTuple):
    author: NotedTurn | None
    """None for a person."""
    ranges: str
    """As the note spells them. They can be of any size, so they are never expanded."""


class Note(NamedTuple):
    files: dict[str, list[NoteEntry]]
    turns: list[NotedTurn]
    """Those of a note that touchlog wrote, the oldest first."""
    written_for: str | None
    """The commit, if touchlog wrote the note."""

    def authors(self, path: str, lines: Iterable[int]) -> dict[int, NotedTurn]:
        """Of those among the lines that an agent wrote. Where entries overlap, the last one holds."""
        left, found = sorted(lines), {}
        for author, ranges in reversed(self.files.get(path, [])):
            for span in _RANGE.finditer(ranges):
                inside = slice(bisect_left(left, int(span[1])), bisect_right(left, int(span[2] or span[1])))
                if author:
                    found.update(dict.fromkeys(left[inside], author))
                del left[inside]
        return found


def by_author(lines: Mapping[int, NotedTurn]) -> dict[NotedTurn, list[int]]:
    found = defaultdict(list)
    for number in sorted(lines):
        found[lines[number]].append(number)
    return found


def ranges_of(lines: Iterable[int]) -> list[LineRange]:
    ranges: list[LineRange] = []
    for line in sorted(lines):
        if ranges and ranges[-1].last == line - 1:
            ranges[-1] = LineRange(ranges[-1].first, line)
        else:
            ranges.append(LineRange(line, line))
    return ranges
