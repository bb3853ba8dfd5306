"""The files of a work tree, each with its steps played into a weave."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from touchlog.history import overwrites
from touchlog.history.by_hand import renames_by_git, renames_by_hand
from touchlog.history.edits import edited
from touchlog.history.folders import Folders
from touchlog.history.names import follow, recorded_steps, step_of
from touchlog.history.playing import Played, Player
from touchlog.history.renames import Rename
from touchlog.history.shell_steps import Commands, chmod_steps
from touchlog.history.steps import Acted, Moved, Recorded, Seen, Step, TrackedFile, Watched, change_of
from touchlog.history.versions import version_file
from touchlog.lines.diffs import gists_in
from touchlog.lines.rewrites import gist
from touchlog.lines.text import File, lines_for
from touchlog.lines.weave import NOBODY, Weave
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.repos.git import Entry
from touchlog.repos.heads import Head, Timeline, line_of, moves_of
from touchlog.store.connection import Store
from touchlog.store.exact import ExactText, exact_texts
from touchlog.store.journal.acts import acts_on
from touchlog.store.journal.versions import Version, versions_at, watches_of
from touchlog.store.reading.calls import TimedCall, calls_by_id
from touchlog.store.reading.changes import Change, changes_among, removed_by

_MAX_MOVES = 400
_MAX_SOURCES = 5
_LONG_ENOUGH = 12  # characters, for a line to be looked for inside other lines

Matters = Callable[[Change], bool]
"""Whether the weave must reach back to a change."""


class Woven(NamedTuple):
    names: list[str]
    """All that the file has had, the latest first."""
    name: str
    """Where it is, or where it was last."""
    now: File | None
    played: Played

    @property
    def weave(self) -> Weave:
        return self.played.weave

    def is_likely(self, change: int) -> bool:
        known = self.played.changes.get(change)
        return change in self.played.likely or (known is not None and known.confidence == "likely")


class Histories:
    """The files that have or had some names, or lie in some folders.

    They lead up to what the disk has now or, given `tip`, to that commit. `renamed` is what git knows to
    have been renamed, the oldest first.
    """

    def __init__(
        self,
        db: Store,
        checkout: Checkout,
        folders: Folders,
        names: Iterable[str],
        chmods: Collection[TimedCall] = (),
        tip: str | None = None,
        renamed: Collection[Rename] = (),
    ) -> None:
        self._db, self.checkout, self._folders, self._tip = db, checkout, folders, tip
        self._commands = Commands(db, folders)
        self._nested: dict[str, Histories] = {}
        self.is_nested = False
        wanted = {*names, *(name for rename in renamed for name in (rename.old, rename.new))}
        recorded = recorded_steps(db, folders, wanted)
        recorded += renames_by_git(recorded, renamed)
        if not tip and (moves := renames_by_hand(db, checkout, folders, wanted, recorded)):
            known = {step.change.id for step in recorded}
            wanted.update(name for move in moves for name in (move.name, move.from_name or ""))
            recorded += [step for step in recorded_steps(db, folders, wanted) if step.change.id not in known]
            recorded += moves
        recorded += chmod_steps(chmods, folders, wanted)
        steps: list[Recorded | Seen] = [*recorded, *self._seen(versions_at(db, checkout.root, wanted))]
        self._since = min((_began(step) for step in steps), default=None)
        self.timeline = Timeline(checkout.root, self._heads(), wanted)
        self.files = follow(checkout, self.timeline, wanted, steps)
        self._holders = {file.names[0]: file for file in self.files}
        self._named: dict[str, list[TrackedFile]] = defaultdict(list)
        for file in self.files:
            for name in file.names:
                self._named[name].append(file)

    def _heads(self) -> list[Head]:
        root, head = self.checkout.root, self._tip or self.checkout.head
        if not head or self._since is None:
            return [Head(head, 0)] if head else []
        return (line_of if self._tip else moves_of)(root, head, self._since)

    def _seen(self, versions: list[Version]) -> list[Seen]:
        touches = {one.id: one for one in changes_among(self._db, filter(None, (v.touch for v in versions)))}
        untouched = {version.call for version in versions if version.call and not version.touch}
        calls = {call.id: call for call in calls_by_id(self._db, untouched)}
        return [
            Seen(v, change_of(calls[v.call], v.cause or "") if v.call in calls else touches.get(v.touch or 0))
            for v in versions
            if v.cause != "index"
        ]

    def at(self, name: str, moment: float = math.inf) -> TrackedFile | None:
        """The file that had this name then, or had it last."""
        files = self._named.get(name, [])
        begun = [
            file
            for file in files
            if not file.predecessor or (not file.steps or _began(file.steps[0]) <= moment)
        ]
        holder = self._holders.get(name)
        return holder if holder in begun else next(reversed(begun or files), None)

    def entry_of(self, file: TrackedFile, lookup: Callable[[str], Entry | None]) -> tuple[str, Entry] | None:
        """The file in a commit or the index. A name that it took over is the other's until that left."""
        for name in file.names:
            is_taken = file.predecessor and name == file.first_name and not lookup(file.predecessor.names[0])
            if (entry := lookup(name)) and not is_taken:
                return name, entry
        return None

    def on_disk(self, file: TrackedFile) -> tuple[str, File | None]:
        """Raises UnusableFileError."""
        own = [name for name in file.names if name not in file.older_names]
        free = [name for name in own if self._holders.get(name, file) is file]
        for name in free:
            if found := self.checkout.on_disk(name):
                return name, found
        return (free or own)[0], None

    def preload(self, files: Iterable[TrackedFile]) -> None:
        """Read the committed texts of many files at once."""
        last = len(self.timeline.heads)
        entries = (self.timeline.entry(name, last) for file in files for name in file.names)
        self.checkout.load(entry.blob for entry in entries if entry)

    def woven(self, file: TrackedFile, matters: Matters | None = None) -> Woven:
        """From the commit before the first change that matters, or that may be behind an uncommitted line.

        Raises UnusableFileError.
        """
        name, now = self.on_disk(file)
        committed = self._committed(file, len(self.timeline.heads), now)
        is_behind = behind(committed, now)
        steps = self._steps(file, lambda change: is_behind(change) or bool(matters and matters(change)))
        player = Player(steps, _Sources(self, file, steps, now), now)
        played = player.play()
        player.see(now)
        return Woven(file.names, name, now, played)

    def woven_to(self, file: TrackedFile, commits: Mapping[str, int]) -> Woven:
        """Up to the last of these commits, which are given with their numbers in the timeline."""
        tests = [
            behind(self._committed(file, n - 1, None), self._committed(file, n, None))
            for n in commits.values()
        ]
        last = max(commits.values())
        steps = self._steps(
            file, lambda change: any(test(change) for test in tests), min(commits.values()) - 1
        )
        end = next(n for n, step in enumerate(steps) if isinstance(step, Moved) and step.number >= last) + 1
        final = self._committed(file, last, None)
        played = Player(steps[:end], _Sources(self, file, steps[:end], final), final, commits).play()
        return Woven(file.names, file.names[0], final, played)

    def played_until(self, file: TrackedFile, change: Change) -> Played:
        """Up to just before a change."""
        steps = [step for step in self._steps(file, lambda _: True) if step.order < change.order]
        steps = [step for step in steps if not isinstance(step, Seen) or step.version.mode]
        return Player(steps, _Sources(self, file, steps, None), None).play()

    def nested(self, name: str) -> "Histories":
        """Of another file, from which one of these may have taken text."""
        if name not in self._nested:
            self._nested[name] = Histories(
                self._db, self.checkout, self._folders, [name], tip=self._tip or self.checkout.head
            )
            self._nested[name].is_nested = True
        return self._nested[name]

    def _committed(self, file: TrackedFile, number: int, like: File | None) -> File | None:
        found = self.entry_of(file, lambda name: self.timeline.entry(name, number))
        return self.checkout.file(*found, like or (File("", "") if self._tip else None)) if found else None

    def _steps(self, file: TrackedFile, matters: Matters, latest: int | None = None) -> list[Step]:
        """They begin with the head `latest` or the present one, or earlier if a change matters."""
        timeline, own = self.timeline, sorted(file.steps, key=lambda step: step.order)
        moves = timeline.moves(file.names)
        start = max((n for n in moves if latest is None or n <= latest), default=-1)
        since = timeline.heads[start].at if start >= 0 else 0
        for step in own:
            if _began(step) >= since or (step.change and step.change.id and matters(step.change)):
                number = timeline.number_at(_began(step))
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
        first += [Seen(step.version._replace(follows=False, cause=None)) for step in before]
        ends = sorted(step.order[0] for step in steps if isinstance(step, Recorded) and step.op == "discard")
        steps += [Moved(_order_of(timeline.heads[n], n, ends), n) for n in moves]
        steps.sort(key=lambda step: step.order)
        # Where HEAD only passed by, as in a rebase, the lines need not leave and come back.
        passing = {a for a, b in pairwise(steps) if self._is_jump(a) and self._is_jump(b)}
        return [*first, *(step for step in steps if not (isinstance(step, Moved) and step in passing))]

    def _is_jump(self, step: Step) -> bool:
        return isinstance(step, Moved) and not self.timeline.heads[step.number].is_new

    def _with_commands(self, file: TrackedFile, own: list[Recorded | Seen]) -> list[Recorded | Seen]:
        """A touch without text gives way to the journal's version, and to the git command that made it."""
        began = [_began(step) for step in own if isinstance(step, Recorded) and not step.is_elsewhere]
        more = list(self._commands.git_steps(file.names, min(began), self._since or 0)) if began else []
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
        watches = [one for one in watches_of(self._db, self.checkout.root, since) if one.until > one.since]
        is_seen = any(isinstance(step, Seen) and step.version.cause != "act" for step in file.steps)
        if not watches or not (is_seen or self.timeline.moves(file.names)):  # git may ignore it
            return []
        return [
            Watched((at * 1000, -2), begins)
            for one in watches
            for at, begins in ((max(one.since, since), True), (one.until + 1, False))
        ]

    def _acts(self, file: TrackedFile, steps: list[Step]) -> list[Acted]:
        changes = {step.change.id for step in steps if isinstance(step, Recorded | Seen) and step.change}
        found = []
        for act, acted in acts_on(self._db, changes).items():
            if own := [one for one in acted if one.name is None or one.name in file.names]:
                staged = frozenset(one.change for one in own if one.was_staged)
                found.append(Acted(act, frozenset(one.change for one in own), staged))
        return found


