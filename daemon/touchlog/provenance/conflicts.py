"""Files in which two recently active sessions have uncommitted changes, or one destroyed another's."""

import functools
import os
import shlex
import time
from collections import defaultdict
from collections.abc import Sequence

from touchlog.model import Conflict, Filters, Loss, Party, Session
from touchlog.provenance.commit_times import CommitTimes
from touchlog.provenance.family import Family
from touchlog.provenance.losses import Destruction, Destructions
from touchlog.store.aliases import spellings_here
from touchlog.store.changes import Change, changes_by
from touchlog.store.connection import Store
from touchlog.store.replays import undone_among
from touchlog.store.selection import sessions_matching
from touchlog.store.sessions import recent_sessions
from touchlog.store.turns import prompt_behind
from touchlog.text import SHORT_ID, iso_time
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
    sessions = {
        one.id: one for one in recent_sessions(db, Filters(since=since, limit=MAX_SESSIONS, is_local=True))
    }
    if len(sessions) < 2:
        return []
    names = paths and {name for path in paths for name in spellings_here(db, path)}
    changes = changes_by(db, list(sessions), names, MAX_TOUCHES)
    if not changes:
        return []
    wanted = sessions_matching(db, list(sessions), filters)
    family, commits = Family(db), CommitTimes(db, changes[0].started_at)
    destructions = Destructions(db, changes[0].started_at)
    undone = undone_among(db, (change.id for change in changes))
    found = []
    for path, history in _by_file([change for change in changes if change.id not in undone]).items():
        if all(change.temporary for change in history) or (
            names and not any(is_under(path, name) for name in names)
        ):
            continue
        ended = list(destructions.of(path, history))
        if not family.rivals(history) and not ended:
            continue
        spans = commits.of(path)
        lost = [
            one
            for one in ended
            if one.session_id in sessions
            and family.are_rivals(one.lost.session_id, one.session_id)
            and not any(one.lost.started_at <= span.end and span.start <= one.at for span in spans)
        ]
        # A change is timed by the start of its call, because the same call may go on to commit it.
        settled = {one.lost.id for one in ended if one.op == "discard"}
        uncommitted = [
            c for c in history if c.id not in settled and all(span.end < c.started_at for span in spans)
        ]
        clash = sorted(
            {*family.rivals(uncommitted), *(one.lost for one in lost)}, key=lambda change: change.order
        )
        if clash and _passes(conflict := _conflict(db, path, clash, lost, sessions), wanted, filters):
            found.append(conflict)
    found.sort(key=lambda conflict: conflict.path)
    found.sort(key=lambda conflict: conflict.at or "", reverse=True)
    return found[filters.offset :][: filters.limit or None]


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


def _passes(conflict: Conflict, sessions: set[str], filters: Filters) -> bool:
    at = conflict.at or ""
    is_in_time = (iso_time(filters.since) or "") <= at and (
        filters.until is None or at < (iso_time(filters.until) or "")
    )
    return is_in_time and any(party.id in sessions for party in conflict.sessions)


def _conflict(
    db: Store, path: str, clash: list[Change], lost: list[Destruction], sessions: dict[str, Session]
) -> Conflict:
    def party(session: str, touch: int | None, op: str, at: int) -> Party:
        s = sessions[session]
        return Party(s.id, s.agent, s.agent_session_id, s.title, s.parent_id, touch, op, iso_time(at))

    parties = {
        change.session_id: party(change.session_id, change.id, change.op, change.at) for change in clash
    }
    for one in lost:
        parties.setdefault(one.session_id, party(one.session_id, None, one.op, one.at))
    losses = {one.lost.session_id: _loss(db, path, one, clash) for one in lost}
    last = max([clash[-1].at, *(one.at for one in lost)])
    return Conflict(
        path, iso_time(last), iso_time(clash[0].at), list(parties.values()), list(losses.values())
    )


def _loss(db: Store, path: str, one: Destruction, clash: list[Change]) -> Loss:
    """`redo` cannot bring back a whole file that was only edited. Its removal must be undone."""
    victim = one.lost.session_id
    words = ["redo", victim[:SHORT_ID]]
    if one.op == "delete" and not any(c.session_id == victim and c.op in ("create", "write") for c in clash):
        turn = prompt_behind(db, one.session_id, one.seq)
        words = [
            "undo",
            one.session_id[:SHORT_ID] + (f":{turn.turn}" if turn.session_id == one.session_id else ""),
        ]
    return Loss(victim, one.session_id, one.op, shlex.join(["touchlog", *words, path]))
