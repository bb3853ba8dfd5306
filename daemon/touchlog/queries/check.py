"""Whether another live session has uncommitted work in some files."""

import functools
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from touchlog.history.family import Family
from touchlog.model import Filters, Json
from touchlog.queries.conflicts import window_minutes
from touchlog.queries.sessions import find_session
from touchlog.queries.worktree import DirtyFile, Owner, dirty, tree_around
from touchlog.store.connection import Store
from touchlog.store.places.aliases import spellings
from touchlog.store.reading.changes import changes_by
from touchlog.store.reading.selection import with_subagents
from touchlog.store.reading.sessions import main_session_of, recent_sessions
from touchlog.trees import find_tree
from touchlog_adapters.nesting import is_under

_MAX_SESSIONS = 500
_MAX_TOUCHES = 20_000


class Claim(NamedTuple):
    """One turn's uncommitted work in one file, by a session that is live."""

    root: str
    """The top of the work tree. As in the file's path, symlinks are resolved."""
    file: DirtyFile
    owner: Owner

    def json_fields(self) -> Json:
        names = ("path", "relative_path", "from_path", "status")
        return {name: getattr(self.file, name) for name in names} | self.owner.json_fields()

    @property
    def paths(self) -> list[str]:
        """A file that was renamed is at stake under its former name too."""
        former = self.file.from_path
        return [self.file.path, *([os.path.join(self.root, former)] if former else [])]


class Touched(NamedTuple):
    """What the store alone knows: that some sessions once changed files at or below some paths."""

    sessions: frozenset[str]
    asked: frozenset[str]
    found: frozenset[str]
    """Both hold real paths."""
    touch_ids: frozenset[int]


def check(
    db: Store, paths: Sequence[str], asker: str | None = None, window: int | None = None
) -> list[Claim]:
    """The claims on these files and folders. Those of the session `asker` and its family are left out."""
    own = [find_session(db, asker).id] if asker else []
    roots = {tree_around(db, path).real for path in paths}
    rivals = live_rivals(db, own, window_minutes(window))
    return [claim for claim in claims_in(db, touched_by(db, rivals, paths)) if claim.root in roots]


def live_rivals(db: Store, own: Collection[str], minutes: int) -> set[str]:
    """The main sessions that were active lately, or whose work a subagent or a fork still carries on."""
    since, family = int(time.time() * 1000) - minutes * 60_000, Family(db)
    active = {
        session.id
        for session in recent_sessions(db, Filters(since=since, limit=_MAX_SESSIONS, is_local=True))
    }
    ours = {main_session_of(db, session).id for session in own}
    return {
        session
        for session in active.union(*map(family.lineage, active))
        if not family.parents(session) and all(family.are_rivals(session, one) for one in ours)
    }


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
    recorded = {path for change in changes for path in (change.path, change.from_path) if path}
    found = frozenset(real for path in recorded for real in here(path))
    touch_ids = frozenset(change.id for change in changes)
    return Touched(frozenset(sessions), frozenset(map(os.path.realpath, paths)), found, touch_ids)


def claims_in(db: Store, touched: Touched) -> list[Claim]:
    """Ask git how much of it is still uncommitted. If nothing was touched, git is not run."""
    by_tree: dict[str, set[str]] = defaultdict(set)
    tree_of = functools.cache(find_tree)
    for path in touched.found:
        tree = tree_of(path if os.path.isdir(path) else os.path.dirname(path))
        if tree and tree.git_dir and is_under(path, tree.real):
            by_tree[tree.real].add(path)
    claims = (
        Claim(root, file, owner)
        for root, paths in sorted(by_tree.items())
        for file in dirty(db, root, sorted(paths))
        for owner in file.owners
        if owner.session.id in touched.sessions
    )
    return [claim for claim in claims if any(is_under(p, top) for p in claim.paths for top in touched.asked)]
