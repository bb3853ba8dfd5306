"""Repositories, their work trees on this machine, and the recorded folders that belong to them.

These rows are derived, and a query may be the first to learn of a clone. So, unlike all others, they are
written by whichever process finds something out, in one short transaction of its own.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from touchlog.store.connection import Store
from touchlog.store.sql import among, iso, listed, under

Reason = Literal[
    "git", "path", "remote", "commits", "text", "link", "told", "unknown", "replaced", "unlinked"
]
"""Why a folder belongs to a repository or, the last three, to none. docs/repositories.md explains each."""

ROOT_KEY, COPY_KEY = "root:", "copy:"
"""How the keys begin that are no remotes."""

UNANSWERED = "?"
"""The fingerprint of a work tree about which git is still to be asked."""

_OPEN = ("unknown", "replaced", "path")
_ID_LENGTH = 16


class KnownCheckout(NamedTuple):
    root: str
    repo: str
    inode: int
    fingerprint: str
    searched: int = 0
    remote: str | None = None
    """Its URL: empty if it has none, and None if git has not said."""
    copy: str = ""
    """The key of its `.git`."""
    made_at: int | None = None
    """It has existed at least since then, though perhaps elsewhere. In milliseconds."""
    found_at: int | None = None
    """When it was first seen at this root."""

    @property
    def is_current(self) -> bool:
        """False while git fails there."""
        return self.fingerprint != UNANSWERED


class Placement(NamedTuple):
    session: str
    folder: str
    repo: str | None
    reason: Reason
    subfolder: str = ""


class Link(NamedTuple):
    folder: str
    repo: str | None
    subfolder: str = ""

    def placing(self, session: str) -> Placement:
        return Placement(session, self.folder, self.repo, "link" if self.repo else "unlinked", self.subfolder)


class PlacedFolder(NamedTuple):
    repo: str | None
    path: str
    reason: Reason
    sessions: int
    last_active: str | None


@contextmanager
def briefly_writing(db: Store) -> Iterator[None]:
    """Write through a connection that was opened for reading. It then reads on from the new state."""
    was_reading = db.in_transaction
    (query_only,) = db.execute("PRAGMA query_only").fetchone()
    db.commit()
    try:
        db.execute("PRAGMA query_only = OFF")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("BEGIN IMMEDIATE")
        yield
        db.commit()
    finally:
        db.rollback()
        db.execute(f"PRAGMA query_only = {query_only:d}")
        if was_reading:
            db.execute("BEGIN")


def checkouts(db: Store, roots: Iterable[str] | None = None) -> list[KnownCheckout]:
    """All of them, or those with these roots. They need not exist any more."""
    sql = f"SELECT {', '.join(KnownCheckout._fields)} FROM checkout"
    rows = (
        db.execute(sql) if roots is None else db.execute(f"{sql} WHERE root {among('?')}", (listed(roots),))
    )
    return [KnownCheckout(*row) for row in rows]


def roots_of(db: Store, sessions: Iterable[str]) -> list[str]:
    """The known work trees of the repositories in which these sessions worked."""
    repos = f"SELECT repo FROM placement WHERE session {among('?')}"
    sql = f"SELECT root FROM checkout WHERE repo IN ({repos}) ORDER BY root"
    return [root for (root,) in db.execute(sql, (listed(sessions),))]


def save_checkout(db: Store, checkout: KnownCheckout) -> None:
    db.execute(f"INSERT OR REPLACE INTO checkout VALUES ({', '.join('?' * len(checkout))})", checkout)


def keys_of(db: Store, repo: str) -> list[str]:
    return [
        key for (key,) in db.execute("SELECT key FROM repository_key WHERE repo = ? ORDER BY key", (repo,))
    ]


def remotes_of(db: Store, repo: str) -> list[str]:
    return [key for key in keys_of(db, repo) if not key.startswith((ROOT_KEY, COPY_KEY))]


def known_remotes(db: Store) -> list[str]:
    keys = db.execute("SELECT key FROM repository_key")
    return [key for (key,) in keys if not key.startswith((ROOT_KEY, COPY_KEY))]


def register(db: Store, keys: Iterable[str]) -> str:
    """Return the id of the repository with these keys. Repositories that share one of them become one.

    The id follows from the keys alone, so that machines that know the same root commit agree on it.
    """
    from hashlib import sha256

    keys = set(keys)
    known = {
        repo
        for (repo,) in db.execute(f"SELECT repo FROM repository_key WHERE key {among('?')}", (listed(keys),))
    }
    keys.update(key for repo in known for key in keys_of(db, repo))
    best = min(keys, key=lambda key: (not key.startswith(ROOT_KEY), key.startswith(COPY_KEY), key))
    repo = best.removeprefix(ROOT_KEY) if best.startswith(ROOT_KEY) else sha256(best.encode()).hexdigest()
    repo = repo[:_ID_LENGTH]
    db.executemany("INSERT OR REPLACE INTO repository_key VALUES (?, ?)", [(key, repo) for key in keys])
    for table in ("checkout", "placement", "link", "stay") if known - {repo} else ():
        db.execute(f"UPDATE {table} SET repo = ? WHERE repo {among('?')}", (repo, listed(known)))
    return repo


def repository_known_by(db: Store, key: str) -> str | None:
    return next(
        (repo for (repo,) in db.execute("SELECT repo FROM repository_key WHERE key = ?", (key,))), None
    )


def drop_unused(db: Store) -> None:
    """Forget the names of repositories of which only another store knew, once no session is left in them."""
    tables = ("checkout", "placement", "link")
    unused = " AND ".join(f"NOT EXISTS (SELECT 1 FROM {t} WHERE repo = repository_key.repo)" for t in tables)
    db.execute(f"DELETE FROM repository_key WHERE {unused}")


def placements_of(db: Store, sessions: Iterable[str]) -> list[Placement]:
    sql = f"SELECT {', '.join(Placement._fields)} FROM placement WHERE session {among('?')}"
    return [Placement(*row) for row in db.execute(sql, (listed(sessions),))]


def open_placements(db: Store, noted_after: int) -> list[Placement]:
    """Those that evidence may yet change, in the folders where one of them is newer than a mark."""
    sql = f"""SELECT {", ".join(Placement._fields)} FROM placement
        WHERE noted IS NOT NULL AND folder IN (SELECT folder FROM placement WHERE noted > ?)
        AND session IN (SELECT id FROM session WHERE owner NOT IN (SELECT id FROM owner WHERE is_pulled))"""
    return [Placement(*row) for row in db.execute(sql, (noted_after,))]


def folders_with_evidence(db: Store, repo: str) -> list[str]:
    sql = """SELECT DISTINCT folder FROM placement
        WHERE repo = ? AND subfolder = '' AND reason NOT IN ('path', 'told')"""
    return [folder for (folder,) in db.execute(sql, (repo,))]


def last_noted(db: Store) -> int:
    sql = "SELECT coalesce(max(noted), 0) FROM placement WHERE noted IS NOT NULL"
    return int(db.execute(sql).fetchone()[0])


def place(db: Store, placements: list[Placement], closed: Iterable[Placement] = ()) -> None:
    """Save placements, and drop the `closed` ones. Only the user's word replaces the user's word."""
    drop = "DELETE FROM placement WHERE session = ? AND folder = ? AND reason = 'unknown'"
    db.executemany(drop, [(old.session, old.folder) for old in closed])
    (noted,) = db.execute("UPDATE placement_mark SET noted = noted + 1 RETURNING noted").fetchall()[0]
    sql = """INSERT INTO placement (session, folder, repo, reason, subfolder, noted)
        SELECT id, ?2, ?3, ?4, ?5, ?6 FROM session WHERE id = ?1
        ON CONFLICT DO UPDATE SET repo = ?3, reason = ?4, subfolder = ?5, noted = ?6
        WHERE noted IS NOT NULL OR ?4 IN ('link', 'unlinked')"""
    db.executemany(sql, [(*one, noted if one.reason in _OPEN else None) for one in placements])
    sql = f"""UPDATE placement SET is_home = folder IS (
            SELECT p.folder FROM placement p JOIN session s ON s.id = p.session
            WHERE p.session = ?1 AND p.reason != 'unknown' AND {under("s.cwd", "p.folder")}
            ORDER BY length(p.folder) DESC LIMIT 1)
        WHERE session = ?1"""
    db.executemany(sql, [(session,) for session in {one.session for one in placements}])


def links(db: Store) -> list[Link]:
    """The innermost first."""
    return [Link(*row) for row in db.execute("SELECT * FROM link ORDER BY length(folder) DESC")]


def save_link(db: Store, link: Link, sessions: Iterable[str]) -> None:
    """It overrules all that was found out about the folder, and about the folders below it that are open."""
    db.execute("INSERT OR REPLACE INTO link VALUES (?, ?, ?)", link)
    db.execute(f"DELETE FROM placement WHERE noted IS NOT NULL AND {under('folder', '?1')}", (link.folder,))
    place(db, list(map(link.placing, sessions)))


def placed_folders(db: Store) -> list[PlacedFolder]:
    """The most recently active first, each with the reason of its latest session.

    Of the unknown folders, only those in which a session began are listed.
    """
    sql = f"""SELECT p.repo, p.folder, p.reason, count(*), {iso("max(s.updated_at)")}
        FROM placement p JOIN session s ON s.id = p.session
        WHERE s.visible AND (p.reason != 'unknown' OR p.folder = s.cwd)
        GROUP BY 1, 2 ORDER BY max(s.updated_at) DESC, 2, 3"""
    return [PlacedFolder(*row) for row in db.execute(sql)]
