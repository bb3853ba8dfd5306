"""The changes that made a file what it is, under all the names that it has had."""

import math
import os
from dataclasses import dataclass
from typing import NamedTuple

from touchlog.provenance.hunks import WHOLE_FILE, hunks_in, loose
from touchlog.provenance.likeness import survives_in
from touchlog.provenance.matching import is_telling
from touchlog.store.aliases import Alias, names_before_move, spellings
from touchlog.store.changes import Change, changes_to, last_move_of, paths_below, project_around, removed_by
from touchlog.store.connection import Store
from touchlog.text import storable
from touchlog.worktrees import is_under, work_tree_at

MAX_CHANGES = 5000
REMOVAL = "removal"
"""How the `gap` of a change begins if the file was removed after it."""

_MAX_RENAMES = 100
_MAX_PATHS = 5000
_MAX_CANDIDATES = 50


class _Name(NamedTuple):
    """A name that the file had until the change with the order `before`."""

    path: str
    before: tuple[float, int] = (math.inf, 0)
    elsewhere: bool = False
    gap: str = ""


@dataclass
class _Timeline:
    """What is known of the file in one work tree, while its changes are read backwards."""

    gap: str
    was_put_back: bool = False
    is_complete: bool = False
    earliest: Change | None = None


def history_of(db: Store, path: str, until: float = math.inf) -> list[Change]:
    """The newest first, from calls that began by `until`."""
    history: dict[int, Change] = {}
    pending = [_Name(path)]
    for _ in range(_MAX_RENAMES):
        if not pending:
            break
        name = pending.pop()
        aliases = {alias.path: alias for alias in spellings(db, name.path)}
        timelines: dict[str, _Timeline] = {}
        for change in changes_to(db, aliases, MAX_CHANGES):
            if change.id in history or change.started_at > until or change.order >= name.before:
                continue
            # The longest: in a work tree inside the main one, a folder of the main one fits too.
            target = max((n for n in aliases if is_under(n, change.path)), key=len, default=None)
            alias = aliases[target or change.from_path or ""]
            tree = alias.path if alias.elsewhere else ""
            if change.other_store:
                tree = f"{change.other_store}:{alias.path}"
            timeline = timelines.setdefault(tree, _Timeline(tree or name.gap))
            if change.session_id in alias.strangers or timeline.is_complete:
                continue
            change = change._replace(
                elsewhere=name.elsewhere or bool(tree), gap=timeline.gap, root=alias.root
            )
            earlier = _earlier_names(db, change, alias) if target else []
            if target == change.path:
                history[change.id] = change._replace(sources=() if change.from_path else tuple(earlier))
            pending += [
                _Name(old, change.order, change.elsewhere, change.gap)
                for old in earlier
                if _has_history(db, old, change)
            ]
            _step_back(timeline, change, is_removal=not target or change.op == "delete")
    return sorted(history.values(), key=lambda change: change.order, reverse=True)


def last_move(db: Store, path: str) -> int:
    """When an agent last removed a file or renamed it, to this path or from it; 0 if none did."""
    return last_move_of(db, [alias.path for alias in spellings(db, path)])


def _step_back(timeline: _Timeline, change: Change, is_removal: bool) -> None:
    """A file that another session made anew owes nothing to the one that was removed.

    Otherwise it was restored, or its session removed it only to write it again.
    """
    made = timeline.earliest
    if not is_removal:
        timeline.earliest = change
        timeline.was_put_back |= bool(change.from_path) or is_whole(change)
    elif made and made.op != "modify" and made.session_id != change.session_id:
        timeline.is_complete = True
    else:
        timeline.gap = timeline.gap if timeline.was_put_back else f"{REMOVAL} {change.id}"
        timeline.was_put_back = False


def _earlier_names(db: Store, change: Change, alias: Alias) -> list[str]:
    """A session that writes a whole file and removes another may have moved that one's text by hand."""
    if change.from_path:
        return names_before_move(alias.path, change.path, change.from_path)
    if is_whole(change):
        return [
            path
            for path in removed_by(db, change.session_id, change.seq, _MAX_CANDIDATES)
            if path != change.path
        ]
    return []


def _has_history(db: Store, old: str, change: Change) -> bool:
    """Whether the changes to `old` are this file's: after a rename, or if agents' text in it lives on."""
    if change.from_path:
        return True
    written = _surviving_lines(
        [c for c in changes_to(db, [old], MAX_CHANGES) if c.order < change.order and c.diff], old
    )
    return bool(written) and survives_in(
        written, (line for hunk in hunks_in(change.diff) for line in hunk.after)
    )


def is_whole(change: Change) -> bool:
    """Whether it gives the file's whole text, and nothing of what the file held before."""
    return (change.diff or "").startswith(WHOLE_FILE)


def renamed_by_hand(db: Store, path: str, lines: list[str], before: float) -> list[Change]:
    """The history of a file of the project that is gone, if most of what agents wrote in it is in `lines`."""
    tree = work_tree_at(os.path.dirname(path))
    project = tree.root if tree else project_around(db, storable(path))
    if not project:
        return []
    name, suffix = os.path.basename(path), os.path.splitext(path)[1]
    recorded = {
        project + below.removeprefix(folder.path): below
        for folder in spellings(db, project, links=False)
        for below in paths_below(db, folder.path, _MAX_PATHS)
    }
    gone = sorted(
        (p for p in recorded if not os.path.lexists(p)),
        key=lambda p: (
            os.path.basename(p) != name,
            not p.endswith(suffix),
            -len(os.path.commonpath([p, path])),
        ),
    )
    present = set(loose(lines))
    best, most = None, 1  # one shared line is chance
    for candidate in gone[:_MAX_CANDIDATES]:
        written = _surviving_lines(changes_to(db, [recorded[candidate]], MAX_CHANGES), recorded[candidate])
        if (shared := len(written & present)) > most and survives_in(written, present):
            best, most = candidate, shared
    history = history_of(db, best, before) if best else []
    return [change._replace(gap=change.gap or best or "") for change in history]


def _surviving_lines(changes: list[Change], path: str) -> set[str]:
    """What agents wrote and did not remove again. Nothing, if an agent removed or moved the file."""
    written: set[str] = set()
    if changes and changes[0].path == path and changes[0].op != "delete":
        for hunk in (hunk for change in reversed(changes) for hunk in hunks_in(change.diff)):
            written.difference_update(set(written) if hunk.kind == "whole" else hunk.removed())
            written.update(hunk.added())
    return set(filter(is_telling, written))
