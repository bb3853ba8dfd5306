"""Put all that happened to one file in order: records, versions, commands, moves of HEAD, and our acts."""

import functools
from collections.abc import Callable
from itertools import pairwise

from touchlog.history.shell_steps import Commands
from touchlog.history.steps import Acted, Moved, Recorded, Seen, Step, TrackedFile, Watched
from touchlog.lines.diffs import gists_in
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, is_text, lines_for
from touchlog.repos import git
from touchlog.repos.heads import Head, HeadTimeline
from touchlog.store.connection import Store
from touchlog.store.journal.acts import acts_on
from touchlog.store.journal.versions import watches_of
from touchlog.store.reading.changes import Change

_MAX_MOVES = 400
_LONG_ENOUGH = 12  # characters, for a line to be looked for inside other lines
_TOLD = ("edit", "formatter", "fixer")

Matters = Callable[[Change], bool]
"""Whether the weave must reach back to a change."""


class Ordering:
    """`since` is when the first of all the files' steps began."""

    def __init__(
        self, db: Store, root: str, timeline: HeadTimeline, commands: Commands, since: int | None
    ) -> None:
        self._db, self._root, self._timeline = db, root, timeline
        self._commands, self._since = commands, since

    def of(self, file: TrackedFile, matters: Matters, latest: int | None = None) -> list[Step]:
        """They begin with the head `latest` or the present one, or earlier if a change matters."""
        timeline, own = self._timeline, sorted(file.steps, key=lambda step: step.order)
        moves = timeline.moves(file.names)
        start = max((n for n in moves if latest is None or n <= latest), default=-1)
        since = timeline.heads[start].at if start >= 0 else 0
        for step in own:
            if began(step) >= since or (step.change and step.change.id and matters(step.change)):
                number = timeline.number_at(began(step))
                start = min(start, max((n for n in moves if n <= number), default=-1))
                break
        moves = [n for n in moves if n >= start]
        moves = moves[-_MAX_MOVES:] if latest is None else moves
        since = timeline.heads[moves[0]].at if start >= 0 and moves else 0
        # The journal's last version before that still tells what the file held.
        before = [step for step in own if isinstance(step, Seen) and step.version.at < since][-1:]
        own = [
            step for step in own if (step.version.at if isinstance(step, Seen) else step.change.at) >= since
        ]
        steps: list[Step] = [*self._with_commands(file, own), *self._watches(file, since)]
        steps += self._acts(file, steps)
        first: list[Step] = [Moved((0, 0), moves.pop(0))] if start >= 0 and moves else []
        steps += [Seen(step.version._replace(follows=False, cause=None)) for step in before]
        ends = sorted(step.order[0] for step in steps if isinstance(step, Recorded) and step.op == "discard")
        steps += [Moved(_order_of(timeline.heads[n], n, ends), n) for n in moves]
        steps.sort(key=lambda step: step.order)
        # Where HEAD only passed by, as in a rebase, the lines need not leave and come back.
        passing = {a for a, b in pairwise(steps) if self._is_jump(a) and self._is_jump(b)}
        return [*first, *(step for step in steps if not (isinstance(step, Moved) and step in passing))]

    def _is_jump(self, step: Step) -> bool:
        return isinstance(step, Moved) and not self._timeline.heads[step.number].is_new

    def _with_commands(self, file: TrackedFile, own: list[Recorded | Seen]) -> list[Recorded | Seen]:
        """A touch without text gives way to the journal's version, and to the git command that made it."""
        starts = [began(step) for step in own if isinstance(step, Recorded) and not step.is_elsewhere]
        more = list(self._commands.git_steps(file.names, min(starts), self._since or 0)) if starts else []
        told = {
            step.change.id
            for step in own
            if isinstance(step, Seen) and step.change and step.version.cause in _TOLD
        }
        discarding = {step.change.call for step in more if step.op == "discard"}

        # A call that writes a file and then moves it has only written the target.
        drafts = {
            (one.change.call, one.name) for one in own if isinstance(one, Recorded) and one.op == "write"
        }

        def is_told(step: Recorded | Seen) -> bool:
            if isinstance(step, Seen) or step.change.diff:
                return False
            if step.from_name and (step.change.call, step.from_name) not in drafts:
                return False
            return step.change.id in told or step.change.call in discarding

        return [*(step for step in own if not is_told(step)), *more]

    def _watches(self, file: TrackedFile, since: int) -> list[Watched]:
        watches = [one for one in watches_of(self._db, self._root, since) if one.until > one.since]
        is_seen = any(isinstance(step, Seen) and step.version.cause != "act" for step in file.steps)
        if not watches or not (is_seen or self._timeline.moves(file.names)):  # git may ignore it
            return []
        return [
            Watched((at * 1000, -2), begins)
            for one in watches
            for at, begins in ((one.since, True), (one.until + 1, False))
        ]

    def _acts(self, file: TrackedFile, steps: list[Step]) -> list[Acted]:
        changes = {step.change.id for step in steps if isinstance(step, Recorded | Seen) and step.change}
        found = []
        for act, acted in acts_on(self._db, changes).items():
            if own := [one for one in acted if one.name is None or one.name in file.names]:
                staged = frozenset(one.change for one in own if one.was_staged)
                found.append(Acted(act, frozenset(one.change for one in own), staged))
        return found


def behind(old: File | None, new: File | None) -> Matters:
    """Whether a change may be behind a difference between two versions, however long ago it was made."""

    @functools.cache
    def difference() -> tuple[set[str], set[str], set[str], str]:
        before, after = set(map(gist, lines_for(old))), list(map(gist, lines_for(new)))
        added = set(after) - before
        return before, added, before.difference(after), "".join(filter(added.__contains__, after))

    def matters(change: Change) -> bool:
        before, added, removed, words = difference()
        if change.op in ("rename", "delete", "chmod", "create") and not all(map(is_text, added | removed)):
            return True
        if not added and not removed:
            return False
        if change.diff is None:
            return change.from_disk
        written = gists_in(change.diff, "+")
        if not added.isdisjoint(written) or not removed.isdisjoint(gists_in(change.diff, "-")):
            return True
        return any(len(key) >= _LONG_ENOUGH and key not in before and key in words for key in written)

    return matters


def began(step: Recorded | Seen) -> int:
    return step.version.at if isinstance(step, Seen) else step.change.started_at


def _order_of(head: Head, number: int, discards: list[int]) -> tuple[int, int]:
    """git's time is only good to a second. A command that commits and then resets did so in that order."""
    first, last = head.at * 1000, (head.at + git.ROUNDING) * 1000
    return min([last, *(end - 1 for end in discards if first <= end <= last)]), number
