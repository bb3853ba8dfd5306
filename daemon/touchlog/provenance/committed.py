"""What git held of a file before each change to it. A change is not the author of those lines."""

import functools
import os
from bisect import bisect_left
from contextlib import suppress
from typing import Protocol

from touchlog.errors import GitError
from touchlog.provenance.hunks import lines_within
from touchlog.repos import git
from touchlog.store.changes import Change
from touchlog.worktrees import find_tree, is_under

_MAX_BYTES = 5_000_000
_MAX_NAMES = 20
_MAX_COMMITS = 5000
_MAX_VERSIONS = 50
_MAX_LINES = 60_000  # of all versions together, since each is aligned with the file
_SECONDS = 2


class EarlierTexts(Protocol):
    """What a file held apart from the recorded changes."""

    def texts_before(self, change: Change) -> list[str]:
        """The file before the change, under each name that it had."""

    def sources_before(self, change: Change) -> list[str]:
        """The texts of `change.sources`."""

    def held(self, change: Change, line: int, loosely: bool) -> bool:
        """Whether the line with this index was there before the change; `loosely`, at any indentation."""

    def text_after(self, change: Change) -> str:
        """The file as it was first committed after the change."""


class Committed:
    """git is asked when the first answer is needed, and four times at most, however long the history is.

    Without git, or if it fails, nothing was committed.
    """

    def __init__(self, path: str, lines: list[str], history: list[Change]) -> None:
        self._path, self._lines = os.path.realpath(path), lines
        self._history = [change for change in history if change.diff]
        self._tree = find_tree(os.path.dirname(self._path))
        renamed = [
            self._name(old, change) for change in history for old in (change.path, change.from_path) if old
        ]
        self._names = list(dict.fromkeys([self._name(self._path, None), *renamed]))
        self._within = functools.cache(lambda text, loosely: lines_within(lines, [text], loosely))

    def texts_before(self, change: Change) -> list[str]:
        return self._before(change, self._names)

    def sources_before(self, change: Change) -> list[str]:
        return self._before(change, [self._name(path, change) for path in change.sources])

    def held(self, change: Change, line: int, loosely: bool) -> bool:
        return any(line in self._within(text, loosely) for text in self.texts_before(change))

    def text_after(self, change: Change) -> str:
        later = [texts for at, texts in self._versions if at + 999 >= change.started_at]
        return later[-1].get(self._names[0], "") if later else ""

    def _before(self, change: Change, names: list[str]) -> list[str]:
        for at, texts in self._versions:
            if at + 999 < change.started_at:  # git rounds down to a second
                return [texts[name] for name in names if name in texts]
        return []

    def _name(self, path: str, change: Change | None) -> str:
        """Relative to the work tree; empty if it lies outside."""
        if change and change.root and is_under(path, change.root):
            return path[len(change.root) + 1 :]
        real = os.path.realpath(path)
        return real[len(self._tree.real) + 1 :] if self._tree and is_under(real, self._tree.real) else ""

    @functools.cached_property
    def _versions(self) -> list[tuple[int, dict[str, str]]]:
        """Commits' times and their texts by name, the newest first."""
        if not self._tree or not self._tree.git_dir or not self._history:
            return []
        sources = [self._name(path, change) for change in self._history for path in change.sources]
        names = [name for name in dict.fromkeys([*self._names, *sources]) if name and "\n" not in name][
            :_MAX_NAMES
        ]
        with suppress(GitError):
            commits = self._commits(self._tree.real, names) if names else []
            blobs = git.blobs(
                self._tree.real, (f"{sha}:{name}" for _, sha in commits for name in names), _MAX_BYTES
            )
            texts = {key: blob.decode(errors="replace") for key, blob in blobs.items()}
            return [
                (at, {name: texts[key] for name in names if (key := f"{sha}:{name}") in texts})
                for at, sha in commits
            ]
        return []

    def _commits(self, root: str, names: list[str]) -> list[tuple[int, str]]:
        """The last commit before each change, and the first after one in another work tree.

        Of too many, an even sample: for what was there before, an older commit can stand in.
        """

        def listed(*limits: str) -> set[tuple[int, str]]:
            return set(git.timed_commits(root, *limits, "HEAD", "--", *names, seconds=_SECONDS))

        first = max(min(change.started_at for change in self._history) // 1000 - 1, 1)
        since = listed(f"--max-count={_MAX_COMMITS}", f"--max-age={first}")
        commits = sorted(listed("-1", f"--min-age={first}") | since)
        around = set()
        for change in self._history:
            following = bisect_left(commits, (change.started_at - 999, ""))
            around |= {following - 1, following} if change.elsewhere else {following - 1}
        needed = sorted(around - {-1, len(commits)})
        most = max(2, min(_MAX_VERSIONS, _MAX_LINES // (len(self._lines) + 1)))
        if len(needed) > most:
            needed = [needed[n * (len(needed) - 1) // (most - 1)] for n in range(most)]
        return [commits[n] for n in reversed(needed)]
