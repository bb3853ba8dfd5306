"""Files in which two recently active sessions have uncommitted changes, or one destroyed another's, and
lines that two of them changed in different work trees.
"""

import functools
import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, product
from typing import NamedTuple

from touchlog.errors import GitError
from touchlog.history.clashes import Destruction, Places, Side, colliding_side, places_of, uncommitted_side
from touchlog.history.family import Family
from touchlog.history.files import Histories, Woven
from touchlog.history.folders import Folders
from touchlog.history.memo import Memo, states_of
from touchlog.history.merging import collisions
from touchlog.history.noted import ranges_of
from touchlog.history.shell_steps import discards_in
from touchlog.model import Conflict, Filters, LineRange, Loss, Party, Session
from touchlog.repos import git
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.places.aliases import spellings, spellings_here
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
_PLACES = Memo[Places]()
_CLASHES = Memo[list[Side]]()

_Files = dict[str, list[Change]]
"""The changes of the active sessions, by the real path of their file."""


class _FileIn(NamedTuple):
    tree: Tree
    name: str
    path: str


def active_since(window_minutes: int, filters: Filters) -> int:
    """A `since` before the window widens the window."""
    start = now_ms() - window_minutes * 60_000
    return start if filters.since is None else min(start, filters.since)


def find_conflicts(
    db: Store, window_minutes: int, filters: Filters = _ALL, paths: Sequence[str] | None = None
) -> list[Conflict]:
    """Those whose lines overlap come first, and then the latest. `paths` are absolute files or folders.

    A conflict passes a filter on agent or repository if one of its sessions does.
    """
    active = Filters(since=active_since(window_minutes, filters), limit=MAX_SESSIONS, is_local=True)
    sessions = {one.id: one for one in recent_sessions(db, active)}
    if len(sessions) < 2:
        return []
    aliases = [alias for path in paths or () for alias in spellings(db, path)]
    names, here = {alias.path for alias in aliases}, {alias.path for alias in aliases if not alias.elsewhere}
    files = {
        path: history
        for path, history in _by_file(changes_by(db, list(sessions), names or None, MAX_TOUCHES)).items()
        if not all(change.temporary for change in history)
        if not names or any(is_under(path, name) for name in names)
    }
    asked = {path for path in files if not names or any(is_under(path, name) for name in here)}
    wanted = sessions_matching(db, list(sessions), filters) if asked else set()
    finder = _Finder(db, files, asked)
    conflicts = (_conflict(db, finder.family, sides, sessions) for sides in finder.clashes())
    found = [conflict for conflict in conflicts if conflict and _passes(conflict, wanted, filters)]
    found.sort(key=lambda conflict: conflict.path)
    found.sort(key=lambda conflict: (bool(conflict.overlaps), conflict.at or ""), reverse=True)
    return found[filters.offset :][: filters.limit or None]


class _Finder:
    """Only the files that two sessions touched, or in whose work tree one threw work away, are woven."""

    def __init__(self, db: Store, files: _Files, asked: set[str]) -> None:
        self._db, self._files, self._asked, self.family = db, files, asked, Family(db)
        self._checkout = functools.cache(lambda tree: Checkout(tree.real))
        tree_of = functools.cache(work_tree_at)
        self._trees = {path: tree_of(os.path.dirname(path)) if git.program() else None for path in files}

    def clashes(self) -> Iterator[list[Side]]:
        """One damaged repository must not hide the others' conflicts."""
        by_tree: dict[Tree | None, _Files] = defaultdict(dict)
        siblings: dict[tuple[str | None, str], list[_FileIn]] = defaultdict(list)
        for path, tree in sorted(self._trees.items()):
            if path in self._asked:
                by_tree[tree][path] = self._files[path]
            if tree:
                name = path[len(tree.real) + 1 :]
                siblings[tree.git_dir, name].append(_FileIn(tree, name, path))
        for tree, files in by_tree.items():
            since, sides = min(history[0].started_at for history in files.values()), None
            with suppress(GitError):
                sides = self._within(tree, files, since) if tree else None
            yield from ([side] for side in (_by_touches(self._db, files, since) if sides is None else sides))
        for pair in (pair for copies in siblings.values() for pair in combinations(copies, 2)):
            with suppress(GitError, UnusableFileError):
                yield self._between(*pair)

    def _within(self, tree: Tree, files: _Files, since: int) -> list[Side]:
        db, family, checkout = self._db, self.family, self._checkout(tree)
        tops = {tree.root, *spellings_here(db, tree.real)}
        discards = [call for top in tops for call in git_calls_since(db, top, since) if discards_in(call)]
        states = {
            name: (self._state(_FileIn(tree, name, path)), {call.id for call in discards})
            for path, history in files.items()
            if family.rivals(history)
            or any(
                call.at >= history[0].started_at and family.are_rivals(call.session_id, history[0].session_id)
                for call in discards
            )
            for name in [path[len(tree.real) + 1 :]]
        }
        known = {name: _CLASHES.get((tree, name), state) for name, state in states.items()}
        if names := [name for name, sides in known.items() if sides is None]:
            histories = Histories(db, checkout, Folders(db, checkout, tree.root), names)
            histories.preload(histories.files)
            for name in names:
                sides = []
                with suppress(UnusableFileError):
                    if file := histories.at(name):
                        sides = [uncommitted_side(checkout.path(name), histories.woven(file), family)]
                known[name] = _CLASHES.put((tree, name), states[name], sides)
        return [side for sides in known.values() for side in sides or ()]

    def _between(self, *pair: _FileIn) -> list[Side]:
        """What is committed counts too, until one work tree's commits hold the other's."""
        paths = [file.path for file in pair]
        if self._asked.isdisjoint(paths) or not self._are_rivals(*(self._files[path] for path in paths)):
            return []
        state = list(map(self._state, pair))
        if (known := _CLASHES.get(pair, state)) is not None:
            return known
        one, other = (self._checkout(file.tree) for file in pair)
        # git follows a file that was renamed, and so does the weave.
        texts = (self._checkout(file.tree).on_disk(file.name) or self._woven(file).now for file in pair)
        spans = zip(*collisions(one, other, pair[0].name, *texts), strict=True)
        sides = [
            colliding_side(file.path, self._places(file), own) for file, own in zip(pair, spans, strict=False)
        ]
        is_theirs = sides and self._are_rivals(*(side.changes for side in sides))
        return _CLASHES.put(pair, state, sides if is_theirs else [])

    def _are_rivals(self, ours: list[Change], theirs: list[Change]) -> bool:
        sessions = ({change.session_id for change in changes} for changes in (ours, theirs))
        return any(self.family.are_rivals(*pair) for pair in product(*sessions))

    def _state(self, file: _FileIn) -> object:
        return states_of(self._db, self._checkout(file.tree), [file.name]), self._files[file.path]

    def _places(self, file: _FileIn) -> Places:
        state = self._state(file)
        known = _PLACES.get(file, state)
        return known or _PLACES.put(file, state, places_of(self._woven(file), self._files[file.path]))

    def _woven(self, file: _FileIn) -> Woven:
        checkout, ids = self._checkout(file.tree), {change.id for change in self._files[file.path]}
        histories = Histories(self._db, checkout, Folders(self._db, checkout, file.tree.root), [file.name])
        if not (tracked := histories.at(file.name)):
            raise UnusableFileError("it is a folder")
        return histories.woven(tracked, lambda change: change.id in ids)


