"""What git held of a file before each change to it. A change is not the author of those lines."""

import functools
import os
from bisect import bisect_left
from contextlib import suppress

from touchlog.errors import GitError
from touchlog.provenance.overwrites import lines_within
from touchlog.repos import git
from touchlog.store.changes import Change
from touchlog.worktrees import find_tree, is_under

_MAX_BYTES = 5_000_000
_MAX_NAMES = 5
_MAX_COMMITS = 5000
_MAX_VERSIONS = 50
_MAX_LINES = 60_000  # of all versions together, since each is aligned with the file
_SECONDS = 2


class Committed:
    """git is asked when the first answer is needed, and four times at most, however long the history is.

    Without git, or if it fails, nothing was committed.
    """

    def __init__(self, path: str, lines: list[str], history: list[Change], revision: str = "HEAD") -> None:
        self._path, self._lines, self._revision = path, lines, revision
        self._history = [change for change in history if change.diff]
        self._real = functools.cache(os.path.realpath)
        self._within = functools.cache(lambda text: lines_within(lines, [text]))

    def texts_before(self, change: Change) -> list[str]:
        """The file under its present name, and under the one that the change knew."""
        for at, texts in self._versions:
            if at + 999 < change.started_at:  # git rounds down to a second
                paths = {self._real(self._path), self._real(change.path)}
                return [texts[path] for path in paths if path in texts]
        return []

    def held(self, change: Change, line: int) -> bool:
        """Whether the line with this index was committed before the change."""
        return any(line in self._within(text) for text in self.texts_before(change))

    def text_after(self, change: Change) -> str:
        """The file as it was first committed after the change."""
        later = [texts for at, texts in self._versions if at + 999 >= change.started_at]
        return later[-1].get(self._real(self._path), "") if later else ""

    @functools.cached_property
    def _versions(self) -> list[tuple[int, dict[str, str]]]:
        """Commits' times and their texts by path, the newest first."""
        tree = find_tree(os.path.dirname(self._real(self._path)))
        if not tree or not tree.git_dir or not self._history:
            return []
        paths = dict.fromkeys(map(self._real, [self._path, *(change.path for change in self._history)]))
        inside = [path for path in paths if is_under(path, tree.real) and "\n" not in path][:_MAX_NAMES]
        names = {os.path.relpath(path, tree.real): path for path in inside}
        with suppress(GitError):
            commits = self._commits(tree.real, list(names)) if names else []
            wanted = [f"{sha}:{name}" for _, sha in commits for name in names]
            blobs = git.blobs(tree.real, wanted, _MAX_BYTES) if wanted else {}
            texts = {name: blob.decode(errors="replace") for name, blob in blobs.items()}
            return [
                (at, {path: texts[key] for name, path in names.items() if (key := f"{sha}:{name}") in texts})
                for at, sha in commits
            ]
        return []

    def _commits(self, root: str, names: list[str]) -> list[tuple[int, str]]:
        """The last commit before each change, and the first after one in another work tree.

        Of too many, an even sample: for what was there before, an older commit can stand in.
        """

        def listed(*limits: str) -> set[tuple[int, str]]:
            return set(git.timed_commits(root, *limits, self._revision, "--", *names, seconds=_SECONDS))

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
