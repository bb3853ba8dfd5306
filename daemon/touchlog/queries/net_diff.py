"""Join successive changes of one file into what they changed in all.

Most records hold only some lines of a file. So the file is kept as it was and as it is, in lines whose text
is learnt as changes show it. A change that contradicts what is known, because somebody else has been at
work, begins a new part. Nobody else's lines are ever shown as changed.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from touchlog.model import Touch
from touchlog.provenance.hunks import WHOLE_FILE
from touchlog.provenance.matching import common_start, is_telling, shared_runs
from touchlog.store.exact import ExactText
from touchlog_adapters import diffs, events
from touchlog_adapters.diffs import EXCERPT, lines_of

_CONTEXT = 3
_MAX_LINES = 200_000
_NEW_PLACE = re.compile(r"@@ -[\d,]+ \+(\d{1,9})(,0)?")


class _Line:
    __slots__ = ("is_numbered", "text")

    def __init__(self, text: str | None = None, is_numbered: bool = True) -> None:
        self.text, self.is_numbered = text, is_numbered

    def may_be(self, text: str) -> bool:
        """Agents' diffs do not keep tabs and line endings."""
        return self.text is None or self.text == text or self.text.split() == text.split()


class _Hunk(NamedTuple):
    before: list[str]
    after: list[str]
    place: int | None = None
    """The index at which it begins, once the hunks before it are applied."""
    is_excerpt: bool = False


class _Part:
    def __init__(self, is_whole: bool = False) -> None:
        self.was: list[_Line] = []
        self.now: list[_Line] = []
        self.is_whole = is_whole
        """Whether `now` is known to be the whole file."""
        self.unplaced: list[_Hunk] = []

    def apply(self, hunk: _Hunk) -> bool:
        """Return False if the hunk contradicts what is known."""
        if hunk.is_excerpt and (widened := self._widened(hunk)):
            hunk = widened
        elif hunk.is_excerpt:
            self.unplaced.append(hunk)
            return True
        start = hunk.place if self._fits(hunk, hunk.place) else self._found(hunk)
        if start is None and (hunk.place is not None or self.is_whole):
            return False
        is_numbered = start is not None
        if start is None:  # it stands apart, behind a line that nobody knows
            start = len(self.now) + 1
        unknown = [_Line(None, is_numbered) for _ in range(start + len(hunk.before) - len(self.now))]
        self.was += unknown
        self.now += unknown
        old = self.now[start : start + len(hunk.before)]
        for line, text in zip(old, hunk.before, strict=True):
            line.text = text if line.text is None else line.text
        is_numbered = is_numbered and all(line.is_numbered for line in old)
        new = [_Line(text, is_numbered) for text in hunk.after]
        for run in shared_runs(hunk.before, hunk.after):
            new[run.b : run.b + run.size] = old[run.a : run.a + run.size]
        self.now[start : start + len(old)] = new
        return True

    def diff(self) -> str:
        return "".join([*_hunks_between(self.was, self.now), *map(_as_excerpt, self.unplaced)])

    def _fits(self, hunk: _Hunk, start: int | None) -> bool:
        if start is None or not 0 <= start <= (
            len(self.now) - len(hunk.before) if self.is_whole else _MAX_LINES
        ):
            return False
        lines = self.now[start : start + len(hunk.before)]
        return all(line.may_be(text) for line, text in zip(lines, hunk.before, strict=False))

    def _found(self, hunk: _Hunk) -> int | None:
        """Where the known lines bear it out best; of equal places, the nearest to the one that it names."""
        offsets = {text.strip(): n for n, text in enumerate(hunk.before) if self.is_whole or is_telling(text)}
        votes: dict[int, int] = {}
        for n, line in enumerate(self.now):
            if line.text is not None and (offset := offsets.get(line.text.strip())) is not None:
                votes[n - offset] = votes.get(n - offset, 0) + 1
        ranked = sorted(votes, key=lambda start: (-votes[start], abs(start - (hunk.place or 0))))
        return next((start for start in ranked if self._fits(hunk, start)), None)

    def _widened(self, hunk: _Hunk) -> _Hunk | None:
        """A replaced string as whole lines, if it occurs once in those that are known."""
        known = "\n".join("\0" if line.text is None else line.text for line in self.now)
        old = "\n".join(hunk.before)
        if not old or known.count(old) != 1:
            return None
        above, _, below = known.partition(old)
        head, tail = above.rpartition("\n")[2], below.partition("\n")[0]
        after = (head + "\n".join(hunk.after) + tail).split("\n") if hunk.after or head or tail else []
        return _Hunk((head + old + tail).split("\n"), after, above.count("\n"))