def _by_touches(db: Store, histories: _Files, since: int) -> Iterator[Side]:
    """Without git there is no weave. Only a commit that a session was seen to make ends a conflict."""
    commits = [call for call in calls_committing_since(db, since) if call.cwd and not call.other_store]
    for path, history in histories.items():
        ends = [
            call.ended_at or call.at for call in commits if is_under(path, os.path.realpath(call.cwd or ""))
        ]
        yield Side(path, [change for change in history if change.started_at > max(ends, default=0)])


def _by_file(changes: list[Change]) -> _Files:
    """Group changes by the file on disk. Removing a folder changes the files that were changed in it."""
    real_folder = functools.cache(os.path.realpath)

    @functools.cache
    def resolved(path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)

    files: _Files = defaultdict(list)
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


def _conflict(db: Store, family: Family, sides: list[Side], sessions: dict[str, Session]) -> Conflict | None:
    lost = [
        one
        for side in sides
        for one in side.destructions
        if {one.lost.session_id, one.by.session_id} <= sessions.keys()
        and family.are_rivals(one.lost.session_id, one.by.session_id)
    ]
    side_of = {change: side for side in sides for change in side.changes if change.session_id in sessions}
    clash = sorted({*family.rivals(list(side_of)), *(one.lost for one in lost)}, key=lambda one: one.order)
    if not clash:
        return None

    def party(change: Change) -> Party:
        session, side = sessions[change.session_id], side_of.get(change, sides[0])
        own = (lines for other, lines in (side.lines or {}).items() if other.session_id == session.id)
        return Party(
            id=session.id,
            agent=session.agent,
            agent_session_id=session.agent_session_id,
            title=session.title,
            parent_id=session.parent_id,
            touch_id=change.id if change.id > 0 else None,
            op=change.op,
            at=iso_time(change.at),
            path=side.path,
            lines=[LineRange(*span) for span in ranges_of({index + 1 for lines in own for index in lines})],
        )

    latest = {
        (one.session_id, side_of.get(one, sides[0]).path): one for one in (*clash, *(one.by for one in lost))
    }
    parties = list(map(party, latest.values()))
    losses = {one.lost.session_id: _loss(db, sides[0].path, one) for one in lost}
    meeting = [change for side in sides for change in side.lines or () if change.session_id in sessions]
    return Conflict(
        path=parties[0].path,
        at=iso_time(max([clash[-1].at, *(one.by.at for one in lost)])),
        since=iso_time(clash[0].at),
        sessions=parties,
        losses=list(losses.values()),
        overlaps=bool(lost or family.rivals(meeting)) or (None if sides[0].lines is None else False),
        is_coming=len(sides) > 1,
    )


def _loss(db: Store, path: str, one: Destruction) -> Loss:
    """Undoing the destruction brings back everyone's lines. Where those are not known, the victim's are."""
    words = ["redo", one.lost.session_id[:SHORT_ID]]
    if one.is_known:
        prompt = main_prompt_behind(db, one.by.session_id, one.by.seq)
        session = (prompt.session_id or one.by.session_id)[:SHORT_ID]
        words = ["undo", f"{session}:{prompt.turn}" if prompt.turn else session]
    return Loss(one.lost.session_id, one.by.session_id, one.op, shlex.join(["touchlog", *words, path]))
