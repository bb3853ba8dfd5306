"""Which lines of one text are which of another.

Any answer leads from the one to the other. But among equal lines, such as braces, the wrong one gives a line
to the wrong author, and taking that author's work out then breaks somebody else's.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from operator import itemgetter
from typing import NamedTuple

from touchlog.lines.text import indentation

_MAX_DEPTH = 20
_MAX_STEPS = 1_000_000
_LETTER = re.compile(r"[^\W_]")


class Run(NamedTuple):
    """`size` lines that are the same, from `a` in the old text and from `b` in the new one."""

    a: int
    b: int
    size: int


def is_telling(line: str) -> bool:
    """A blank line or a lone brace could be anybody's."""
    return _LETTER.search(line) is not None


def shared_runs(old: list[str], new: list[str]) -> list[Run]:
    """The runs follow each other in both texts."""
    return _joined(_patiently(old, new, 0, 0, 0))


def aligned(
    old: list[str], new: list[str], is_seam: Callable[[int], bool] = lambda _: True, last: int = 0
) -> list[Run]:
    """As `shared_runs`, with the best edges. It ends with an empty run at the end of both texts.

    The `last` lines are known to be the same. `is_seam` is false for the old lines inside one change.
    """
    i, j = len(old) - last, len(new) - last
    runs = _joined([*_patiently(old[:i], new[:j], 0, 0, 0), Run(i, j, last)])
    runs = [Run(0, 0, 0), *runs, Run(len(old), len(new), 0)]
    for n in range(len(runs) - 1):
        above, below = runs[n : n + 2]
        if shift := _shift_to_seam(old, new, above, below, is_seam):
            runs[n] = above._replace(size=above.size + shift)
            runs[n + 1] = Run(below.a + shift, below.b + shift, below.size - shift)
    return [*_joined(runs), Run(len(old), len(new), 0)]


def anchors_of(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest chain, rising in both texts, of telling lines that occur once in each."""
    in_old, in_new = Counter(old), Counter(new)
    places = dict(zip(new, range(len(new)), strict=True))
    pairs = [
        (i, places[line])
        for i, line in enumerate(old)
        if in_new.get(line) == 1 and in_old[line] == 1 and is_telling(line)
    ]
    if pairs == sorted(pairs, key=itemgetter(1)):  # nothing has moved
        return pairs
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


def _patiently(old: list[str], new: list[str], i: int, j: int, depth: int) -> list[Run]:
    """Lines that occur once hold the rest in place. `i` and `j` say where these parts begin."""
    head = _common_start(old, new)
    runs = [Run(i, j, head)]
    old, new, i, j = old[head:], new[head:], i + head, j + head
    if not old or not new:
        return runs
    tail = _common_start(old[::-1], new[::-1])
    x, y = len(old) - tail, len(new) - tail
    if not x or not y:
        return [*runs, Run(i + x, j + y, tail)]
    # The common end takes part up to a telling line, since its braces may be those of an earlier block.
    loose = next((n + 1 for n in range(tail) if is_telling(old[x + n])), tail)
    x, y, tail = x + loose, y + loose, tail - loose
    anchors = anchors_of(old[:x], new[:y]) if depth < _MAX_DEPTH else []
    if not anchors:
        x, y, tail = x - loose, y - loose, tail + loose
        return [*runs, *_by_longest_runs(old[:x], new[:y], i, j, depth), Run(i + x, j + y, tail)]
    a = b = size = 0  # where the run ends that the anchors so far have been added to, and its size
    for next_a, next_b in [*anchors, (x, y)]:
        if (next_a > a or next_b > b) and (gone := old[a:next_a]) != (come := new[b:next_b]):
            runs.append(Run(i + a - size, j + b - size, size))
            runs += _patiently(gone, come, i + a, j + b, depth + 1) if gone and come else ()
            a, size = next_a, 0
        a, b, size = next_a + 1, next_b + 1, size + next_a + 1 - a
    return [*runs, Run(i + a - size, j + b - size, size - 1 + tail)]


def _by_longest_runs(old: list[str], new: list[str], i: int, j: int, depth: int) -> list[Run]:
    """Of long texts in which no line is unique, each half is matched with the other text's."""
    if not (pairs := sum(map(Counter(old).__getitem__, new))):
        return []
    # For each run that it finds, difflib may pass over all the lines and all the pairs of equal ones.
    if min(pairs, len(old), len(new)) * (len(old) + pairs) <= _MAX_STEPS or len(old) == 1:
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [Run(i + a, j + b, size) for a, b, size in blocks]
    a, b = len(old) // 2, len(new) // 2
    return _patiently(old[:a], new[:b], i, j, depth + 1) + _patiently(
        old[a:], new[b:], i + a, j + b, depth + 1
    )


def _shift_to_seam(
    old: list[str], new: list[str], above: Run, below: Run, is_seam: Callable[[int], bool]
) -> int:
    """A block that was only added or removed slides along equal lines, to lie between paragraphs.

    Failing that, it should begin with its outermost line, and split no change.
    """
    i, j = above.a + above.size, above.b + above.size
    if (i == below.a) == (j == below.b):
        return 0
    text, start, end = (new, j, below.b) if i == below.a else (old, i, below.a)
    up = next((n for n in range(above.size) if text[start - 1 - n] != text[end - 1 - n]), above.size)
    down = next((n for n in range(below.size) if text[start + n] != text[end + n]), below.size)

    def merit(n: int) -> tuple[bool, int, int, int]:
        is_between_paragraphs = not text[end + n - 1].strip() or not text[start + n].strip()
        first = text[start + n]
        depth = 2 * indentation(first) + first.lstrip().startswith(("}", ")", "]"))
        return is_between_paragraphs, -depth, is_seam(i + n) + is_seam(below.a + n), -abs(n)

    return max(range(-up, down + 1), key=merit) if up or down else 0


def _joined(pieces: list[Run]) -> list[Run]:
    """Make one run of those that touch."""
    runs: list[Run] = []
    a = b = size = 0
    for next_a, next_b, more in pieces:
        if (a + size, b + size) == (next_a, next_b):
            size += more
        elif more:
            runs += [Run(a, b, size)] if size else []
            a, b, size = next_a, next_b, more
    return [*runs, Run(a, b, size)] if size else runs


def _common_start(old: list[str], new: list[str]) -> int:
    """How many lines both begin with. Halving compares slices at the speed of C."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low
