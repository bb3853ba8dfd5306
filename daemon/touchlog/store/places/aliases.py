"""The other names of a path: through symlinks, in the repository's other folders, and before a rename."""

import os
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.order import LAST_SEQ
from touchlog.store.sql import among, listed, under
from touchlog.text.plain import storable
from touchlog.trees import Tree, ancestors, find_tree, nearest_folder, work_tree_at
from touchlog_adapters.nesting import is_under

_MAX_RENAMES = 100


class Alias(NamedTuple):
    path: str
    elsewhere: bool = False
    """It lies in another work tree or clone of the repository."""
    strangers: frozenset[str] = frozenset()
    """The sessions for which this path lay in another project."""
    until: int = LAST_SEQ
    """For an earlier name, the position of the rename."""
    root: str = ""
    """The repository's folder that it lies in, if it lies in one."""


class RepositoryPath(NamedTuple):
    repo: str
    relative: str
    """Empty for the top folder."""
    root: str
    """The folder that the asked path lies in."""


class _Folder(NamedTuple):
    path: str
    subfolder: str
    """Where it lies in its repository."""
    strangers: frozenset[str]


def aliases_of(db: Store, path: str) -> list[Alias]:
    """A path's spellings, and those of the names that it had before."""
    aliases = spellings(db, path)
    most = len(aliases) + _MAX_RENAMES
    sql = f"""SELECT t.path, t.from_path, t.position, r.session FROM touch t INDEXED BY touch_moves
        CROSS JOIN record r ON r.id = t.record
        WHERE t.op IN ('rename', 'delete') AND t.from_path IS NOT NULL AND NOT r.hidden
        AND t.path {among("?")} AND t.position <= ?"""
    for alias in aliases:  # which grows as earlier names are found
        moves = db.execute(sql, (listed([alias.path, *ancestors(alias.path)]), alias.until)).fetchall()
        for new, old, position, session in moves:
            if session not in alias.strangers and len(aliases) < most:
                names = [
                    name
                    for before in names_before_move(alias.path, new, old)
                    for name in spellings(db, before)
                ]
                earlier = [name._replace(until=position) for name in names]
                most += len(earlier) - 1 if earlier[0] not in aliases else 0
                aliases += [name for name in earlier if name not in aliases]
    return aliases


def names_before_move(path: str, new: str, old: str) -> list[str]:
    """What a path at or below `new` was called. A transcript cannot tell whether `mv a b` made b/a."""
    rest = path.removeprefix(new)
    moved_into = is_under(rest, f"/{os.path.basename(old)}")
    return [old + rest, *([os.path.dirname(old) + rest] if moved_into else [])]


def spellings(db: Store, path: str, links: bool = True) -> list[Alias]:
    """Every absolute path under which a session may have recorded this file.

    `links` adds the symlinks to it that lie beside it.
    """
    given, real = _given(path, links)
    own, others = _in_known_trees(db, given, real)
    placed: dict[str, Alias] = {}
    for place in filter(None, {repository_path(db, name) for name in given}):
        same_tree = _earlier_names_of(db, place)
        for folder, subfolder, unrelated in _folders_of(db, place):
            if f"{place.relative}/".startswith(subfolder):
                name = f"{folder}/{place.relative[len(subfolder) :]}".rstrip("/")
                (own if folder in same_tree else others).add(name)
                placed[name] = Alias(name, strangers=unrelated, root=folder)
    return [
        placed.get(name, Alias(name))._replace(elsewhere=name not in own) for name in sorted(own | others)
    ]


def subfolders_of(db: Store, root: str) -> list[tuple[Alias, str]]:
    """The recorded folders that are only a part of this work tree's repository, each with its place in it."""
    place = repository_path(db, root)
    return [
        (Alias(folder, True, strangers, root=folder), subfolder)
        for folder, subfolder, strangers in (_folders_of(db, place) if place and not place.relative else [])
        if subfolder and not is_under(folder, root)
    ]


def spellings_here(db: Store, path: str) -> set[str]:
    """Only those that lead to this very file through symlinks, which are much quicker to find."""
    return _in_known_trees(db, *_given(path, links=True))[0]


