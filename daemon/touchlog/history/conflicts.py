"""Files in which two recently active sessions have uncommitted changes, or one destroyed another's."""

import functools
import os
import shlex
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.history.family import Family
from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.shell_steps import discards_in
from touchlog.history.uncommitted import shares_in
from touchlog.lines.align import is_telling
from touchlog.lines.diffs import is_whole
from touchlog.lines.weave import Way
from touchlog.model import Conflict, Filters, Loss, Party, Session
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.places.aliases import spellings_here
from touchlog.store.reading.calls import calls_committing_since, git_calls_since
from touchlog.store.reading.changes import Change, changes_by
from touchlog.store.reading.selection import sessions_matching
from touchlog.store.reading.sessions import recent_sessions
from touchlog.store.reading.turns import main_prompt_behind
from touchlog.text.plain import SHORT_ID, iso_time
from touchlog.trees import Tree, ancestors, work_tree_at
from touchlog_adapters.nesting import is_under

MAX_SESSIONS = 500
MAX_TOUCHES = 5000
_ALL = Filters()


class _Destruction(NamedTuple):
    lost: Change
    by: Change
    op: str
    is_known: bool
    """The text that it destroyed is known whole, so it can be undone."""


class _Clash(NamedTuple):
    path: str
    changes: list[Change]
    """The uncommitted ones."""
    destructions: Sequence[_Destruction] = ()


def active_since(window_minutes: int, filters: Filters) -> int:
    """A `since` before the window widens the window."""
    start = int(time.time() * 1000) - window_minutes * 60_000
    return start if filters.since is None else min(start, filters.since)


def find_conflicts(
    db: Store, window_minutes: int, filters: Filters = _ALL, paths: Sequence[str] | None = None
) -> list[Conflict]:
    """One for each file, the latest first. `paths` are absolute files or folders.

    A conflict passes a filter on agent or repository if one of its sessions does.
    """
    active = Filters(since=active_since(window_minutes, filters), limit=MAX_SESSIONS, is_local=True)
    sessions = {one.id: one for one in recent_sessions(db, active)}
    if len(sessions) < 2:
        return []
    names = paths and {name for path in paths for name in spellings_here(db, path)}
    files = {
        path: history
        for path, history in _by_file(changes_by(db, list(sessions), names, MAX_TOUCHES)).items()
        if not all(change.temporary for change in history)
        if not names or any(is_under(path, name) for name in names)
    }
    family, wanted = Family(db), sessions_matching(db, list(sessions), filters) if files else set()
    found = []
    for path, changes, destructions in _clashes(db, family, files):
        lost = [
            one
            for one in destructions
            if {one.lost.session_id, one.by.session_id} <= sessions.keys()
            and family.are_rivals(one.lost.session_id, one.by.session_id)
        ]
        rivals = family.rivals([change for change in changes if change.session_id in sessions])
        clash = sorted({*rivals, *(one.lost for one in lost)}, key=lambda change: change.order)
        if clash and _passes(conflict := _conflict(db, path, clash, lost, sessions), wanted, filters):
            found.append(conflict)
    found.sort(key=lambda conflict: conflict.path)
    found.sort(key=lambda conflict: conflict.at or "", reverse=True)
    return found[filters.offset :][: filters.limit or None]


def _clashes(db: Store, family: Family, files: dict[str, list[Change]]) -> Iterator[_Clash]:
    """Only the files that two sessions touched, or in whose work tree one threw work away, are woven."""
    tree_of = functools.cache(work_tree_at)
    by_tree: dict[Tree | None, dict[str, list[Change]]] = defaultdict(dict)
    for path, history in files.items():
        by_tree[tree_of(os.path.dirname(path))][path] = history
    for tree, histories in by_tree.items():
        since = min(history[0].started_at for history in histories.values())
        if not tree or not git.program():
            yield from _by_touches(db, histories, since)
            continue
        tops = {tree.root, *spellings_here(db, tree.real)}
        discards = [call for top in tops for call in git_calls_since(db, top, since) if discards_in(call)]
        names = [
            os.path.relpath(path, tree.real)
            for path, history in histories.items()
            if family.rivals(history)
            or any(
                call.at >= history[0].started_at and family.are_rivals(call.session_id, history[0].session_id)
                for call in discards
            )
        ]
        try:
            yield from list(_by_lines(db, tree, names)) if names else ()
        except GitError:  # one damaged repository must not hide the others' conflicts
            yield from _by_touches(db, histories, since)


