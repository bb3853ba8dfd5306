"""The changes that made a file what it is, under all the names that it has had."""

import math
import os
from typing import NamedTuple

from touchlog.provenance.hunks import WHOLE_FILE, comparable, hunks_in
from touchlog.provenance.likeness import survives_in
from touchlog.provenance.matching import is_telling
from touchlog.store.aliases import spellings
from touchlog.store.changes import Change, changes_to, paths_below, project_around
from touchlog.store.connection import Store
from touchlog.text import storable
from touchlog.worktrees import find_tree, is_under

MAX_CHANGES = 5000
_MAX_RENAMES = 100
_MAX_PATHS = 5000
_MAX_CANDIDATES = 50


class _Name(NamedTuple):
    """A name that the file had until the change with the order `before`."""

    path: str
    before: tuple[float, int] = (math.inf, 0)
    elsewhere: bool = False
    gap: str = ""


def history_of(db: Store, path: str, until: float = math.inf) -> list[Change]:
    """The newest first, from calls that began by `until`."""
    history: list[Change] = []
    seen: set[int] = set()
    pending = [_Name(path)]
    for _ in range(_MAX_RENAMES):
        if not pending:
            break
        name, before, elsewhere, gap = pending.pop()
        was_put_back = False
        aliases = {alias.path: alias for alias in spellings(db, name)}
        for change in changes_to(db, aliases, MAX_CHANGES):
            if change.id in seen or change.started_at > until or change.order >= before:
                continue
            # The longest: in a work tree inside the main one, a folder of the main one fits too.
            target = max((n for n in aliases if is_under(n, change.path)), key=len, default=None)
            alias = aliases[target or change.from_path or ""]
            if change.session_id in alias.strangers:
                continue
            is_own = not alias.elsewhere
            change = change._replace(elsewhere=elsewhere or not is_own, gap=gap if is_own else alias.path)
            if target:  # a move away from this name may yet be met as a move to another
                seen.add(change.id)
            if target == change.path:
                history.append(change)
            if target and change.from_path:
                earlier = change.from_path + target.removeprefix(change.path)
                pending.append(_Name(earlier, change.order, change.elsewhere, change.gap))
            if is_own and (not target or change.op == "delete"):
                if _was_made_anew(history, change):
                    break
                gap, was_put_back = gap if was_put_back else f"removal {change.id}", False
            elif is_own and (change.from_path or (change.diff or "").startswith(WHOLE_FILE)):
                was_put_back = True
    return sorted(history, key=lambda change: change.order, reverse=True)


def renamed_by_hand(db: Store, path: str, lines: list[str], before: float) -> list[Change]:
    """The history of a file of the project that is gone, if most of what agents wrote in it is in `lines`."""
    tree = find_tree(os.path.dirname(path))
    project = tree.root if tree and tree.git_dir else project_around(db, storable(path))
    if not project:
        return []
    name, suffix = os.path.basename(path), os.path.splitext(path)[1]
    gone = [p for p in paths_below(db, storable(project), _MAX_PATHS) if not os.path.lexists(p)]
    gone.sort(
        key=lambda p: (
            os.path.basename(p) != name,
            not p.endswith(suffix),
            -len(os.path.commonpath([p, path])),
        )
    )
    present = set(comparable(lines))
    best, most = None, 1  # one shared line is chance
    for candidate in gone[:_MAX_CANDIDATES]:
        written = _surviving_lines(changes_to(db, [candidate], MAX_CHANGES), candidate)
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


def _was_made_anew(later: list[Change], removal: Change) -> bool:
    """Otherwise the file was restored, or its session removed it only to write it again."""
    made = [change for change in later if change is not removal and not change.elsewhere]
    return bool(made) and made[-1].op != "modify" and made[-1].session_id != removal.session_id
