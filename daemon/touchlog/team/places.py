"""In which listed repository a path lay, at one record of a session."""

import functools
import os
from collections import defaultdict

from msgspec.structs import replace

from touchlog.repos.sighting import is_in_git_dir
from touchlog.store.connection import Store
from touchlog.store.exchange import outgoing
from touchlog.store.places import strays
from touchlog.store.places.strays import Stray
from touchlog.store.writing.policy import Policy
from touchlog.team.listing import Place
from touchlog.team.wire import Folder
from touchlog.trees import work_tree_at
from touchlog_adapters.nesting import is_under

_BEGINNING = 0
"""In place of a touch's id: the first look at the session."""


class Places:
    def __init__(self, db: Store, session: str, cwd: str | None, places: list[Place], policy: Policy) -> None:
        """`places` has the innermost first."""
        self._db, self._session, self._cwd, self._places, self._policy = db, session, cwd, places, policy
        self._strays: dict[str, list[Stray]] = defaultdict(list)
        for stray in strays.of_session(db, session):
            self._strays[stray.path].append(stray)
        self._holds = functools.cache(self._holds_folder)
        self.home = self._around(cwd, cwd, _BEGINNING) if cwd else None
        """Where the session began, if that was ever listed."""

    def folders(self) -> list[Folder]:
        return list(
            dict.fromkeys(self._told(place, span.folder) for place in self._places for span in place.spans)
        )

    def is_at_home(self, seq: int) -> bool:
        return bool(self.home and self.home.listed_at(seq))

    def of_file(self, path: str, seq: int, touch: int) -> Folder | None:
        place = self._around(path, path.rpartition("/")[0], touch)
        return place.listed_at(seq) if place and path != place.path else None

    def has_folder(self, folder: str, seq: int) -> bool:
        """For one in which a command ran. It was not looked at then, so it needs other evidence."""
        place = self._around(folder, folder, _BEGINNING)
        return bool(place and place.listed_at(seq) and self._holds(place.path, folder))

    def _holds_folder(self, top: str, folder: str) -> bool:
        if folder in (top, self._cwd):
            return True
        if os.path.isdir(folder):
            tree = work_tree_at(folder)
            return tree is not None and tree.real == os.path.realpath(top)
        changes = outgoing.changes_below(self._db, self._session, folder)
        return any((own := self.of_file(*change)) and own.path == top for change in changes)

    def _around(self, path: str, folder: str, touch: int) -> Place | None:
        """The innermost place, if it is listed and the path is its own."""
        for place in self._places:
            if is_under(path, place.path):
                break
        else:
            return None
        if not place.spans or is_in_git_dir(path[len(place.path) :]) or self._policy.excludes(path):
            return None
        for stray in (*self._strays.get(path, ()), *self._strays.get(folder, ())) if self._strays else ():
            if stray.first_touch <= touch <= stray.last_touch and len(stray.edge) > len(place.path):
                return None
        return place

    def _told(self, place: Place, folder: Folder) -> Folder:
        return replace(folder, is_home=place is self.home)
