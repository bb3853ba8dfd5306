"""Remove the text that an agent injects into messages."""

import re
from collections.abc import Sequence

from touchlog_adapters.spec import TagPattern

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")


class TagStripper:
    """Takes time linear in the text, provided that the regular expressions do."""

    def __init__(self, tags: Sequence[str | TagPattern]) -> None:
        names = "|".join(re.escape(tag) for tag in tags if isinstance(tag, str))
        self._tag = re.compile(rf"<(/?)({names})(?:\s[^<>]*|/)?>") if names else None
        self._patterns = [re.compile(tag.regex, re.DOTALL) for tag in tags if isinstance(tag, TagPattern)]

    def strip(self, text: str) -> str:
        if self._tag and "<" in text:
            text = _without(text, _elements(self._tag, text))
        for pattern in self._patterns:
            text = pattern.sub("", text)
        return text.strip()


def is_slash_command(text: str) -> bool:
    """Whether what was typed begins with a command's name, and not with a path."""
    return _SLASH_COMMAND.match(text) is not None


def inside(tag: str, text: str) -> str | None:
    """Return what stands between the first `<tag>` and the last `</tag>`."""
    start, end = text.find(f"<{tag}>"), text.rfind(f"</{tag}>")
    return text[start + len(tag) + 2 : end] if 0 <= start < end else None


def _elements(tag: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    """Find whole elements. A tag that is never closed, or is quoted in backticks, is someone's words."""
    opened: dict[str, list[int]] = {}
    spans = []
    for match in tag.finditer(text):
        starts = opened.setdefault(match[2], [])
        if match[1]:
            if starts:
                spans.append((starts.pop(), match.end()))
        elif not _quoted(text, match.start()):
            if match[0].endswith("/>"):
                spans.append(match.span())
            else:
                starts.append(match.start())
    return sorted(spans)


def _quoted(text: str, at: int) -> bool:
    """Whether a backtick that opens a code span stands just before."""
    return text[at - 1 : at] == "`" and (at == 1 or text[at - 2] in " \n\t(")


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    return "".join(kept) + text[position:]
