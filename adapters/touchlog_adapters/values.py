"""Take typed values out of records whose shape cannot be trusted."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

_MILLISECOND = timedelta(milliseconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC) - _MILLISECOND / 2  # so that dividing rounds
_YEAR_2200 = 7_258_118_400_000


def as_text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_number(value: object) -> float | None:
    """Some gateways, and programs that rewrite a transcript, save numbers as text."""
    try:
        return msgspec.convert(value.strip() if isinstance(value, str) else value, float, strict=False)
    except msgspec.ValidationError:
        return None


def as_count(value: object) -> int:
    if type(value) is int:
        return value if 0 <= value < 2**40 else 0
    number = as_number(value) if value else None
    return as_count(int(number)) if number and number.is_integer() else 0


def as_time(value: object) -> int | None:
    """Milliseconds since the epoch, from those or from ISO 8601 (UTC unless it says otherwise)."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        at = ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND
        return at if 0 < at < _YEAR_2200 else None
    return int(value) if isinstance(value, int | float) and 0 < value < _YEAR_2200 else None


def joined_text(content: object) -> str:
    """The text of a message's content: a string, or a list of blocks of which some have `text`."""
    if isinstance(content, str):
        return content
    texts = [block.get("text") for block in as_list(content) if isinstance(block, dict)]
    return "\n".join([text for text in texts if isinstance(text, str)])


def first_of(arguments: object, keys: list[str]) -> Any:
    """The value of the first key that a call's input has. Input that is a bare string is the key `input`."""
    if isinstance(arguments, dict):
        for key in keys:
            if arguments.get(key) is not None:
                return arguments[key]
    elif "input" in keys:
        return arguments
    return None
