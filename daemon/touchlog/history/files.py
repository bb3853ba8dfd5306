"""The files of a work tree, each with its steps played into a weave."""

import functools
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from touchlog.history import overwrites
from touchlog.history.by_hand import renames_by_git, renames_by_hand
from touchlog.history.edits import edited
from touchlog.history.folders import Folders
from touchlog.history.names import follow, recorded_steps, step_of
from touchlog.history.ordering import Matters, Ordering, began, behind
from touchlog.history.played import Origin, Played
from touchlog.history.playing import Player
from touchlog.history.renames import Rename
from touchlog.history.shell_steps import Commands, chmod_steps
from touchlog.history.steps import Moved, Recorded, Seen, Step, TrackedFile, change_of
from touchlog.history.versions import held_by_git, version_file
from touchlog.lines.align import is_telling
from touchlog.lines.rewrites import gist, gists_of
from touchlog.lines.text import File
from touchlog.lines.weave import Line, Weave
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.repos.git import Entry
from touchlog.repos.heads import Head, HeadTimeline, line_of, moves_of
from touchlog.store.connection import Store
from touchlog.store.exact import ExactText, exact_texts
from touchlog.store.journal.versions import Version, versions_at, versions_like
from touchlog.store.reading.calls import TimedCall, calls_by_id
from touchlog.store.reading.changes import Change, changes_among, removed_by

_MAX_SOURCES = 5
_MAX_COPIES = 3  # of copies
_MAX_WORDS = 100
_PATH = re.compile(r"[\w./@+-]+")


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
        commands: Commands | None = None,
    ) -> None:
        self.db, self.checkout, self.folders, self._tip = db, checkout, folders, tip
        self.commands = commands or Commands(db, folders)
        self._nested: dict[str, Histories] = {}
        self.depth = 0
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
        self._since = min((began(step) for step in steps), default=None)
        self.timeline = HeadTimeline(checkout.root, self._heads(), wanted)
        self._ordering = Ordering(db, checkout.root, self.timeline, self.commands, self._since)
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
        touches = {one.id: one for one in changes_among(self.db, filter(None, (v.touch for v in versions)))}
        untouched = {version.call for version in versions if version.call and not version.touch}
        calls = {call.id: call for call in calls_by_id(self.db, untouched)}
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
            if not file.predecessor or (not file.steps or began(file.steps[0]) <= moment)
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
        entries = {name: self.timeline.entry(name, last) for file in files for name in file.names}
        self.checkout.load(entry.blob for entry in entries.values() if entry)
        self.checkout.expected.update(name for name, entry in entries.items() if entry)

    def woven(self, file: TrackedFile, matters: Matters | None = None) -> Woven:
        """From the commit before the first change that matters, or that may be behind an uncommitted line.

        Raises UnusableFileError.
        """
        name, now = self.on_disk(file)
        is_behind = behind(self.committed_at(file, len(self.timeline.heads), now), now)
        steps = self._ordering.of(file, lambda change: bool(matters and matters(change)) or is_behind(change))
        player = Player(steps, _Sources(self, file, steps, now), now)
        played = player.play()
        player.see(now)
        return Woven(file.names, name, now, played)

    def woven_to(self, file: TrackedFile, commits: Mapping[str, int]) -> Woven:
        """Up to the last of these commits, which are given with their numbers in the timeline."""
        tests = [
            behind(self.committed_at(file, n - 1, None), self.committed_at(file, n, None))
            for n in commits.values()
        ]
        last = max(commits.values())
        steps = self._ordering.of(
            file, lambda change: any(test(change) for test in tests), min(commits.values()) - 1
        )
        end = next(n for n, step in enumerate(steps) if isinstance(step, Moved) and step.number >= last) + 1
        final = self.committed_at(file, last, None)
        played = Player(steps[:end], _Sources(self, file, steps[:end], final), final, commits).play()
        return Woven(file.names, file.names[0], final, played)

    def sketch(self, file: TrackedFile) -> Woven:
        """From the file's records alone."""
        steps: list[Step] = list(file.steps)
        played = Player(steps, _Sources(self, file, steps, None), None, is_sketch=True).play()
        return Woven(file.names, file.names[0], None, played)

    def played_until(self, file: TrackedFile, change: Change) -> Played:
        """Up to just before a change."""
        steps = [step for step in self._ordering.of(file, lambda _: True) if step.order < change.order]
        steps = [step for step in steps if not isinstance(step, Seen) or step.version.mode]
        return Player(steps, _Sources(self, file, steps, None), None).play()

    def nested(self, name: str) -> "Histories":
        """Of another file, from which one of these may have taken text."""
        if name not in self._nested:
            tip = self._tip or self.checkout.head
            self._nested[name] = Histories(
                self.db, self.checkout, self.folders, [name], tip=tip, commands=self.commands
            )
            self._nested[name].depth = self.depth + 1
        return self._nested[name]

    def committed_at(self, file: TrackedFile, number: int, like: File | None) -> File | None:
        found = self.entry_of(file, lambda name: self.timeline.entry(name, number))
        return self.checkout.file(*found, like or (File("", "") if self._tip else None)) if found else None


