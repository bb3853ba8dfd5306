"""Files that two recently active sessions have both changed, with no commit of the file between."""

import functools
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from touchlog.model import Conflict, Filters, Party, Session
from touchlog.provenance.commit_times import CommitTimes, Span
from touchlog.store.aliases import spellings
from touchlog.store.changes import Change, changes_by
from touchlog.store.connection import Store
from touchlog.store.selection import sessions_matching
from touchlog.store.sessions import origins_of, recent_sessions
from touchlog.text import iso_time
from touchlog.worktrees import ancestors, is_under

MAX_SESSIONS = 500
MAX_TOUCHES = 5000
_ALL = Filters()


def find_conflicts(
    db: Store, window_minutes: int, filters: Filters = _ALL, paths: Sequence[str] | None = None
) -> list[Conflict]:
    """One for each file, the latest first. `paths` are absolute files or folders.

    A conflict passes a filter on agent or repository if one of its sessions does. A `since` before the
    window widens the window.
    """
    start = int(time.time() * 1000) - window_minutes * 60_000
    since = start if filters.since is None else min(start, filters.since)
    sessions = {one.id: one for one in recent_sessions(db, Filters(since=since, limit=MAX_SESSIONS))}
    if len(sessions) < 2:
        return []
    names = paths and {name.path for path in paths for name in spellings(db, path) if not name.elsewhere}
    changes = [one for one in changes_by(db, list(sessions), names, MAX_TOUCHES) if not one.other_store]
    if not changes:
        return []
    wanted = sessions_matching(db, list(sessions), filters)
    family, commits = _Family(db), CommitTimes(db, changes[0].started_at)
    found = []
    for path, history in _by_file(changes).items():
        if names is not None and not any(is_under(path, name) for name in names):
            continue
        if all(change.temporary for change in history) or not family.rivals(history):
            continue
        clash = next(filter(None, map(family.rivals, _uncommitted_stretches(history, commits.of(path)))), [])
        if wanted.intersection(change.session_id for change in clash) and _in_time(clash[-1], filters):
            found.append((clash[-1].at, path, clash))
    found.sort(key=lambda conflict: (-conflict[0], conflict[1]))
    return [
        _conflict(path, clash, sessions)
        for _, path, clash in found[filters.offset :][: filters.limit or None]
    ]


class _Family:
    """Who continues whose work. A subagent or a fork is no rival of the sessions that it descends from,
    and a fork is none of its origin's subagents. Siblings are rivals.
    """

    def __init__(self, db: Store) -> None:
        self._origins = functools.cache(functools.partial(origins_of, db))
        self._lineage = functools.cache(lambda session: self._chain(session, lambda up, fork: up or fork))
        self._forked_from = functools.cache(lambda session: self._chain(session, lambda up, fork: fork))
        self._parents = functools.cache(lambda session: self._chain(session, lambda up, fork: up))

    def rivals(self, changes: list[Change]) -> list[Change]:
        """The changes of each session that has a rival among the others."""
        sessions = {change.session_id for change in changes}
        rivals = {
            one
            for one in sessions
            if any(
                not (one == other or self._owns(one, other) or self._owns(other, one)) for other in sessions
            )
        }
        return [change for change in changes if change.session_id in rivals]

    def _owns(self, one: str, other: str) -> bool:
        return one in self._lineage(other) or not self._forked_from(one).isdisjoint(self._parents(other))

    def _chain(self, session: str, step: Callable[[str | None, str | None], str | None]) -> set[str]:
        chain: set[str] = set()
        while (origin := step(*self._origins(session))) and origin not in chain:
            chain.add(session := origin)
        return chain


def _by_file(changes: list[Change]) -> dict[str, list[Change]]:
    """Group changes by the file on disk. Removing a folder changes the files that were changed in it."""
    real_folder = functools.cache(os.path.realpath)

    @functools.cache
    def resolved(path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)

    files: dict[str, list[Change]] = defaultdict(list)
    removals: dict[str, Change] = {}
    for change in changes:
        files[resolved(change.path)].append(change)
        if change.from_path:
            files[resolved(change.from_path)].append(change)
        if change.op in ("delete", "rename"):
            removals[resolved(change.from_path or change.path)] = change
    for path, history in files.items() if removals else ():
        for removal in filter(None, map(removals.get, ancestors(path))):
            if removal.order >= history[0].order:
                history.append(removal)
                history.sort(key=lambda change: change.order)
    return files


def _uncommitted_stretches(history: list[Change], commits: list[Span]) -> Iterator[list[Change]]:
    """Cut a file's changes at its commits; the latest stretch comes first.

    A change is timed by the start of its call, because the same call may go on to commit it.
    """
    end = len(history)
    for n in reversed(range(1, len(history))):
        earlier, later = history[n - 1].started_at, history[n].started_at
        if any(earlier <= commit.end and commit.start <= later for commit in commits):
            yield history[n:end]
            end = n
    yield history[:end]


def _in_time(change: Change, filters: Filters) -> bool:
    return bool((filters.since or 0) <= change.at < (filters.until or math.inf))


def _conflict(path: str, clash: list[Change], sessions: dict[str, Session]) -> Conflict:
    latest = {change.session_id: change for change in clash}
    parties = [
        Party(s.id, s.agent, s.agent_session_id, s.title, s.parent_id, c.id, c.op, iso_time(c.at))
        for s, c in ((sessions[session], change) for session, change in latest.items())
    ]
    return Conflict(path, iso_time(clash[-1].at), iso_time(clash[0].at), parties)
