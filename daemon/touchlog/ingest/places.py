"""Which of the agents' folders and single files exist. They come and go while the daemon runs."""

import functools
import os
import time
from collections.abc import Callable

from touchlog.ingest.catalog import Catalog, Kind, Root
from touchlog.ingest.problems import Problem, Problems
from touchlog.trees import change_time

_SAME_TICK = 0.1  # seconds within which two changes of a folder may get one timestamp


class Places:
    """An agent that is not installed costs no call of its own. Its folder cannot appear without a change to
    the nearest folder above that exists, and most agents share that one: the home folder.
    """

    def __init__(self, catalog: Catalog, problems: Problems) -> None:
        self.roots: dict[str, Root] = {}
        self.single_files: dict[str, Kind] = {}
        self.unreachable: set[str] = set()
        self._catalog = catalog
        self._problems = problems
        self._stamps: dict[str, int | None] = {}
        """The change times of agents' settings, and of the folders in which a place could come or go."""

    def find(self) -> None:
        is_folder = functools.cache(os.path.isdir)
        recent = time.time_ns() - _SAME_TICK * 10**9
        self._catalog.follow_settings()
        settings = [str(named.file) for named in self._catalog.named_folders if named.file]
        paths = [*settings, *(place.path for place in self._catalog.places)]
        parents = {_existing_parent(path, is_folder) for path in paths}
        stamps = {path: change_time(path) for path in (*parents, *filter(os.path.exists, settings))}
        self._stamps = {folder: None if stamp > recent else stamp for folder, stamp in stamps.items()}
        self.single_files = self._catalog.single_files()
        blocked: dict[str, OSError] = {}
        self.roots = self._catalog.roots(blocked.__setitem__)
        for folder in self.unreachable - blocked.keys():
            self._problems.clear("folder", folder)
        for folder, error in blocked.items():
            self.report_unreadable(folder, error)
        self.unreachable = set(blocked)

    def find_if_changed(self) -> None:
        if self.unreachable or any(change_time(folder) != stamp for folder, stamp in self._stamps.items()):
            self.find()

    def root_of(self, path: str) -> str | None:
        """Of two roots that hold a path, the inner one."""
        return max((root for root in self.roots if f"{path}/".startswith(f"{root}/")), key=len, default=None)

    def report_unreadable(self, folder: str, error: OSError) -> None:
        root = self.root_of(folder)
        agent = self.roots[root].agent if root else None
        self._problems.report(Problem("folder", folder, error.strerror or "unreadable", agent=agent))


def _existing_parent(path: str, is_folder: Callable[[str], bool]) -> str:
    """It is sought from the top down, where the agents' paths have most in common."""
    folder = ""
    for name in path.split("/")[1:-1]:
        if not is_folder(f"{folder}/{name}"):
            break
        folder = f"{folder}/{name}"
    return folder or "/"
