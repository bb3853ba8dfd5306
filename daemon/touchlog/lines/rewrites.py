"""The one rule for rewrites: new lines that say what the old ones said.

Spacing, line breaks, quotes, string prefixes, brackets, separators and the arrangement of imports may differ.
"""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import chain, starmap, zip_longest
from operator import eq
from typing import NamedTuple

from touchlog.lines.align import Run, anchors_of, shared_runs
from touchlog.lines.literals import means_the_same
from touchlog.lines.text import File, is_text, split
from touchlog.lines.weave import Way

_LAYOUT = dict.fromkeys(map(ord, " \t\r\n\f\v\ufeff\"'`()[]{},;"))
_STRING = re.compile(r"""(?:\b[bfruBFRU]{1,2})?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_LAYOUT_BACKSLASH = re.compile(r"""\\(?=["']|\s*$)""")
_IMPORT = re.compile(r"\s*(?:import\b|from\s+\S+\s+import\b|(?:pub\s+)?use\s|using\s|#\s*include\b)")
_TOKEN = re.compile(r"\w+|\S")
_MARKDOWN = re.compile(r"^\s*[-+*] |(?<!\w)[*_]+(?=\w)|(?<=[^\W_])[*_]+(?!\w)|(?<=\|)[ :]*-+|\\(?=[*_#])")
_NUMBER = re.compile(r"\b0x[\da-f]+\b|(?<![\w.])(?:\d+\.\d*|\.\d+)(?![\w.])", re.IGNORECASE)
_MAX_TRIES = 2500
_ALIKE = 0.5


class Piece(NamedTuple):
    """Old lines, and the new ones that hold the same text."""

    old: range
    new: range


@functools.lru_cache(maxsize=2**15)
def gist(line: str) -> str:
    """What no rewrite changes. That of a blank line or a lone bracket is empty."""
    if not is_text(line):
        return line
    if '"' in line or "'" in line:
        line = _STRING.sub(r"\1", line)
    if "\\" in line:
        line = _LAYOUT_BACKSLASH.sub("", line)
    return line.translate(_LAYOUT)


def gists_of(file: File | None) -> set[str]:
    return set(map(gist, split(file.text))) if file else set()


def is_import(line: str) -> bool:
    return _IMPORT.match(line) is not None


def rewritten_pieces(old: list[str], new: list[str], way: Way = Way.UNKNOWN) -> list[Piece]:
    """The smallest pieces, in order. Lines in none of them are real changes.

    A formatter also respells numbers and Markdown's marks, and a fixer changes words, as `var` to `const`.
    """
    if not old or not new:
        return []
    found = list(_of_words(old, new))
    if is_alike := {Way.FORMATTER: _is_respelled, Way.FIXER: _is_fixed}.get(way):
        between = gaps(found, len(old), len(new))
        fixed = [piece for gap in between for piece in _line_for_line(old, new, gap, is_alike)]
        found = sorted(found + fixed, key=lambda piece: piece.old.start)
    return _with_wordless_lines(old, new, found)


def in_step(old: list[str], new: list[str], runs: list[Run]) -> list[Run]:
    """Without the runs that pair different places of a stretch which was only laid out anew.

    After a change of indentation, one block's `    }` is the same line as another block's was.
    """
    kept: list[Run] = []
    last_at: dict[int, int] = {}  # by how far the old text is ahead, the index of a run
    lead = i = j = 0
    for run in runs:
        lead += sum(map(len, map(_outline, old[i : run.a]))) - sum(map(len, map(_outline, new[j : run.b])))
        if (n := last_at.get(lead, len(kept))) < len(kept) - 1:
            a, b, size = kept[n]
            pairs = zip_longest(_characters(old, a + size, run.a), _characters(new, b + size, run.b))
            if all(starmap(eq, pairs)):
                del kept[n + 1 :]
        last_at[lead], i, j = len(kept), run.a + run.size, run.b + run.size
        kept.append(run)
    return kept


def _characters(lines: list[str], start: int, stop: int) -> Iterator[str]:
    return chain.from_iterable(_outline(lines[n]) for n in range(start, stop))


@functools.lru_cache(maxsize=2**15)
def _outline(line: str) -> str:
    """Its gist, and where its blocks end."""
    return "}".join(map(gist, line.split("}"))) if is_text(line) else line


def gaps(pieces: list[Piece], old_length: int, new_length: int) -> Iterator[Piece]:
    """What lies before each piece, and after the last."""
    i = j = 0
    for old, new in pieces:
        yield Piece(range(i, old.start), range(j, new.start))
        i, j = old.stop, new.stop
    yield Piece(range(i, old_length), range(j, new_length))


def _of_words(old: list[str], new: list[str]) -> Iterator[Piece]:
    """The pieces that begin and end with a line that has a gist."""
    old_places, new_places = ([n for n, line in enumerate(side) if gist(line)] for side in (old, new))
    old_texts, new_texts = [old[n] for n in old_places], [new[n] for n in new_places]
    a, b = list(map(gist, old_texts)), list(map(gist, new_texts))
    anchors = [(len(a), len(b)), *reversed(anchors_of(a, b))]
    i = j = 0
    while i < len(a) and j < len(b):
        while anchors[-1][0] < i or anchors[-1][1] < j:
            anchors.pop()
        end = _end_of_piece(a, b, i, j) or _end_of_imports(old_texts, new_texts, i, j)
        if end and (end != (i + 1, j + 1) or means_the_same(old_texts[i], new_texts[j])):
            yield Piece(
                range(old_places[i], old_places[end[0] - 1] + 1),
                range(new_places[j], new_places[end[1] - 1] + 1),
            )
        i, j = end or _next_start(a, b, i, j, anchors)


def _end_of_piece(a: list[str], b: list[str], i: int, j: int) -> tuple[int, int] | None:
    """Take lines from the side that is behind, until both hold the same text."""
    old, new = a[i], b[j]
    while old != new:
        if new.startswith(old) and i + 1 < len(a):
            i += 1
            old, new = a[i], new[len(old) :]
        elif old.startswith(new) and j + 1 < len(b):
            j += 1
            old, new = old[len(new) :], b[j]
        else:
            return None
    return i + 1, j + 1


def _next_start(
    a: list[str], b: list[str], i: int, j: int, anchors: list[tuple[int, int]]
) -> tuple[int, int]:
    """The nearest place at which a piece begins, which is the last of the anchors at the latest.

    A long stretch is aligned once, and its runs become anchors too.
    """
    anchor = anchors[-1]
    if (anchor[0] - i) * (anchor[1] - j) > _MAX_TRIES:
        runs = shared_runs(a[i : anchor[0]], b[j : anchor[1]])
        anchors += [(i + run.a, j + run.b) for run in reversed(runs)]
        return anchors[-1]
    starts = (
        (x, y)
        for x in range(i, anchor[0])
        for y in range(j, anchor[1])
        if a[x][0] == b[y][0] and _end_of_piece(a, b, x, y)
    )
    return min(starts, key=sum, default=anchor)


def _end_of_imports(old: list[str], new: list[str], i: int, j: int) -> tuple[int, int] | None:
    """The names of an import may be sorted, and neighbouring imports merged into one."""
    if not is_import(new[j]):
        return None
    wanted, least, most = _words(new[j]), Counter[str](), Counter[str]()
    while i < len(old) and is_import(old[i]) and least <= wanted:
        words, i = _words(old[i]), i + 1
        least, most = least | words, most + words
        if least <= wanted <= most:
            return i, j + 1
    return None


def _words(line: str) -> Counter[str]:
    """They are counted, since a name can be its module's too, as in `from time import time`."""
    return Counter(filter(gist, _TOKEN.findall(line)))


def _line_for_line(
    old: list[str], new: list[str], gap: Piece, is_alike: Callable[[str, str], bool]
) -> Iterator[Piece]:
    before, after = (
        [n for n in places if gist(side[n])] for side, places in zip((old, new), gap, strict=True)
    )
    for i, j in zip(before, after, strict=True) if len(before) == len(after) else ():
        if is_text(old[i]) and gist(old[i]) != gist(new[j]) and is_alike(old[i], new[j]):
            yield Piece(range(i, i + 1), range(j, j + 1))


def _is_fixed(old: str, new: str) -> bool:
    return SequenceMatcher(None, _TOKEN.findall(old), _TOKEN.findall(new)).ratio() >= _ALIKE


def _is_respelled(old: str, new: str) -> bool:
    def plain(line: str) -> str:
        return gist(_NUMBER.sub(lambda number: number[0].lower().strip("0"), _MARKDOWN.sub("", line)))

    return plain(old) == plain(new)


def _with_wordless_lines(old: list[str], new: list[str], pieces: list[Piece]) -> list[Piece]:
    """Add the brackets and blank lines that follow each piece."""
    between = list(gaps(pieces, len(old), len(new)))
    is_all_rewritten = not any(gist(old[n]) for gap in between for n in gap.old) and not any(
        gist(new[n]) for gap in between for n in gap.new
    )
    found: list[Piece] = []
    for piece, gap in zip([None, *pieces], between, strict=True):
        i, j = gap.old.start, gap.new.start
        if piece:
            more = _opened(new, piece.new) - _opened(old, piece.old)
            while more > 0 and j in gap.new and not gist(new[j]):
                more, j = more + _opened(new, range(j, j + 1)), j + 1
            while more < 0 and i in gap.old and not gist(old[i]):
                more, i = more - _opened(old, range(i, i + 1)), i + 1
            found.append(Piece(range(piece.old.start, i), range(piece.new.start, j)))
        while i in gap.old and j in gap.new and _is_same_bracket(old[i], new[j]):
            found.append(Piece(range(i, i + 1), range(j, j + 1)))
            i, j = i + 1, j + 1
        if is_all_rewritten and found:
            last = found.pop()
            found.append(Piece(range(last.old.start, gap.old.stop), range(last.new.start, gap.new.stop)))
    if is_all_rewritten and found:
        first = found[0]
        if "".join(old[: first.old.start] + new[: first.new.start]).strip():  # as the `{` of a JSON file
            found[0] = Piece(range(first.old.stop), range(first.new.stop))
    return found


def _opened(lines: list[str], places: range) -> int:
    return opened("".join(lines[places.start : places.stop]))


def opened(text: str) -> int:
    """How many more brackets it opens than it closes."""
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _is_same_bracket(old: str, new: str) -> bool:
    return not gist(old) and old.strip(" \t\r\n,;") == new.strip(" \t\r\n,;")