_TOLD = ("edit", "formatter", "fixer")


class _Sources:
    """What one file's steps refer to, read in as few requests as can be."""

    def __init__(self, histories: Histories, file: TrackedFile, steps: list[Step], like: File | None) -> None:
        self._histories, self._file, self._like = histories, file, like
        self._db, self._checkout = histories._db, histories.checkout
        self._exact = exact_texts(self._db, (step.change.id for step in steps if isinstance(step, Recorded)))
        timeline = histories.timeline
        entries = [timeline.entry(n, s.number) for s in steps if isinstance(s, Moved) for n in file.names]
        blobs = [step.version.blob for step in steps if isinstance(step, Seen)]
        self._checkout.load(filter(None, [*blobs, *(entry.blob for entry in entries if entry)]))
        self._version = functools.lru_cache(maxsize=4)(self._read)

    def exact(self, step: Recorded) -> ExactText | None:
        if step.source:
            return self._moved_text(step.source, step.change)
        return self._exact.get(step.change.id) if step.op != "chmod" else None

    def head(self, step: Moved) -> tuple[Head, File | None] | None:
        with suppress(UnusableFileError):
            histories = self._histories
            return histories.timeline.heads[step.number], histories._committed(
                self._file, step.number, self._like
            )
        return None

    def file(self, step: Seen) -> File | None:
        return self._version(step.version)

    def is_kept(self, step: Seen) -> bool:
        return not step.version.mode or self.file(step) is not None

    def is_formatter(self, step: Recorded) -> bool:
        return self._histories._commands.is_formatter(step.change)

    def earlier_authors(self, step: Recorded, lines: list[str]) -> dict[int, int]:
        """A session that writes a whole file and removes another may have moved that one's text by hand."""
        change = step.change
        recorded = [one.change for one in self._file.steps if isinstance(one, Recorded)]
        paths = {path for one in recorded for path in (one.path, one.from_path) if path}
        paths -= {change.path} if step.op == "create" else set()
        found = dict.fromkeys(overwrites.shown_lines(self._db, change, paths, lines, whole=False), NOBODY)
        removals = changes_among(self._db, removed_by(self._db, change, _MAX_SOURCES))
        for removal in (one for one in removals if one.path != change.path):
            found |= dict.fromkeys(
                overwrites.shown_lines(self._db, change, [removal.path], lines, True), NOBODY
            )
            found |= self._carried(removal, lines)
        return found

    def _carried(self, removal: Change, lines: list[str]) -> dict[int, int]:
        histories = self._histories
        if not (step := step_of(removal, histories._folders)) or histories.is_nested:
            return {}
        source = histories.nested(step.name)
        with suppress(UnusableFileError):
            if file := source.at(step.name):
                played = source.played_until(file, removal)
                old = played.weave.present
                if overwrites.is_carried(played.weave.texts, lines):
                    return {
                        new: old[n].author
                        for new, n in overwrites.same_lines(played.weave.texts, lines).items()
                    }
        return {}

    def _moved_text(self, source: TrackedFile, move: Change) -> ExactText | None:
        with suppress(UnusableFileError):
            played = self._histories.played_until(source, move)
            if (file := played.weave.file()) and not played.unplaced:
                edits = self._exact[move.id].edits if move.id in self._exact else ()
                return ExactText(None, edited(file.text, edits), ())
        return None

    def _read(self, version: Version) -> File | None:
        return version_file(self._db, self._checkout, version)


