"""The text of a file that git ignores is no part of the repository, so it stays on the machine."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable

from touchlog.errors import GitError
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.places import repositories, strays
from touchlog.store.places.repositories import Placement, briefly_writing
from touchlog.trees import work_tree_at
from touchlog_adapters.nesting import is_under

LEFT_OUT = "(left out: git ignores this file, or could not be asked)"


class Ignored:
    """It remembers the disk and git's answers, since many sessions change the same files."""

    def __init__(self, db: Store) -> None:
        self._db = db
        self._roots: dict[str | None, list[str]] = defaultdict(list)
        for checkout in repositories.checkouts(db):
            if os.path.lexists(f"{checkout.root}/.git"):
                self._roots[checkout.repo].append(checkout.root)
        self._found: list[tuple[str, str]] = []
        self._answers: dict[tuple[str, str], bool] = {}
        """By work tree and name."""
        self._real = functools.cache(os.path.realpath)
        self._tree_at = functools.cache(work_tree_at)
        self.unanswered: set[str] = set()
        """The sessions for which git failed."""

    def among(self, session: str, paths: Iterable[str | None]) -> set[str]:
        """Of paths as the session recorded them. If git fails, all that are in doubt."""
        ignored = strays.ignored_paths(self._db, session)
        for root, names in self._by_work_tree(session, set(filter(None, paths)) - ignored).items():
            try:
                self._ask(root, names.values())
                found = {path for path, name in names.items() if self._answers[root, name]}
                self._found += [(session, path) for path in found]
            except GitError:
                found = set(names)
                self.unanswered.add(session)
            ignored |= found
        return ignored

    def save(self) -> None:
        """The work tree may be gone when a session is next read."""
        if self._found:
            with briefly_writing(self._db):
                strays.add_ignored(self._db, self._found)

    def _ask(self, root: str, names: Iterable[str]) -> None:
        if unknown := [name for name in names if (root, name) not in self._answers]:
            ignored = Checkout(root).ignored(unknown)
            self._answers |= {(root, name): name in ignored for name in unknown}

    def _by_work_tree(self, session: str, paths: set[str]) -> dict[str, dict[str, str]]:
        """For each work tree that can be asked, the paths' names in it."""
        placements = [one for one in repositories.placements_of(self._db, [session]) if self._roots[one.repo]]
        placements.sort(key=lambda one: -len(one.folder))
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            today = self._today(path, placements)
            real = self._real(today) if today.startswith("/") and "\0" not in today else ""
            if tree := self._tree_at(os.path.dirname(real)):
                found[tree.real][path] = real[len(tree.real) + 1 :]
        return found

    def _today(self, path: str, placements: list[Placement]) -> str:
        """The folder may have moved, or have been another clone."""
        for one in placements:
            if is_under(path, one.folder):
                root = max(self._roots[one.repo], key=lambda root: (is_under(path, root), len(root)))
                return f"{root}/{one.subfolder}{path[len(one.folder) + 1 :]}"
        return path
