"""The text of a file that git ignores is no part of the repository, so it stays on the machine."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable

from touchlog.errors import GitError
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.places import repositories, strays
from touchlog.store.places.repositories import briefly_writing
from touchlog.trees import work_tree_at
from touchlog_adapters.nesting import is_under

LEFT_OUT = "(left out: git ignores this file, or could not be asked)"


class Ignored:
    """It remembers the disk and git's answers, since many sessions change the same files."""

    def __init__(self, db: Store) -> None:
        self._roots: dict[str | None, list[str]] = defaultdict(list)
        for checkout in repositories.checkouts(db):
            if os.path.lexists(f"{checkout.root}/.git"):
                self._roots[checkout.repo].append(checkout.root)
        self._found: list[tuple[str, str]] = []
        self._answers: dict[tuple[str, str], bool] = {}
        """By work tree and name."""
        self._resolved = functools.cache(_resolve)
        self._checkout = functools.cache(Checkout)
        self.unanswered: set[str] = set()
        """The sessions for which git failed."""

    def among(self, db: Store, session: str, paths: Iterable[str | None]) -> set[str]:
        """Of paths as the session recorded them. If git fails, all that are in doubt."""
        ignored = strays.ignored_paths(db, session)
        for root, names in self._by_work_tree(db, session, set(filter(None, paths)) - ignored).items():
            try:
                self._ask(root, names.values())
                found = {path for path, name in names.items() if self._answers[root, name]}
                self._found += [(session, path) for path in found]
            except GitError:
                found = set(names)
                self.unanswered.add(session)
            ignored |= found
        return ignored

    def save(self, db: Store) -> None:
        """The work tree may be gone when a session is next read."""
        if self._found:
            with briefly_writing(db):
                strays.add_ignored(db, self._found)
            self._found.clear()

    def _ask(self, root: str, names: Iterable[str]) -> None:
        if unknown := [name for name in names if (root, name) not in self._answers]:
            ignored = self._checkout(root).ignored(unknown)
            self._answers |= {(root, name): name in ignored for name in unknown}

    def _by_work_tree(self, db: Store, session: str, paths: set[str]) -> dict[str, dict[str, str]]:
        """For each work tree that can be asked, the paths' names in it."""
        placements = [one for one in repositories.placements_of(db, [session]) if self._roots[one.repo]]
        placements.sort(key=lambda one: -len(one.folder))
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            root, name = "", path
            if placed := next((one for one in placements if is_under(path, one.folder)), None):
                # The folder may have moved, or have been another clone.
                root = max(self._roots[placed.repo], key=lambda root: (is_under(path, root), len(root)))
                name = f"/{placed.subfolder}{path[len(placed.folder) + 1 :]}"
            if place := self._resolved(root, name):
                found[place[0]][path] = place[1]
        return found


def _resolve(root: str, name: str) -> tuple[str, str] | None:
    """The work tree and the name that a path leads to. The root may be empty."""
    if not name.startswith("/") or "\0" in name:
        return None
    real = os.path.realpath(root + name)
    if not (root and is_under(real, root)):
        if not (tree := work_tree_at(os.path.dirname(real))):
            return None
        root = tree.real
    return root, real[len(root) + 1 :]
