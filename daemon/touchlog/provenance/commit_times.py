"""When was a file committed in its work tree, by anyone?"""

import functools
import os
import time
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.repos import git, reflog
from touchlog.store.calls import calls_committing_since
from touchlog.store.connection import Store
from touchlog.worktrees import is_under, work_tree_at

_GIT_SECONDS = 2.0  # for all the questions to one `CommitTimes`
_MAX_COMMITS = 500


class Span(NamedTuple):
    """A commit was made at some time from `start` to `end`."""

    start: int
    end: int


class _Commit(NamedTuple):
    span: Span
    files: frozenset[str] | None
    """Absolute. None if git could not tell."""


class CommitTimes:
    """Where it cannot be known which files a commit holds, it counts for all in its work tree."""

    def __init__(self, db: Store, since: int) -> None:
        self._db, self._since = db, since
        self._deadline = time.monotonic() + _GIT_SECONDS
        self._tree_of = functools.cache(work_tree_at)
        self._commits_in = functools.cache(self._read_commits)

    def of(self, path: str) -> list[Span]:
        """`path` has its symlinks resolved."""
        tree = self._tree_of(os.path.dirname(path))
        commits = self._commits_in(tree.real) if tree else None
        if commits is not None:
            return [commit.span for commit in commits if commit.files is None or path in commit.files]
        return [span for folder, span in self._recorded if is_under(path, folder)]

    @functools.cached_property
    def _recorded(self) -> list[tuple[str, Span]]:
        """The commits that sessions were seen to make, each with its folder."""
        return [
            (os.path.realpath(call.cwd), Span(call.ended_at or call.at, call.ended_at or call.at))
            for call in calls_committing_since(self._db, self._since)
            if call.cwd and not call.other_store
        ]

    def _read_commits(self, root: str) -> list[_Commit] | None:
        entries = reflog.entries(root)
        if entries is None:
            entries = self._ask_for_entries(root)
        if entries is None:
            return None
        made = [entry for entry in entries if entry.is_commit and entry.at + git.ROUNDING >= self._since]
        files: dict[str, frozenset[str]] = {}
        if made and time.monotonic() < self._deadline:
            files = _files_of(root, tuple(entry.sha for entry in made))
        return [_Commit(Span(entry.at, entry.at + git.ROUNDING), files.get(entry.sha)) for entry in made]

    def _ask_for_entries(self, root: str) -> list[reflog.Entry] | None:
        if time.monotonic() > self._deadline:
            return None
        limits = (f"--max-count={_MAX_COMMITS}", git.made_since(self._since))
        try:
            commits = git.commits(root, *limits, "HEAD", "--", seconds=_GIT_SECONDS)
        except GitError:
            return None
        return [reflog.Entry(commit.sha, commit.at, True) for commit in commits]


def _files_of(root: str, shas: tuple[str, ...]) -> dict[str, frozenset[str]]:
    try:
        return _ask_for_files(root, shas)
    except GitError:
        return {}


@functools.lru_cache(maxsize=16)  # `status` asks again and again, and a commit never changes
def _ask_for_files(root: str, shas: tuple[str, ...]) -> dict[str, frozenset[str]]:
    command = ("diff-tree", "--stdin", "--always", "--root", "-r", "-m", "-t", "-z", "--name-only")
    output = git.run(root, *command, stdin="".join(f"{sha}\n" for sha in shas).encode(), seconds=_GIT_SECONDS)
    files: dict[str, set[str]] = {}
    asked, current = set(shas), set[str]()
    for field in git.fields(output):
        if field in asked:
            current = files.setdefault(field, set())
        else:
            current.add(os.path.join(root, field))
    return {sha: frozenset(paths) for sha, paths in files.items()}
