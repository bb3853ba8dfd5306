"""Write JSON a part at a time, so that a long answer is never in memory as a whole."""

import json
from collections.abc import Iterator

from touchlog.model import as_json

_AT_ONCE = 50  # rows of a list, since starting the encoder takes as long as a row


def json_parts(data: object, indent: int | None = None, ensure_ascii: bool = True) -> Iterator[str]:
    """Together they are what `json.dumps` gives, and a newline.

    A list comes item by item. So does an iterator, which may be the data or a field of it.
    """
    encode = json.JSONEncoder(indent=indent, ensure_ascii=ensure_ascii).encode

    def new_line(depth: int) -> str:
        return "\n" + " " * indent * depth if indent else ""

    def parts(value: object, depth: int) -> Iterator[str]:
        if not indent and isinstance(value, list) and value and isinstance(value[0], tuple | dict):
            for start in range(0, len(value), _AT_ONCE):
                yield (", " if start else "[") + encode(as_json(value[start : start + _AT_ONCE]))[1:-1]
            yield "]"
            return
        if isinstance(value, list | Iterator):
            brackets, members = "[]", (("", item) for item in value)
        elif isinstance(value, dict):
            brackets, members = "{}", ((f"{encode(name)}: ", item) for name, item in value.items())
        else:
            yield encode(as_json(value)).replace("\n", new_line(depth))
            return
        yield brackets[0]
        separator = ""
        for label, member in members:
            yield separator + new_line(depth + 1) + label
            yield from parts(member, depth + 1)
            separator = "," if indent else ", "
        yield (new_line(depth) if separator else "") + brackets[1]

    yield from parts(data, 0)
    yield "\n"
