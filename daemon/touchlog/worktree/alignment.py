"""Which lines of a file's old text are which of its new one.

Any answer gives the right new text. But among equal lines, such as braces, the wrong one gives a line to
the wrong author, and taking that author's work out then breaks somebody else's.
"""

from collections.abc import Callable

from touchlog.provenance.matching import Run, anchors_of, common_start, is_telling, joined, shared_runs

_MAX_DEPTH = 20


def aligned(old: list[str], new: list[str], is_seam: Callable[[int], bool], last: int = 0) -> list[Run]:
    """The `last` lines are known to be the same. `is_seam` is false for the lines inside one change."""
    i, j = len(old) - last, len(new) - last
    runs = joined([*_patiently(old[:i], new[:j], 0, 0, 0), Run(i, j, last)])
    runs = [Run(0, 0, 0), *runs, Run(len(old), len(new), 0)]
    for n in range(len(runs) - 1):
        above, below = runs[n : n + 2]
        shift = _shift_to_seam(old, new, above, below, is_seam)
        runs[n] = above._replace(size=above.size + shift)
        runs[n + 1] = Run(below.a + shift, below.b + shift, below.size - shift)
    return joined(runs)


def _patiently(old: list[str], new: list[str], i: int, j: int, depth: int) -> list[Run]:
    """Lines that occur once hold the rest in place. `i` and `j` say where these parts begin."""
    most = min(len(old), len(new))
    head = common_start(old, new)
    runs = [Run(i, j, head)]
    if head == most:
        return runs
    old, new, i, j, most = old[head:], new[head:], i + head, j + head, most - head
    tail = common_start(old[::-1], new[::-1])
    anchors = anchors_of(old, new) if tail < most and depth < _MAX_DEPTH else []
    x = y = 0
    for next_x, next_y in (anchor for anchor in anchors if is_telling(old[anchor[0]])):
        if next_x > x and next_y > y:
            runs += _patiently(old[x:next_x], new[y:next_y], i + x, j + y, depth + 1)
        runs.append(Run(i + next_x, j + next_y, 1))
        x, y = next_x + 1, next_y + 1
    if x:
        return runs + _patiently(old[x:], new[y:], i + x, j + y, depth + 1)
    x, y = len(old) - tail, len(new) - tail
    middle = [Run(i + run.a, j + run.b, run.size) for run in shared_runs(old[:x], new[:y])]
    return [*runs, *middle, Run(i + x, j + y, tail)]


def _shift_to_seam(
    old: list[str], new: list[str], above: Run, below: Run, is_seam: Callable[[int], bool]
) -> int:
    """A block that was only added or removed slides along equal lines, to lie between paragraphs.

    Failing that, it should split no change.
    """
    i, j = above.a + above.size, above.b + above.size
    if (i == below.a) == (j == below.b):
        return 0
    text, start, end = (new, j, below.b) if i == below.a else (old, i, below.a)
    up = next((n for n in range(above.size) if text[start - 1 - n] != text[end - 1 - n]), above.size)
    down = next((n for n in range(below.size) if text[start + n] != text[end + n]), below.size)

    def merit(n: int) -> tuple[bool, int, int]:
        is_between_paragraphs = not text[end + n - 1].strip() or not text[start + n].strip()
        return is_between_paragraphs, is_seam(i + n) + is_seam(below.a + n), -abs(n)

    return max(range(-up, down + 1), key=merit)
