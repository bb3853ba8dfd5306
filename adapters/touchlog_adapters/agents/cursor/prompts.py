"""Find the person's own words, and their time, in what Cursor sends to the model as a user message."""

import re
from datetime import datetime
from typing import NamedTuple

from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import Kind
from touchlog_adapters.pictures import with_picture
from touchlog_adapters.tags import inside

_OPENING_TAG = re.compile(r"\s*(?:\[Image\]\s*)*<([a-z_]+)(?: [^<>]*)?>")
_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?, 2[01]\d\d,\s\d\d?:\d\d\s[AP]M) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_MAX_WRAPPINGS = 8
_SUMMARY = "[Previous conversation summary]"


class Said(NamedTuple):
    kind: Kind
    text: str
    """Empty if all of the message was injected."""
    at: int | None
    name: str
    """What its key is made from. Stores hold those keys, so it must not change with how `text` is found."""
    attached: str = ""
    """The mark of a picture that came with the words. It is context, which stays out of the prompt."""


def user_message(adapter: Dialect, text: str) -> Said:
    start = _end_of_context(text)
    rest, at = text[start:], _time(text[:start])
    query = None if rest.lstrip().startswith(_SUMMARY) else inside("user_query", rest)
    if query is not None:
        return _query(adapter, query, "<image_files>" in text[:start], at)
    if rest.lstrip().startswith(_SUMMARY) or adapter.is_injected(rest):
        return Said("notice", rest.strip(), at, rest.strip())
    # The first releases of the CLI had no wrapper.
    injected = not rest.strip() or text.lstrip().startswith("<user_info>")
    typed = "" if injected else adapter.strip_tags(text)
    return Said("prompt", typed, at, typed)


def _query(adapter: Dialect, query: str, has_image: bool, at: int | None) -> Said:
    """A queued message is wrapped again, with or without its context, and perhaps more than once."""
    name = (_wrapped_in(query) or query).strip() or with_picture("", has_image)
    for _ in range(_MAX_WRAPPINGS):
        start = _end_of_context(query)
        if (inner := _wrapped_in(query[start:])) is None:
            break
        query, has_image = inner, has_image or "<image_files>" in query[:start]
    # What the person typed begins on a line of its own.
    if not query.startswith("\n") and adapter.is_injected(query):
        return Said("notice", query.strip(), at, name)
    words, mark = query.strip(), with_picture("", has_image)
    return Said("prompt", words, at, name, mark) if words else Said("prompt", mark, at, name)


def _wrapped_in(text: str) -> str | None:
    text = text.strip()
    is_wrapped = text.startswith("<user_query>") and text.endswith("</user_query>")
    return inside("user_query", text) if is_wrapped else None


def _end_of_context(text: str) -> int:
    """Pass over the elements before the query: an attached file can hold any tag."""
    position = 0
    while (tag := _OPENING_TAG.match(text, position)) and tag[1] != "user_query":
        closing = f"</{tag[1]}>"
        end = text.find(closing, tag.end())
        if end < 0:
            break
        position = end + len(closing)
    return position


def _time(context: str) -> int | None:
    if not (stamp := _TIMESTAMP.search(context)):
        return None
    month, rest, sign, hours, minutes = stamp.groups("")
    text = f"{month} {rest} {sign or '+'}{hours:0>2}{minutes:0>2}"
    try:
        return int(datetime.strptime(text, "%b %d, %Y, %I:%M %p %z").timestamp()) * 1000
    except ValueError:
        return None
