"""Which repositories `sync.repos` lists, and which of a session's folders lie in one of them."""

import functools
import os
import re
from collections.abc import Iterable

from touchlog.repos.identity import normalized_remote
from touchlog.store import outgoing, repositories
from touchlog.store.connection import Store
from touchlog.store.outgoing import OwnFolder
from touchlog.store.repositories import ROOT_KEY
from touchlog.team.wire import Folder
from touchlog.worktrees import work_tree_at


class Patterns:
    """Normalized remotes, in which `*` stands for any text. A URL as git takes it is normalized first."""

    def __init__(self, given: Iterable[str]) -> None:
        names = (name.strip() for name in given)
        self.names = sorted(
            {normalized_remote(n) or n.lower().strip("/").removesuffix(".git") for n in names}
        )
        either = "|".join(".*".join(map(re.escape, name.split("*"))) for name in self.names)
        self._pattern = re.compile(either or "(?!)")

    def __contains__(self, remote: str) -> bool:
        return self._pattern.fullmatch(remote) is not None

    def for_like(self) -> list[str]:
        return [re.sub(r"[\\%_]", r"\\\g<0>", name).replace("*", "%") for name in self.names]


class Listing:
    """A fork is one repository with its origin, but it may be private. So a folder is judged by its own
    remote, and by those of the repository's work trees only if it has none. Nothing that another store has
    said of a repository counts. It holds for one view of the store.
    """

    def __init__(self, db: Store, patterns: Patterns) -> None:
        self._db, self._patterns = db, patterns
        self._repos = {checkout.root: checkout.repo for checkout in repositories.checkouts(db)}
        self._remotes = functools.cache(self._remotes_of)
        self._root_commit = functools.cache(self._root_commit_of)

    def listed(self, folder: OwnFolder) -> Folder | None:
        if not folder.repo:
            return None
        recorded = None if folder.reason == "link" else normalized_remote(folder.remote)
        remotes = self._remotes(folder.path, folder.repo, recorded)
        if not remotes or not all(remote in self._patterns for remote in remotes):
            return None
        root = self._root_commit(folder.repo)
        return Folder(folder.path, remotes[0], root, folder.subfolder, bool(folder.is_home))

    def _remotes_of(self, folder: str, repo: str, recorded: str | None) -> list[str]:
        """All of them must be listed, and the first is the name under which the folder is shared."""
        url = self._url_of(folder, repo)
        if url == "":  # a work tree without a remote stays private
            return []
        if own := [name for name in (normalized_remote(url), recorded) if name]:
            return own
        urls = (self._url_of(root, repo) for root, other in self._repos.items() if other == repo)
        return sorted({name for url in urls if (name := normalized_remote(url))})

    def _url_of(self, root: str, repo: str) -> str | None:
        """The remote of the repository's work tree there: empty if it has none, and None if unknown."""
        tree = work_tree_at(root)
        if tree and tree.real == os.path.realpath(root) and self._repos.get(tree.real) == repo:
            return tree.remote or ""
        url = outgoing.recorded_remote(self._db, root)
        return url if normalized_remote(url) in repositories.remotes_of(self._db, repo) else None

    def _root_commit_of(self, repo: str) -> str | None:
        keys = repositories.keys_of(self._db, repo)
        return next((key.removeprefix(ROOT_KEY) for key in keys if key.startswith(ROOT_KEY)), None)


def unmatched_patterns(db: Store, patterns: Iterable[str]) -> list[str]:
    remotes, each = repositories.known_remotes(db), [Patterns([given]) for given in patterns]
    return [pattern.names[0] for pattern in each if not any(remote in pattern for remote in remotes)]
