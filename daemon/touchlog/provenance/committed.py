"""What git held of a file before each change to it. A change is not the author of those lines."""

import functools
import os
from bisect import bisect_left
from contextlib import suppress
from typing import Protocol

from touchlog.errors import GitError
from touchlog.provenance.history import is_whole
from touchlog.provenance.hunks import lines_within, loose, written_lines
from touchlog.repos import git
from touchlog.store.changes import Change
from touchlog.worktrees import is_under, work_tree_at
from touchlog_adapters.diffs import lines_of

MAX_BYTES = 5_000_000
"""Of a file whose lines are credited."""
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
        self._tree = work_tree_at(os.path.dirname(self._path))
        self._resolved = functools.cache(os.path.realpath)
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
        later = [texts for commit, texts in self._versions.items() if not _precedes(commit.at, change)]
        return later[-1].get(self._names[0], "") if later else ""

    def _before(self, change: Change, names: list[str]) -> list[str]:
        """A commit that was written before the change and rewritten after it may or may not hold it."""
        for commit, by_name in self._versions.items():
            texts = [by_name[name] for name in names if name in by_name]
            if _precedes(commit.at, change):
                return texts
            if is_whole(change) and _precedes(commit.authored_at, change):
                own = "\n".join(by_name[name] for name in self._names if name in by_name)
                if not written_lines(change.diff) <= set(loose(lines_of(own))):
                    return texts
        return []

    def _name(self, path: str, change: Change | None) -> str:
        """Relative to the work tree; empty if it lies outside."""
        if change and change.root and is_under(path, change.root):
            return path[len(change.root) + 1 :]
        real = self._resolved(path)
        return real[len(self._tree.real) + 1 :] if self._tree and is_under(real, self._tree.real) else ""

    @functools.cached_property
    def _versions(self) -> dict[git.Commit, dict[str, str]]:
        """Commits' texts by name, the newest commit first."""
        if not self._tree or not self._history:
            return {}
        sources = [self._name(path, change) for change in self._history for path in change.sources]
        names = [name for name in dict.fromkeys([*self._names, *sources]) if name and "\n" not in name][
            :_MAX_NAMES
        ]
        with suppress(GitError):
            commits = self._commits(self._tree.real, names) if names else []
            blobs = git.blobs(
                self._tree.real, (f"{c.sha}:{name}" for c in commits for name in names), MAX_BYTES
            )
            texts = {key: blob.decode(errors="replace") for key, blob in blobs.items()}
            return {
                c: {name: texts[key] for name in names if (key := f"{c.sha}:{name}") in texts}
                for c in commits
            }
        return {}

    def _commits(self, root: str, names: list[str]) -> list[git.Commit]:
        """The last commit before each change, and the first after one in another work tree.

        Of too many, an even sample: for what was there before, an older commit can stand in.
        """

        def listed(*limits: str) -> list[git.Commit]:
            return git.commits(root, *limits, "HEAD", "--", *names, seconds=_SECONDS)

        first = max(min(change.started_at for change in self._history) // 1000 - 1, 1)
        found = listed(f"--max-count={_MAX_COMMITS}", f"--max-age={first}") + listed(
            "-1", f"--min-age={first}"
        )
        commits = sorted(dict.fromkeys(found[::-1]), key=lambda commit: commit.at)
        around = set()
        for change in self._history:
            following = bisect_left(commits, change.started_at - git.ROUNDING, key=lambda commit: commit.at)
            around |= {following - 1, following} if change.elsewhere else {following - 1}
            if is_whole(change):
                rewritten = [
                    n for n in range(following, len(commits)) if _precedes(commits[n].authored_at, change)
                ]
                around.update(rewritten[-2:])
        needed = sorted(around - {-1, len(commits)})
        most = max(2, min(_MAX_VERSIONS, _MAX_LINES // (len(self._lines) + 1)))
        if len(needed) > most:
            needed = [needed[n * (len(needed) - 1) // (most - 1)] for n in range(most)]
        return [commits[n] for n in reversed(needed)]


def _precedes(committed_at: int, change: Change) -> bool:
    return committed_at + git.ROUNDING < change.started_at
