"""The changes that made a file what it is, under all the names that it has had."""

import math
import os

from touchlog.provenance.hunks import WHOLE_FILE, comparable, hunks_in
from touchlog.provenance.likeness import survives_in
from touchlog.provenance.matching import is_telling
from touchlog.store import provenance as queries
from touchlog.store.aliases import spellings
from touchlog.store.connection import Row, Store
from touchlog.text import storable
from touchlog.worktrees import find_tree, is_under

MAX_CHANGES = 5000
_MAX_RENAMES = 100
_MAX_PATHS = 5000
_MAX_CANDIDATES = 50


def history_of(db: Store, path: str, until: float = math.inf) -> list[Row]:
    """The newest first, from calls that began by `until`. Those in another work tree are `elsewhere`.

    Changes that may be to another file than the one that is here now have a `gap`, which names what lies
    between: a work tree, or a removal that no agent is known to have made good.
    """
    history: list[Row] = []
    seen: set[int] = set()
    pending = [(path, (math.inf, 0, 0), False, "")]
    for _ in range(_MAX_RENAMES):
        if not pending:
            break
        name, before, elsewhere, gap = pending.pop()
        was_put_back = False
        own, names = spellings(db, name, worktrees=False), spellings(db, name)
        for change in queries.changes_to(db, names, MAX_CHANGES):
            if change["id"] in seen or change["started_at"] > until or _order(change) >= before:
                continue
            # The longest: in a work tree inside the main one, a folder of the main one fits too.
            target = max((n for n in names if is_under(n, change["path"])), key=len, default=None)
            is_own = (target or change["from_path"]) in own
            change["elsewhere"] = elsewhere or not is_own
            change["gap"] = gap if is_own else target or change["from_path"]
            if target:  # a move away from this name may yet be met as a move to another
                seen.add(change["id"])
            if target == change["path"]:
                history.append(change)
            if target and change["from_path"]:
                earlier = change["from_path"] + target.removeprefix(change["path"])
                pending.append((earlier, _order(change), change["elsewhere"], change["gap"]))
            if is_own and (not target or change["op"] == "delete"):
                if _was_made_anew(history, change):
                    break
                gap, was_put_back = gap if was_put_back else f"removal {change['id']}", False
            elif is_own and (change["from_path"] or (change["diff"] or "").startswith(WHOLE_FILE)):
                was_put_back = True
    return sorted(history, key=_order, reverse=True)


def renamed_by_hand(db: Store, path: str, lines: list[str], before: float) -> list[Row]:
    """The history of a file of the project that is gone, if most of what agents wrote in it is in `lines`."""
    tree = find_tree(os.path.dirname(path))
    project = tree.root if tree and tree.git_dir else queries.project_around(db, storable(path))
    if not project:
        return []
    name, suffix = os.path.basename(path), os.path.splitext(path)[1]
    gone = [p for p in queries.paths_below(db, storable(project), _MAX_PATHS) if not os.path.lexists(p)]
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
        written = _surviving_lines(queries.changes_to(db, [candidate], MAX_CHANGES), candidate)
        if (shared := len(written & present)) > most and survives_in(written, present):
            best, most = candidate, shared
    history = history_of(db, best, before) if best else []
    return [change | {"gap": change["gap"] or best} for change in history]


def _surviving_lines(changes: list[Row], path: str) -> set[str]:
    """What agents wrote and did not remove again. Nothing, if an agent removed or moved the file."""
    written: set[str] = set()
    if changes and changes[0]["path"] == path and changes[0]["op"] != "delete":
        for hunk in (hunk for change in reversed(changes) for hunk in hunks_in(change["diff"])):
            written.difference_update(set(written) if hunk.kind == "whole" else hunk.removed())
            written.update(hunk.added())
    return set(filter(is_telling, written))


def _was_made_anew(later: list[Row], removal: Row) -> bool:
    """Otherwise the file was restored, or its session removed it only to write it again."""
    made = [change for change in later if change is not removal and not change["elsewhere"]]
    return bool(made) and made[-1]["op"] != "modify" and made[-1]["session_id"] != removal["session_id"]


def _order(change: Row) -> tuple[float, int, int]:
    return change["at"], change["seq"], change["id"]
