"""One session's or turn's work in one work tree: the files that it changed, and which changes are its own."""

import functools
import math
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import NotFoundError
from touchlog.history.commands import command_of
from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.renames import renames_of
from touchlog.history.shell_steps import CHMOD, chmod_steps, discards_in
from touchlog.history.steps import CLOCK_TICK, TrackedFile
from touchlog.lines import choosing
from touchlog.lines.rewrites import gist, gists_of
from touchlog.lines.strays import is_most, weight
from touchlog.lines.text import File
from touchlog.lines.weave import NOBODY, Hunk, Way
from touchlog.model import Filters, Touch, Work
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.journal.versions import Version, versions_during, watches_of
from touchlog.store.order import FIRST_SEQ
from touchlog.store.reading.calls import TimedCall, calls_by_id, calls_holding, last_call_in
from touchlog.store.reading.changes import Change, changes_by
from touchlog.store.reading.sessions import recent_sessions
from touchlog.store.reading.touches import touches_in
from touchlog.store.reading.turns import Stretch, stretches_of
from touchlog.trees import Tree, change_time
from touchlog_adapters.nesting import is_under

_MAX_VICTIMS, _MAX_THEIR_TOUCHES = 100, 5000
_COPIERS = ("cp", "mv", "cat")
_SKEW = 5000  # ms by which a call's version can lie outside its recorded times
_NAME_THEIR_FILES = ("chmod", "cp", "git", "ln", "mkdir", "mv", "rm", "rmdir", "tee", "touch")


class FileEdit(NamedTuple):
    """What becomes of one file."""

    old: File | None
    new: File | None

    @property
    def name(self) -> str:
        return next(file.name for file in (self.new, self.old) if file)

    @property
    def op(self) -> str:
        if self.old and self.new:
            return "modify" if self.old.name == self.new.name else "rename"
        return "delete" if self.old else "create"


def folders_for(db: Store, checkout: Checkout, tree: Tree, touches: list[Touch]) -> Folders:
    """A folder that is gone counts as this work tree if the touches lie in it, and in none of its own."""
    folders = Folders(db, checkout, tree.root)
    tops = {top.path for touch in touches if (top := folders.top_of(touch.path))}
    former = tops.intersection(folders.gone) if tops.isdisjoint(folders.own) else set()
    return Folders(db, checkout, tree.root, former) if former else folders


class _Input(NamedTuple):
    """A file of the work tree among a command's arguments."""

    call: int
    name: str
    is_lost_copy: bool
    """It was copied, and has changed or gone since, so that its text can no longer be compared."""


