"""Read one work tree's files, and store each new version. Ignored and excluded files are never read."""

import math
import os
import stat
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.history.versions import blob_id
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.repos.git import Entry
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.exact import digest
from touchlog.store.journal import versions
from touchlog.store.journal.versions import COPIED_OUT, Version, Watch
from touchlog.store.places.repositories import briefly_writing
from touchlog_adapters.nesting import folders_above, is_under

MAX_FILE = 5_000_000
MANY = 50
"""Of more files than this, git is asked which differ from the commit, and only those are read."""

_MAX_NEW_FILES = 1000  # in one folder; more are a download or a build that git was not told to ignore
_BYTES_AT_ONCE = 8_000_000
_RESTLESS = 20  # versions within `_CALM` seconds
_CALM = 10.0
_AT_REST = 1.0  # seconds without a write, after which a restless file is read again
_LONG_BEFORE = 1000  # ms by which an event can lag behind its write
_BLIND = 600  # ms without a look, after which a person's save and a command's write can pass for one
_SAME_TICK = 20  # ms; a second write within one tick of the file system can leave the stamp as it is


class Stamp(NamedTuple):
    """It differs after any write. No program can set the time of change, as it can that of modification."""

    inode: int
    size: int
    changed_ns: int
    mode: int


class _Reading(NamedTuple):
    version: Version
    data: bytes | None = None
    is_touched: bool = True
    """False if it was read only to make sure."""
    changed_at: int = 0
    is_old: bool = False
    """It was written before the last look, so it was moved here with its folder, or else overlooked."""


class LostEventsError(TouchlogError):
    """The watch must begin anew."""


def is_rules(name: str) -> bool:
    return os.path.basename(name) == ".gitignore"


