"""Find the git work tree around a folder by reading `.git` itself, so that git need not be installed."""

import fcntl
import os
import re
from contextlib import suppress
from typing import NamedTuple

PENDING = ".touchlog-pending"
"""The folder in a work tree that holds the files while an act replaces them."""


class Tree(NamedTuple):
    """A folder that has other names: through a symlink, or as another work tree of one repository."""

    root: str
    """As it was spelled."""
    real: str
    """With symlinks resolved."""
    repo: str
    """The main work tree, resolved; outside git, the same as `real`."""
    git_dir: str | None = None
    """The git folder that all the work trees share."""


def find_tree(folder: str) -> Tree | None:
    """Return the work tree that holds a folder; outside git, the folder if it is behind a symlink."""
    if not folder.startswith("/") or "\0" in folder:
        return None
    real = os.path.realpath(folder)
    root = real
    while not (git_dir := _common_git_dir(root)):
        if root == "/":
            return Tree(folder, real, real) if real != folder else None
        root = os.path.dirname(root)
    if not os.path.isdir(real) and root == os.path.realpath(os.path.expanduser("~")):
        return None  # a project that is gone was no part of a repository of dotfiles
    repo = os.path.dirname(git_dir) if os.path.basename(git_dir) == ".git" else git_dir
    if "/.git/modules/" in git_dir:
        repo = root
    spelled = folder.removesuffix(real.removeprefix(root)) or "/"
    if os.path.realpath(spelled) != root:
        spelled = root
    return Tree(spelled, root, repo, git_dir)


def work_tree_at(folder: str) -> Tree | None:
    """As `find_tree`, but None outside git."""
    tree = find_tree(folder)
    return tree if tree and tree.git_dir else None


def siblings_of(tree: Tree) -> list[str]:
    """The tops of the repository's other work trees that are still there."""
    linked = f"{tree.git_dir}/worktrees"
    folders = [f"{linked}/{name}" for name in os.listdir(linked)] if os.path.isdir(linked) else []
    tops = [os.path.dirname(os.path.join(folder, _read(f"{folder}/gitdir").strip())) for folder in folders]
    found = {os.path.realpath(top) for top in (tree.repo, *tops) if _common_git_dir(top) == tree.git_dir}
    return sorted(found - {tree.real})


def nearest_folder(path: str) -> str:
    """The path itself if it is a folder, and otherwise the one above it."""
    return path if os.path.isdir(path) else os.path.dirname(path)


def without_password(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def is_absolute(path: str) -> bool:
    """On any system: sessions record Windows paths as `C:/code/shop`."""
    return path.startswith("/") or (path[1:3] == ":/" and path[0].isascii() and path[0].isalpha())


def ancestors(path: str) -> list[str]:
    """The folders above a path, the outermost first, without the root or the drive."""
    parts = path.split("/")
    return ["/".join(parts[:n]) for n in range(2, len(parts))]


def git_dir_of(root: str) -> str:
    """The git folder that is the work tree's own, and holds its HEAD and its index."""
    git_dir = os.path.join(root, ".git")
    pointer = _read(git_dir)
    return (
        os.path.join(root, pointer.removeprefix("gitdir:").strip())
        if pointer.startswith("gitdir:")
        else git_dir
    )


def old_copies_in(root: str) -> str | None:
    """The folder in which release 1.0 saved what `undo` and `redo` overwrote, if it holds anything."""
    folder = os.path.join(git_dir_of(root), "touchlog")
    return folder if os.path.isdir(folder) and os.listdir(folder) else None


def _common_git_dir(root: str) -> str | None:
    git_dir = os.access(f"{root}/.git", os.F_OK) and git_dir_of(root)
    if not git_dir or not os.path.isfile(f"{git_dir}/HEAD"):
        return None
    return os.path.realpath(os.path.join(git_dir, _read(f"{git_dir}/commondir").strip()))


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(2**16).replace("\0", "")
    except OSError:
        return ""


def is_interrupted(root: str) -> bool:
    """Whether a command was killed while it replaced files."""
    return os.path.exists(os.path.join(root, PENDING, "plan"))


def commit_note(root: str) -> str:
    """It holds the command that brings the files back, and is locked while `stage --commit` runs hooks."""
    return os.path.join(git_dir_of(root), "touchlog-commit")


def interruption(root: str) -> tuple[str, str] | None:
    """What a command that was killed has left halfway, and what to do about it."""
    if is_interrupted(root):
        remedy = "`touchlog restore` puts the old files back"
        return "A command was killed while it replaced files, so they may be a mix", remedy
    with suppress(OSError), open(commit_note(root), errors="replace") as note:
        fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
        remedy = f"`{note.read()}` brings them back"
        return "A commit was killed while its hooks ran, which may have taken changes off the disk", remedy
    return None


def change_time(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
