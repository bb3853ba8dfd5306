"""What a repository is known by, wherever it lies: its root commit and its remote."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from touchlog.errors import GitError
from touchlog.repos import git
from touchlog.repos.fingerprint import fingerprint, inode_of
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.places import stays
from touchlog.store.places.repositories import (
    COPY_KEY,
    ROOT_KEY,
    UNANSWERED,
    KnownCheckout,
    briefly_writing,
    checkouts,
    keys_of,
    register,
    save_checkout,
)
from touchlog.text.plain import storable
from touchlog.trees import Tree, without_password, work_tree_at

_SECONDS = 20
_FETCH_URL = re.compile(r"^([^\t\n]+)\t(.+) \(fetch\)", re.MULTILINE)


def identify(db: Store, tree: Tree) -> KnownCheckout:
    """git is asked only if the work tree is new, or has changed. If it fails, what was known stands."""
    root, mark = storable(tree.real), fingerprint(tree)
    known = next(iter(checkouts(db, [root])), None)
    if known and known.fingerprint == mark:
        return known
    found = KnownCheckout(root, "", inode_of(root), UNANSWERED, copy=_copy_key(tree), found_at=now_ms())
    if known and (known.copy, known.inode) == (found.copy, found.inode):
        found = known._replace(fingerprint=UNANSWERED)
    try:
        remote = _remote(tree)
        keys, times = _keys(db, tree, remote), [*_signs_of_life(tree), found.made_at]
    except GitError:
        return found if found == known else _saved(db, found, [found.copy])
    made_at = min(filter(None, times), default=None)
    return _saved(db, found._replace(fingerprint=mark, searched=0, remote=remote, made_at=made_at), keys)


def present_checkouts(db: Store, known: list[KnownCheckout]) -> list[KnownCheckout]:
    """Those that are still work trees of their repositories, as they are now."""
    trees = ((one, work_tree_at(one.root)) for one in known)
    now = ((one, identify(db, tree)) for one, tree in trees if tree and tree.real == one.root)
    return [new for old, new in now if new.repo == old.repo or new.copy == old.copy]


def identify_plain(db: Store, folder: str) -> KnownCheckout:
    """Give a folder outside git a repository of its own, so that others can be linked to it or kept out."""
    root, inode = storable(folder), inode_of(folder)
    return _saved(db, KnownCheckout(root, "", inode, ""), [f"{COPY_KEY}{inode}:{root}"])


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


def _saved(db: Store, checkout: KnownCheckout, keys: list[str]) -> KnownCheckout:
    with briefly_writing(db):
        checkout = checkout._replace(repo=register(db, keys))
        save_checkout(db, checkout)
        if checkout.remote is not None:
            stays.note_remote(db, checkout)
    return checkout


def _ask(tree: Tree, *arguments: str) -> str:
    return os.fsdecode(git.run(tree.real, *arguments, seconds=_SECONDS)).strip()


def _remote(tree: Tree) -> str:
    """The URL that git would fetch from: that of `origin`, or else of the first remote."""
    urls = dict(_FETCH_URL.findall(_ask(tree, "remote", "--verbose")))
    return storable(without_password(urls.get("origin") or next(iter(urls.values()), "")))


def _signs_of_life(tree: Tree) -> Iterator[int]:
    """Times at which the work tree existed. Its reflog expires, so a file that git writes once counts too."""
    pointer = f"{tree.real}/.git"
    with suppress(OSError):
        yield os.stat(pointer if os.path.isfile(pointer) else f"{pointer}/description").st_mtime_ns // 10**6
    if _ask(tree, "rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--"):
        options = ("--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd", "HEAD", "--")
        for seconds in re.findall(r"@\{(\d{1,12})\}", _ask(tree, "log", *options))[-1:]:
            yield int(seconds) * 1000


def _keys(db: Store, tree: Tree, remote: str) -> list[str]:
    keys = [_copy_key(tree), *filter(None, [normalized_remote(remote)])]
    if not (oldest := _oldest_commit(tree)):
        return keys
    is_shallow = _is_shallow(tree)
    if not is_shallow:
        keys.append(ROOT_KEY + oldest)
    # A clone of a folder, or a shallow one, is the repository that holds its oldest commit.
    source = unquote(remote.removeprefix("file://")).rstrip("/").removesuffix("/.git")
    folders = [source, *(known.root for known in checkouts(db) if is_shallow)]
    for other in filter(None, map(work_tree_at, filter(os.path.isdir, folders))):
        if other.git_dir != tree.git_dir and git.commits_among(other.real, [oldest]):
            root = None if _is_shallow(other) else _oldest_commit(other)
            return [*keys, _copy_key(other), *([ROOT_KEY + root] if root else [])]
    if is_shallow and not os.path.exists(source):
        keys += [key for gone in checkouts(db, [storable(source)]) for key in keys_of(db, gone.repo)]
    return keys


def _is_shallow(tree: Tree) -> bool:
    return _ask(tree, "rev-parse", "--is-shallow-repository") == "true"


def _oldest_commit(tree: Tree) -> str:
    """Empty before the first commit. By first parents: a project that was merged in is not this one."""
    return _ask(tree, "rev-list", "--ignore-missing", "--max-parents=0", "--first-parent", "HEAD", "--")


def _copy_key(tree: Tree) -> str:
    """It stays when the folder is renamed or the history rewritten. git writes `description` only once."""
    git_dir = tree.git_dir or ""
    try:
        made = str(os.stat(f"{git_dir}/description").st_mtime_ns)
    except OSError:
        made = storable(git_dir)
    return f"{COPY_KEY}{inode_of(git_dir)}:{made}"
