"""Recognize lines that were only laid out anew: the same words and signs, with other spaces and breaks."""

import re
from itertools import accumulate
from typing import NamedTuple

_TOKEN = re.compile(r"\w+|\S")
_TRAILING_COMMA = re.compile(r",(?=\s*[)\]}])")


class Piece(NamedTuple):
    """Old lines, and the new ones that hold the same text."""

    old: slice
    new: slice


def pieces_laid_out(old: list[str], new: list[str]) -> list[Piece]:
    """The smallest such pieces, in order. There are none if anything but the layout differs."""
    old_tokens, new_tokens = _tokens(old), _tokens(new)
    if [t for line in old_tokens for t in line] != [t for line in new_tokens for t in line]:
        return []
    # By a number of tokens, how many lines hold them. A blank line goes with the text above it.
    old_ends, new_ends = (
        {count: n for n, count in enumerate(accumulate(map(len, side), initial=0))}
        for side in (old_tokens, new_tokens)
    )
    pieces, i, j = [], 0, 0
    for count in sorted(old_ends.keys() & new_ends.keys()):
        if count or len(old_ends) == 1:
            pieces.append(Piece(slice(i, i := old_ends[count]), slice(j, j := new_ends[count])))
    return pieces


def _tokens(lines: list[str]) -> list[list[str]]:
    """A comma before a closing bracket comes and goes with the line breaks."""
    text = _TRAILING_COMMA.sub("", "\n".join(line.strip() for line in lines))
    return [_TOKEN.findall(line) for line in text.split("\n")] if lines else []
