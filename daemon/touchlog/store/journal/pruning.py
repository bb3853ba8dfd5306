"""Keep the journal within its bounds, and take out of it what is forgotten or excluded."""

import os

from touchlog.store.clock import trusted_now
from touchlog.store.connection import Store, transaction
from touchlog.store.journal.versions import journal_roots
from touchlog.store.sql import among, listed, under
from touchlog_adapters.nesting import is_under

_DAY = 86_400_000
_AFTERWARDS = 5000  # ms in which a call's last write is still seen
_BLANK = "UPDATE version SET hash = NULL, blob = NULL, is_loss = 0, mode = iif(mode, mode, 32768), gap = :why"


def prune(db: Store, days: int, max_bytes: int) -> None:
    """A watch that has lost its first versions vouches for nothing, so it goes with them."""
    if not journal_roots(db):
        return
    oldest = trusted_now(db, days) - days * _DAY
    with transaction(db):
        db.execute("DELETE FROM watch WHERE since < ?", (oldest,))
        db.execute("DELETE FROM version WHERE at < ?", (oldest,))
        _drop_unused_texts(db)
        sql = """SELECT hash FROM (
                SELECT t.hash, sum(length(t.data)) OVER (ORDER BY max(v.at) DESC, t.rowid DESC) AS size
                FROM version_text t JOIN version v USING (hash) GROUP BY t.rowid
            ) WHERE size > :most"""
        if journal_bytes(db) > max_bytes:
            db.execute(f"{_BLANK} WHERE hash IN ({sql})", {"why": "the journal was full", "most": max_bytes})
            _drop_unused_texts(db)


def journal_bytes(db: Store) -> int:
    return int(db.execute("SELECT total(length(data)) FROM version_text").fetchone()[0])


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
            values = {"why": "it was forgotten", "root": os.fsencode(root), "began": began, "ended": ended}
            for name in (os.fsencode(os.path.relpath(path, root)) for path in paths if is_under(path, root)):
                sql = f"""{_BLANK}, call = NULL, touch = NULL WHERE root = :root AND at >= :began
                    AND (:ever OR at <= :ended)
                    AND (name = :name OR substr(name, 1, length(:below)) = :below)"""
                db.execute(sql, values | {"name": name, "below": name + b"/", "ever": for_ever})
            if cwd and is_under(os.path.realpath(cwd), root):
                _forget_watch(db, root, sessions, began, for_ever)
    _drop_unused_texts(db)


def _forget_watch(db: Store, root: str, sessions: list[str], began: int, for_ever: bool) -> None:
    """Up to the start of the next session that stays. One that was at work then keeps it all."""
    sql = f"""SELECT min(started_at) FROM session WHERE visible AND owner = 1 AND id NOT {among(":gone")}
        AND ({under("cwd", ":folder")} OR repo = :folder) AND updated_at >= :began"""
    values = {"gone": listed(sessions), "folder": root, "began": began, "root": os.fsencode(root)}
    (until,) = db.execute(sql, values).fetchone()
    (first_kept,) = db.execute(
        "SELECT max(at) FROM version WHERE root = :root AND at <= :until AND NOT follows",
        values | {"until": until},
    ).fetchone()
    bounds = {"why": "it was forgotten", "until": first_kept or until or 2**62}
    db.execute(f"{_BLANK} WHERE root = :root AND at >= :began AND at < :until", values | bounds)


def _drop_unused_texts(db: Store) -> None:
    db.execute("DELETE FROM version_text WHERE hash NOT IN (SELECT hash FROM version WHERE hash IS NOT NULL)")
