"""Lines with a known author and no place in the file, and how to know them when they turn up.

They come from another work tree, from a change that did not fit the text, or from a block that somebody cut
out. Only their text can show that they have arrived, so it must be more than any two files may share.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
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

    @functools.cached_property
    def weight(self) -> int:
        return weight(self.texts)

    def is_among(self, words: str, is_vouched: bool) -> bool:
        """Whether most of it is waiting and stands in these gists. If it is vouched for, any line will do."""
        left = [self.texts[n] for n in self.waiting]
        shared = weight(left)
        while shared and (is_vouched or is_most(shared, self.weight)):
            if not left:
                return True
            shared -= _weight_of(text) if gist(text := left.pop()) not in words else 0
        return False


class _Match(NamedTuple):
    passage: Passage
    old: range
    new: range
    """The indexes of a run in the passage and in the new text."""
    weight: int

    @property
    def pairs(self) -> Iterator[tuple[int, int]]:
        return zip(self.old, self.new, strict=True)


def weight(texts: Iterable[str]) -> int:
    return sum(map(_weight_of, texts))


@functools.lru_cache(maxsize=2**14)
def _weight_of(text: str) -> int:
    return len(gist(text)) if is_text(text) else 0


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
            shared[match.passage].extend(match.old)
        convincing = {
            passage
            for passage, found in shared.items()
            if is_most(weight(map(passage.texts.__getitem__, set(found))), passage.weight)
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
            if not passage.is_among(words, is_vouched=passage.family in vouched):
                continue
            waiting = sorted(passage.waiting)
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
        if passage.waiting.issuperset(match.old) and free.issuperset(match.new):
            passage.waiting.difference_update(match.old)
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
        for passage, i in reversed(places[key][-_MAX_PLACES:] if key in places and is_telling(key) else []):
            if i not in passage.waiting or reached.get((passage, j - i), -1) >= j:
                continue
            up = _extent(passage.texts, texts, i, j, -1, may_pair)
            down = _extent(passage.texts, texts, i, j, 1, may_pair)
            reached[passage, j - i] = j + down
            old, new = range(i - up, i + down + 1), range(j - up, j + down + 1)
            yield _Match(passage, old, new, weight(texts[new.start : new.stop]))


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
    for match in (match for match in matches if not free.isdisjoint(match.new)):
        passage = match.passage
        pairs = [(i, j) for i, j in match.pairs if i in passage.waiting and j in free]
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
