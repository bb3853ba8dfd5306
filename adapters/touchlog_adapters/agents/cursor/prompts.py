"""Find the person's own words, and their time, in what Cursor sends to the model as a user message."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import IMAGE_ONLY, Kind
from touchlog_adapters.tags import inside

_OPENING_TAG = re.compile(r"\s*(?:\[Image\]\s*)*<([a-z_]+)(?: [^<>]*)?>")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (?P<month>\w{3})\w* (?P<day>\d\d?), (?P<year>2[01]\d\d),\s"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)\s(?P<half>[AP])M "
    r"\(UTC(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::(?P<minutes>\d\d))?)?\)"
)
_SUMMARY = "[Previous conversation summary]"


class Said(NamedTuple):
    kind: Kind
    text: str
    """Empty if all of the message was injected."""
    at: int | None


def user_message(adapter: Dialect, text: str) -> Said:
    start = _end_of_context(text)
    rest, at = text[start:], _time(text[:start])
    if rest.lstrip().startswith(_SUMMARY):
        return Said("notice", rest.strip(), at)
    query = inside("user_query", rest)
    if query is not None:
        if query.strip().startswith("<user_query>") and query.strip().endswith("</user_query>"):
            query = inside("user_query", query) or ""  # a queued message is wrapped again
        # What the person typed begins on a line of its own.
        if not query.startswith("\n") and adapter.is_injected(query):
            return Said("notice", query.strip(), at)
        return Said("prompt", query.strip() or (IMAGE_ONLY if "<image_files>" in text[:start] else ""), at)
    if adapter.is_injected(rest):
        return Said("notice", rest.strip(), at)
    # The first releases of the CLI had no wrapper.
    injected = not rest.strip() or text.lstrip().startswith("<user_info>")
    return Said("prompt", "" if injected else adapter.strip_tags(text), at)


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
    hour = int(stamp["hour"]) % 12 + (12 if stamp["half"] == "P" else 0)
    try:
        month = _MONTHS.index(stamp["month"]) + 1
        local = datetime(int(stamp["year"]), month, int(stamp["day"]), hour, int(stamp["minute"]), tzinfo=UTC)
    except ValueError:
        return None
    offset = timedelta(hours=int(stamp["hours"] or 0), minutes=int(stamp["minutes"] or 0))
    return int((local + offset if stamp["sign"] == "-" else local - offset).timestamp()) * 1000
