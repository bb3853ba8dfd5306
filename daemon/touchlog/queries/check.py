"""Whether another live session has uncommitted work in some files."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from touchlog.history.family import Family
from touchlog.model import Filters, Json
from touchlog.queries.conflicts import window_minutes
from touchlog.queries.sessions import find_session
from touchlog.queries.worktree import DirtyFile, Owner, dirty, tree_around
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.places.aliases import spellings
from touchlog.store.reading.changes import Change, changes_by
from touchlog.store.reading.selection import with_subagents
from touchlog.store.reading.sessions import main_session_of, recent_sessions
from touchlog.trees import Tree, nearest_folder, work_tree_at
from touchlog_adapters.nesting import is_under

_MAX_SESSIONS = 500
_MAX_TOUCHES = 20_000


class LiveWork(NamedTuple):
    """One turn's uncommitted work in one file, by a session that is live."""

    root: str
    """The top of the work tree. As in the file's path, symlinks are resolved."""
    file: DirtyFile
    owner: Owner

    def json_fields(self) -> Json:
        names = ("path", "relative_path", "from_path", "status")
        return {name: getattr(self.file, name) for name in names} | self.owner.json_fields()


Touched = dict[str, list[Change]]
"""What the store alone knows: by their real paths, the files and folders that some sessions once changed."""


def check(
    db: Store, paths: Sequence[str], asker: str | None = None, window: int | None = None
) -> list[LiveWork]:
    """The claims on these files and folders. Those of the session `asker` and its family are left out."""
    own = [find_session(db, asker).id] if asker else []
    roots, asked = {tree_around(db, path).real for path in paths}, set(map(os.path.realpath, paths))
    rivals = rivals_among(db, live_sessions(db, window_minutes(window)), own)
    return [
        LiveWork(tree.real, file, owner)
        for tree, names in sorted(by_tree(touched_by(db, rivals, paths)).items())
        if tree.real in roots
        for file in dirty(db, tree.real, [os.path.join(tree.real, name) for name in names])
        # A file that was renamed is at stake under its former name too.
        for former in [os.path.join(tree.real, file.from_path or file.relative_path)]
        if any(is_under(path, top) for path in (file.path, former) for top in asked)
        for owner in file.owners
        if owner.session.id in rivals
    ]


def live_sessions(db: Store, minutes: int) -> set[str]:
    """The main sessions that were active lately, or whose work a subagent or a fork still carries on."""
    since, family = now_ms() - minutes * 60_000, Family(db)
    active = {
        session.id
        for session in recent_sessions(db, Filters(since=since, limit=_MAX_SESSIONS, is_local=True))
    }
    return {session for session in active.union(*map(family.lineage, active)) if not family.parents(session)}


def rivals_among(db: Store, sessions: Iterable[str], own: Collection[str]) -> set[str]:
    family, ours = Family(db), {main_session_of(db, session).id for session in own}
    return {session for session in sessions if all(family.are_rivals(session, one) for one in ours)}


def touched_by(db: Store, sessions: Collection[str], paths: Collection[str]) -> Touched:
    """Their subagents' changes count as theirs."""
    real_paths = {
        alias.path: os.path.realpath(path)
        for path in paths
        for alias in spellings(db, path)
        if not alias.elsewhere
    }

    def here(recorded: str) -> Iterator[str]:
        for alias, real in real_paths.items():
            if is_under(recorded, alias):
                yield os.path.realpath(real + recorded.removeprefix(alias))
            elif is_under(alias, recorded):  # a folder above it was moved or removed
                yield real

    changes = changes_by(db, with_subagents(db, list(sessions)), real_paths, _MAX_TOUCHES) if sessions else []
    recorded: Touched = defaultdict(list)
    for change in changes:
        for path in filter(None, (change.path, change.from_path)):
            recorded[path].append(change)
    found: Touched = {}
    for path, history in recorded.items():
        for real in set(here(path)):
            found.setdefault(real, []).extend(history)
    return found


def by_tree(paths: Iterable[str]) -> dict[Tree, set[str]]:
    """The names that real paths have in their work trees."""
    found: dict[Tree, set[str]] = defaultdict(set)
    tree_of = functools.cache(work_tree_at)
    for path in paths:
        if (tree := tree_of(nearest_folder(path))) and is_under(path, tree.real):
            found[tree].add(path[len(tree.real) + 1 :])
    return found
