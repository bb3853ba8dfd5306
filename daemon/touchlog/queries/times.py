"""Times as people type them."""

import re
from datetime import date, datetime, time, timedelta

TIME_FORMS = "30m, 2h, 7d, 2w, 6mo, today, yesterday, 2026-03-02 or 2026-03-02T09:30"

_DAY = 86400
_UNITS = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": 60,
    "h|hours?": 3600,
    "d|days?": _DAY,
    "w|weeks?": 7 * _DAY,
    "mo|months?": 30 * _DAY,
    "y|years?": 365 * _DAY,
}


def parse_time(text: str, end: bool = False) -> int | None:
    """Return milliseconds since the epoch. Without a zone it is local time; `end` takes a day's end."""
    text = text.strip()
    word = text.lower()
    try:
        if age := re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([a-z]+)(?: ago)?", "0s" if word == "now" else word):
            unit = next((seconds for names, seconds in _UNITS.items() if re.fullmatch(names, age[2])), None)
            return unit and round((datetime.now().timestamp() - float(age[1]) * unit) * 1000)
        if word in ("today", "yesterday"):
            text = (date.today() - timedelta(days=word == "yesterday")).isoformat()
        if re.fullmatch(r"\d{4}-?\d\d-?\d\d", text):
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days=end), time())
        else:
            moment = datetime.fromisoformat(text)
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return None