class Keeper:
    """`hides` says which paths must not be read. One thread uses it."""

    def __init__(self, db: Store, root: str, hides: Callable[[str], bool]) -> None:
        self._db, self.root, self._hides = db, root, hides
        self._watch: int | None = None
        self._is_whole = False
        """No change can have been missed."""
        self._stamps: dict[str, Stamp | None] = {}
        """Of the files that have a version. None while it must be read again."""
        self._unsure: set[str] = set()
        """Their stamps are so young that another write could leave them as they are."""
        self._restless: dict[str, float] = {}
        """When each was last seen to change."""
        self._head: str | None = None
        """When git was last asked. None if what it ignores has changed since."""
        self.caught_up_at = now_ms()
        """All that happened before then has been looked at."""
        self.awake_at: float = math.inf
        """The present events may have waited since then."""
        self.kept_bytes = 0
        self._overlooked: set[str] = set()
        self._ignored: set[str] = set()
        self.crowded: set[str] = set()
        """The folders of very many new files, which are left out."""
        self._written: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RESTLESS))
        self.unsettled: set[str] = set()
        """The files that were being written, or change too often, and need another look."""

    def begin(self, fault: str | None = None) -> None:
        """Keep the files that are not as committed. With a `fault`, changes may go unseen from now on."""
        since, checkout = now_ms(), Checkout(self.root)
        self._stamps, self._is_whole, self._head = {}, False, checkout.head
        latest = versions.latest_versions(self._db, self.root)
        hidden = [name for name in checkout.hidden_files() if os.path.lexists(checkout.path(name))]
        dirty = self._keepable(checkout, [*checkout.status, *hidden], are_listed=True)
        stale = [name for name, last in latest.items() if name not in dirty and not last.blob and last.mode]
        self._store(checkout, [*dirty, *self._keepable(checkout, stale)], at=since)
        self._stamps |= {name: None for name in latest.keys() - self._stamps.keys() if latest[name].blob}
        with briefly_writing(self._db):
            self._watch = versions.begin_watch(
                self._db, Watch(self.root, since, since if fault else now_ms(), fault)
            )
        self._is_whole = not fault

    def vouch(self, fault: str | None = None, is_last: bool = False) -> None:
        """Note that every change until now has been seen, or else why the watch has ended."""
        is_last |= bool(fault)
        if self._watch and self._is_whole:
            with briefly_writing(self._db):
                versions.extend_watch(self._db, self._watch, 0 if fault else now_ms(), fault, is_last)
        self._is_whole &= not is_last

    def leave_out(self, folder: str, why: str) -> None:
        gap = Version(folder, now_ms(), stat.S_IFDIR, gap=why, cause="unknown")
        with briefly_writing(self._db):
            versions.add_versions(self._db, self.root, [(gap, None)])

    def is_in_crowd(self, name: str) -> bool:
        return bool(self.crowded) and not self.crowded.isdisjoint([name, *folders_above(name)])

    def knows(self, name: str) -> bool:
        return name in self._stamps

    def look(self, names: Collection[str]) -> list[Version]:
        """At these files, and at those that were in these folders. Return the new versions."""
        checkout = Checkout(self.root)
        if any(map(is_rules, names)):
            self._ignored, self._head = set(), None
        known = {name for name in names if name in self._stamps}
        if folders := {name for name in names if not os.path.isfile(checkout.path(name))} - known:
            known |= {name for name in self._stamps if not folders.isdisjoint(folders_above(name))}
        others = [name for name in names if name not in known and name not in self._ignored]
        if len(others) > MANY or any(not os.path.isfile(checkout.path(name)) for name in others):
            found = self._store(checkout, known)
            listed = self._keepable(checkout, checkout.status_of(others).keys() - known, are_listed=True)
            return found + self._store(checkout, listed)
        return self._store(checkout, [*known, *self._keepable(checkout, others)])

    def look_everywhere(self) -> list[Version]:
        """Events are only hints, so git is asked too. Raises LostEventsError, once all is kept."""
        checkout, was_whole = Checkout(self.root), self._is_whole
        found = self._store(checkout, list(self._stamps), is_unasked=True)
        new = self._keepable(checkout, checkout.status.keys() - self._stamps.keys(), are_listed=True)
        found += self._store(checkout, new, is_unasked=True)
        # A file can come to differ from git without a write, as by `git reset --soft` or `git rm --cached`.
        is_same_base, self._head = self._head == checkout.head, checkout.head
        unseen, self._overlooked = self._overlooked.intersection(one.name for one in found), set()
        if was_whole and is_same_base and any(checkout.status.get(name, " ")[0] in " ?" for name in unseen):
            raise LostEventsError("the system lost events about changed files")
        return found

    def _keepable(self, checkout: Checkout, names: Iterable[str], are_listed: bool = False) -> list[str]:
        """`are_listed` says that git has listed them, and so does not ignore them."""
        names = [
            name
            for name in names
            if not name.endswith("/") and not self.is_in_crowd(name)
            if not self._hides(checkout.path(name)) and not checkout.nested_repository(name)
        ]
        self._ignored |= set() if are_listed else checkout.ignored(names)
        names = [name for name in names if name not in self._ignored]
        self._leave_crowds_out(checkout, names)
        return [name for name in names if not self.is_in_crowd(name)]

    def _leave_crowds_out(self, checkout: Checkout, names: list[str]) -> None:
        if len(names) + len(self._stamps) <= _MAX_NEW_FILES:
            return
        counts = Counter(folder for name in (*names, *self._stamps) for folder in folders_above(name))
        crowded = [folder for folder, count in counts.items() if count > _MAX_NEW_FILES]
        for folder in sorted(crowded, key=len):
            is_new = not checkout.head or not git.entries_in(self.root, checkout.head, [folder])
            if is_new and not self.is_in_crowd(folder):
                self.crowded.add(folder)
                self._stamps = {name: one for name, one in self._stamps.items() if not is_under(name, folder)}
                self.leave_out(folder, "it is a folder of very many new files")

    def _store(
        self, checkout: Checkout, names: Collection[str], at: int | None = None, is_unasked: bool = False
    ) -> list[Version]:
        """With `at`, they are the versions with which a watch begins. `is_unasked`: no event named them."""
        added: list[Version] = []
        known = {name for name in names if name in self._stamps}
        allowed = (name for name in names if not self._hides(checkout.path(name)))
        for readings in _in_portions(filter(None, (self._read(checkout, name) for name in allowed))):
            names = [reading.version.name for reading in readings]
            self._overlooked.update(one.version.name for one in readings if is_unasked and one.is_old)
            committed = git.entries_in(self.root, checkout.head, names) if checkout.head else {}
            # No event tells of a new rule in .git/info/exclude or in the user's own file.
            ignored = checkout.ignored(known.intersection(names) - committed.keys())
            readings = [_as_ignored(one) if one.version.name in ignored else one for one in readings]
            with briefly_writing(self._db):
                new = [self._as_new(reading, committed.get(reading.version.name), at) for reading in readings]
                added += versions.add_versions(self._db, self.root, (one[:2] for one in new if one))
            self.kept_bytes += sum(len(one.data or b"") for one in new if one)
            self._ignored |= ignored
            for name in ignored:
                self._stamps.pop(name, None)
        return added

    def _as_new(self, reading: _Reading, committed: Entry | None, at: int | None) -> _Reading | None:
        """None if the journal, or else git, has the file like this already."""
        version, data = reading.version, reading.data
        last = versions.version_before(self._db, self.root, version.name, math.inf)
        is_committed = data is not None and committed and committed.blob == blob_id(data, committed.blob)
        if is_committed and committed and not (committed.mode ^ version.mode) & stat.S_IXUSR:
            version, data = version._replace(blob=committed.blob), None
        if data is not None and last and last.gap == COPIED_OUT:
            reading = _Reading(version._replace(gap=COPIED_OUT))
            version, data = reading.version, None
        if at is not None:
            return _Reading(version._replace(at=at, cause="unknown"), data)
        if self._is_same(last, reading) if last else version.blob or not (version.mode or committed):
            if not last:
                del self._stamps[version.name]
            return None
        if data is not None and self._is_restless(version.name, len(data)):
            self._restless[version.name] = time.monotonic()
            self.unsettled.add(version.name)
            version, data = version._replace(gap="it changes all the time"), None
            if last and last.gap:
                return None
        may_hide_another = version.name in self._overlooked or reading.changed_at > self.awake_at + _BLIND
        follows = self._is_whole and not (last and last.gap) and not may_hide_another
        return _Reading(version._replace(at=max(version.at, last.at if last else 0), follows=follows), data)

    def _is_same(self, last: Version, reading: _Reading) -> bool:
        version, data = reading.version, reading.data
        if last.gap and not reading.is_touched:  # its text has been taken out of the journal
            return True
        if data is None or last.mode != version.mode:
            return (last.mode, last.gap) == (version.mode, version.gap)
        return last.hash == digest(data) if not last.blob else last.blob == blob_id(data, last.blob)

    def _is_restless(self, name: str, size: int) -> bool:
        times, moment = self._written[name], time.monotonic()
        if len(times) == _RESTLESS and moment - times[0] < _CALM:
            return True
        times.extend([moment] * _weight(size))
        return False

    def _read(self, checkout: Checkout, name: str) -> _Reading | None:
        """None if it is as it was, or is being written."""
        path, at = checkout.path(name), now_ms()
        self.unsettled.discard(name)
        try:
            stamp = _stamp_of(path)
            if name in self._restless and not self._has_come_to_rest(name, stamp):
                return None
            last = self._stamps.get(name)
            is_touched = not stamp or stamp != last
            is_still_too_large = stamp and last and min(stamp.size, last.size) > MAX_FILE
            if is_still_too_large or not (is_touched or name in self._unsure):
                return None
            data = _data_of(path, stamp) if stamp and stamp.size <= MAX_FILE else None
            if stamp != _stamp_of(path):
                self.unsettled.add(name)
                return None
        except OSError as error:
            self._stamps[name] = None
            return _Reading(Version(name, at, stat.S_IFREG, gap=f"it cannot be read: {error.strerror}"))
        self._stamps[name] = stamp
        is_young = stamp and stamp.changed_ns // 10**6 >= at - _SAME_TICK
        (self._unsure.add if is_young else self._unsure.discard)(name)
        changed_at = _time_of(path, stamp)
        is_old = changed_at < self.caught_up_at - _LONG_BEFORE
        gap = "it is too large" if stamp and data is None else None
        version = Version(name, at if is_old else min(at, changed_at), stamp.mode if stamp else 0, gap=gap)
        return _Reading(version, data, is_touched, changed_at, is_old)

    def _has_come_to_rest(self, name: str, stamp: Stamp | None) -> bool:
        if stamp != self._stamps.get(name):
            self._stamps[name], self._restless[name] = stamp, time.monotonic()
        if stamp and time.monotonic() - self._restless[name] < _AT_REST * _weight(stamp.size):
            self.unsettled.add(name)
            return False
        del self._restless[name], self._written[name]
        self._stamps[name] = None
        return True


