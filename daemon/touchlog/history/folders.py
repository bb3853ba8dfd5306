"""Which recorded paths are which files of a work tree."""

import functools
import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from touchlog.model import Touch
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.places.aliases import Alias, spellings, subfolders_of
from touchlog.store.reading.changes import Change, paths_between
from touchlog.text.plain import storable
from touchlog.trees import ancestors
from touchlog_adapters.nesting import is_under

MAX_PATHS = 5000


class TouchPlace(NamedTuple):
    name: str | None
    from_name: str | None
    """Each is None outside the work tree, and inside git's own folder."""
    is_elsewhere: bool


class Folders:
    """The folders under which sessions recorded a work tree, its siblings and its other clones.

    A folder of the repository that is gone may be the work tree's former self. It counts as that if it is
    among `former`.
    """

    def __init__(
        self, db: Store, checkout: Checkout, spelled: str = "", former: Collection[str] = ()
    ) -> None:
        self._db, self._checkout = db, checkout
        aliases = spellings(db, spelled or checkout.root, links=False)
        self._tops = {alias.path: (alias, subfolder) for alias, subfolder in subfolders_of(db, checkout.root)}
        self._tops |= {
            a.path: (a._replace(elsewhere=a.elsewhere and a.path not in former), "") for a in aliases
        }
        self._resolved = functools.cache(self._resolve)

    @property
    def own(self) -> list[str]:
        return [alias.path for alias, _ in self._tops.values() if not alias.elsewhere]

    @property
    def gone(self) -> list[str]:
        return [
            a.path
            for a, below in self._tops.values()
            if a.elsewhere and not below and not os.path.isdir(a.path)
        ]

    def top_of(self, path: str) -> Alias | None:
        """The innermost, since a work tree often lies inside the main one."""
        return next((self._tops[top][0] for top in [path, *ancestors(path)[::-1]] if top in self._tops), None)

    def place_of(self, change: Change | Touch) -> TouchPlace:
        """Moving, removing or making a link does not touch the file behind it."""
        may_be_link = change.op in ("rename", "delete") or (
            change.via != "tool" and change.op != "modify" and not change.diff
        )
        top = self.top_of(change.path) or self.top_of(change.from_path or "")
        if not top or change.session_id in top.strangers:
            return TouchPlace(None, None, False)
        is_foreign = not change.is_local if isinstance(change, Touch) else bool(change.other_store)
        name = self.name_of(change.path, may_be_link)
        from_name = self.name_of(change.from_path, may_be_link=True) if change.from_path else None
        return TouchPlace(name, from_name, top.elsewhere or is_foreign)

    def name_of(self, path: str, may_be_link: bool = False) -> str | None:
        """With `may_be_link`, a symbolic link at the path stands for itself, not for the file behind it."""
        return self._resolved(path, may_be_link)

    def paths_for(self, names: Iterable[str]) -> set[str]:
        """Every path under which these files and folders may have been recorded."""
        spelled = {storable(name) for name in names}
        spelled |= self._linked(spelled)
        if self._checkout.ignores_case:
            folded = {name.casefold() for name in spelled}
            spelled |= {name for name in self.recorded_names() if name.casefold() in folded}
        return {
            f"{top}/{name.removeprefix(subfolder)}"
            for top, (_, subfolder) in self._tops.items()
            for name in spelled
            if name.startswith(subfolder)
        }

    def recorded_names(self) -> list[str]:
        """Of all the files that sessions have changed, in any of the folders."""
        return sorted(
            {
                subfolder + path[len(top) + 1 :]
                for top, (_, subfolder) in self._tops.items()
                for path in paths_between(self._db, f"{top}/", f"{top}0", MAX_PATHS)
                if (holder := self.top_of(path)) and holder.path == top
            }
        )

    def _resolve(self, path: str, may_be_link: bool) -> str | None:
        if not (top := self.top_of(path)):
            return None
        name, root = self._tops[top.path][1] + path[len(top.path) + 1 :], self._checkout.root
        # A record may name a file through a link. Only a link that stays in the work tree is followed.
        folder, last = os.path.split(here := os.path.join(root, name))
        real = os.path.join(os.path.realpath(folder), last) if may_be_link else os.path.realpath(here)
        if is_under(real, root):
            name = real[len(root) + 1 :]
        return self._checkout.spelled(name) if name and ".git" not in name.lower().split("/") else None

    def _linked(self, names: Collection[str]) -> set[str]:
        """Their names by way of the symbolic links that lie beside them, or in a folder above."""
        folders = {folder for name in names for folder in ("", *ancestors(f"/{name}"))}
        return {
            link + name.removeprefix(real)
            for folder in folders
            for link, real in self._links_in(folder.removeprefix("/"))
            for name in names
            if is_under(name, real)
        }

    def _links_in(self, folder: str) -> list[tuple[str, str]]:
        top = f"{self._checkout.root}/"
        try:
            with os.scandir(top + folder) as entries:
                links = [
                    (entry.path, os.path.realpath(entry.path)) for entry in entries if entry.is_symlink()
                ]
        except OSError:
            return []
        return [
            (link.removeprefix(top), real.removeprefix(top)) for link, real in links if real.startswith(top)
        ]
