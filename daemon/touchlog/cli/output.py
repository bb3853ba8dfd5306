"""Data goes to stdout and all else to stderr. Nothing stored reaches either without `safe`.

The commands of `quick.py` print through this module, so it does not import click.
"""

import functools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from touchlog.text.json_text import json_parts
from touchlog.text.plain import UNSAFE, in_blocks, safe, safe_lines, shorten

_PIPED_CELL = 200
_MIN_WIDTH = 12
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}


class Column(NamedTuple):
    title: str
    colour: str | None = None
    give_way: int = 0
    """In a narrow terminal, columns with a higher number are cut first; with 0, never."""
    cut_left: bool = False
    """For paths, whose end matters most."""
    if_filled: bool = False
    """It is left out if all its cells are empty."""
    right: bool = False
    """For numbers, which line up at their ends."""


ORIGIN = Column("FROM", "cyan", if_filled=True)


def print_json(data: object, compact: bool = False) -> None:
    indent = 2 if sys.stdout.isatty() and not compact else None
    print_utf8(map(_escape_controls, in_blocks(json_parts(data, indent, ensure_ascii=False))))


def print_utf8(blocks: Iterable[str]) -> None:
    """For a file's format, which the terminal's encoding must not change."""
    sys.stdout.flush()
    sys.stdout.buffer.writelines(block.encode() for block in blocks)
    sys.stdout.buffer.flush()


def print_line(text: str = "", colour: str | None = None) -> None:
    print(paint(safe(text), colour if sys.stdout.isatty() else None), flush=True)


def note(message: str) -> None:
    print(paint(safe(message), "dim" if sys.stderr.isatty() else None), file=sys.stderr, flush=True)


def note_more(shown: int) -> None:
    note(f"There are more than these {shown}; `--limit 0` lists all.")


def paint(text: str, colour: str | None) -> str:
    """`colour` is a terminal colour, `dim` or `bold`. `click.echo` drops it again, except on a terminal."""
    if not colour or not text or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_STYLES[colour]}m{text}\x1b[0m"


def print_table(columns: Sequence[Column], rows: Sequence[Sequence[object]]) -> None:
    """One line per row, cut to fit a terminal. Piped, only long prose is cut."""
    cells = [[column.title for column in columns], *([safe(cell) for cell in row] for row in rows)]
    for row in cells:
        for n, column in enumerate(columns):
            if column.give_way and not column.cut_left:
                row[n] = shorten(row[n], _PIPED_CELL)
    widths = [max(_width(row[n]) for row in cells) for n in range(len(columns))]
    for n, column in enumerate(columns):
        if column.if_filled and not any(row[n] for row in cells[1:]):
            widths[n] = 0
    if is_terminal := sys.stdout.isatty():
        from shutil import get_terminal_size

        _squeeze(widths, columns, get_terminal_size().columns)
    lines = []
    for number, row in enumerate(cells):
        parts = []
        for cell, column, width in zip(row, columns, widths, strict=True):
            if width:
                cell = _cut(cell, width, column.cut_left)
                painted = paint(cell, column.colour if number else "dim") if is_terminal else cell
                gap = " " * (width - _width(cell))
                parts.append(gap + painted if column.right else painted + gap)
        lines.append("  ".join(parts).rstrip())
    print("\n".join(lines), flush=True)


def _escape_controls(json_text: str) -> str:
    if json_text.isascii() and "\x7f" not in json_text:
        return json_text
    return re.sub(UNSAFE, lambda match: f"\\u{ord(match[0]):04x}", json_text)


def _squeeze(widths: list[int], columns: Sequence[Column], available: int) -> None:
    """Narrow the widest columns that give way; if that is not enough, leave some out (width 0)."""
    flexible = [n for n, column in enumerate(columns) if column.give_way]
    while sum(width + 2 for width in widths if width) - 2 > available:
        shown = [n for n in flexible if widths[n]]
        if wide := [n for n in shown if widths[n] > _MIN_WIDTH]:
            widths[max(wide, key=lambda n: widths[n] * columns[n].give_way)] -= 1
        elif len(shown) > 1:
            widths[max(shown, key=lambda n: columns[n].give_way)] = 0
        else:
            widths[widths.index(max(widths))] -= 1


@functools.lru_cache(maxsize=256)  # a prompt stands in many rows, and each cell is measured three times
def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    others = (c for c in text if c > "\x7f")
    return len(text) + sum(-1 if combining(c) else east_asian_width(c) in "WF" for c in others)


def _cut(text: str, width: int, left: bool) -> str:
    if _width(text) <= width:
        return text
    text = text[-width:] if left else text[:width]
    while _width(text) >= width:
        text = text[1:] if left else text[:-1]
    return f"…{text}" if left else f"{text}…"


def coloured(diff: str) -> list[str]:
    lines = safe_lines(diff).removesuffix("\n").split("\n")
    return [paint(line, _DIFF_COLOURS.get(line[:1])) for line in lines]