def _as_ignored(reading: _Reading) -> _Reading:
    if reading.data is None:
        return reading
    return _Reading(reading.version._replace(gap="git has come to ignore it"))


def _weight(size: int) -> int:
    """A version of a large file counts as several."""
    return 1 + size // 250_000


def _stamp_of(path: str) -> Stamp | None:
    """None unless it is a file or a symbolic link. A file behind a link to a folder is not this tree's."""
    try:
        info = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    is_file = stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)
    is_here = os.path.realpath(folder := os.path.dirname(path)) == folder
    return Stamp(info.st_ino, info.st_size, info.st_ctime_ns, info.st_mode) if is_file and is_here else None


def _data_of(path: str, stamp: Stamp) -> bytes:
    if stat.S_ISLNK(stamp.mode):
        return os.fsencode(os.readlink(path))
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(stamp.size + 1)


def _time_of(path: str, stamp: Stamp | None) -> int:
    """All that a removal leaves is the time of the folder above."""
    while not stamp and not os.path.isdir(path := os.path.dirname(path)):
        continue
    return (stamp.changed_ns if stamp else os.stat(path).st_ctime_ns) // 10**6


def _in_portions(readings: Iterable[_Reading]) -> Iterator[list[_Reading]]:
    portion: list[_Reading] = []
    size = 0
    for reading in readings:
        portion.append(reading)
        size += len(reading.data or b"") + 20_000  # so that small files are not too many either
        if size > _BYTES_AT_ONCE:
            yield portion
            portion, size = [], 0
    if portion:
        yield portion
