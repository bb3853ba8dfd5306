"""As much of protobuf's wire format as it takes to list the messages of a root in the CLI's store."""

import re

_ID_FIELD = b"\x0a\x20"  # field 1, of 32 bytes
_ID_FIELD_SIZE = 34
_RUN_OF_IDS = re.compile(rb"(?:\x0a\x20.{32})+", re.DOTALL)
_VARINT = re.compile(rb"[\x80-\xff]{0,9}[\x00-\x7f]")
_FIXED_SIZES = {1: 8, 5: 4}


def listed_ids(data: bytes) -> list[bytes]:
    """Return the 32-byte values of field 1, as far as the data can be read."""
    ids: list[bytes] = []
    position: int | None = 0
    while position is not None and position < len(data):
        if run := _RUN_OF_IDS.match(data, position):
            starts = range(position, run.end(), _ID_FIELD_SIZE)
            ids += [data[start + len(_ID_FIELD) : start + _ID_FIELD_SIZE] for start in starts]
            position = run.end()
        else:
            position = _end_of_field(data, position)
    return ids


def _end_of_field(data: bytes, position: int) -> int | None:
    if not (tag := _VARINT.match(data, position)):
        return None
    wire_type = tag[0][0] & 7
    if wire_type in _FIXED_SIZES:
        return tag.end() + _FIXED_SIZES[wire_type]
    if wire_type not in (0, 2) or not (number := _VARINT.match(data, tag.end())):
        return None
    value = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(number[0]))
    return number.end() + (value if wire_type == 2 else 0)
