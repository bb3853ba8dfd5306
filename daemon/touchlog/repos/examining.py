"""Look in one work tree for evidence on the folders that are still open, and place those that it holds."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from touchlog.repos import evidence
from touchlog.repos.evidence import Findings
from touchlog.repos.identity import identify
from touchlog.store.connection import Store
from touchlog.store.places import repositories, traces
from touchlog.store.places.repositories import KnownCheckout, Placement, briefly_writing
from touchlog.store.places.traces import Visit
from touchlog.text.plain import storable
from touchlog.trees import Tree, work_tree_at
from touchlog_adapters.nesting import is_under


def examine(db: Store, tree: Tree, afresh: bool = False) -> KnownCheckout:
    """Identify a work tree, and look in it for evidence on the open folders that it has not been asked of."""
    checkout = identify(db, tree)
    mark = repositories.last_noted(db)
    if mark <= checkout.searched and not afresh:
        return checkout
    root = checkout.root
    candidates = [
        one
        for one in repositories.open_placements(db, 0 if afresh else checkout.searched)
        if one.reason != "unknown" or _lies_in(one.folder, tree) or not _is_own_project(db, one)
    ]
    verdicts = list(_verdicts(db, tree, checkout, candidates)) if candidates else []
    tops = folders_by_session(one for one in verdicts if one.repo)
    closed = [one for one in candidates if is_below(one, tops) or _lies_in(one.folder, tree)]
    with briefly_writing(db):
        is_current = repositories.last_noted(db) == mark
        repositories.place(db, list(set(verdicts).difference(candidates)), closed)
        (checkout,) = repositories.checkouts(db, [root]) or [checkout]
        searched = max(repositories.last_noted(db), mark) if is_current else mark
        repositories.save_checkout(db, checkout._replace(searched=searched))
    return checkout


def _lies_in(folder: str, tree: Tree) -> bool:
    theirs = work_tree_at(folder)
    return theirs is not None and theirs.real == tree.real


def _is_own_project(db: Store, placement: Placement) -> bool:
    """A folder outside git that still holds what the session wrote has not moved anywhere."""
    if not os.path.isdir(placement.folder):
        return False
    visits = traces.visits(db, [placement.session])
    paths = [writing.path for visit in visits for writing in traces.writings_of(db, visit, 20)]
    inside = [path for path in paths if is_under(path, placement.folder)]
    return not inside or any(map(os.path.lexists, inside))


def _verdicts(
    db: Store, tree: Tree, checkout: KnownCheckout, candidates: list[Placement]
) -> Iterator[Placement]:
    open_folders = folders_by_session(candidates)
    visits = traces.visits(db, open_folders)
    trees = filter(None, map(work_tree_at, {one.folder for one in candidates}))
    here = {storable(own.root) for own in trees if own.real == tree.real}
    established = set(repositories.folders_with_evidence(db, checkout.repo))
    removed = _removed_work_trees(db, tree, checkout, visits)
    remotes = repositories.remotes_of(db, checkout.repo)
    known = here | established | removed
    for folder, findings in evidence.gather(db, tree.real, remotes, visits, known).items():
        if folder not in known and not evidence.is_enough(findings):
            continue
        # A project that lies at the folder's path now needs no proof, but is ruled out by a contradiction.
        witnesses = [
            one for one in findings if one.supports or (one.contradicts if folder in here else one.opposes)
        ]
        witnesses.sort(key=lambda one: one.visit.at)
        speaking = {one.visit.session for one in witnesses}
        for one in findings:
            session = one.visit.session
            witness = one if session in speaking else nearest_witness(witnesses, one)
            if not any(is_under(own, folder) or is_under(folder, own) for own in open_folders[session]):
                continue
            if folder in removed and one.visit.repo == tree.repo:
                yield Placement(session, folder, checkout.repo, "git")
            elif witness and witness.supports:
                yield Placement(session, folder, checkout.repo, witness.proof or "text")
            elif witness:
                yield Placement(session, folder, None, "replaced" if folder in here else "unknown")
            elif not witness and (folder in here or not work_tree_at(folder)):
                yield Placement(session, folder, checkout.repo, "path")


def nearest_witness(witnesses: list[Findings], one: Findings) -> Findings | None:
    """A session without evidence of its own goes with the nearest in time that has some."""
    later = bisect_left(witnesses, one.visit.at, key=lambda other: other.visit.at)
    near = witnesses[max(later - 1, 0) : later + 1]
    return min(near, key=lambda other: abs(other.visit.at - one.visit.at), default=None)


def _removed_work_trees(db: Store, tree: Tree, checkout: KnownCheckout, visits: list[Visit]) -> set[str]:
    """Those that `.git` named as this repository's when their sessions were recorded."""
    begun = checkout.made_at
    if begun is None or not any(visit.repo == tree.repo for visit in visits):
        return set()
    folders = [visit.cwd for visit in visits if visit.cwd and visit.repo == tree.repo and visit.at >= begun]
    roots = traces.recorded_work_trees(db, storable(tree.repo))
    return {root for root in roots if not os.path.isdir(root) and any(is_under(f, root) for f in folders)}


def folders_by_session(placements: Iterable[Placement]) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for one in placements:
        folders[one.session].append(one.folder)
    return folders


def is_below(placement: Placement, folders: dict[str, list[str]]) -> bool:
    return any(is_under(placement.folder, folder) for folder in folders.get(placement.session, ()))
