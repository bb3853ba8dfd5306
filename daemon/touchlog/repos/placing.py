"""Decide which repository each folder of each session belongs to.

A folder that was a work tree when the session ran belongs to that repository. Any other stays open until
some work tree on this machine holds evidence for it, or the user links it.
"""

import functools
import os
from collections import Counter
from collections.abc import Iterator

from touchlog.repos import reflog
from touchlog.repos.examining import examine, folders_by_session, is_below
from touchlog.repos.identity import identify
from touchlog.store import repositories, traces
from touchlog.store.connection import Store
from touchlog.store.repositories import Link, Placement, briefly_writing
from touchlog.store.traces import Visit
from touchlog.text import storable
from touchlog.worktrees import ancestors, is_under, work_tree_at

_MAX_OPEN_FOLDERS = 4  # of one session


def place_all(db: Store) -> None:
    """Place what was recorded since the last time, and look for evidence in every known work tree."""
    place_new(db)
    for known in repositories.checkouts(db):
        if (tree := work_tree_at(known.root)) and tree.real == known.root:
            examine(db, tree)


def place_new(db: Store) -> None:
    """Place the folders that exist, and note the others as open."""
    unseen = traces.unseen_folders(db)
    if not unseen.folders and not traces.has_unseen_touches(db):
        return
    tree_at = functools.cache(work_tree_at)
    visits = traces.visits(db, unseen.folders)
    folders = {f for visit in visits for f in (*unseen.folders[visit.session], visit.cwd, visit.repo) if f}
    trees = {tree.real: tree for tree in filter(None, map(tree_at, folders))}
    for tree in trees.values():
        identify(db, tree)
    # Read only now, because identifying one work tree can change the id of another.
    repos = {checkout.root: checkout.repo for checkout in repositories.checkouts(db)}
    born = {root: reflog.begun_at(tree.git_dir or "") for root, tree in trees.items()}
    links = repositories.links(db)
    missing_top = functools.cache(_outermost_missing)
    earlier = repositories.placements_of(db, unseen.folders)
    proved = folders_by_session(one for one in earlier if one.reason not in ("git", "path", "unknown"))

    def placements(visit: Visit, folder: str) -> Iterator[Placement]:
        tree = tree_at(folder)
        is_certain = tree is not None and born[tree.real] <= visit.at
        link = next((link for link in links if is_under(folder, link.folder)), None)
        if link and not (tree and is_certain and is_under(tree.root, link.folder)):
            yield Placement(
                visit.session, link.folder, link.repo, "link" if link.repo else "unlinked", link.subfolder
            )
            return
        if tree:
            repo = repos[storable(tree.real)]
            yield Placement(visit.session, storable(tree.root), repo, "git" if is_certain else "path")
        # A folder that is gone from a work tree may have been another work tree.
        if not tree and visit.cwd and is_under(folder, visit.cwd):
            yield Placement(visit.session, visit.cwd, None, "unknown")
        elif not tree or missing_top(folder):
            yield Placement(
                visit.session,
                folder if folder == visit.cwd else missing_top(folder) or folder,
                None,
                "unknown",
            )

    found = []
    for visit in visits:
        own = Counter(
            one
            for folder in {*unseen.folders[visit.session], visit.cwd}
            if folder
            for one in placements(visit, folder)
        )
        unknown = [
            one for one, _ in own.most_common() if one.reason == "unknown" and not is_below(one, proved)
        ]
        found += [one for one in own if one.reason != "unknown"]
        found += sorted(unknown, key=lambda one: one.folder != visit.cwd)[:_MAX_OPEN_FOLDERS]
    with briefly_writing(db):
        repositories.place(db, found)
        traces.mark_seen(db, unseen)


def relink(db: Store, link: Link) -> int:
    """Return how many sessions worked in the folder."""
    place_new(db)
    sessions = traces.sessions_in(db, link.folder)
    with briefly_writing(db):
        repositories.save_link(db, link, sessions)
    return len(sessions)


def _outermost_missing(folder: str) -> str | None:
    return next((path for path in (*ancestors(folder), folder) if not os.path.isdir(path)), None)
