"""JSON as agents really write it: with NULs, halves of emoji, and records that were cut short."""

import json
import re
from typing import Any

import msgspec

_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_SURROGATE = re.compile("[\ud800-\udfff]")
_FIRST_KEY = re.compile(r'\{\s*"([^"]{1,100})"')
_SPACE = re.compile(r"[\s\ufeff]*")
_STRING_OR_BRACKET = re.compile(r'"(?>(?:[^"\\]++|\\.)*)(")?|[][{}]', re.DOTALL)
_MAX_DEPTH = 100
_HOPELESS_DEPTH = 100_000
_SEARCH_BUDGET = 200_000_000  # characters; a failed attempt costs up to the length of the line


class Nesting:
    """Follows the brackets of one value that comes line by line, to tell when it is worth decoding."""

    def __init__(self) -> None:
        self._depth, self._is_in_string, self._has_ended = 0, False, False

    def ends_in(self, line: bytes) -> bool:
        if self._has_ended:
            return False
        text = line.replace(b"\0", b"").decode("latin-1")
        for token in _STRING_OR_BRACKET.finditer(f'"{text}' if self._is_in_string else text):
            self._is_in_string = token[0].startswith('"') and not token[1]
            self._depth += (token[0] in "[{") - (token[0] in "]}")
            if not self._depth:
                self._has_ended = True
                break
        return self._has_ended


def loads(data: bytes | str) -> Any:
    """Decode one JSON value, repairing what can be repaired. Raises ValueError."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        return msgspec.json.decode(mend(data))


def value_in(text: object) -> Any:
    """What a string holds as JSON. Anything else, such as JSON that was cut, is returned as it is."""
    try:
        return loads(text) if isinstance(text, str) else text
    except ValueError:
        return text


def mend(data: bytes | str) -> bytes:
    """Return one JSON value in a form that strict decoders accept."""
    text = decoded(data)
    try:
        return _strict(_LENIENT.decode(text))
    except RecursionError:
        return _strict(_LENIENT.decode(_pruned(text)))


def salvage(line: bytes) -> tuple[list[bytes], bool]:
    """Return the whole records in a damaged line, and whether anything else was in it."""
    text = decoded(line)
    records, end = _run_of_records(text, 0)
    if end == len(text):
        return [_strict(record) for record in records], False
    return [_strict(record) for record in records + _records_after_a_cut(text, end)], True


def _pruned(text: str) -> str:
    """Put null for what is nested too deeply to decode, so that one value does not cost a whole document."""
    kept, depth, position = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == _MAX_DEPTH + 1 and token[0] in "[{":
            kept += [text[position : token.start()], "null"]
            position = len(text)
        elif depth == _MAX_DEPTH and token[0] in "]}":
            position = token.end()
        elif depth > _HOPELESS_DEPTH:
            raise ValueError("nested too deeply")
    return "".join(kept) + text[position:]


def _run_of_records(text: str, position: int) -> tuple[list[dict[str, Any]], int]:
    records = []
    while text.startswith("{", position):
        try:
            record, position = _LENIENT.raw_decode(text, position)
        except ValueError:
            break
        records.append(record)
        if space := _SPACE.match(text, position):
            position = space.end()
    return records, position


def _records_after_a_cut(text: str, cut_record: int) -> list[dict[str, Any]]:
    """Find records that were appended to a cut one, without mistaking its inner objects for them."""
    first_key = _FIRST_KEY.match(text, cut_record)
    position = cut_record + 1
    for _ in range(max(3, min(2000, _SEARCH_BUDGET // len(text)))):
        position = text.find('{"', position)
        if position < 0:
            break
        records, end = _run_of_records(text, position)
        if end == len(text):
            key = first_key[1] if first_key else None
            return [record for record in records if "timestamp" in record or _only_like(record, key)]
        position = max(end, position + 1)
    return []


def _only_like(record: dict[str, Any], first_key: str | None) -> bool:
    """Records without a time begin as the cut one did. `type` says nothing: inner objects have it too."""
    return first_key != "type" and next(iter(record), None) == first_key


def decoded(data: bytes | str) -> str:
    """JSON as text, without a byte order mark or what a crash leaves around it."""
    if isinstance(data, bytes):
        data = data.lstrip(b"\0")  # a crash leaves them in place of the lines that it lost
        data = data.decode(json.detect_encoding(data), "replace")
    return data.replace("\0", "").lstrip("\ufeff \t\r\n").rstrip(" \t\r\n\x1a")


def _strict(value: Any) -> bytes:
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()
