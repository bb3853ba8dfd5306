"""`touchlog logs`."""

import itertools
import os
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import click

from touchlog.cli.output import note, paint
from touchlog.settings import locations
from touchlog.text.plain import safe

_LINE = re.compile(r"(\S+ \S+) (\[(\w+) *\]) (.*?)((?: \w+=.*)?)")
_FIELD = re.compile(r""" (\w+=)('[^']*'|"[^"]*"|\S*)""")
_FIELD_COLOURS = {"agent=": "blue", "path=": "bold", "restore=": "cyan"}
_FIELD_COLOURS |= dict.fromkeys(("session=", "turn=", "by="), "yellow")
_COLOURS = {"debug": "dim", "info": "green", "warning": "yellow", "error": "red"}


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing new lines, also across rotations.")
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0, 10**12),
    default=50,
    metavar="N",
    help="The last N lines; 0 for all.",
)
@click.option("--path", "only_path", is_flag=True, help="Print where the log file is.")
def logs(follow: bool, limit: int, only_path: bool) -> None:
    """Show the end of the daemon's log."""
    path = locations.log_file()
    if only_path:
        click.echo(safe(path))
        return
    if not path.exists():
        note("There is no log yet. Start the daemon with `touchlog run` or `touchlog service install`.")
    lines = _follow(path)
    _print(deque([*_rotated(path), *iter(lambda: next(lines), None)], maxlen=limit or None))
    while follow:
        _print(iter(lambda: next(lines), None))
        time.sleep(0.1)


def _rotated(path: Path) -> list[bytes]:
    lines: list[bytes] = []
    with suppress(FileNotFoundError):
        for number in itertools.count(1):
            lines[:0] = path.with_name(f"{path.name}.{number}").read_bytes().splitlines()
    return lines


def _follow(path: Path) -> Iterator[bytes | None]:
    """Yield whole lines for ever, and None whenever there is no more for now."""
    while True:
        with suppress(FileNotFoundError), open(path, "rb") as file:
            rotated = False
            while True:
                line = file.readline()
                if line.endswith(b"\n"):
                    yield line
                    continue
                if rotated:  # and read to its end since
                    break
                file.seek(-len(line), os.SEEK_CUR)
                yield None
                now = path.stat() if path.exists() else None
                rotated = not now or now.st_ino != os.fstat(file.fileno()).st_ino or now.st_size < file.tell()
            continue
        yield None


def _print(lines: Iterable[bytes]) -> None:
    for raw in lines:
        line = safe(raw.decode(errors="replace").rstrip())
        if match := _LINE.fullmatch(line):
            level = paint(match[2], _COLOURS.get(match[3]))
            line = (
                f"{paint(match[1], 'dim')} {level} {paint(match[4], 'bold')}{_FIELD.sub(_painted, match[5])}"
            )
        click.echo(line)


def _painted(field: re.Match[str]) -> str:
    return f" {paint(field[1], 'dim')}{paint(field[2], _FIELD_COLOURS.get(field[1]))}"
