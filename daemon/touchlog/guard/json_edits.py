"""Change a JSON file as a person would: all other text stays, with its comments, order and indentation."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from touchlog.model import Json

Keys = tuple[str | int, ...]
"""The way from the top of a document to one of its values."""

_STRING_OR_COMMENT = re.compile(r'("(?>(?:[^"\\\n]|\\.)*)")|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    """Where a member of an object, or an element of a list, stands in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class Document:
    """Raises ValueError for text that is no JSON object. Comments and a byte order mark are allowed."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._set(text if _blanked(text).strip() else f"{text}{{}}{self._newline}")
        indented = re.search(r'(?m)^([ \t]+)"', self._plain)
        self._step = indented[1] if indented else "  "

    def value_at(self, keys: Keys) -> Any:
        value: Any = self.data
        for key in keys:
            value = value[key]
        return value

    def find(self, is_wanted: Callable[[str], bool]) -> list[Keys]:
        """The way to each such string."""
        return list(_found(self.data, (), is_wanted))

    def merge(self, addition: Json, keys: Keys = ()) -> None:
        """Objects are merged and lists extended. A plain value that is already there stays."""
        for key, value in addition.items():
            present = self.value_at(keys)
            if key not in present:
                self._append(keys, value, key)
            elif isinstance(value, dict | list) and type(present[key]) is not type(value):
                raise ValueError(f"`{key}` is not {'a list' if isinstance(value, list) else 'an object'}")
            elif isinstance(value, dict):
                self.merge(value, (*keys, key))
            elif isinstance(value, list):
                for element in value:
                    self._append((*keys, key), element)

    def remove(self, keys: Keys) -> None:
        """The item goes with one comma, and with the white space before it."""
        opening = self._start_of(keys[:-1])
        items = self._items(opening)
        n = max(n for n, item in enumerate(items) if item.key == keys[-1])
        text, item = self.text, items[n]
        start, end = len(text[: item.start].rstrip()), item.end
        if text[start - 1] != self._plain[start - 1] and text[end:].lstrip(" \t,")[:1] not in "\r\n":
            start = item.start  # what follows must not end up in the comment above
        cuts = [(start, end)]
        if len(items) > 1:
            comma = self._plain.index(",", items[min(n, len(items) - 2)].end)
            cuts.append((comma, comma + 1))
        elif not text[opening + 1 : start].strip():
            cuts = [(start, len(text) - len(text[end:].lstrip()))]
        for first, last in sorted(cuts, reverse=True):
            text = text[:first] + text[last:]
        self._set(text)

    def _append(self, keys: Keys, value: object, key: str | None = None) -> None:
        text, opening = self.text, self._start_of(keys)
        items = self._items(opening)
        closing = _DECODER.raw_decode(self._plain, opening)[1] - 1
        name = "" if key is None else f"{json.dumps(key)}: "
        last = items[-1].end if items else opening + 1
        comma = "," if items else ""
        if "\n" not in text[opening:closing] and (items or "\n" not in text.strip()) and self.data:
            self._set(f"{text[:last]}{comma and ', '}{name}{json.dumps(value)}{text[last:]}")
            return
        outer = self._indent_at(opening)
        is_on_own_line = items and "\n" in text[opening : items[-1].start]
        indent = self._indent_at(items[-1].start) if is_on_own_line else outer + self._step
        lines = f"\n{name}{json.dumps(value, indent=self._step)}".replace("\n", self._newline + indent)
        end = len(text[:closing].rstrip())  # a comment after the last item stays beside that
        before_closing = text[end:closing] if items or "\n" in text[end:closing] else self._newline + outer
        self._set(text[:last] + comma + text[last:end] + lines + before_closing + text[closing:])

    def _set(self, text: str) -> None:
        self.text, self._plain = text, _blanked(text)
        try:
            self.data: Json = json.loads(self._plain)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON ({error})") from None
        if not isinstance(self.data, dict):
            raise ValueError("it holds no JSON object")

    def _start_of(self, keys: Keys) -> int:
        """Of two members with one name the last counts, as it does for the agents."""
        start = self._plain.index("{")
        for key in keys:
            start = {item.key: item.value_start for item in self._items(start)}[key]
        return start

    def _items(self, opening: int) -> list[_Item]:
        items: list[_Item] = []
        start = self._skip(opening + 1)
        while self._plain[start] not in "]}":
            key, value_start = len(items), start
            if self._plain[opening] == "{":
                key, after = _DECODER.raw_decode(self._plain, start)
                value_start = self._skip(after)
            items.append(_Item(key, start, value_start, _DECODER.raw_decode(self._plain, value_start)[1]))
            start = self._skip(items[-1].end)
        return items

    def _skip(self, position: int) -> int:
        gap = _GAP.match(self._plain, position)
        return gap.end() if gap else position

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line.removesuffix(line.lstrip(" \t"))


def _blanked(text: str) -> str:
    """Plain JSON, in which every value has the position that it has in the text."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)


def _found(value: object, keys: Keys, is_wanted: Callable[[str], bool]) -> Iterator[Keys]:
    if isinstance(value, str) and is_wanted(value):
        yield keys
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _found(item, (*keys, key), is_wanted)
