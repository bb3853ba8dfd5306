"""A file's bytes as lines, and back, without losing a byte."""

from collections.abc import Iterable

NO_NEWLINE = "\n"
"""Stands after the last line if that has no newline. No real line can be equal to it."""

_BOM = "\ufeff"


def decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def split(text: str) -> list[str]:
    *lines, rest = text.split("\n")
    return [*lines, rest, NO_NEWLINE] if rest else lines


def joined(lines: list[str]) -> str:
    text = "\n".join([*(filter(NO_NEWLINE.__ne__, lines) if NO_NEWLINE in lines else lines), ""])
    return text[:-1] if lines[-1:] == [NO_NEWLINE] else text


def plain(text: str) -> str:
    """As several agents hold a file while they edit it, and as they then record it."""
    return text.removeprefix(_BOM).replace("\r\n", "\n")


def restyled(text: str, models: Iterable[str | None]) -> str:
    """Give a text that was recorded plain the line endings and byte order mark that the file really has.

    Each line is spelled as in the first model that has it. Other lines end as most of the first model's do.
    """
    known = [model for model in models if model]
    if "\r\n" in text or all(model == plain(model) for model in known):
        return text
    spelled = {
        plain(f"{line}\n"): line.removeprefix(_BOM)
        for model in reversed(known)
        for line in model.split("\n")[:-1]
    }
    usual = "\r" if known[0].count("\r\n") * 2 > known[0].count("\n") else ""
    *lines, rest = text.removeprefix(_BOM).split("\n")
    mark = _BOM if text and _BOM in (text[0], known[0][0]) else ""
    return mark + "".join(f"{spelled.get(f'{line}{NO_NEWLINE}', line + usual)}\n" for line in lines) + rest
