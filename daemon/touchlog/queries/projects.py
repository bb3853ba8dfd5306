"""Names for repositories, and for the folders of the sessions that belong to none."""

import os
from collections import Counter
from typing import NamedTuple

from touchlog.model import Session
from touchlog.queries.inputs import here
from touchlog.queries.repositories import recognize_here
from touchlog.store.connection import Store
from touchlog.store.places.repositories import remotes_of
from touchlog.store.reading.projects import project_folders, worked_in_checkouts
from touchlog.store.reading.sessions import main_session_of
from touchlog.trees import work_tree_at


class Project(NamedTuple):
    key: str
    """The repository's id, or the folder. It serves as the filter `project`."""
    repo_id: str | None
    name: str
    """No other project has it."""
    folder: str


def projects(db: Store) -> dict[str, Project]:
    """By their keys, the most recently active first."""
    found = project_folders(db)
    origins = [[*(remotes_of(db, one.project) if one.is_repository else ()), one.folder][0] for one in found]
    names = _shortest_ends(origins)
    taken = Counter(names)
    return {
        key: Project(
            key,
            key if is_repository else None,
            name if taken[name] == 1 or not is_repository else f"{name} ({key[:8]})",
            folder,
        )
        for (key, folder, is_repository), name in zip(found, names, strict=True)
    }


def project_of(db: Store, session: Session) -> str | None:
    """Its key. A subagent belongs to its main session's project, wherever it worked."""
    main = main_session_of(db, session.id) if session.parent_id else session
    return main.repo_id or main.repo or main.cwd


def work_trees(db: Store) -> list[str]:
    """The one around the working folder, then those of repositories with sessions, the latest first."""
    recognize_here(db)
    ours = work_tree_at(here())
    others = [root for root in worked_in_checkouts(db) if os.path.lexists(f"{root}/.git")]
    return list(dict.fromkeys([ours.real, *others] if ours else others))


def _shortest_ends(paths: list[str]) -> list[str]:
    """For each path, as few of its last parts as tell it from the other paths."""
    split = {path: path.split("/") for path in paths}
    ends = Counter("/".join(parts[-n:]) for parts in split.values() for n in range(1, len(parts) + 1))

    def end_of(path: str) -> str:
        candidates = ("/".join(split[path][-n:]) for n in range(1, len(split[path]) + 1))
        return next((end for end in candidates if end and ends[end] == 1), path)

    return list(map(end_of, paths))
