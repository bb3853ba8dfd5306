"""The journal's rows: versions of files, their texts, and the times in which a work tree was watched.

No other table holds these texts, so that nothing which shares touches can share them. Times are in
milliseconds.
"""

import os
from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

from touchlog.store.connection import Store
from touchlog.store.exact import digest, packed, unpacked
from touchlog.store.sql import among, listed

Cause = Literal[
    "unknown", "edit", "formatter", "fixer", "discard", "stash", "git", "act", "claim", "unclaim", "index"
]

COPIED_OUT = "a command may have copied text into it from an excluded folder"
FORGOTTEN = "it was forgotten"
REMOVED = "the work tree was removed"

_COLUMNS = "name, at, mode, hash, blob, gap, follows, cause, call, touch, id"


class Version(NamedTuple):
    name: str
    """Relative to the work tree."""
    at: int
    mode: int = 0
    """As `stat` gives it; 0 if the file is gone."""
    hash: bytes | None = None
    blob: str | None = None
    """Its text is in the store under `hash` or, if it is the committed one, in git under `blob`."""
    gap: str | None = None
    """Why its text was not kept."""
    follows: bool = False
    """No version was missed before it."""
    cause: Cause | None = None
    """None until the calls around it have been looked at."""
    call: int | None = None
    touch: int | None = None
    id: int = 0

    @property
    def content(self) -> tuple[int, bytes | None, str | None, str | None]:
        return self.mode, self.hash, self.blob, self.gap


class Watch(NamedTuple):
    root: str
    since: int
    until: int
    fault: str | None = None


def add_versions(db: Store, root: str, versions: Iterable[tuple[Version, bytes | None]]) -> list[Version]:
    """Each comes with its bytes, unless those are not to be stored."""
    added = []
    for version, data in versions:
        if data is not None:
            version = version._replace(hash=digest(data))
            if not db.execute("SELECT 1 FROM version_text WHERE hash = ?", (version.hash,)).fetchone():
                db.execute("INSERT INTO version_text VALUES (?, ?)", (version.hash, packed(data)))
        sql = f"INSERT INTO version (root, {_COLUMNS}) VALUES (?, {'?, ' * 10}NULL)"
        row = db.execute(sql, (os.fsencode(root), os.fsencode(version.name), *version[1:-1]))
        added.append(version._replace(id=row.lastrowid or 0))
    return added


def settle_version(db: Store, version: Version, is_loss: bool) -> None:
    """Note what made it."""
    sql = "UPDATE version SET cause = ?, call = ?, touch = ?, is_loss = ? WHERE id = ?"
    db.execute(sql, (version.cause, version.call, version.touch, is_loss, version.id))


def losses_since(db: Store, since: int) -> list[tuple[str, Version]]:
    """Each with the top of its work tree."""
    sql = f"SELECT root, {_COLUMNS} FROM version WHERE is_loss AND at >= ? ORDER BY at"
    return [(os.fsdecode(row[0]), _version(row[1:])) for row in db.execute(sql, (since,))]


def gaps_since(db: Store, root: str, since: int) -> list[Version]:
    """The latest of each file, except for those that were left out on purpose."""
    sql = f"""SELECT {_COLUMNS}, max(at) FROM version WHERE root = ? AND at >= ? AND gap NOT IN (?, ?)
        GROUP BY name"""
    return [_version(row[:-1]) for row in db.execute(sql, (os.fsencode(root), since, FORGOTTEN, COPIED_OUT))]


def drop_versions(db: Store, versions: Iterable[int]) -> None:
    sql = f"DELETE FROM version WHERE id {among('?')} RETURNING hash"
    hashes = {name for (name,) in db.execute(sql, (listed(versions),)).fetchall() if name}
    sql = "DELETE FROM version_text WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM version WHERE hash = ?1)"
    db.executemany(sql, [(name,) for name in hashes])


def versions_at(db: Store, root: str, names: Collection[str], since: int = 0) -> list[Version]:
    """Of these files and of those in these folders, the oldest first. The empty name is the whole tree.

    One with the cause `index` was never on the disk: an act saved it from git's index.
    """
    sql = f"""SELECT {_COLUMNS} FROM version INDEXED BY version_file
        WHERE root = ? AND name >= ? AND name < ? AND at >= ?"""
    found: set[Version] = set()
    for name in map(os.fsencode, names):
        spans = [(name, name + b"\0"), (name + b"/", name + b"0")] if name else [(b"", b"\xff\xff")]
        for span in spans:
            found.update(map(_version, db.execute(sql, (os.fsencode(root), *span, since))))
    return sorted(found, key=lambda version: (version.at, version.id))