class WorkInTree:
    def __init__(
        self, db: Store, tree: Tree, checkout: Checkout, work: Work, only: Collection[int] | None = None
    ) -> None:
        """`only` narrows it to the files of these touches."""
        self._db, self._work, self.checkout = db, work, checkout
        self._woven: dict[TrackedFile, Woven] = {}
        self._stretches = stretches_of(db, work)
        self.touches = touches_in(db, self._stretches, Filters(temporary=True))
        self.folders = folders = folders_for(db, checkout, tree, self.touches)
        self.commands = [call for stretch in self._stretches for call in calls_holding(db, stretch)]
        chmods = [call for call in self.commands if call.status == "ok" and CHMOD in call.input]
        places = [
            folders.place_of(touch)
            for touch in self.touches
            if touch.via != "observed" and (only is None or touch.id in only)
        ]
        here = [place for place in places if not place.is_elsewhere]
        names = {name for place in here for name in (place.name, place.from_name) if name}
        known = checkout.index() if any("*" in call.input for call in chmods) else {}
        names.update(step.name for step in chmod_steps(chmods, folders, {*names, *known}))
        self.versions = self._versions_during(self.commands)
        """All that the journal saw while its commands ran."""
        calls = {call.id for call in self.commands}
        names.update(version.name for version in self.versions if version.call in calls and only is None)
        self._discards = only is None and any(map(discards_in, self.commands))
        names.update(self._victims() if self._discards else ())
        gone = [name for name in names if not os.path.lexists(checkout.path(name))]
        self.histories = Histories(
            db, checkout, folders, names, chmods, renamed=renames_of(db, checkout.root, gone)
        )

    def is_own(self, change: Change) -> bool:
        return _is_within(change, self._stretches)

    def last_call(self) -> TimedCall:
        for call in self.commands[-1:] or calls_by_id(self._db, last_call_in(self._db, self._stretches[0])):
            return call
        raise NotFoundError(
            "that work made no tool call, so it can have changed no file", "name another turn"
        )

    def files(self) -> list[TrackedFile]:
        """Those that it may have changed."""
        found = [
            file
            for file in self.histories.files
            if any(step.change and (self._discards or self.is_own(step.change)) for step in file.steps)
        ]
        self.histories.preload(found)
        return found

    def woven(self, file: TrackedFile) -> Woven:
        """Raises UnusableFileError."""
        if file not in self._woven:
            self._woven[file] = self.histories.woven(file, self.is_own)
        return self._woven[file]

    def changes_in(self, woven: Woven) -> set[int]:
        elsewhere = {number for number, step in woven.played.unplaced.items() if step.is_elsewhere}
        return {number for number, change in woven.played.changes.items() if self.is_own(change)} - elsewhere

    def alone(self, woven: Woven) -> FileEdit:
        """Its changes, on top of what was committed when it began and of its session's earlier turns.

        Where it changed others' uncommitted lines, those are there too. Raises BlockedError.
        """
        weave, own = woven.weave, self.changes_in(woven)
        if not (hunks := weave.hunks_of(own)):
            return FileEdit(None, None)
        start = set(woven.played.bases[hunks[0].change])
        if earlier := self._earlier_hunks(woven, hunks[0]):
            start = choosing.with_hunks(weave, choosing.foundation(weave, start, earlier), earlier)
        if not weave.file(start):  # it was in no commit
            start |= weave.present_before(hunks[0].step)
        start = choosing.foundation(weave, start, hunks)
        files = weave.file(start), weave.file(choosing.with_hunks(weave, start, hunks))
        return FileEdit(*(file and file._replace(name=file.name or woven.name) for file in files))

    def ignored_source(self, file: TrackedFile) -> str | None:
        """The ignored file, if any, most of which one of its commands has brought into this one."""
        calls = {step.change.call for step in file.steps if step.change}
        for source in (one for one in self._ignored_inputs if one.call in calls):
            if source.is_lost_copy:
                return source.name
            with suppress(UnusableFileError):
                weave, whole = self.woven(file).weave, gists_of(self.checkout.on_disk(source.name))
                new = {gist(line.text) for line in weave.present if not weave.is_committed(line)}
                if is_most(weight(whole & new), weight(whole)):
                    return source.name
        return None

    @functools.cached_property
    def _ignored_inputs(self) -> list[_Input]:
        """The ignored files that its commands name, if those changed a file."""
        writers = {step.change.call for file in self.files() for step in file.steps if step.change}
        written = {os.path.realpath(touch.path) for touch in self.touches if touch.op != "delete"}
        calls = (call for call in self.commands if call.id in writers)
        inputs = [one for call in calls for one in _inputs_of(call, self.checkout.root, written)]
        ignored = self.checkout.ignored(one.name for one in inputs)
        return [one for one in inputs if one.name in ignored]

    def changed_meanwhile(self, with_committed: bool) -> dict[str, bool]:
        """The files with a change that has no owner and may be a command's, and whether its time is known.

        Without the journal, all that is known of a change is that it is no younger than its file.
        """
        unwatched = self.unwatched_commands
        seen = {version.name for version in self.versions if version.cause in ("unknown", None)}
        names = set(self.checkout.status_of(seen) if seen else ())
        if unwatched:
            first = min(call.at for call in unwatched) - CLOCK_TICK
            names.update(name for name in self.checkout.status if self._written_at(name) >= first)
        files = list(self._woven.values())
        others = Histories(self._db, self.checkout, self.folders, names.difference(*(f.names for f in files)))
        others.preload(others.files)
        found = {}
        for file in others.files:
            try:
                files.append(others.woven(file))
            except UnusableFileError:
                found[file.names[0]] = file.names[0] in seen
        since = min((call.at - CLOCK_TICK for call in unwatched if _is_opaque(call)), default=math.inf)
        for woven in files:
            writers = {change.call for change in woven.played.changes.values()}
            for seen_at in {woven.played.times.get(hunk.step) for hunk in _unowned(woven, with_committed)}:
                # A file's time tells nothing new of a call that is known to have written it.
                calls = [call for call in self.commands if seen_at or call.id not in writers]
                at = seen_at or self._written_at(woven.name)
                if any(call.at - CLOCK_TICK <= at <= (call.ended_at or call.at) for call in calls):
                    found[woven.name] = True
                elif at > since:
                    found.setdefault(woven.name, False)
        return found

    @functools.cached_property
    def unwatched_commands(self) -> list[TimedCall]:
        watches = watches_of(self._db, self.checkout.root, 0)
        return [
            call
            for call in self.commands
            if call.ended_at and not any(watch.since <= call.at < watch.until for watch in watches)
        ]

    def _written_at(self, name: str) -> float:
        with suppress(OSError):
            return os.lstat(self.checkout.path(name)).st_mtime_ns // 10**6
        return math.inf

    def _earlier_hunks(self, woven: Woven, first: Hunk) -> list[Hunk]:
        if not (turn := self._work.turn):
            return []
        turns = stretches_of(self._db, Work(self._work.session, turn._replace(seq=FIRST_SEQ, end=turn.seq)))
        base = woven.played.bases[first.change]
        changes = {n for n, change in woven.played.changes.items() if _is_within(change, turns)}
        return [hunk for hunk in woven.weave.hunks_of(changes) if woven.played.bases[hunk.change] is base]

    def _versions_during(self, calls: list[TimedCall]) -> list[Version]:
        spans = [(call.at, call.ended_at or call.at) for call in calls if call.at]
        if not spans:
            return []
        ids, first, last = {call.id for call in calls}, min(spans)[0], max(end for _, end in spans)
        versions = versions_during(self._db, self.checkout.root, first - _SKEW, last + _SKEW)
        return [v for v in versions if v.call in ids or any(start <= v.at <= end for start, end in spans)]

    def _victims(self) -> Iterator[str]:
        """Without the journal, the files in which a command can have thrown recorded work away."""
        filters = Filters(repo=self.checkout.root, limit=_MAX_VICTIMS, is_local=True)
        sessions = [session.id for session in recent_sessions(self._db, filters)]
        for change in changes_by(self._db, sessions, self.folders.own, _MAX_THEIR_TOUCHES):
            name = self.folders.place_of(change).name
            if name and not os.path.isdir(self.checkout.path(name)):
                yield name


