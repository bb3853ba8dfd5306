"""An overwrite records only the new text. What the session had been shown tells which lines are older."""

import os
import re
from collections.abc import Iterable

from touchlog.lines.align import is_telling, shared_runs
from touchlog.lines.rewrites import gist
from touchlog.lines.strays import weight
from touchlog.lines.text import split
from touchlog.store.connection import Store
from touchlog.store.reading.calls import outputs_naming
from touchlog.store.reading.changes import Change
from touchlog.text.plain import CUT

_LINE_NUMBER = re.compile(r"^ *\d+(?:[\t→]|[:.|] ?)", re.MULTILINE)
_CUT = re.compile(CUT)


def shown_lines(db: Store, change: Change, paths: Iterable[str], lines: list[str], whole: bool) -> set[int]:
    """The indexes of the lines that the session had read in these files. With `whole`, only from a file of
    which most is there.
    """
    found: set[int] = set()
    for path in paths:
        for shown in outputs_naming(db, change.session_id, change.seq, os.path.basename(path)):
            if not _names(shown.input, path):
                continue
            # Of a long output the store keeps only the head and the tail. What lies between them is as old.
            parts = [split(part) for part in _CUT.split(_LINE_NUMBER.sub("", shown.output))]
            shared = [same_lines(part, lines) for part in parts]
            if whole and not is_carried([line for part in parts for line in part], lines):
                continue
            found.update(n for pairs in shared for n in pairs)
            if len(shared) > 1 and shared[0] and shared[-1]:
                found.update(range(max(shared[0]), min(shared[-1])))
    return found


def same_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each line of the new text that the old one has too, its index there. Braces alone do not count."""
    a, b = ([gist(line) or line.strip() for line in side] for side in (old, new))
    runs = [run for run in shared_runs(a, b) if any(map(is_telling, a[run.a : run.a + run.size]))]
    places = {key: n for n, key in enumerate(a) if is_telling(key)}
    moved = {n: places[key] for n, key in enumerate(b) if key in places and b.count(key) == 1}
    return moved | {run.b + n: run.a + n for run in runs for n in range(run.size)}


def is_carried(old: list[str], new: list[str]) -> bool:
    """Whether most of the old text is in the new one."""
    present = set(map(gist, new))
    return weight([line for line in old if gist(line) in present]) * 2 > weight(old)


def _names(call_input: str, path: str) -> bool:
    """Whether a call may mean this file, and not one of the same name in another folder."""
    words = re.findall(rf"""[^\s"'=<]*{re.escape(os.path.basename(path))}""", call_input.replace("\\\\", "/"))
    return any(
        path.endswith("/" + re.sub(r"^(?:[.~]*/|\$\w+/)+", "", word)) or word == path for word in words
    )
