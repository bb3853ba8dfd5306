"""The texts that a repository holds at each path: in its work tree, and in the commits since some time."""

import functools
import os
import stat
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.repos import git

_MAX_COMMITS = 5000
_MAX_BYTES = 1_000_000
_LATER_VERSIONS = 3
_SECONDS = 10


class Moment(NamedTuple):
    """A path within the repository, and a time in milliseconds."""

    name: str
    at: int


class _Version(NamedTuple):
    at: int
    old_blob: str
    blob: str


class Contents:
    """If git fails or takes too long, it holds less."""

    def __init__(self, root: str, since: int) -> None:
        self._root = root
        self._versions: dict[str, list[_Version]] = defaultdict(list)
        self._blobs: dict[str, frozenset[str]] = {}
        self._on_disk = functools.cache(self._read)
        self.names: set[str] = set()
        with suppress(GitError):
            listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
            self.names.update(git.fields(git.run(root, *listing, seconds=_SECONDS)))
            self._list_versions(since)

    def load(self, moments: Iterable[Moment]) -> None:
        """Read, all at once, the versions that `texts` will need."""
        wanted = {blob for moment in moments for blob in self._blobs_near(moment)} - self._blobs.keys()
        with suppress(GitError):
            found = git.blobs(self._root, wanted, _MAX_BYTES)
            self._blobs.update({blob: _lines(content) for blob, content in found.items()})

    def texts(self, moment: Moment) -> list[frozenset[str]]:
        """The stripped lines of the file as it is now, and as it was committed around that time."""
        committed = [self._blobs[blob] for blob in self._blobs_near(moment) if blob in self._blobs]
        return [self._on_disk(moment.name), *committed]

    def _blobs_near(self, moment: Moment) -> list[str]:
        versions = self._versions.get(moment.name, [])
        first = bisect_left(versions, _Version(moment.at - git.ROUNDING, "", ""))
        later = versions[first : first + _LATER_VERSIONS]
        return [*(version.blob for version in later), *(version.old_blob for version in later[:1])]

    def _list_versions(self, since: int) -> None:
        limits = (f"--max-count={_MAX_COMMITS}", git.made_since(since))
        commits = git.commits(self._root, "--all", "--no-merges", *limits, seconds=_SECONDS)
        times = {commit.sha: commit.at for commit in commits}
        changes = git.changes_between(self._root, times, seconds=_SECONDS)
        for at, files in zip(times.values(), changes, strict=True):
            for name, _, new, old in files:
                self._versions[name].append(_Version(at, old.blob if old else "", new.blob if new else ""))
        for versions in self._versions.values():
            versions.sort()
        self.names.update(self._versions)

    def _read(self, name: str) -> frozenset[str]:
        path = os.path.join(self._root, name)
        with suppress(OSError):
            if stat.S_ISREG(os.lstat(path).st_mode):
                with open(path, "rb") as file:
                    return _lines(file.read(_MAX_BYTES))
        return frozenset()


def _lines(content: bytes) -> frozenset[str]:
    return frozenset(map(str.strip, content.decode(errors="replace").split("\n")))
