"""Find the runs of lines that two texts share."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_PAIRS = 100_000  # difflib finds the better match, but its time grows with the product of the lengths
_MAX_DEPTH = 20
_PIECE = 300
_WORD = re.compile(r"[^\W_]")


class Run(NamedTuple):
    """`size` lines, from `a` in the first text and from `b` in the second."""

    a: int
    b: int
    size: int


def is_telling(line: str) -> bool:
    """A blank line or a lone brace could be anybody's."""
    return _WORD.search(line) is not None


def telling_runs(runs: list[Run], a: Sequence[str]) -> list[Run]:
    return [run for run in runs if any(is_telling(a[n]) for n in range(run.a, run.a + run.size))]


def shared_runs(a: Sequence[str], b: Sequence[str]) -> list[Run]:
    """The runs follow each other in both texts."""
    return joined(_runs(a, b, 0, 0, 0))


def joined(pieces: list[Run]) -> list[Run]:
    """Make one run of those that touch."""
    runs: list[Run] = []
    for run in pieces:
        if runs and (last := runs[-1]).a + last.size == run.a and last.b + last.size == run.b:
            runs[-1] = Run(last.a, last.b, last.size + run.size)
        elif run.size:
            runs.append(run)
    return runs


def moved_runs(a: Sequence[str], b: Sequence[str], found: list[Run]) -> list[Run]:
    """Runs of two or more telling lines that the texts share besides `found`, in any order."""
    free_a, free_b = bytearray(b"\1" * len(a)), bytearray(b"\1" * len(b))

    def take(run: Run) -> None:
        free_a[run.a : run.a + run.size] = free_b[run.b : run.b + run.size] = bytes(run.size)

    for run in found:
        take(run)
    if 1 not in free_a or 1 not in free_b:
        return []
    places = {line: j for j, line in enumerate(b) if free_b[j] and is_telling(line)}
    runs = []
    for i, line in enumerate(a):
        if free_a[i] and (j := places.get(line)) is not None:
            size = 0
            while i + size < len(a) and j + size < len(b) and a[i + size] == b[j + size]:
                if not (free_a[i + size] and free_b[j + size]):
                    break
                size += 1
            if sum(map(is_telling, a[i : i + size])) >= 2:
                runs.append(Run(i, j, size))
                take(runs[-1])
    return runs


def _runs(a: Sequence[str], b: Sequence[str], i: int, j: int, depth: int) -> list[Run]:
    """`i` and `j` say where these parts begin in the whole texts."""
    if not a or not b:
        return []
    if len(a) * len(b) <= _MAX_PAIRS and a != b:
        blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
        return [Run(i + x, j + y, size) for x, y, size in blocks if size]
    head = common_start(a, b)
    tail = common_start(a[head:][::-1], b[head:][::-1])
    if head or tail:
        middle = _runs(a[head : len(a) - tail], b[head : len(b) - tail], i + head, j + head, depth)
        return [Run(i, j, head), *middle, Run(i + len(a) - tail, j + len(b) - tail, tail)]
    runs: list[Run] = []
    x = y = 0
    anchors = anchors_of(a, b) if depth < _MAX_DEPTH else []
    if not anchors:
        return _piece_by_piece(a, b, i, j)
    for next_x, next_y in anchors:
        runs += _runs(a[x:next_x], b[y:next_y], i + x, j + y, depth + 1)
        runs.append(Run(i + next_x, j + next_y, 1))
        x, y = next_x + 1, next_y + 1
    return runs + _runs(a[x:], b[y:], i + x, j + y, depth + 1)


def _piece_by_piece(a: Sequence[str], b: Sequence[str], i: int, j: int) -> list[Run]:
    """For long texts in which no line is unique: match each piece with the one at the same place."""
    return [
        Run(i + start + run.a, j + start + run.b, run.size)
        for start in range(0, min(len(a), len(b)), _PIECE)
        for run in _runs(a[start : start + _PIECE], b[start : start + _PIECE], 0, 0, _MAX_DEPTH)
    ]


def common_start(a: Sequence[str], b: Sequence[str]) -> int:
    """How many lines both begin with. Halving compares slices at the speed of C."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def anchors_of(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """The longest chain, rising in both texts, of lines that occur once in each (patience diff)."""
    in_a, in_b = Counter(a), Counter(b)
    places = {line: j for j, line in enumerate(b) if in_b[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(a) if in_a[line] == 1 and line in places]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]