def versions_during(db: Store, root: str, since: int, until: int) -> list[Version]:
    sql = f"""SELECT {_COLUMNS} FROM version INDEXED BY version_time
        WHERE at BETWEEN ? AND ? AND root = ? ORDER BY at, id"""
    return list(map(_version, db.execute(sql, (since, until, os.fsencode(root)))))


def version_before(db: Store, root: str, name: str, moment: float, before_id: int = 0) -> Version | None:
    """The last one up to that time. Of those at that very time, only the ones with a lower id."""
    sql = f"""SELECT {_COLUMNS} FROM version WHERE root = ?1 AND name = ?2 AND at <= ?3
        AND cause IS NOT 'index' AND (at < ?3 OR id < ?4 OR NOT ?4) ORDER BY at DESC, id DESC LIMIT 1"""
    rows = db.execute(sql, (os.fsencode(root), os.fsencode(name), moment, before_id))
    return next(map(_version, rows), None)


def versions_like(db: Store, root: str, version: Version, names: Iterable[str]) -> list[Version]:
    """The last uncommitted text before its call, of a few of these files and of those that had its text."""
    sql = f"""SELECT {_COLUMNS}, max(at) FROM version INDEXED BY version_file
        WHERE root = ?1 AND at <= ?2 AND hash IS NOT NULL AND call IS NOT ?5 AND name IN (
            SELECT CAST(value AS BLOB) FROM json_each(?3) UNION SELECT name FROM version WHERE hash = ?4
        ) GROUP BY name ORDER BY at LIMIT 5"""
    values = (os.fsencode(root), version.at, listed(names), version.hash, version.call or 0)
    return [_version(row[:-1]) for row in db.execute(sql, values)]


def latest_versions(db: Store, root: str) -> dict[str, Version]:
    sql = f"""SELECT {_COLUMNS}, max(at * 1e6 + id % 1000000) FROM version
        WHERE root = ? AND cause IS NOT 'index' GROUP BY name"""
    return {one.name: one for one in (_version(row[:-1]) for row in db.execute(sql, (os.fsencode(root),)))}


def open_versions(db: Store, root: str) -> list[Version]:
    """Those whose cause has not been looked for, the oldest first."""
    sql = f"""SELECT {_COLUMNS} FROM version INDEXED BY version_open
        WHERE root = ? AND cause IS NULL ORDER BY at, id"""
    return list(map(_version, db.execute(sql, (os.fsencode(root),))))


def versions_of_touch(db: Store, touch: int) -> list[tuple[str, Version]]:
    """Each with the top of its work tree."""
    sql = f"SELECT root, {_COLUMNS} FROM version WHERE touch = ? AND cause NOT LIKE '%claim' ORDER BY at, id"
    return [(os.fsdecode(row[0]), _version(row[1:])) for row in db.execute(sql, (touch,))]


def stored_data(db: Store, version: Version) -> bytes | None:
    rows = db.execute("SELECT data FROM version_text WHERE hash = ?", (version.hash,))
    return next((unpacked(data) for (data,) in rows), None)


def journal_roots(db: Store) -> list[str]:
    sql = "SELECT DISTINCT root FROM version UNION SELECT root FROM watch"
    return [os.fsdecode(root) for (root,) in db.execute(sql)]


def begin_watch(db: Store, watch: Watch) -> int:
    """With a fault, it is only the note of a gap."""
    root = os.fsencode(watch.root)
    db.execute("UPDATE watch SET is_open = 0 WHERE root = ? AND is_open AND since <= ?", (root, watch.since))
    sql = "INSERT INTO watch (root, since, until, fault, is_open) VALUES (?, ?, ?, ?, ?)"
    return db.execute(sql, (root, *watch[1:], not watch.fault)).lastrowid or 0


def extend_watch(db: Store, watch: int, until: int, fault: str | None, is_last: bool) -> None:
    sql = "UPDATE watch SET until = max(until, ?), fault = ?, is_open = ? WHERE id = ?"
    db.execute(sql, (until, fault, not is_last, watch))


def has_open_watches(db: Store) -> bool:
    return db.execute("SELECT 1 FROM watch WHERE is_open").fetchone() is not None


def end_open_watches(db: Store, fault: str) -> None:
    db.execute("UPDATE watch SET fault = ?, is_open = 0 WHERE is_open", (fault,))


def watches_of(db: Store, root: str, since: int = 0) -> list[Watch]:
    """Those that lasted until then or longer, the oldest first."""
    sql = "SELECT since, until, fault FROM watch WHERE root = ? AND until >= ? ORDER BY since"
    return [Watch(root, *row) for row in db.execute(sql, (os.fsencode(root), since))]


def _version(row: tuple[Any, ...]) -> Version:
    return Version(os.fsdecode(row[0]), *row[1:])
