"""Read commits and their files from git."""

import math
import os
from collections.abc import Callable
from typing import NamedTuple

from touchlog.errors import GitError, NotFoundError
from touchlog.model import Filters
from touchlog.provenance.blame import MAX_BYTES, text_lines
from touchlog.repos import git
from touchlog.worktrees import Tree

_PLAIN_FILE = "100"  # how its mode begins, unlike that of a symlink or a submodule


class Commit(NamedTuple):
    sha: str
    at: int
    """In milliseconds, but git rounds it down to a second."""
    parents: list[str]
    subject: str


class FileChange(NamedTuple):
    """Names are relative to the work tree. A binary or huge file has no lines."""

    name: str
    old_name: str
    is_deleted: bool
    before: list[str]
    after: list[str]


def commits_named(tree: Tree, revision: str, filters: Filters) -> list[Commit]:
    """One commit, or those of a range such as `main..topic`, the newest first."""
    form = ("--no-walk", "--encoding=UTF-8", "--format=%x00%H%x00%ct%x00%P%x00%s%x00")
    unknown = NotFoundError(f"git knows no revision {revision!r} here", "`git log` lists them")
    try:
        listing = git.run(tree.real, "rev-list", *form, "--end-of-options", revision, "--")
    except GitError as error:
        if "bad revision" in str(error) or "bad object" in str(error):
            raise unknown from None
        raise
    if not listing and ".." not in revision:  # it names a file or a folder
        raise unknown
    fields = listing.decode(errors="replace").split("\0")
    commits = [
        Commit(fields[n], int(fields[n + 1]) * 1000, fields[n + 2].split(), fields[n + 3])
        for n in range(1, len(fields) - 4, 5)
    ]
    return [commit for commit in commits if (filters.since or 0) <= commit.at < (filters.until or math.inf)]


def files_of(tree: Tree, commit: Commit, wanted: Callable[[str], bool]) -> list[FileChange]:
    """The changed files with a name that is `wanted`. A merge has none: its lines are other commits'."""
    listing = git.run(tree.real, "diff-tree", "--root", "-r", "-M", "-z", "--no-commit-id", commit.sha, "--")
    fields = iter(git.fields(listing))
    entries = []
    for header in fields:
        old_mode, new_mode, old_id, new_id, status = header.removeprefix(":").split()
        old_name = next(fields)
        name = next(fields) if status.startswith("R") else old_name
        if wanted(os.path.join(tree.root, name)) or (
            name != old_name and wanted(os.path.join(tree.root, old_name))
        ):
            sides = ((old_mode, old_id), (new_mode, new_id))
            ids = [id_ if mode.startswith(_PLAIN_FILE) else "" for mode, id_ in sides]
            entries.append((name, old_name, status == "D", ids))
    needed = {id_ for *_, ids in entries for id_ in ids if id_}
    contents = git.blobs(tree.real, needed, MAX_BYTES) if needed else {}
    changes = []
    for name, old_name, is_deleted, ids in entries:
        before, after = (text_lines(contents.get(id_, b"")) or [] for id_ in ids)
        # Without the former text, lines would look new that are not.
        is_known = not ids[0] or ids[0] in contents
        changes.append(FileChange(name, old_name, is_deleted, before, after if is_known else []))
    return changes
