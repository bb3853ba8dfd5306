"""The recent versions of some files, so that what a file held just before a command can be known.

Neither git's index nor an agent's last edit can tell that: a person may have saved the file since, and the
command's own write hides the time of that save. So the file itself must have been seen.
"""

import os
import stat
import time
from dataclasses import dataclass
from typing import NamedTuple

MAX_FILE = 1_000_000
MAX_BYTES = 8_000_000
MAX_FILES = 2000
_MAX_VERSIONS = 4
CLOCK_TICK = 10
"""Milliseconds by which a file's time can lag behind the clock."""
_COARSE_TICK = 2000  # on file systems that keep whole seconds


class Stamp(NamedTuple):
    """It differs after any write. No program can set the time of change, as it can that of modification."""

    inode: int
    size: int
    changed_ns: int

    @property
    def changed_at(self) -> int:
        return self.changed_ns // 10**6


@dataclass
class Version:
    stamp: Stamp
    data: bytes
    seen_at: int
    """When the file was last seen to hold it, in milliseconds."""

    @property
    def is_settled(self) -> bool:
        """A second write within one tick of the file system's clock can leave the stamp as it is."""
        tick = 2 * CLOCK_TICK if self.stamp.changed_ns % 10**9 else _COARSE_TICK
        return self.seen_at > self.stamp.changed_at + tick


def now() -> int:
    return time.time_ns() // 10**6


def stamp_of(path: str) -> Stamp | None:
    """None unless it is a regular file."""
    try:
        info = os.lstat(path)
    except (OSError, ValueError):
        return None
    return Stamp(info.st_ino, info.st_size, info.st_ctime_ns) if stat.S_ISREG(info.st_mode) else None


def read(path: str) -> Version | None:
    """None for a file that is large, or that is being written."""
    moment, stamp = now(), stamp_of(path)
    if stamp is None or stamp.size > MAX_FILE:
        return None
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(stamp.size)
    except OSError:
        return None
    return Version(stamp, data, moment) if stamp_of(path) == stamp else None


class Versions:
    def __init__(self) -> None:
        self._files: dict[str, list[Version]] = {}
        self._bytes = 0

    def look_at(self, path: str) -> None:
        """This costs one `lstat` if the file is as it was. The files least recently looked at are dropped."""
        moment = now()
        known = self._drop(path)
        last = known[-1] if known else None
        if last and last.is_settled and last.stamp == stamp_of(path):
            last.seen_at = moment
        elif version := read(path):
            is_same = last and (last.stamp, last.data) == (version.stamp, version.data)
            known = [*(known[:-1] if is_same else known), version][-_MAX_VERSIONS:]
        if known:
            self._files[path] = known
            self._bytes += sum(len(version.data) for version in known)
        while self._bytes > MAX_BYTES or len(self._files) > MAX_FILES:
            self._drop(next(iter(self._files)))

    def since(self, path: str, start: int, gap: int) -> list[Version]:
        """The version that a file had at `start`, and the later ones.

        There are none unless it was seen at most `gap` milliseconds before `start`, or after it.
        """
        known = self._files.get(path, [])
        earlier = [n for n, version in enumerate(known) if version.stamp.changed_at < start]
        return known[earlier[-1] :] if earlier and known[earlier[-1]].seen_at >= start - gap else []

    def clear(self) -> None:
        self._files, self._bytes = {}, 0

    def _drop(self, path: str) -> list[Version]:
        known = self._files.pop(path, [])
        self._bytes -= sum(len(version.data) for version in known)
        return known
