"""Fit stored text into a prompt of a given size."""

import re
from collections.abc import Sequence

from touchlog.text.plain import both_ends, fence_for, safe_lines

_SHORTEST = 400
_GAP_ROOM = 40


def quoted(text: str | None, length: int, language: str = "") -> str:
    """In a fence that nothing in the text can close, so that it cannot pass for our own words."""
    text = safe_lines(text or "(text not stored)").strip("\n")
    text = re.sub("`{20,}", "`" * 20, text)
    fence = fence_for(text)
    if len(text) > (room := length - 2 * len(fence) - len(language) - 2):
        text = both_ends(text, max(room - _GAP_ROOM, 2))  # what a message wants, and what came of it
    return f"{fence}{language}\n{text}\n{fence}"


def fair_length(texts: Sequence[str | None], budget: int) -> int:
    """The length to cut at so that all fit: short texts stay whole, and long ones share what is left."""
    lengths = sorted(len(text or "") + _GAP_ROOM for text in texts)
    room = budget - _GAP_ROOM
    for number, length in enumerate(lengths):
        share = room // (len(lengths) - number)
        if length > share:
            return max(share - 2, _SHORTEST)
        room -= length + 2
    return budget


def within(items: Sequence[str], budget: int, keep_first: bool = False) -> list[str]:
    """The last items that fit, and a line for the others. `keep_first` puts the first ahead of them all."""
    if sum(len(item) + 2 for item in items) <= budget:
        return list(items)
    head = list(items[:1] if keep_first else [])
    room = budget - _GAP_ROOM - sum(len(item) + 2 for item in head)
    start = len(items)
    while start > len(head) and (room := room - len(items[start - 1]) - 2) >= 0:
        start -= 1
    gap = [f"[{start - len(head):,} more left out]"] if start > len(head) else []
    return [*head, *gap, *items[start:]]


def quoted_within(texts: Sequence[str | None], budget: int, keep_first: bool = False) -> str:
    length = fair_length(texts, budget)
    return "\n\n".join(within([quoted(text, length) for text in texts], budget, keep_first))
