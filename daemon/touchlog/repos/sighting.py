"""Note what lies on disk where new records say that they worked, before it can change."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from touchlog.repos.identity import identify
from touchlog.store.connection import Store
from touchlog.store.order import LAST_SEQ, SEQ_PER_MILLISECOND
from touchlog.store.places import repositories, stays
from touchlog.store.places.repositories import KnownCheckout, briefly_writing
from touchlog.store.places.stays import Gap, Stay
from touchlog.store.places.strays import Kind
from touchlog.text.plain import storable
from touchlog.trees import Tree, ancestors, nearest_folder, work_tree_at

TreeAt = Callable[[str], Tree | None]


class Oddity(NamedTuple):
    """A `Stray` without its session."""

    path: str
    kind: Kind
    edge: str


def note_stays(db: Store, sessions: Iterable[str]) -> None:
    """Cover the sessions' new records with stays. Where git fails, they wait for the next time."""
    if not (gaps := stays.gaps_of(db, sessions)):
        return
    trees = {folder: _tree_with_top(folder) for folder in {gap.stay.folder for gap in gaps}}
    roots = {folder: identify(db, tree).root for folder, tree in trees.items() if tree}
    # Read only now, because identifying one work tree can change the id of another.
    checkouts = {checkout.root: checkout for checkout in repositories.checkouts(db, roots.values())}
    found: list[Stay] = []
    for gap in gaps:
        if not (checkout := checkouts.get(roots.get(gap.stay.folder, ""))):
            found.append(_without_work_tree(gap))
        elif checkout.is_current:
            found += _in_work_tree(db, gap, checkout)
    with briefly_writing(db):
        stays.add(db, found)


def _tree_with_top(folder: str) -> Tree | None:
    tree = work_tree_at(folder)
    return tree if tree and tree.real == os.path.realpath(folder) else None


def _without_work_tree(gap: Gap) -> Stay:
    """A work tree that is merely gone was there to the end. A plain folder in its place is something else."""
    new, latest, _ = gap
    if latest and (latest.standing in ("unproven", "proved") or not os.path.lexists(new.folder)):
        return latest._replace(last_seq=new.last_seq)
    return new


def _in_work_tree(db: Store, gap: Gap, checkout: KnownCheckout) -> Iterator[Stay]:
    new, latest, first_timed_seq = gap
    if latest and latest.repo and (latest.copy, latest.remote) == (checkout.copy, checkout.remote):
        yield latest._replace(last_seq=new.last_seq)
        return
    made = LAST_SEQ if checkout.made_at is None else checkout.made_at * SEQ_PER_MILLISECOND
    if made <= (first_timed_seq or _last_written(db, new.session)):
        begins = new.first_seq
    elif made <= new.last_seq:  # as when the agent was asked to make or clone it
        begins = stays.start_of_quiet_turn(db, new.session, made)
    else:
        begins = LAST_SEQ
    if new.first_seq < begins:
        earlier = latest if latest and latest.standing == "unproven" else new
        yield earlier._replace(last_seq=min(new.last_seq, begins - 1))
    if begins <= new.last_seq:
        later = new._replace(first_seq=max(new.first_seq, begins))
        was_known = (checkout.found_at or 0) * SEQ_PER_MILLISECOND <= max(
            later.first_seq, first_timed_seq or 0
        )
        yield later.in_checkout(checkout, "seen" if was_known else "presumed")


def _last_written(db: Store, session: str) -> int:
    """As a seq. It is all that dates a session whose records have no times."""
    with suppress(OSError):
        return min(
            (os.stat(path).st_mtime_ns // 1000 for path in stays.transcripts_of(db, session)), default=0
        )
    return 0


class Surveyor:
    """Finds what is odd about folders. It remembers the disk as it first saw it."""

    def __init__(self, tree_at: TreeAt) -> None:
        self._tree_at = tree_at
        self.oddities = functools.cache(self._oddities)
        self.outermost_missing = functools.cache(_outermost_missing)

    def _oddities(self, folder: str, was_changed: bool) -> list[Oddity]:
        """`was_changed` is False for a folder in which a session only began."""
        if missing := self.outermost_missing(folder):
            return [Oddity(path, "gone", path) for path in {folder, missing}]
        if os.path.realpath(folder) != folder:
            for link in filter(os.path.islink, reversed([*ancestors(folder), folder])):
                if self._leads_out(link, folder):
                    return [Oddity(folder, "link", link)]
        if not (tree := self._tree_at(folder)):
            return []
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:
            entries = []
        # A submodule that was taken out leaves an empty folder.
        if not entries and (was_changed or os.path.exists(f"{tree.real}/.gitmodules")):
            return [Oddity(folder, "gone", folder)]
        links = [one.path for one in entries if one.is_symlink() and self._leads_out(one.path, one.path)]
        return [Oddity(storable(link), "link", storable(link)) for link in links]

    def _leads_out(self, link: str, path: str) -> bool:
        target = os.path.realpath(path)
        own, other = self._tree_at(os.path.dirname(link)), self._tree_at(nearest_folder(target))
        return not (own and other and own.real == other.real) or is_in_git_dir(target[len(own.real) :])


def is_in_git_dir(relative_path: str) -> bool:
    return "/.git/" in f"/{relative_path.lower()}/"


def _outermost_missing(folder: str) -> str | None:
    if os.path.isdir(folder):
        return None
    return next(path for path in (*ancestors(folder), folder) if not os.path.isdir(path))
