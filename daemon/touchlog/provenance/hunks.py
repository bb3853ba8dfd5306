"""Stored diffs (see `touchlog_adapters.diffs`) as hunks whose lines can be compared with a file's."""

import functools
import json
import re
from collections import Counter
from typing import Literal, NamedTuple

from touchlog.provenance.matching import is_telling, moved_runs, shared_runs, telling_runs
from touchlog_adapters.diffs import EXCERPT, lines_of

WHOLE_FILE = "@@ -0,0 "
_REMEMBERED_DIFFS = 512
_PLACE = re.compile(r"@@ -[\d,]+ \+(\d{1,9})")


class Hunk(NamedTuple):
    kind: Literal["lines", "excerpt", "whole", "each"]
    """`each` is one of several equal lines in which a string was replaced."""
    before: list[str]
    after: list[str]
    kept: dict[int, int]
    """For each line of `after` that is only context, its index in `before`."""
    place: int | None = None
    """The index in the file at which `after` began."""
    is_layout: bool = False
    """It only breaks the same words into other lines, and so has no lines of its own."""

    def added(self) -> list[str]:
        return [line for n, line in enumerate(self.after) if n not in self.kept]

    def removed(self) -> list[str]:
        kept = set(self.kept.values())
        return [line for n, line in enumerate(self.before) if n not in kept]


def comparable(lines: list[str]) -> list[str]:
    """Without what agents' diffs do not keep: line endings, a byte order mark, and tabs as against spaces."""
    return _comparable("\n".join(lines), "\n") if lines else []


def loose(lines: list[str]) -> list[str]:
    """Without indentation and alignment too, which formatters change. The lines of hunks are like this."""
    return [" ".join(line.replace("\ufeff", "").split()) for line in lines]


def lines_within(lines: list[str], texts: list[str], loosely: bool = True) -> set[int]:
    """The indexes of the lines that one of the texts has too."""
    form = loose if loosely else comparable
    now = form(lines) if texts else []
    found: set[int] = set()
    for text in texts:
        earlier = form(lines_of(text))
        runs = telling_runs(shared_runs(now, earlier), now)
        for run in runs + moved_runs(now, earlier, runs):
            found.update(range(run.a, run.a + run.size))
        # A line that occurs only once is the same line, even where braces have misled the alignment.
        unique = {
            line for line, count in Counter(now).items() if count == 1 and is_telling(line)
        }.intersection(earlier)
        found.update(n for n, line in enumerate(now) if loosely and line in unique)
    return found


def _comparable(text: str, separator: str) -> list[str]:
    return list(map(str.rstrip, text.replace("\ufeff", "").replace("\t", "  ").split(separator)))


@functools.lru_cache(maxsize=_REMEMBERED_DIFFS)
def hunks_in(diff: str | None) -> list[Hunk]:
    """A line whose indentation a hunk changed counts as added."""
    return [Hunk(h.kind, loose(h.before), loose(h.after), h.kept, h.place) for h in _spaced_hunks(diff)]


@functools.lru_cache(maxsize=_REMEMBERED_DIFFS)
def written_lines(diff: str | None) -> frozenset[str]:
    """Those of the added lines that are more than a brace."""
    return frozenset(line for hunk in hunks_in(diff) for line in hunk.added() if is_telling(line))


def spaced_lines(diff: str | None) -> set[str]:
    """The lines as the change left them, with their indentation."""
    return {line for hunk in _spaced_hunks(diff) for line in hunk.after}


@functools.lru_cache(maxsize=_REMEMBERED_DIFFS)
def _spaced_hunks(diff: str | None) -> list[Hunk]:
    hunks = []
    for part in f"\n{diff or ''}".removesuffix("\n").split("\n@@")[1:]:
        header, _, body = f"@@{part}".partition("\n")
        place = _PLACE.match(header)
        if header.startswith(WHOLE_FILE):
            text = _comparable(body[1:].partition("\n\\")[0], "\n+") if body else []
            hunks.append(Hunk("whole", [], text, {}))
        else:
            hunk = _marked(lines_of(body))
            kind: Literal["lines", "excerpt"] = "excerpt" if header == EXCERPT else "lines"
            hunks.append(hunk._replace(kind=kind, place=int(place[1]) - 1 if place else None))
    return hunks


def in_notebook(diff: str | None) -> list[Hunk]:
    """A change to a cell's source, in both forms that a notebook's JSON has: lines, or one string."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def as_list(lines: list[str]) -> list[str]:
        items = [quoted(f"{line}\n") + "," for line in lines[:-1]] + [quoted(line) for line in lines[-1:]]
        return loose(items)

    return [
        form
        for cell in _spaced_hunks(diff)
        if cell.kind == "excerpt"
        for form in (
            cell._replace(before=as_list(cell.before), after=as_list(cell.after)),
            Hunk(
                "excerpt", loose([quoted("\n".join(cell.before))]), loose([quoted("\n".join(cell.after))]), {}
            ),
        )
    ]


def as_formatting(hunk: Hunk) -> Hunk:
    """A formatter is not the author of a line whose spacing, quotes or commas it changed."""
    before, after = ([re.sub(r"\W", "", line) or line for line in side] for side in (hunk.before, hunk.after))
    is_layout = re.sub(r"\W", "", "".join(before)) == re.sub(r"\W", "", "".join(after))
    return hunk._replace(kept=compared(before, after).kept, is_layout=is_layout)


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
