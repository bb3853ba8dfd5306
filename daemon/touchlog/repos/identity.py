"""What a repository is known by, wherever it lies: its root commit and its remote."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from touchlog.errors import GitError
from touchlog.repos import git
from touchlog.repos.fingerprint import fingerprint, inode_of
from touchlog.store.connection import Store
from touchlog.store.repositories import (
    COPY_KEY,
    ROOT_KEY,
    Checkout,
    briefly_writing,
    checkouts,
    keys_of,
    register,
    save_checkout,
)
from touchlog.text import storable
from touchlog.worktrees import Tree, work_tree_at

_SECONDS = 20


def identify(db: Store, tree: Tree) -> Checkout:
    """git is asked only if the work tree is new, or has changed."""
    root, mark = storable(tree.real), fingerprint(tree)
    for known in checkouts(db, [root]):
        if known.fingerprint == mark:
            return known
    return _saved(db, root, mark, _keys(db, tree))


def identify_plain(db: Store, folder: str) -> Checkout:
    """Give a folder outside git a repository of its own, so that others can be linked to it or kept out."""
    root = storable(folder)
    return _saved(db, root, "", [f"{COPY_KEY}{inode_of(folder)}:{root}"])


def normalized_remote(url: str | None) -> str | None:
    """`host/owner/name`, for ssh and https alike. A path on this machine is no name, and gives None."""
    if not url:
        return None
    if short := re.fullmatch(r"(?:[^/@]+@)?([^/:@\\]{2,}):(?!//)(.+)", url):
        url = f"ssh://{short[1]}/{short[2]}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    path = unquote(parts.path).strip("/").removesuffix(".git")
    if parts.scheme == "file" or not parts.hostname or not path:
        return None
    return storable(f"{parts.hostname.removeprefix('ssh.').removeprefix('www.')}/{path}".lower())


def _saved(db: Store, root: str, mark: str, keys: list[str]) -> Checkout:
    with briefly_writing(db):
        checkout = Checkout(root, register(db, keys), inode_of(root), mark)
        save_checkout(db, checkout)
    return checkout


def _keys(db: Store, tree: Tree) -> list[str]:
    """Only the first parents lead to the root: a project that was merged in is not this one."""
    keys = [_copy_key(tree), *filter(None, [normalized_remote(tree.remote)])]
    if not (oldest := _oldest_commit(tree)):
        return keys
    is_shallow = os.path.exists(f"{tree.git_dir}/shallow")
    if not is_shallow:
        keys.append(ROOT_KEY + oldest)
    # A clone of a folder, or a shallow one, is the repository that holds its oldest commit.
    source = unquote((tree.remote or "").removeprefix("file://")).rstrip("/").removesuffix("/.git")
    folders = [source, *(known.root for known in checkouts(db) if is_shallow)]
    for other in filter(None, map(work_tree_at, filter(os.path.isdir, folders))):
        if other.git_dir != tree.git_dir and git.commits_among(other.real, [oldest]):
            root = None if os.path.exists(f"{other.git_dir}/shallow") else _oldest_commit(other)
            return [*keys, _copy_key(other), *([ROOT_KEY + root] if root else [])]
    if is_shallow and not os.path.exists(source):
        keys += [key for gone in checkouts(db, [storable(source)]) for key in keys_of(db, gone.repo)]
    return keys


def _oldest_commit(tree: Tree) -> str | None:
    """None before the first commit, and without git."""
    with suppress(GitError):
        options = ("--max-parents=0", "--first-parent", "HEAD", "--")
        return git.run(tree.real, "rev-list", *options, seconds=_SECONDS).decode().strip()
    return None


def _copy_key(tree: Tree) -> str:
    """It stays when the folder is renamed or the history rewritten. git writes `description` only once."""
    git_dir = tree.git_dir or ""
    try:
        made = str(os.stat(f"{git_dir}/description").st_mtime_ns)
    except OSError:
        made = storable(git_dir)
    return f"{COPY_KEY}{inode_of(git_dir)}:{made}"
