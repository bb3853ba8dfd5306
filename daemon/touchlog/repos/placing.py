"""Decide which repository each folder of each session belongs to.

A folder that was a work tree when the session ran belongs to that repository. Any other stays open until
some work tree on this machine holds evidence for it, or the user links it.
"""

import functools
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from touchlog.repos.examining import examine, folders_by_session, is_below
from touchlog.repos.identity import identify
from touchlog.repos.sighting import Surveyor, note_stays
from touchlog.store.connection import Store
from touchlog.store.places import repositories, strays, traces
from touchlog.store.places.repositories import KnownCheckout, Link, Placement, briefly_writing
from touchlog.store.places.strays import Stray
from touchlog.store.places.traces import Unseen, Visit
from touchlog.text.plain import storable
from touchlog.trees import work_tree_at
from touchlog_adapters.nesting import is_under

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
    known = {checkout.root: checkout for checkout in repositories.checkouts(db)}
    checkouts = {real: known[storable(real)] for real in trees}
    links = repositories.links(db)
    surveyor = Surveyor(tree_at)
    missing_top = surveyor.outermost_missing
    earlier = repositories.placements_of(db, unseen.folders)
    proved = folders_by_session(one for one in earlier if one.reason not in ("git", "path", "unknown"))

    def placements(visit: Visit, folder: str) -> Iterator[Placement]:
        tree = tree_at(folder)
        is_certain = tree is not None and _lay_there(checkouts[tree.real], visit)
        link = next((link for link in links if is_under(folder, link.folder)), None)
        if link and not (tree and is_certain and is_under(tree.root, link.folder)):
            yield link.placing(visit.session)
            return
        if tree:
            repo = checkouts[tree.real].repo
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
    homes = {visit: checkouts[home.real] for visit in visits if (home := tree_at(visit.cwd or ""))}
    remotes = {visit.session: home.remote for visit, home in homes.items() if home.remote}
    left = folders_by_session(one for one in earlier if one.reason == "git" and missing_top(one.folder))
    odd = list(_strays(surveyor, unseen, visits, {one.session for one in earlier}, left))
    with briefly_writing(db):
        repositories.place(db, found)
        strays.add(db, odd)
        traces.note_remotes(db, remotes)
        traces.mark_seen(db, unseen)
    note_stays(db, unseen.folders)


def _lay_there(checkout: KnownCheckout, visit: Visit) -> bool:
    """It is older than the session, and was not moved there since."""
    if checkout.made_at is None or checkout.made_at > visit.at:
        return False
    is_known = checkout.found_at is not None and checkout.found_at <= visit.at
    return is_known or not _was_moved(checkout.root, since=visit.at)


def _was_moved(folder: str, since: int) -> bool:
    """Moving a folder changes its status, but not its content."""
    with suppress(OSError):
        status = os.stat(folder)
        return status.st_ctime_ns > max(status.st_mtime_ns, since * 10**6)
    return False


def _strays(
    surveyor: Surveyor, unseen: Unseen, visits: list[Visit], met: set[str], left: dict[str, list[str]]
) -> Iterator[Stray]:
    """`met` are the sessions that were looked at before, and `left` their work trees that have gone since."""
    for visit in visits:
        session = visit.session
        first_touch = unseen.first_touch if session in met else 0
        for folder in {*unseen.folders[session], *([visit.cwd] if visit.cwd and not first_touch else [])}:
            if not any(is_under(folder, top) for top in left.get(session, ())):
                for oddity in surveyor.oddities(folder, (session, folder) in unseen.changed):
                    yield Stray(session, *oddity, first_touch, unseen.last_touch)


def relink(db: Store, link: Link) -> int:
    """Return how many sessions worked in the folder."""
    place_new(db)
    sessions = traces.sessions_in(db, link.folder)
    with briefly_writing(db):
        repositories.save_link(db, link, sessions)
    return len(sessions)
