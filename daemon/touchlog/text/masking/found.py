"""What every rule gives, and the tests on a value that several of them share."""

import re
from typing import NamedTuple

MASK = "[masked]"

REFERENCE = r"(?:\$[{(]|\$(?:[A-Z0-9_]{1,80}+|[A-Za-z_]{1,80}+)(?![\w$!#%^*])|[<{]|\[masked\]|\*{3})"
"""What stands for a secret that is kept elsewhere, or is masked. Any other `$` is part of a password."""
QUOTE = r"\\?[\"'`]"
GAP = r"[ \t]{0,20}"
MARGIN = r"(?: {0,12}\d{1,7}(?:[\t→]|[:|] ?))?[-+]?[ \t]{0,200}+"
"""Before the text of a line may stand its number, as tools print it, and a diff's mark."""

_STRETCH = re.compile(r"[^\s._:/,=-]{8,}")
_LETTER_AND_DIGIT = re.compile(r"[A-Za-z][^\w]?\d|\d[^\w]?[A-Za-z]")
_CAPITALIZED = re.compile(r"[A-Z](?=[a-z]{0,3}[aeiouy])[a-z]{3,}")
_SHORT_HUMPS = re.compile(r"(?:[a-z]{1,2}[A-Z]{1,3}){4}")


class Secret(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int
    is_sure: bool = True
    """If not, it may be an ordinary value, which must not be masked in other places."""


def looks_random(value: str) -> bool:
    """It has a long stretch that is neither a word, nor words in camel case, nor a number."""
    return any(
        (_LETTER_AND_DIGIT.search(stretch) or _SHORT_HUMPS.search(stretch)) and not _is_phrase(stretch)
        for stretch in _STRETCH.findall(value)
    )


def _is_phrase(text: str) -> bool:
    words = _CAPITALIZED.findall(text)
    return len(words) >= 3 and sum(map(len, words)) >= 0.6 * len(text)
