"""Keep the journal within its bounds, and take out of it what is forgotten or excluded."""

import os

from touchlog.store.clock import trusted_now
from touchlog.store.connection import Store, transaction
from touchlog.store.exact import digest
from touchlog.store.journal.versions import COPIED_OUT, FORGOTTEN, Version, journal_roots, versions_at
from touchlog.store.sql import among, listed, under
from touchlog_adapters.nesting import is_under

_NEVER = 2**62
_DAY = 86_400_000
_AFTERWARDS = 5000  # ms in which a call's last write is still seen
_BLANK = "UPDATE version SET hash = NULL, blob = NULL, is_loss = 0, mode = iif(mode, mode, 32768), gap = :why"


def prune(db: Store, days: int, max_bytes: int) -> None:
    """A watch that has lost its first versions vouches for nothing, so it goes with them.

    Where room runs out, a file that takes much of it loses its older texts before any other file does.
    """
    if not journal_roots(db):
        return
    oldest = trusted_now(db, days) - days * _DAY
    with transaction(db):
        db.execute("DELETE FROM watch WHERE since < ?", (oldest,))
        db.execute("DELETE FROM version WHERE at < ?", (oldest,))
        _drop_unused_texts(db)
        sql = """WITH aged AS (
                SELECT hash, at, length(data) AS size, total(length(data)) OVER (
                    PARTITION BY root, name ORDER BY at DESC, id DESC
                    ROWS BETWEEN UNBOUNDED PRECEDING AND 3 PRECEDING
                ) > :most / 100 AS is_surplus FROM version JOIN version_text USING (hash)
            ), ranked AS (
                SELECT hash, sum(size) OVER (ORDER BY min(is_surplus), max(at) DESC, hash) AS total
                FROM aged GROUP BY hash
            ) SELECT hash FROM ranked WHERE total > :most"""
        if journal_bytes(db) > max_bytes:
            db.execute(f"{_BLANK} WHERE hash IN ({sql})", {"why": "the journal was full", "most": max_bytes})
            _drop_unused_texts(db)


def journal_bytes(db: Store) -> int:
    return int(db.execute("SELECT total(length(data)) FROM version_text").fetchone()[0])


def withhold(db: Store, root: str, copies: list[Version]) -> None:
    """The later versions of these files may hold the same lines."""
    sql = f"{_BLANK} WHERE root = :root AND name = :name AND at >= :at AND hash IS NOT NULL"
    for version in copies:
        name = os.fsencode(version.name)
        db.execute(sql, {"why": COPIED_OUT, "root": os.fsencode(root), "name": name, "at": version.at})
    _drop_unused_texts(db)
    db.execute("INSERT OR IGNORE INTO erasure_due VALUES ('log')")


def forget_folder(db: Store, folder: str, since: int | None, before: int | None) -> bool:
    """Whoever was at work. Return whether the journal had anything of it."""
    folder, changes = os.path.realpath(folder), db.total_changes
    for root in journal_roots(db):
        if is_under(root, folder) or is_under(folder, root):
            name = "" if is_under(root, folder) else os.path.relpath(folder, root)
            _forget(db, root, [name], since or 0, before or _NEVER)
    _drop_unused_texts(db)
    return db.total_changes > changes


def forget_versions(db: Store, sessions: list[str], for_ever: bool) -> None:
    """Call it before their records go.

    It takes the versions of their files, which hold their lines, from their start on or, if they have only
    expired, until their end. It also takes all else that was kept only because they were at work.
    """
    sql = f"""SELECT id, cwd, coalesce(started_at, 0), coalesce(updated_at, 0) + {_AFTERWARDS}
        FROM session WHERE id {among("?")} AND owner = 1"""
    roots = journal_roots(db)
    for session, cwd, began, ended in db.execute(sql, (listed(sessions),)).fetchall() if roots else ():
        sql = """SELECT t.path, t.from_path FROM record r CROSS JOIN touch t ON t.record = r.id
            WHERE r.session = ?"""
        paths = {os.path.realpath(path) for both in db.execute(sql, (session,)) for path in both if path}
        for root in roots:
            names = [os.path.relpath(path, root) for path in paths if is_under(path, root)]
            for copy_root, name, at in _copies_of(db, root, names, began) if for_ever else ():
                _forget(db, copy_root, [name], at, _NEVER)
            _forget(db, root, names, began, _NEVER if for_ever else ended)
            if cwd and is_under(os.path.realpath(cwd), root):
                _forget_watch(db, root, sessions, began)
    acts = f"SELECT id FROM act WHERE session {among('?1')}"
    db.execute(f"DELETE FROM act_change WHERE act IN ({acts})", (listed(sessions),))
    db.execute(f"DELETE FROM act WHERE id IN ({acts})", (listed(sessions),))
    _drop_unused_texts(db)


def _copies_of(db: Store, root: str, names: list[str], since: int) -> list[tuple[str, str, int]]:
    """Where and when these files' texts came to stand again, as after a person's `mv` or `cp`."""
    sql = "SELECT root, name, at FROM version WHERE hash = ? AND id > ?"
    copies = {
        (os.fsdecode(other_root), os.fsdecode(name), at)
        for version in versions_at(db, root, names, since)
        if version.hash and version.hash != digest(b"")
        for other_root, name, at in db.execute(sql, (version.hash, version.id))
        if (os.fsdecode(other_root), os.fsdecode(name)) != (root, version.name)
    }
    return sorted(copies)


def _forget(db: Store, root: str, names: list[str], since: int, until: int) -> None:
    """A file that is still there keeps its gap, or its next version would be compared with an older one."""
    for version in versions_at(db, root, names, since):
        if version.at < until and os.path.lexists(os.path.join(root, version.name)):
            sql = f"{_BLANK}, call = NULL, touch = NULL WHERE id = :id"
            db.execute(sql, {"why": FORGOTTEN, "id": version.id})
        elif version.at < until:
            db.execute("DELETE FROM version WHERE id = ?", (version.id,))


def _forget_watch(db: Store, root: str, sessions: list[str], began: int) -> None:
    """Up to the start of the next session that stays. One that was at work then keeps it all."""
    sql = f"""SELECT min(started_at) FROM session WHERE visible AND owner = 1 AND id NOT {among(":gone")}
        AND ({under("cwd", ":folder")} OR repo = :folder) AND updated_at >= :began"""
    values = {"gone": listed(sessions), "folder": root, "began": began, "root": os.fsencode(root)}
    (until,) = db.execute(sql, values).fetchone()
    (first_kept,) = db.execute(
        "SELECT max(at) FROM version WHERE root = :root AND at <= :until AND NOT follows",
        values | {"until": until},
    ).fetchone()
    _forget(db, root, [""], began, first_kept or until or _NEVER)


def _drop_unused_texts(db: Store) -> None:
    db.execute("DELETE FROM version_text WHERE hash NOT IN (SELECT hash FROM version WHERE hash IS NOT NULL)")
