"""The text of a file that git ignores is no part of the repository, so its diffs stay on the machine."""

import functools
import os
from collections import defaultdict

from msgspec.structs import replace

from touchlog.errors import GitError
from touchlog.repos.checkout import Checkout
from touchlog.repos.identity import normalized_remote
from touchlog.store.connection import Store
from touchlog.store.places import repositories, strays
from touchlog.store.places.repositories import briefly_writing
from touchlog.team import wire
from touchlog.team.wire import Record
from touchlog_adapters.nesting import is_under


class Ignored:
    """What git has said is saved, because the work tree may be gone when a session is next read."""

    def __init__(self, db: Store) -> None:
        self._db = db
        self._roots: dict[str | None, list[str]] = defaultdict(list)
        for checkout in repositories.checkouts(db):
            self._roots[normalized_remote(checkout.remote)].append(checkout.root)
        self._found: list[tuple[str, str]] = []
        self._answers: dict[tuple[str, str], bool] = {}
        """By work tree and name, since many sessions change the same files."""
        self._present = functools.cache(self._present_roots)
        self._real = functools.cache(os.path.realpath)

    def withhold(self, session: str, records: list[Record]) -> bool:
        """Take their diffs out of the records. If git fails, take out all in doubt, and return False."""
        calls = [record for record in records if isinstance(record, wire.Call)]
        if not (touches := [touch for call in calls for touch in call.touches if touch.diff]):
            return True
        withheld, has_answer = strays.ignored_paths(self._db, session), True
        for root, paths in self._by_work_tree(touches).items():
            try:
                ignored = {path for name in self._ignored(root, list(paths)) for path in paths[name]}
                self._found += [(session, path) for path in ignored - withheld]
            except GitError:
                ignored, has_answer = set().union(*paths.values()), False
            withheld |= ignored
        for call in calls if withheld else ():
            call.touches = [
                touch if withheld.isdisjoint((touch.path, touch.from_path)) else replace(touch, diff=None)
                for touch in call.touches
            ]
        return has_answer

    def save(self) -> None:
        if self._found:
            with briefly_writing(self._db):
                strays.add_ignored(self._db, self._found)

    def _ignored(self, root: str, names: list[str]) -> list[str]:
        if unknown := [name for name in names if (root, name) not in self._answers]:
            ignored = Checkout(root).ignored(unknown)
            self._answers |= {(root, name): name in ignored for name in unknown}
        return [name for name in names if self._answers[root, name]]

    def _present_roots(self, remote: str) -> list[str]:
        return [root for root in self._roots[remote] if os.path.lexists(f"{root}/.git")]

    def _by_work_tree(self, touches: list[wire.Touch]) -> dict[str, dict[str, set[str]]]:
        """For each work tree that can be asked, the recorded paths by their names in it."""
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for touch in {(touch.path, touch.from_path): touch for touch in touches}.values():
            if not (roots := self._present(touch.remote)):
                continue
            root = max(roots, key=lambda root: (is_under(touch.path, root), len(root)))
            names = {touch.path: touch.relative_path}
            if touch.from_path:
                names[touch.from_path] = touch.from_path.removeprefix(
                    touch.path.removesuffix(touch.relative_path)
                )
            for path, name in names.items():
                real = self._real(f"{root}/{name}")
                if real.startswith(f"{root}/"):
                    found[root][real[len(root) + 1 :]].add(path)
        return found
