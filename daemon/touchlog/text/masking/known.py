"""Values that are known to be secrets, to be masked wherever else they stand."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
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
        self._by_start: dict[str, set[str]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_start.values()))

    def add(self, value: str) -> None:
        for form in _forms(value) if _is_distinctive(value) else ():
            self._by_start.setdefault(form[:_SHORTEST], set()).add(form)

    def places_in(self, text: str) -> Iterator[Secret]:
        for start in self._starts_in(text):
            for value in self._by_start[start]:
                at = text.find(value)
                while at >= 0:
                    end = at + len(value)
                    is_inside_word = text[at - 1 : at].isalpha() or text[end : end + 1].isalpha()
                    if not (value.isalpha() and is_inside_word and text[at - 2 : at - 1] not in ("\\", "-")):
                        yield Secret(at, end)
                    at = text.find(value, end)

    def cut_off_in(self, text: str) -> Iterator[Secret]:
        """The beginning of a value, with which the text ends."""
        for values in self._by_start.values():
            for value in values:
                at = max(len(text) - len(value), 0)
                while (at := text.find(value[:_SHORTEST_PART], at) + 1) > 0:
                    if value.startswith(text[at - 1 :]):
                        yield Secret(at - 1, len(text))

    def _starts_in(self, text: str) -> Iterable[str]:
        if len(self._by_start) <= _FEW:
            return [start for start in self._by_start if start in text]
        return self._by_start.keys() & (text[at : at + _SHORTEST] for at in range(len(text)))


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