def _by_lines(db: Store, tree: Tree, names: list[str]) -> Iterator[_Clash]:
    checkout = Checkout(tree.real)
    histories = Histories(db, checkout, Folders(db, checkout, tree.root), names)
    for name in names:
        with suppress(UnusableFileError):
            if file := histories.at(name):
                woven = histories.woven(file)
                shares = {
                    n for n, share in shares_in(woven).items() if n and (share.added or not share.rewritten)
                }
                changes = [
                    woven.played.changes[n]
                    for n in shares
                    if n not in woven.played.unplaced or n in woven.played.doubts
                ]
                yield _Clash(checkout.path(name), changes, list(_destructions(woven)))


def _by_touches(db: Store, histories: dict[str, list[Change]], since: int) -> Iterator[_Clash]:
    """Without git there is no weave. Only a commit that a session was seen to make ends a conflict."""
    commits = [call for call in calls_committing_since(db, since) if call.cwd and not call.other_store]
    for path, history in histories.items():
        ends = [
            call.ended_at or call.at for call in commits if is_under(path, os.path.realpath(call.cwd or ""))
        ]
        yield _Clash(path, [change for change in history if change.started_at > max(ends, default=0)])


def _destructions(woven: Woven) -> Iterator[_Destruction]:
    """An edit that replaces another's lines was made with those in view. A whole new text may not be."""
    played = woven.played
    for hunk in woven.weave.hunks:
        if not (by := played.changes.get(hunk.change)) or hunk.is_rewrite:
            continue
        op = "discard" if hunk.way is Way.DISCARD else "delete" if by.op == "delete" else "overwrite"
        if op == "overwrite" and not is_whole(by.diff):
            continue
        base = played.bases[by.id]
        lines = [
            line for line in hunk.removed if line.removed_by is hunk and base.isdisjoint(line.spellings())
        ]
        for author in {line.author for line in lines if line.author and is_telling(line.text)}:
            yield _Destruction(played.changes[author], by, op, by.id not in played.doubts)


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
    db: Store, path: str, clash: list[Change], lost: list[_Destruction], sessions: dict[str, Session]
) -> Conflict:
    def party(change: Change) -> Party:
        s, touch = sessions[change.session_id], change.id if change.id > 0 else None
        return Party(
            s.id, s.agent, s.agent_session_id, s.title, s.parent_id, touch, change.op, iso_time(change.at)
        )

    parties = {change.session_id: party(change) for change in (*clash, *(one.by for one in lost))}
    losses = {one.lost.session_id: _loss(db, path, one) for one in lost}
    last = max([clash[-1].at, *(one.by.at for one in lost)])
    return Conflict(
        path, iso_time(last), iso_time(clash[0].at), list(parties.values()), list(losses.values())
    )


def _loss(db: Store, path: str, one: _Destruction) -> Loss:
    """Undoing the destruction brings back everyone's lines. Where those are not known, the victim's are."""
    words = ["redo", one.lost.session_id[:SHORT_ID]]
    if one.is_known:
        prompt = main_prompt_behind(db, one.by.session_id, one.by.seq)
        session = (prompt.session_id or one.by.session_id)[:SHORT_ID]
        words = ["undo", f"{session}:{prompt.turn}" if prompt.turn else session]
    return Loss(one.lost.session_id, one.by.session_id, one.op, shlex.join(["touchlog", *words, path]))
