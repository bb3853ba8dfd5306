"""Times as people type them."""

import re
from datetime import date, datetime, time, timedelta

TIME_FORMS = "30m, 2h, 7d, 2w, today, yesterday, 2026-03-02 or 2026-03-02T09:30"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = r"(\d{1,6}(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?"


def parse_time(text: str, end: bool = False) -> int | None:
    """Return milliseconds since the epoch. Without a zone it is local time; `end` takes a day's end."""
    text = text.strip()
    word = text.lower()
    try:
        if age := re.fullmatch(_AGE, "0s" if word == "now" else word):
            return round((datetime.now().timestamp() - float(age[1]) * _SECONDS[age[2][0]]) * 1000)
        if word in ("today", "yesterday"):
            text = (date.today() - timedelta(days=word == "yesterday")).isoformat()
        if re.fullmatch(r"\d{4}-?\d\d-?\d\d", text):
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days=end), time())
        else:
            moment = datetime.fromisoformat(text)
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return None
