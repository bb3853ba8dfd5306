"""Stored diffs (see `touchlog_adapters.diffs`) as hunks whose lines can be compared with a file's."""

import re
from typing import Literal, NamedTuple

from touchlog.provenance.matching import is_telling, shared_runs
from touchlog_adapters.diffs import EXCERPT, lines_of

_PLACE = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)")


class Hunk(NamedTuple):
    kind: Literal["lines", "excerpt", "whole"]
    before: list[str]
    after: list[str]
    kept: dict[int, int]
    """For each line of `after` that is only context, its index in `before`."""
    place: int | None = None
    """The index in the file at which `after` began."""

    def added(self) -> list[str]:
        return [line for n, line in enumerate(self.after) if n not in self.kept]

    def removed(self) -> list[str]:
        kept = set(self.kept.values())
        return [line for n, line in enumerate(self.before) if n not in kept]


def comparable(lines: list[str]) -> list[str]:
    """Without what agents' diffs do not keep: line endings, a byte order mark, and tabs as against spaces."""
    return [line.rstrip().removeprefix("\ufeff").replace("\t", "  ") for line in lines]


def hunks_in(diff: str | None) -> list[Hunk]:
    hunks = []
    for part in f"\n{diff or ''}".removesuffix("\n").split("\n@@")[1:]:
        header, _, body = f"@@{part}".partition("\n")
        place = _PLACE.match(header)
        if place and place.group(1, 2) == ("0", "0"):
            text = comparable(body[1:].partition("\n\\")[0].split("\n+")) if body else []
            hunks.append(Hunk("whole", [], text, {}))
        else:
            hunk = _marked(lines_of(body))
            kind: Literal["lines", "excerpt"] = "excerpt" if header == EXCERPT else "lines"
            hunks.append(hunk._replace(kind=kind, place=int(place[3]) - 1 if place else None))
    return hunks


def compared(before: list[str], after: list[str]) -> Hunk:
    runs = shared_runs(before, after)
    return Hunk("lines", before, after, {run.b + n: run.a + n for run in runs for n in range(run.size)})


def _marked(lines: list[str]) -> Hunk:
    hunk = Hunk("lines", [], [], {})
    for line, text in zip(lines, comparable([line[1:] for line in lines]), strict=True):
        if line.startswith("+"):
            hunk.after.append(text)
        elif line.startswith("-"):
            hunk.before.append(text)
        elif not line.startswith("\\"):
            hunk.kept[len(hunk.after)] = len(hunk.before)
            hunk.before.append(text)
            hunk.after.append(text)
    # A patch may remove a line only to add it again, which leaves it as it was.
    if any(map(is_telling, set(hunk.removed()).intersection(hunk.added()))):
        return compared(hunk.before, hunk.after)
    return hunk
