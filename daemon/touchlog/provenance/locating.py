"""Find what a hunk left behind in a text that may have been edited since."""

import re
from collections import Counter, defaultdict
from contextlib import suppress

from touchlog.provenance.hunks import Hunk, compared
from touchlog.provenance.matching import Run, is_telling, joined, shared_runs, telling_runs

_REACH = 200  # lines that may have been inserted into a hunk since
_NEAR = 20  # beyond so many inserted lines, a run must convince by itself
_MAX_REPEATS = 50
_ENOUGH_CHARACTERS = 60
_ENOUGH_SHARE = 0.4
_SAME_PLACE = 3


def locate(hunk: Hunk, text: list[str]) -> list[Run]:
    """Return the runs that `hunk.after` shares with the text; none where its place is in doubt."""
    if not any(map(is_telling, hunk.after)):
        return []
    recorded = hunk.place
    if recorded is not None and recorded >= 0 and text[recorded : recorded + len(hunk.after)] == hunk.after:
        return [Run(0, recorded, len(hunk.after))]
    if starts := occurrences(hunk.after, text):
        start = _choose(hunk, starts)
        return [] if start is None else [Run(0, start, len(hunk.after))]
    return _remains(hunk, text)


def occurrences(lines: list[str], text: list[str]) -> list[int]:
    longest = max(lines, key=len)
    offset, found, starts = lines.index(longest), -1, []
    with suppress(ValueError):  # which ends the search
        while True:
            found = text.index(longest, found + 1)
            if found >= offset and text[found - offset : found - offset + len(lines)] == lines:
                starts.append(found - offset)
    return starts


def widened(excerpt: Hunk, start: str, end: str) -> Hunk:
    """An excerpt as whole lines, given the rest of its first and last line."""

    def whole(lines: list[str]) -> list[str]:
        text = start + "\n".join(lines) + end
        return [line.strip() for line in text.split("\n")] if text else []

    if not start and not end:
        return excerpt._replace(kind="lines")
    return compared(whole(excerpt.before), whole(excerpt.after))


def surroundings(lines: list[str], text: str, last: bool = False) -> tuple[str, str] | None:
    """The rest of the lines around the only occurrence of an excerpt, or around the last.

    An occurrence must not begin or end within a word: `x = 2` is not found in `x = 25`.
    """
    wanted = "\n".join(lines)
    found: list[tuple[str, str]] = []
    start = text.rfind(wanted) if wanted.strip() else -1
    while start >= 0 and len(found) < (1 if last else 2):
        end = start + len(wanted)
        if not (_within_word(text, start) or _within_word(text, end)):
            line_start, line_end = text.rfind("\n", 0, start) + 1, f"{text}\n".find("\n", end)
            # An empty line at the edge would be a part of any line that stands there.
            found.append(
                (text[line_start:start] if lines[0] else "", text[end:line_end] if lines[-1] else "")
            )
        start = text.rfind(wanted, 0, end - 1)
    return found[0] if len(found) == 1 else None


def _within_word(text: str, position: int) -> bool:
    return position > 0 and re.fullmatch(r"\w\w", text[position - 1 : position + 1], re.ASCII) is not None


def _choose(hunk: Hunk, starts: list[int]) -> int | None:
    if (recorded := hunk.place) is not None:
        return min(starts, key=lambda start: abs(start - recorded))
    # Text without context is appended, and a replacement in several equal lines comes once for each.
    if len(starts) == 1 or hunk.kind == "each" or (hunk.kind == "lines" and not hunk.before):
        return starts[-1]
    # Of a longer text the other occurrences are copies; of a short one they may have been there before.
    return starts[0] if sum(len(line.strip()) for line in hunk.added()) >= 2 * _ENOUGH_CHARACTERS else None


def _remains(hunk: Hunk, text: list[str]) -> list[Run]:
    """Match outwards from the likeliest line, and keep the groups of runs that cannot be chance."""
    after = hunk.after
    wanted = {line for line in after if is_telling(line)}
    places: dict[str, list[int]] = defaultdict(list)
    for j in [j for j, line in enumerate(text) if line in wanted]:
        places[text[j]].append(j)
    # A line says more the longer it is, and the rarer in the file.
    weights = {line: len(line.strip()) / len(found) for line, found in places.items()}
    votes: Counter[int] = Counter()
    seeds: dict[int, int] = {}
    for i, line in enumerate(after):
        for j in places[line] if 0 < len(places[line]) <= _MAX_REPEATS else ():
            votes[j - i] += round(100 * weights[line])
            seeds.setdefault(j - i, i)
    if not votes:
        return []
    shift = max(votes, key=lambda shift: (votes[shift], -abs(shift - (hunk.place or 0))))
    i, j = seeds[shift], seeds[shift] + shift
    low = max(shift - _REACH, 0)
    # Backwards, so that of equal matches the nearest is taken.
    above = shared_runs(after[:i][::-1], text[low:j][::-1])
    below = shared_runs(after[i:], text[j : shift + len(after) + _REACH])
    runs = [Run(i - run.a - run.size, j - run.b - run.size, run.size) for run in reversed(above)]
    runs += [Run(i + run.a, j + run.b, run.size) for run in below]
    enough = min(_ENOUGH_CHARACTERS, _ENOUGH_SHARE * sum(len(line.strip()) for line in wanted))
    kept: list[Run] = []
    for group in _groups(telling_runs(joined(runs), after)):
        evidence = sum(weights.get(line, 0) for run in group for line in after[run.a : run.a + run.size])
        in_place = hunk.place is not None and abs(group[0].b - group[0].a - hunk.place) <= _SAME_PLACE
        if evidence >= (enough / 4 if in_place else enough):
            kept += group
    return kept


def _groups(runs: list[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for run in runs:
        if groups and (run.b - run.a) - (groups[-1][-1].b - groups[-1][-1].a) <= _NEAR:
            groups[-1].append(run)
        else:
            groups.append([run])
    return groups