def net_diffs(touches: Iterable[Touch], exact: dict[int, ExactText]) -> list[str]:
    """A diff in the stored form for each part, given a file's touches in order. Empty ones are left out."""
    parts = [_Part()]
    text: str | None = None  # the whole file, while it is known to the byte
    for touch in touches:
        before, text = _versions(touch, exact.get(touch.id), text)
        part = parts[-1]
        if before is not None and text is not None and touch.op != "create":
            hunks = [_trimmed(lines_of(before), lines_of(text))]
        elif touch.op == "delete" and part.is_whole:
            part.now = []
            continue
        elif touch.op == "create" or (touch.diff or "").startswith(WHOLE_FILE):
            if not part.is_whole:
                parts.append(part := _Part(is_whole=True))
            part.now = [_Line(line) for hunk in _hunks_in(touch.diff) for line in hunk.after]
            part.is_whole = touch.diff is not None
            continue
        else:
            hunks = _hunks_in(touch.diff)
        for hunk in hunks:
            if not parts[-1].apply(hunk):
                parts.append(_Part())
                parts[-1].apply(hunk) or parts[-1].apply(hunk._replace(place=None))
        if touch.op == "delete" and touch.diff:
            parts[-1].is_whole = not parts[-1].now
        elif touch.diff is None and touch.op != "rename":
            parts[-1].is_whole = False
    return [diff for part in parts if (diff := part.diff())]


def _versions(touch: Touch, exact: ExactText | None, known: str | None) -> tuple[str | None, str | None]:
    """The whole file before and after the touch, as far as each is known."""
    if exact is None:
        return None, known if touch.op == "rename" and not touch.diff else None
    before = known if exact.before is None else exact.before
    if exact.after is None and before is not None and exact.edits:
        return before, diffs.applied(before, [events.Edit(*edit) for edit in exact.edits])
    return before, exact.after


def _trimmed(before: list[str], after: list[str]) -> _Hunk:
    """Two whole versions as one hunk, without most of what they begin and end with alike."""
    head = common_start(before, after)
    tail = common_start(before[head:][::-1], after[head:][::-1])
    head, tail = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    return _Hunk(before[head : len(before) - tail], after[head : len(after) - tail], head)


def _hunks_in(diff: str | None) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    for line in lines_of(diff or ""):
        if line.startswith("@@"):
            place = _NEW_PLACE.match(line)
            hunks.append(_Hunk([], [], place and max(int(place[1]) - (not place[2]), 0), line == EXCERPT))
        elif hunks and not line.startswith("\\"):
            hunks[-1].before.extend([] if line.startswith("+") else [line[1:]])
            hunks[-1].after.extend([] if line.startswith("-") else [line[1:]])
    return hunks


def _hunks_between(was: list[_Line], now: list[_Line]) -> Iterator[str]:
    marked = list(_marked(was, now))
    changed = [n for n, (mark, *_) in enumerate(marked) if mark != " "]
    shown = {
        near for n in changed for near in range(max(n - _CONTEXT, 0), min(n + _CONTEXT + 1, len(marked)))
    }
    groups: list[list[int]] = []
    for n in sorted(n for n in shown if marked[n][1].text is not None):
        if groups and groups[-1][-1] == n - 1:
            groups[-1].append(n)
        else:
            groups.append([n])
    for rows in ([marked[n] for n in group] for group in groups):
        if any(mark != " " for mark, *_ in rows):
            old, new = (sum(mark != other for mark, *_ in rows) for other in "+-")
            header = f"@@ -{rows[0][2] + bool(old)},{old} +{rows[0][3] + bool(new)},{new} @@"
            yield header + "\n" if all(line.is_numbered for _, line, *_ in rows) else "@@\n"
            yield from (f"{mark}{line.text}\n" for mark, line, *_ in rows)


def _marked(was: list[_Line], now: list[_Line]) -> Iterator[tuple[str, _Line, int, int]]:
    """Each line with its mark, and with how many lines of the old and of the new version precede it."""
    old, new = ([f"\0{id(line)}" if line.text is None else line.text for line in one] for one in (was, now))
    a = b = 0
    for start_a, start_b, size in [*shared_runs(old, new), (len(old), len(new), 0)]:
        yield from (("-", was[n], n, b) for n in range(a, start_a))
        yield from (("+", now[n], start_a, n) for n in range(b, start_b))
        # The middle of a long run is never shown.
        ends = (
            range(size) if size < 4 * _CONTEXT else [*range(_CONTEXT + 1), *range(size - _CONTEXT - 1, size)]
        )
        yield from ((" ", now[start_b + n], start_a + n, start_b + n) for n in ends)
        a, b = start_a + size, start_b + size


def _as_excerpt(hunk: _Hunk) -> str:
    return diffs.replacement(*("".join(f"{line}\n" for line in side) for side in (hunk.before, hunk.after)))
