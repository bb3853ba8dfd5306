"""Lines with a known author and no place in the file, and how to know them when they turn up.

They come from another work tree, from a change that did not fit the text, or from a block that somebody cut
out. Only their text can show that they have arrived, so it must be more than any two files may share.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from touchlog.lines.align import is_telling
from touchlog.lines.rewrites import gist, rewritten_pieces
from touchlog.lines.text import is_text
from touchlog.lines.weave import Line

_DISTINCTIVE = 60  # characters, in a row, that nobody repeats by chance
_BOILERPLATE = 200  # as many as the imports and the frame of a new file can have
_NEARLY_ALL = 0.8
_MAX_PLACES = 30
_SHORTEST_PART = 4


class Arrival(NamedTuple):
    old: list[Line]
    new: list[int]
    """Indexes into the new text."""


@dataclass(eq=False)
class Passage:
    """Lines that stood together. Those that were only context have no `Line`."""

    texts: list[str]
    lines: list[Line | None]
    family: object = None
    """Passages of one family vouch for each other: where one has arrived, a scrap of another counts."""
    is_file: bool = False
    is_excerpt: bool = False
    waiting: set[int] = field(init=False)

    def __post_init__(self) -> None:
        self.waiting = {n for n, line in enumerate(self.lines) if line}


class _Match(NamedTuple):
    passage: Passage
    pairs: list[tuple[int, int]]
    """An index into the passage and one into the new text, for each line of a run."""
    weight: int


def weight(texts: list[str]) -> int:
    return sum(len(gist(text)) for text in texts if is_text(text))


def is_most(shared: int, whole: int) -> bool:
    """Whether so many characters of a text show that it is the same text."""
    return shared > whole * (_NEARLY_ALL if shared < _BOILERPLATE else 0.5)


def is_distinctive(texts: list[str]) -> bool:
    return weight(texts) >= _DISTINCTIVE


class Strays:
    def __init__(self) -> None:
        self._places: dict[str, list[tuple[Passage, int]]] = defaultdict(list)
        self._passages: list[Passage] = []

    def __bool__(self) -> bool:
        return bool(self._passages)

    def add(self, passage: Passage) -> None:
        if passage.waiting:
            self._passages.append(passage)
            for n in passage.waiting:
                self._places[gist(passage.texts[n])].append((passage, n))

    def clear(self) -> None:
        self._places.clear()
        self._passages.clear()

    def holds(self, text: str) -> bool:
        return bool(self._places.get(gist(text)))

    def arrivals(self, texts: list[str], new: set[int]) -> list[Arrival]:
        """Which of the `new` lines of a text are strays. Those are then strays no more."""
        free = set(new)
        matches = sorted(runs_between(self._places, texts, free), key=lambda match: -match.weight)
        shared: dict[Passage, list[int]] = defaultdict(list)
        for match in matches:
            shared[match.passage].extend(i for i, _ in match.pairs)
        convincing = {
            passage
            for passage, found in shared.items()
            if is_most(weight([passage.texts[i] for i in set(found)]), weight(passage.texts))
            if passage.is_file or len(found) < 2 * len(set(found))  # it does not fit two places
            if not any(line and line.is_sealed for line in passage.lines)
        }
        convincing.update(
            match.passage
            for match in matches
            if match.weight >= (_BOILERPLATE if match.passage.is_file else _DISTINCTIVE)
        )
        found = list(_taken([match for match in matches if match.passage in convincing], free))
        families = {line.added_by: one.family for one in convincing for line in one.lines if line}
        vouched = {families[arrival.old[0].added_by] for arrival in found} - {None}
        found += _taken([match for match in matches if match.passage.family in vouched], free)
        if any(is_telling(texts[j]) for j in free):
            found += self._laid_out_anew(texts, free, vouched)
        self._passages = [passage for passage in self._passages if passage.waiting]
        return found

    def _laid_out_anew(self, texts: list[str], free: set[int], vouched: set[object]) -> Iterator[Arrival]:
        """Lines that were broken up or joined on their way, and those of which the record holds a part."""
        places = sorted(free)
        words = "".join(gist(texts[j]) for j in places)
        for passage in reversed(self._passages):
            waiting = sorted(passage.waiting)
            inside = [text for n in waiting if gist(text := passage.texts[n]) in words]
            if not weight(inside) or not (
                passage.family in vouched or is_most(weight(inside), weight(passage.texts))
            ):
                continue
            for old, new in rewritten_pieces([passage.texts[n] for n in waiting], [texts[j] for j in places]):
                if max(len(old), len(new)) > 1 and free.issuperset(arrived := [places[j] for j in new]):
                    yield _take(passage, [waiting[n] for n in old], arrived, free)
            for n in sorted(passage.waiting & {0, len(passage.texts) - 1}) if passage.is_excerpt else ():
                part = passage.texts[n].strip()
                holders = [j for j in places if j in free and _is_part(part, texts[j])]
                if len(part) >= _SHORTEST_PART and len(holders) == 1:
                    yield _take(passage, [n], holders, free)


def moved_runs(old: list[Line], texts: list[str], free: set[int]) -> Iterator[list[tuple[Line, int]]]:
    """The runs of lines that one change removed and added elsewhere, the longest first."""
    passage = Passage([line.text for line in old], list(old))
    places: dict[str, list[tuple[Passage, int]]] = defaultdict(list)
    for n, line in enumerate(old):
        places[gist(line.text)].append((passage, n))
    matches = runs_between(places, texts, free, may_pair=lambda j: j in free)
    for match in sorted(matches, key=lambda match: -match.weight):
        if all(i in passage.waiting and j in free for i, j in match.pairs):
            passage.waiting.difference_update(i for i, _ in match.pairs)
            yield [(old[i], j) for i, j in match.pairs]


def runs_between(
    places: Mapping[str, list[tuple[Passage, int]]],
    texts: list[str],
    free: set[int],
    may_pair: Callable[[int], bool] = lambda _: True,
) -> Iterator[_Match]:
    """Each run that a passage shares with the text, and that holds a waiting and a free line with words.

    Of equal runs the latest passage's comes first.
    """
    reached: dict[tuple[Passage, int], int] = {}
    for j in sorted(free):
        key = gist(texts[j])
        for passage, i in reversed(places.get(key, [])[-_MAX_PLACES:] if is_telling(key) else []):
            line = passage.lines[i]
            if i not in passage.waiting or not line or reached.get((passage, j - i), -1) >= j:
                continue
            up, down = (_extent(passage.texts, texts, i, j, step, may_pair) for step in (-1, 1))
            reached[passage, j - i] = j + down
            pairs = [(i + n, j + n) for n in range(-up, down + 1)]
            yield _Match(passage, pairs, weight(texts[j - up : j + down + 1]))


def _extent(
    old: list[str], new: list[str], i: int, j: int, step: int, may_pair: Callable[[int], bool]
) -> int:
    """How many more lines are the same in one direction."""
    count = 0
    while 0 <= (i := i + step) < len(old) and 0 <= (j := j + step) < len(new) and may_pair(j):
        key = gist(old[i])
        if key != gist(new[j]) or (not key and old[i].strip(" \t\r\n,;") != new[j].strip(" \t\r\n,;")):
            break
        count += 1
    return count


def _taken(matches: list[_Match], free: set[int]) -> Iterator[Arrival]:
    for passage, pairs, _ in matches:
        pairs = [(i, j) for i, j in pairs if i in passage.waiting and j in free]
        pairs = [(i, j) for i, j in pairs if (line := passage.lines[i]) and not line.is_present]
        if any(is_telling(passage.texts[i]) for i, _ in pairs):
            yield from (_take(passage, [i], [j], free) for i, j in pairs)


def _take(passage: Passage, old: list[int], new: list[int], free: set[int]) -> Arrival:
    passage.waiting.difference_update(old)
    free.difference_update(new)
    return Arrival([line for n in old if (line := passage.lines[n])], new)


def _is_part(part: str, line: str) -> bool:
    """`x = 2` is no part of `x = 25`."""
    return re.search(rf"(?<!\w(?=\w)){re.escape(part)}(?!(?<=\w)\w)", line) is not None