def repository_path(db: Store, path: str) -> RepositoryPath | None:
    """By the work tree that holds the path now; failing that, by the folder that sessions recorded."""
    path = storable(path)
    real = os.path.realpath(path) if path.startswith("/") else path
    tree = work_tree_at(nearest_folder(real))
    root = storable(tree.real) if tree else ""
    places = [
        RepositoryPath(repo, real[len(top) + 1 :], top)
        for top, repo in db.execute(
            f"SELECT root, repo FROM checkout WHERE root = ? OR (root {among('?')} AND fingerprint = '')",
            (root, listed([real, *ancestors(real)])),
        )
    ]
    sql = f"""SELECT p.folder, p.repo, p.subfolder FROM placement p JOIN session s ON s.id = p.session
        WHERE p.folder {among("?")} AND p.repo IS NOT NULL AND (p.reason != 'told' OR ?)
        ORDER BY length(p.folder) DESC, p.reason = 'told', s.updated_at DESC LIMIT 1"""
    # Only a folder inside the work tree, such as another work tree that was removed, says more than it does.
    inner = [name for name in (path, *ancestors(path)) if len(name) > len(tree.root if tree else "")]
    # What another machine has at this path says nothing of what lies there on this one.
    values = (listed(name for name in inner if not _is_tree(name)), not root and not os.path.lexists(path))
    for folder, repo, subfolder in db.execute(sql, values):
        places.append(RepositoryPath(repo, (subfolder + path[len(folder) + 1 :]).rstrip("/"), folder))
    return max(places, key=lambda place: len(place.root), default=None)


def copies_here(db: Store, path: str) -> list[str]:
    """Where a recorded path lies in the work trees that are known on this machine."""
    if not (place := repository_path(db, path)):
        return []
    roots = db.execute("SELECT root FROM checkout WHERE repo = ? ORDER BY length(root)", (place.repo,))
    return [os.path.join(root, place.relative).rstrip("/") for (root,) in roots]


def _given(path: str, links: bool) -> tuple[set[str], str]:
    """The names that the disk gives a path, and the one without symlinks."""
    real = os.path.realpath(path) if path.startswith("/") else path
    return {storable(name) for name in (path, real, *(_links_beside(real) if links else ()))}, real


def _is_tree(folder: str) -> bool:
    return folder.startswith("/") and os.path.lexists(f"{folder}/.git")


def _folders_of(db: Store, place: RepositoryPath) -> list[_Folder]:
    """The repository's folders, each with the sessions that knew another project there.

    A session that is not placed is one of those only where evidence has placed others.
    """
    sql = """SELECT DISTINCT folder, subfolder FROM placement WHERE repo = ?1
        UNION SELECT root, '' FROM checkout WHERE repo = ?1
        UNION SELECT t.root, '' FROM checkout c JOIN tree t ON c.root IN (t.real, t.repo) WHERE c.repo = ?1"""
    folders = db.execute(sql, (place.repo,)).fetchall()
    unrelated: dict[str, set[str]] = defaultdict(set)
    sql = f"""SELECT folder, session FROM placement WHERE folder {among("?")} AND repo IS NOT ?
        AND (reason != 'unknown' OR (folder != ? AND folder NOT IN (SELECT root FROM tree)))"""
    for folder, session in db.execute(sql, (listed(folder for folder, _ in folders), place.repo, place.root)):
        unrelated[folder].add(session)
    return [_Folder(folder, subfolder, frozenset(unrelated[folder])) for folder, subfolder in folders]


def _earlier_names_of(db: Store, place: RepositoryPath) -> set[str]:
    """The work tree's own name, and those that it had before it was renamed."""
    sql = "SELECT root FROM checkout WHERE repo = ?1 AND inode = (SELECT inode FROM checkout WHERE root = ?2)"
    return {place.root, *(root for (root,) in db.execute(sql, (place.repo, place.root)))}


def _in_known_trees(db: Store, names: set[str], real: str) -> tuple[set[str], set[str]]:
    """The spellings in this work tree and in its siblings, by what was read from `.git` when recording."""
    holders = listed(folder for name in names for folder in (name, *ancestors(name)))
    sql = f"SELECT root, real, repo FROM tree WHERE root {among('?1')} OR real {among('?1')}"
    trees = [Tree(*row) for row in db.execute(sql, (holders,))]
    if tree := find_tree(nearest_folder(real)):
        trees.append(Tree(storable(tree.root), storable(tree.real), storable(tree.repo)))
    own, others = set(names), set[str]()
    for name in names:
        around = {top: tree for tree in trees for top in (tree.root, tree.real) if is_under(name, top)}
        # Only the innermost: a work tree often lies inside the main one.
        for top in sorted(around, key=len)[-1:]:
            for column, same, found in (("real", around[top].real, own), ("repo", around[top].repo, others)):
                pairs = db.execute(f"SELECT root, real FROM tree WHERE {column} = ?", (same,)).fetchall()
                found |= {other + name.removeprefix(top) for pair in [(same,), *pairs] for other in pair}
    # A folder above the trees: what lies in it may have been recorded through a symlink from elsewhere.
    sql = f"SELECT root FROM tree WHERE root != real AND {under('real', '?1')}"
    return own | {root for (root,) in db.execute(sql, (storable(real),))}, others


def _links_beside(real: str) -> list[str]:
    """Such as a CLAUDE.md that points to AGENTS.md."""
    with suppress(OSError), os.scandir(os.path.dirname(real)) as entries:
        return [
            entry.path for entry in entries if entry.is_symlink() and os.path.realpath(entry.path) == real
        ]
    return []
