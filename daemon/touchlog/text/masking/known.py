"""Values that are known to be secrets, to be masked wherever else they stand."""

import base64
import json
import re
from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

from touchlog.text.masking.found import MASK, Secret, looks_random
from touchlog.text.masking.names import Hint, hint_of, words_of

_SHORTEST, _LONGEST = 6, 4000
_SHORTEST_PART = 3
_FEW = 200  # for more values, it is quicker to look up each place of the text
# A default or a stand-in is made only of such words. Masked everywhere, it would hide prose and code.
_ORDINARY = """a abc access admin an api app auth bad bar basic baz bearer change changeit changeme client
    correct credential credentials database db default demo dev development docker dummy empty env example
    expired fake false foo from git github guest here hidden in invalid is it key local localhost me minio
    minioadmin missing mock mongo my mysql new no none not null old omit or origin pass passwd password
    placeholder postgres postgresql private prod production public rabbitmq real redacted redis refresh
    replace required root same sample secret secrets set sk some string super test testing the this todo
    token true undefined unset user username valid value wrong x xxx xxxx xxxxx your include"""
_ORDINARY_WORDS = frozenset(_ORDINARY.split())


class KnownValues:
    def __init__(self) -> None:
        self._sorted: list[str] = []
        self._lengths: dict[str, set[int]] = {}
        """By the values' first characters, which thousands of keys can share."""

    def __len__(self) -> int:
        return len(self._sorted)

    def add(self, value: str) -> None:
        for form in _forms(value) if _is_distinctive(value) else ():
            if self._first_from(form) != form:
                insort(self._sorted, form)
                self._lengths.setdefault(form[:_SHORTEST], set()).add(len(form))

    def places_in(self, text: str) -> Iterator[Secret]:
        for at in self._starts_in(text):
            for length in self._lengths[text[at : at + _SHORTEST]]:
                value = text[at : (end := at + length)]
                if len(value) == length and self._first_from(value) == value:
                    is_inside_word = text[at - 1 : at].isalpha() or text[end : end + 1].isalpha()
                    if not (value.isalpha() and is_inside_word and text[at - 2 : at - 1] not in ("\\", "-")):
                        yield Secret(at, end)

    def cut_off_in(self, text: str) -> Iterator[Secret]:
        """The beginning of a value, with which the text ends."""
        for at in range(len(text) - _SHORTEST_PART + 1) if self._sorted else ():
            if self._first_from(text[at:]).startswith(text[at:]):
                yield Secret(at, len(text))

    def _first_from(self, text: str) -> str:
        index = bisect_left(self._sorted, text)
        return self._sorted[index] if index < len(self._sorted) else ""

    def _starts_in(self, text: str) -> Iterator[int]:
        if len(self._lengths) > _FEW:
            yield from (at for at in range(len(text)) if text[at : at + _SHORTEST] in self._lengths)
            return
        for start in self._lengths:
            at = -1
            while (at := text.find(start, at + 1)) >= 0:
                yield at


def _is_distinctive(value: str) -> bool:
    if (
        not _SHORTEST <= len(value) <= _LONGEST
        or MASK in value
        or re.search(r"\$[{(]|\.\.\.|…|^[$<~]", value)
    ):
        return False
    words = {word for word in words_of(value) if not word.isdigit()}
    if not words:
        return len(set(value)) > 3 and not "1234567890".startswith(value)
    is_name = (
        value.isidentifier()
        and hint_of(value) > Hint.WEAK
        and not looks_random(value)
        and not re.search(r"\d", value)
    )
    return not is_name and not words <= _ORDINARY_WORDS


def _forms(value: str) -> set[str]:
    """As it is written in JSON, in a URL and in base64, and what it stands for if it is so written."""
    plain = {value, unquote(value)}
    with suppress(ValueError):
        decoded = base64.b64decode(value, validate=True).decode("ascii").strip()
        if decoded.isprintable() and _is_distinctive(decoded):
            plain.add(decoded)
    forms = set(plain)
    for text in plain:
        data = text.encode(errors="replace")
        forms |= {json.dumps(text)[1:-1], quote(data, safe=""), base64.b64encode(data).decode().rstrip("=")}
    return {form for form in forms if len(form) >= _SHORTEST}
