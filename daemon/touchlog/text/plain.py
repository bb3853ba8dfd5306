"""Make text fit for the store, and text, times and paths fit for a person's eyes."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

# C0 and C1 controls, line separators, the marks that reorder text, and lone surrogates.
UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
SHORT_ID = 8
CUT = r"(?m)^\[… \d+ characters left out …\]$"
_COLOUR = "\x1b\\[[0-9;]*m"


def safe_lines(text: object) -> str:
    """Text that cannot control a terminal. It keeps its newlines and tabs."""
    text = "" if text is None else str(text)
    if text.isprintable():
        return text
    return re.sub(UNSAFE, "\ufffd", re.sub(_COLOUR, "", text).replace("\r\n", "\n"))


def safe(text: object) -> str:
    """The same, on one line."""
    text = safe_lines(text)
    return text if text.isprintable() else re.sub(r"[\n\t]\s*", " ", text)


def storable(text: str) -> str:
    """SQLite refuses lone surrogates, which undecodable file names hold too, and stops reading at a NUL."""
    try:
        return text.replace("\0", "") if 0 in text.encode() else text
    except UnicodeEncodeError:
        return storable(re.sub("[\ud800-\udfff]", "\ufffd", text))


def both_ends(text: str, length: int) -> str:
    """About `length` characters, with a line in the middle that `CUT` matches."""
    if len(text) <= length:
        return text
    head, left_out = length // 2, len(text) - length
    return f"{text[:head]}\n[… {left_out} characters left out …]\n{text[head + left_out :]}"


def in_blocks(parts: Iterable[str], size: int = 2**16) -> Iterator[str]:
    """Join small parts into blocks that are worth a write."""
    block, length = [], 0
    for part in parts:
        block.append(part)
        if (length := length + len(part)) >= size:
            yield "".join(block)
            block, length = [], 0
    yield "".join(block)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)] + "…"


def short_path(path: str | None, base: str | None = None) -> str:
    """Relative to `base` if it lies below it, else with `~` for the home folder."""
    if not path:
        return ""
    if base and base != "/" and path.startswith(f"{base}/"):
        return path[len(base) + 1 :]
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if home != "/" and f"{path}/".startswith(f"{home}/") else path


def exact_time(milliseconds: int) -> str:
    """In local time, as `--at` takes it."""
    return datetime.fromtimestamp(milliseconds / 1000).isoformat(timespec="milliseconds")


def local_time(iso: str | None, seconds: bool = False) -> str:
    form = "%Y-%m-%d %H:%M:%S" if seconds else "%Y-%m-%d %H:%M"
    return datetime.fromisoformat(iso).astimezone().strftime(form) if iso else ""


def iso_time(milliseconds: float | None) -> str | None:
    """As the SQL views write it."""
    if milliseconds is None:
        return None
    moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size * (2 if unit != "m" else 1):
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


def ago(iso: str | None) -> str:
    if not iso:
        return "never"
    return f"{duration((datetime.now(UTC) - datetime.fromisoformat(iso)).total_seconds())} ago"


def byte_size(size: float) -> str:
    for unit, step in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= step:
            return f"{size / step:.1f} {unit}"
    return f"{size:.0f} B"


def counted(number: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith(("ch", "s")) else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def fence_for(text: str) -> str:
    """The backticks for a Markdown code block that nothing in the text can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(3, longest + 1)