def _unowned(woven: Woven, with_committed: bool) -> list[Hunk]:
    """Nobody's changes that the file still has. Of committed ones, only the journal can tell."""
    weave, seen = woven.weave, woven.played.times if with_committed else ()
    hunks = [
        hunk
        for hunk in weave.hunks_of([NOBODY])
        if hunk.way is not Way.GIT and (not hunk.is_rewrite or all(map(weave.is_committed, hunk.removed)))
    ]
    timed = [hunk for hunk in hunks if hunk.step in seen]
    before = {line for hunk in timed for line in hunk.removed}
    return choosing.missing_from(weave, weave.committed, hunks) + choosing.missing_from(weave, before, timed)


def _is_opaque(call: TimedCall) -> bool:
    """Whether it runs a program that may write files which the command does not name."""
    from touchlog_adapters import shell

    programs = shell.programs(command_of(call) or "", call.cwd)
    return any(shell.may_write(one.name) for one in programs if one.name not in _NAME_THEIR_FILES)


def _inputs_of(call: TimedCall, root: str, written: set[str]) -> Iterator[_Input]:
    """Unless it has just copied them. `written` are the paths that the work itself filled."""
    from touchlog_adapters import shell

    copies: set[str] = set()
    for program in shell.programs(command_of(call) or "", call.cwd):
        paths = [os.path.realpath(os.path.join(program.cwd or root, word)) for word in program.operands]
        copies.update(paths[-1:] if program.name in ("cp", "mv") else ())
        for path in (path for path in set(paths) - copies if is_under(path, root)):
            is_as_it_was = 0 < change_time(path) // 10**6 <= (call.ended_at or call.at) + CLOCK_TICK
            is_lost_copy = program.name in _COPIERS and not is_as_it_was and path not in written
            if (is_lost_copy or os.path.isfile(path)) and not os.path.isdir(path):
                yield _Input(call.id, os.path.relpath(path, root), is_lost_copy)


def _is_within(change: Change, stretches: list[Stretch]) -> bool:
    return any(
        change.session_id == session and start <= change.seq < end for session, start, end in stretches
    )
