"""Tell from a few `stat` calls whether git has anything new to say of a work tree. Every query asks."""

import os

from touchlog.trees import Tree, change_time, git_dir_of


def fingerprint(tree: Tree) -> str:
    """It changes with another repository in this place, a new remote, and commits that came from outside.

    A commit that was made here changes it only if it is the first, or if the refs are kept in a reftable.
    """
    names = ("config", "shallow", "FETCH_HEAD", "ORIG_HEAD", "packed-refs", "reftable/tables.list")
    marks = [change_time(f"{tree.git_dir}/{name}") for name in names]
    marks += map(change_time, _users_settings())
    head = git_dir_of(tree.real)
    marks += [change_time(f"{head}/HEAD"), os.path.exists(f"{head}/logs/HEAD"), inode_of(tree.real)]
    return " ".join(f"{mark:x}" for mark in marks)


def _users_settings() -> list[str]:
    """`url.*.insteadOf` in one of these files changes a remote too."""
    home = os.path.expanduser("~")
    folder = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    return [os.environ.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig", f"{folder}/git/config"]


def inode_of(folder: str) -> int:
    """As far as SQLite's integers hold it; 0 if the folder is gone."""
    try:
        return os.stat(folder).st_ino % 2**63
    except (OSError, ValueError):
        return 0
