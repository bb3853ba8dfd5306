"""The other names of a path: through symlinks, in other work trees, and before it was renamed."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.selection import under
from touchlog.text import storable
from touchlog.worktrees import find_tree

_MAX_RENAMES = 100


class Alias(NamedTuple):
    path: str
    until: int | None = None
    """For an earlier name, the time of the rename."""


def aliases_of(db: Store, path: str, worktrees: bool = True) -> list[Alias]:
    """With `worktrees`, the same file in another work tree of the repository counts as this one."""
    aliases = [Alias(name) for name in sorted(spellings(db, path, worktrees))]
    most = len(aliases) + _MAX_RENAMES
    sql = """SELECT t.path, t.from_path, coalesce(t.at, 0) FROM touch t INDEXED BY touch_moves
        CROSS JOIN record r ON r.id = t.record
        WHERE t.op IN ('rename', 'delete') AND t.from_path IS NOT NULL AND NOT r.hidden
        AND t.path IN (SELECT value FROM json_each(?1)) AND (?2 IS NULL OR coalesce(t.at, 0) <= ?2)"""
    for alias in aliases:  # which grows as earlier names are found
        for new, old, at in db.execute(sql, (json.dumps([alias.path, *ancestors(alias.path)]), alias.until)):
            earlier = Alias(old + alias.path.removeprefix(new), at)
            if earlier not in aliases and len(aliases) < most:
                aliases.append(earlier)
    return aliases


def spellings(db: Store, path: str, worktrees: bool = True) -> set[str]:
    real = os.path.realpath(path)
    names = {storable(name) for name in (path, real, *_links_beside(real))}
    holders = (json.dumps([folder for name in names for folder in (name, *ancestors(name))]),)
    sql = """SELECT root, real, repo FROM tree
        WHERE root IN (SELECT value FROM json_each(?1)) OR real IN (SELECT value FROM json_each(?1))"""
    trees = db.execute(sql, holders).fetchall()
    if tree := find_tree(real if os.path.isdir(real) else os.path.dirname(real)):
        trees.append(tuple(map(storable, tree[:3])))
    column = "repo" if worktrees else "real"
    for name in list(names):
        places = [(top, t) for t in trees for top in t[:2] if f"{name}/".startswith(f"{top}/")]
        # Only the innermost: a work tree often lies inside the main one.
        for top, (_, resolved, repo) in sorted(places, key=lambda place: len(place[0]))[-1:]:
            same = repo if worktrees else resolved
            others = db.execute(f"SELECT root, real FROM tree WHERE {column} = ?", (same,)).fetchall()
            names |= {other + name.removeprefix(top) for pair in [(same,), *others] for other in pair}
    # A folder above the trees: what lies in it may have been recorded through a symlink from elsewhere.
    sql = f"SELECT root FROM tree WHERE root != real AND {under('real', '?1')}"
    return names | {root for (root,) in db.execute(sql, (storable(real),))}


def ancestors(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:n]) for n in range(2, len(parts))]


def _links_beside(real: str) -> list[str]:
    """Such as a CLAUDE.md that points to AGENTS.md."""
    with suppress(OSError), os.scandir(os.path.dirname(real)) as entries:
        return [
            entry.path for entry in entries if entry.is_symlink() and os.path.realpath(entry.path) == real
        ]
    return []