class _Sources:
    """What one file's steps refer to, read in as few requests as can be."""

    def __init__(self, histories: Histories, file: TrackedFile, steps: list[Step], like: File | None) -> None:
        self._histories, self._file, self._like = histories, file, like
        self._db, self._checkout = histories.db, histories.checkout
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
            file = self._histories.committed_at(self._file, step.number, self._like)
            return self._histories.timeline.heads[step.number], file
        return None

    def file(self, step: Seen) -> File | None:
        return self._version(step.version)

    def is_kept(self, step: Seen) -> bool:
        return not step.version.mode or self.file(step) is not None

    def is_formatter(self, step: Recorded) -> bool:
        return self._histories.commands.is_formatter(step.change)

    def is_in_git(self, file: File) -> bool:
        return bool(held_by_git(self._checkout, [file]))

    def origins(self, step: Recorded | Seen, lines: list[str]) -> dict[int, Origin]:
        """A session that writes a whole file and removes another may have moved that one's text by hand."""
        if isinstance(step, Seen):
            return self._copied(step.version, lines)
        change = step.change
        if step.source:
            return self._origins_in(self._histories, step.source, change, lines)
        recorded = [one.change for one in self._file.steps if isinstance(one, Recorded)]
        paths = {path for one in recorded for path in (one.path, one.from_path) if path}
        paths -= {change.path} if step.op == "create" else set()
        found = dict.fromkeys(overwrites.shown_lines(self._db, change, paths, lines, whole=False), Origin())
        removals = changes_among(self._db, removed_by(self._db, change, _MAX_SOURCES))
        for removal in (one for one in removals if one.path != change.path):
            shown = overwrites.shown_lines(self._db, change, [removal.path], lines, whole=True)
            found |= dict.fromkeys(shown, Origin()) | self._carried(removal, lines)
        return found

    def _carried(self, removal: Change, lines: list[str]) -> dict[int, Origin]:
        histories = self._histories
        if not (step := step_of(removal, histories.folders)) or histories.depth:
            return {}
        source = histories.nested(step.name)
        file = source.at(step.name)
        return self._origins_in(source, file, removal, lines) if file else {}

    @staticmethod
    def _origins_in(
        histories: Histories, file: TrackedFile, end: Change, lines: list[str]
    ) -> dict[int, Origin]:
        """Of those of the lines that a file had until a change, if they hold most of it."""
        with suppress(UnusableFileError):
            played = histories.played_until(file, end)
            if overwrites.is_carried(played.weave.texts, lines):
                same = overwrites.same_lines(played.weave.texts, lines)
                return {new: _origin(played, played.weave.present[old]) for new, old in same.items()}
        return {}

    def _copied(self, version: Version, lines: list[str]) -> dict[int, Origin]:
        """The uncommitted lines of a file that was just like this one, or that the command names."""
        db, root, keys = self._db, self._checkout.root, {key for key in map(gist, lines) if is_telling(key)}
        names = {
            os.path.relpath(os.path.join(folder, word), root)
            for call in calls_by_id(db, [version.call or 0])
            for folder in (os.path.realpath(call.cwd or root), os.path.dirname(f"{root}/{version.name}"))
            for word in _PATH.findall(call.input.replace("\\n", " "))[:_MAX_WORDS]
        }
        found: dict[str, Origin] = {}
        for source in versions_like(db, root, version, names) if self._histories.depth < _MAX_COPIES else ():
            if source.name not in self._file.names and (shared := keys & gists_of(self._read(source))):
                histories = self._histories.nested(source.name)
                with suppress(UnusableFileError):
                    for file in filter(None, [histories.at(source.name, source.at)]):
                        played = histories.woven(file).played
                        same = (line for line in played.weave if gist(line.text) in shared)
                        found = {gist(line.text): _origin(played, line) for line in same} | found
        origins = {n: found.get(gist(line)) for n, line in enumerate(lines)}
        return {n: origin for n, origin in origins.items() if origin and origin.is_uncommitted}

    def _moved_text(self, source: TrackedFile, move: Change) -> ExactText | None:
        with suppress(UnusableFileError):
            played = self._histories.played_until(source, move)
            if (file := played.weave.file()) and not played.unplaced:
                edits = self._exact[move.id].edits if move.id in self._exact else ()
                return ExactText(None, edited(file.text, edits), ())
        return None

    def _read(self, version: Version) -> File | None:
        return version_file(self._db, self._checkout, version)


def _origin(played: Played, line: Line) -> Origin:
    return Origin(played.changes.get(line.author), not played.weave.is_committed(line))
