"""As much of protobuf's wire format as it takes to pick fields out of a message that has no schema.

A field is named by its number, after the numbers of the messages that it lies in.
"""

import re
from collections.abc import Iterator

_VARINT = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")
_FIXED_SIZES = {1: 8, 5: 4}


def fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Yield the numbers and the byte strings of a message, as far as it can be read."""
    position = 0
    while tag := _VARINT.match(data, position):
        field, wire_type = divmod(_value(tag[0]), 8)
        if wire_type in _FIXED_SIZES:
            position = tag.end() + _FIXED_SIZES[wire_type]
            continue
        if wire_type not in (0, 2) or not (varint := _VARINT.match(data, tag.end())):
            return
        value = _value(varint[0])
        position = varint.end() + (value if wire_type == 2 else 0)
        if position > len(data):
            return
        yield field, data[varint.end() : position] if wire_type == 2 else value


def message(data: bytes, *path: int) -> bytes:
    for wanted in path:
        data = next(
            (value for field, value in fields(data) if field == wanted and isinstance(value, bytes)), b""
        )
    return data


def text(data: bytes, *path: int) -> str | None:
    return message(data, *path).decode(errors="replace") or None


def number(data: bytes, *path: int) -> int:
    values = fields(message(data, *path[:-1]))
    return next((value for field, value in values if field == path[-1] and isinstance(value, int)), 0)


def _value(varint: bytes) -> int:
    return sum((byte & 0x7F) << 7 * n for n, byte in enumerate(varint))
