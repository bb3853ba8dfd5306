"""Read commits, and the lines that they add, from git."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from touchlog.errors import GitError, NotFoundError
from touchlog.model import Filters
from touchlog.provenance.blame import text_lines
from touchlog.provenance.committed import MAX_BYTES
from touchlog.repos import git
from touchlog.repos.git import Commit
from touchlog.worktrees import Tree

_COMMITS_AT_ONCE = 50
_HEADER = re.compile(rb"^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE)


class FileChange(NamedTuple):
    """Names are relative to the work tree. A binary or huge file has no lines."""

    name: str
    old_name: str
    is_deleted: bool
    before: list[str]
    after: list[str]
    added: set[int]
    removed: set[int]
    """Both hold indexes, into `after` and into `before`, as git's own diff has them."""


class CommitFiles(NamedTuple):
    commit: Commit
    parent_authored_at: int
    files: list[FileChange]
    gone: dict[str, list[str]]
    """The texts of the files that it deletes."""

    @property
    def authored_until(self) -> int:
        """The latest moment at which the commit can first have been made."""
        return self.commit.authored_at + git.ROUNDING


class _Lines(NamedTuple):
    added: set[int]
    removed: set[int]


def commits_named(tree: Tree, revision: str, filters: Filters) -> list[Commit]:
    """One commit, or those of a range such as `main..topic`, the newest first."""
    unknown = NotFoundError(f"git knows no revision {revision!r} here", "`git log` lists them")
    try:
        commits = git.commits(tree.real, "--no-walk", "--end-of-options", revision, "--")
    except GitError as error:
        if "bad revision" in str(error) or "bad object" in str(error):
            raise unknown from None
        raise
    if not commits and ".." not in revision:  # it names a file or a folder
        raise unknown
    return [commit for commit in commits if (filters.since or 0) <= commit.at < (filters.until or math.inf)]


def files_of(tree: Tree, commits: list[Commit], wanted: Callable[[str], bool]) -> Iterator[CommitFiles]:
    """The changed files with a name that is `wanted`. A merge has none: its lines are other commits'.

    git is asked a few times for a whole batch of commits.
    """
    for start in range(0, len(commits), _COMMITS_AT_ONCE):
        batch = commits[start : start + _COMMITS_AT_ONCE]
        changed: dict[str, list[git.ChangedFile]] = defaultdict(list)
        for file in git.changed_files(tree.real, (commit.sha for commit in batch), "-M"):
            if wanted(file.name) or (file.old_name != file.name and wanted(file.old_name)):
                changed[file.commit].append(file)
        files = [file for files in changed.values() for file in files]
        contents = git.blobs(
            tree.real, {blob for f in files for blob in (f.blob, f.old_blob) if blob}, MAX_BYTES
        )
        diffs = _diffs(tree, [file for file in files if {file.blob, file.old_blob} <= contents.keys()])
        parents = {parent for commit in batch if commit.sha in changed for parent in commit.parents}
        authored = (
            {parent.sha: parent.authored_at for parent in git.commits(tree.real, "--no-walk", *parents, "--")}
            if parents
            else {}
        )
        for commit in batch:
            found = [_file_change(file, contents, diffs) for file in changed[commit.sha]]
            gone = {file.name: file.before for file in found if file.is_deleted}
            yield CommitFiles(
                commit, max((authored[p] for p in commit.parents if p in authored), default=0), found, gone
            )


def _diffs(tree: Tree, files: list[git.ChangedFile]) -> dict[str, _Lines]:
    """By `OLD_BLOB..BLOB`."""
    diffs: dict[str, _Lines] = {}
    if not files:
        return diffs
    options = ("--stdin", "-r", "-M", "-U0", "--full-index", "--text", "--no-ext-diff", "--no-textconv")
    names = sorted({name for file in files for name in (file.name, file.old_name)})
    shas = "".join(f"{sha}\n" for sha in {file.commit for file in files}).encode()
    paths = names if sum(map(len, names)) < 100_000 else []  # beyond that, a command line is too long
    lines = _Lines(set(), set())
    for header in _HEADER.finditer(git.run(tree.real, "diff-tree", *options, "--", *paths, stdin=shas)):
        if header[1]:
            lines = diffs[f"{header[1].decode()}..{header[2].decode()}"] = _Lines(set(), set())
        else:
            old, old_count, new, count = (int(number or 1) for number in header.groups()[2:])
            lines.removed.update(range(old - 1, old - 1 + old_count))
            lines.added.update(range(new - 1, new - 1 + count))
    return diffs


def _file_change(file: git.ChangedFile, contents: dict[str, bytes], diffs: dict[str, _Lines]) -> FileChange:
    before, after = (text_lines(contents.get(blob, b"")) or [] for blob in (file.old_blob, file.blob))
    # Without the former text, lines would look new that are not.
    lines = diffs.get(f"{file.old_blob}..{file.blob}", _Lines(set(), set()))
    if not file.old_blob:
        lines = _Lines(set(range(len(after))), set())
    added, removed = {n for n in lines.added if n < len(after)}, {n for n in lines.removed if n < len(before)}
    return FileChange(file.name, file.old_name, file.is_deleted, before, after, added, removed)