def sketch(db: Store, nowhere: Checkout, file: TrackedFile) -> Woven:
    """From the file's records alone."""
    steps: list[Step] = list(file.steps)
    histories = Histories(db, nowhere, Folders(db, nowhere), ())
    played = Player(steps, _Sources(histories, file, steps, None), None, is_sketch=True).play()
    return Woven(file.names, file.names[0], None, played)


def behind(old: File | None, new: File | None) -> Matters:
    """Whether a change may be behind a difference between two versions, however long ago it was made."""
    before, after = ({gist(line) for line in lines_for(file)} for file in (old, new))
    added, removed = after - before, before - after
    words = "".join(gist(line) for line in lines_for(new) if gist(line) in added)
    is_header_changed = any(line.startswith("\0") for line in added | removed)

    def matters(change: Change) -> bool:
        if is_header_changed and change.op in ("rename", "delete", "chmod", "create"):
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


def _began(step: Recorded | Seen) -> int:
    return step.version.at if isinstance(step, Seen) else step.change.started_at


def _order_of(head: Head, number: int, discards: list[int]) -> tuple[int, int]:
    """git's time is only good to a second. A command that commits and then resets did so in that order."""
    first, last = head.at * 1000, (head.at + git.ROUNDING) * 1000
    return min([last, *(end - 1 for end in discards if first <= end <= last)]), number
