"""A file's bytes as lines, and back, without losing a byte."""

import stat
from collections.abc import Iterable, Sequence
from typing import NamedTuple

UNENDED = "\n"
"""Ends a last line that has no newline, and so tells it from one that has. No other line holds it."""

_BOM = "\ufeff"
_LINK = "\0\ud800"  # no bytes are decoded to this
# A file's name and mode are lines too, so that creating, renaming and `chmod` are changes like any other.
# The fences never change, and keep them apart from each other and from the text.
_FENCES = ("\0name", "\0mode", "\0text")
_NAME, _EXECUTABLE = "\0name=", "\0mode=executable"


class File(NamedTuple):
    """A file at one moment. None stands for one that does not exist."""

    name: str
    text: str
    """Decoded so that any bytes come back as they were."""
    is_executable: bool = False

    @classmethod
    def of(cls, name: str, data: bytes, mode: int) -> "File":
        """`mode` is as `stat` and git give it. The data of a symbolic link is where it leads."""
        text = data.decode(errors="surrogateescape")
        return cls(name, _LINK + text) if stat.S_ISLNK(mode) else cls(name, text, bool(mode & stat.S_IXUSR))

    @property
    def data(self) -> bytes:
        return self.text.removeprefix(_LINK).encode(errors="surrogateescape")

    @property
    def mode(self) -> int:
        """As git keeps it."""
        return stat.S_IFLNK if self.is_link else stat.S_IFREG | (0o755 if self.is_executable else 0o644)

    @property
    def is_link(self) -> bool:
        return self.text.startswith(_LINK)

    @property
    def is_binary(self) -> bool:
        return "\0" in self.text


def split(text: str) -> list[str]:
    """A binary file is one line, since nobody can merge its parts."""
    if "\0" in text:
        return [f"\0{text}{UNENDED}"]
    lines = text.split("\n")
    if rest := lines.pop():
        lines.append(rest + UNENDED)
    return lines


def joined(lines: Sequence[str]) -> str:
    text = "\n".join([*lines, ""])
    if text.count("\n") == len(lines):
        return text
    text = "\n".join(line.removesuffix(UNENDED) for line in lines).removeprefix("\0")
    return text if lines[-1].endswith(UNENDED) else f"{text}\n"


def lines_for(file: File | None) -> list[str]:
    """What the weave holds of a file."""
    above_name, above_mode, above_text = _FENCES
    if file is None:
        return list(_FENCES)
    mode = [_EXECUTABLE] if file.is_executable else []
    return [above_name, _NAME + file.name, above_mode, *mode, above_text, *split(file.text)]


def file_of(lines: list[str]) -> File | None:
    """The reverse of `lines_for`. Text without a name gives a file whose name is empty."""
    start = text_start(lines)
    names = [name for line in lines[:start] if (name := name_in(line))]
    if not names and start == len(lines):
        return None
    return File(names[-1] if names else "", joined(lines[start:]), _EXECUTABLE in lines[:start])


def text_start(lines: list[str]) -> int:
    return lines.index(_FENCES[-1]) + 1


def name_in(line: str) -> str | None:
    return line.removeprefix(_NAME) if line.startswith(_NAME) and is_header(line) else None


def is_header(line: str) -> bool:
    """Whether it stands for the file's name or mode."""
    return line.startswith("\0") and not line.endswith(UNENDED)


def is_text(line: str) -> bool:
    """Whether it is a line that people count: no header, and no binary file."""
    return not line.startswith("\0")


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def plain(text: str) -> str:
    """As several agents hold a file while they edit it, and as they then record it."""
    text = text.removeprefix(_BOM)
    return text.replace("\r\n", "\n") if "\r" in text else text  # one character is found far sooner


def restyled(text: str, models: Iterable[str | None]) -> str:
    """Give a text that was recorded plain the line endings and byte order mark that the file really has.

    Each line is spelled as in the first model that has it. Other lines end as most of the first model's do.
    """
    known = [model for model in models if model]
    if all(model == plain(model) for model in known) or "\r\n" in text:
        return text
    spelled = {
        plain(f"{line}\n"): line.removeprefix(_BOM)
        for model in reversed(known)
        for line in model.split("\n")[:-1]
    }
    usual = "\r" if known[0].count("\r\n") * 2 > known[0].count("\n") else ""
    *lines, rest = text.removeprefix(_BOM).split("\n")
    mark = _BOM if text and _BOM in (text[0], known[0][0]) else ""
    return mark + "".join(spelled.get(f"{line}\n", line + usual) + "\n" for line in lines) + rest
