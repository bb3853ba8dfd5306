"""The list of messages in a root of the CLI's store, which is protobuf."""

import re

from touchlog_adapters import protobuf

_ID_SIZE = 32
_ID_FIELD_SIZE = 34
# A chat has a root for each of its messages, so the ids at the start are not decoded one by one.
_RUN_OF_IDS = re.compile(rb"(?:\x0a\x20.{32})+", re.DOTALL)


def listed_ids(data: bytes) -> list[bytes]:
    """Return the 32-byte values of field 1, as far as the data can be read."""
    end = run.end() if (run := _RUN_OF_IDS.match(data)) else 0
    ids = [data[stop - _ID_SIZE : stop] for stop in range(_ID_FIELD_SIZE, end + 1, _ID_FIELD_SIZE)]
    later = (value for field, value in protobuf.fields(data[end:]) if field == 1)
    return ids + [value for value in later if isinstance(value, bytes) and len(value) == _ID_SIZE]
