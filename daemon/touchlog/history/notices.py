"""Files on which another machine has uncommitted work, as far as can be told here.

That is no conflict: the two work trees are apart, and git will merge them. But it is worth knowing early.
"""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from touchlog.errors import GitError
from touchlog.history.conflicts import MAX_SESSIONS, MAX_TOUCHES, active_since
from touchlog.model import Filters, Notice, RemoteWork
from touchlog.repos import git
from touchlog.repos.checkout import Checkout
from touchlog.repos.heads import head_of, moves_of
from touchlog.store.connection import Store
from touchlog.store.places.aliases import RepositoryPath, repository_path
from touchlog.store.reading.calls import calls_committing_since
from touchlog.store.reading.changes import LastChange, changes_by, last_changes
from touchlog.store.reading.sessions import recent_sessions
from touchlog.text.plain import iso_time
from touchlog.trees import work_tree_at
from touchlog_adapters.nesting import is_under

_GIT_SECONDS = 2.0  # for all the files together


def find_notices(db: Store, window_minutes: int, filters: Filters, paths: Sequence[str] = ()) -> list[Notice]:
    """For the files in which a recently active session here has uncommitted changes, and for those that
    `paths` name outright. The latest come first. The filters apply to the other machines' sessions.
    """
    since = active_since(window_minutes, filters)
    wanted = filters._replace(since=since, limit=MAX_SESSIONS, offset=0, is_local=False)
    if not (theirs := {one.id: one for one in recent_sessions(db, wanted)}):
        return []
    ours = _uncommitted_here(db, since, paths) | {os.path.realpath(p) for p in paths if not os.path.isdir(p)}
    by_file: dict[tuple[str, str], list[LastChange]] = defaultdict(list)
    for change in last_changes(db, list(theirs), {os.path.basename(path) for path in ours}):
        by_file[change.repo, change.relative_path].append(change)
    names, deadline = {os.path.basename(name) for _, name in by_file}, time.monotonic() + _GIT_SECONDS
    found = []
    for path in sorted(path for path in ours if os.path.basename(path) in names):
        place = repository_path(db, path)
        if not place or not (changes := by_file.get((place.repo, place.relative))):
            continue
        first = min(change.started_at for change in changes)
        fetched = _fetched_commits(place, first, deadline)
        work = [
            RemoteWork(s.id, s.agent, s.agent_session_id, s.title, s.user, s.machine, c.op, iso_time(c.at))
            for s, c in ((theirs[change.session], change) for change in changes)
            if not any(at + git.ROUNDING >= c.started_at for at in fetched) and not _is_committed_there(db, c)
        ]
        if work:
            found.append(Notice(path, max(one.at or "" for one in work), work))
    found.sort(key=lambda notice: notice.at, reverse=True)
    return found[filters.offset :][: filters.limit or None]


def _uncommitted_here(db: Store, since: int, paths: Sequence[str]) -> set[str]:
    sessions = [
        one.id for one in recent_sessions(db, Filters(since=since, limit=MAX_SESSIONS, is_local=True))
    ]
    changes = changes_by(db, sessions, None, MAX_TOUCHES) if sessions else []
    by_root: dict[str, set[str]] = defaultdict(set)
    for path in {os.path.realpath(change.path) for change in changes}:
        is_asked = not paths or any(is_under(path, os.path.realpath(folder)) for folder in paths)
        if is_asked and (tree := work_tree_at(os.path.dirname(path))):
            by_root[tree.real].add(os.path.relpath(path, tree.real))
    return {
        f"{root}/{name}"
        for root, names in by_root.items()
        for name in names & Checkout(root).status_of(names).keys()
    }


def _is_committed_there(db: Store, change: LastChange) -> bool:
    """By a session on that machine, in that work tree. Which files the commit held cannot be known here."""
    top = change.path.removesuffix(f"/{change.relative_path}")
    return any(
        call.other_store == change.other_store and is_under(call.cwd or top, top)
        for call in calls_committing_since(db, change.started_at)
    )


def _fetched_commits(place: RepositoryPath, since: int, deadline: float) -> list[int]:
    """When the file was committed, on any branch that is here, other than in this work tree."""
    if (seconds := deadline - time.monotonic()) > 0:
        with suppress(GitError):
            options = ("--all", "--full-history", "--no-merges", git.made_since(since))
            commits = git.commits(place.root, *options, "--", place.relative, seconds=seconds)
            head = head_of(place.root)
            own = {move.sha for move in moves_of(place.root, head, since) if move.is_own} if head else set()
            return [commit.authored_at for commit in commits if commit.sha not in own]
    return []
