"""Remove sessions from the tables for good, and keep their hashes so that nothing brings them back."""

import shutil
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.errors import StoreError
from touchlog.model import Json, Session, as_json
from touchlog.store import clock, disk
from touchlog.store.connection import Store, last_id, path_of, transaction
from touchlog.store.erasing import recalls, scrub
from touchlog.store.erasing.erase import erase_records
from touchlog.store.erasing.forgettable import Chosen, Criteria, choose_to_forget
from touchlog.store.erasing.quotes import Quote, clear_quotes, find_quotes, note_quotes
from touchlog.store.journal import pruning
from touchlog.store.sql import among, listed
from touchlog.store.upgrade import backup_files
from touchlog.store.writing import credit, gate

_DAY = 86_400_000
_BYTES_PER_ROW = 300
_LOG_PER_BYTE = 2  # the log takes whole pages, and those of the indexes too


class Forgotten(NamedTuple):
    sessions: list[Session]
    touches: int
    quotes: list[Quote]
    """The other sessions' calls that hold, or held, lines which these wrote."""
    cleared_quotes: int
    removed_backups: list[str]
    delay: StoreError | None
    """Why some of the text may still lie in the store's files."""

    def json_fields(self) -> Json:
        return {
            "sessions": as_json(self.sessions),
            "touches": self.touches,
            "quoted_by": sorted({quote.session for quote in self.quotes}),
            "quoted_files": sorted({quote.path for quote in self.quotes}),
            "cleared_quotes": self.cleared_quotes,
            "removed_backups": self.removed_backups,
            "erased": self.delay is None,
            "delay": self.delay and {"cause": self.delay.cause, "remedy": self.delay.remedy},
        }


def forget(db: Store, criteria: Criteria, with_quotes: bool = False) -> Forgotten:
    """`with_quotes` also clears the calls that quote these sessions, or those that were forgotten earlier."""
    backups = backup_files(path_of(db))
    chosen, quotes, cleared = Chosen([], [], 0), list[Quote](), 0
    if criteria != Criteria() or not with_quotes:
        chosen = choose_to_forget(db, criteria)
        quotes = find_quotes(db, chosen.ids)
        note_quotes(db, quotes)
        _remove(db, criteria, chosen.ids)
    if with_quotes:
        with scrub.overwriting(db), transaction(db):
            if cleared := clear_quotes(db):
                scrub.mark_forgotten(db)
    delay = scrub.finish_erasing(db)
    removed = [str(file) for file in backups if not file.exists()]
    return Forgotten(chosen.sessions, chosen.touches, quotes, cleared, removed, delay)


def apply_retention(db: Store, days: int) -> int:
    """Return how many sessions were forgotten. The caller finishes the erasing."""
    criteria = Criteria(before=clock.trusted_now(db, days) - days * _DAY, since=clock.BEFORE_ANY_AGENT)
    chosen = choose_to_forget(db, criteria)
    _remove(db, criteria, chosen.ids)
    return len(chosen.sessions)


def _remove(db: Store, criteria: Criteria, sessions: list[str]) -> None:
    """Of a session that is chosen by its age alone, later work is still recorded."""
    if not criteria.session:
        with scrub.overwriting(db), transaction(db):
            recalls.add_project(db, criteria.project, criteria.since, criteria.before)
            if criteria.project and pruning.forget_folder(
                db, criteria.project, criteria.since, criteria.before
            ):
                scrub.mark_forgotten(db)
    for portion in _portions(db, sessions):
        with scrub.overwriting(db), transaction(db):
            _delete(db, portion, for_ever=not criteria.by_age_alone)
            scrub.mark_forgotten(db)


def _portions(db: Store, sessions: list[str]) -> Iterator[list[str]]:
    """All at once if the disk has room for the log of that, and otherwise as many at a time as fit."""
    folder = path_of(db).parent
    room = {session: _stored_bytes(db, session) * _LOG_PER_BYTE for session in sessions}
    while room:
        disk.empty_log(db)
        disk.require_room(folder, max(room.values()), "forgetting the largest of the sessions")
        left, portion = shutil.disk_usage(folder).free // 2, list[str]()
        for session in list(room):
            if portion and room[session] > left:
                break
            left -= room.pop(session)
            portion.append(session)
        yield portion


def _stored_bytes(db: Store, session: str) -> int:
    def size(*columns: str) -> str:
        lengths = (f"coalesce(length(CAST({column} AS BLOB)), 0)" for column in columns)
        return f"total({' + '.join(lengths)} + {_BYTES_PER_ROW})"

    touches = "record r CROSS JOIN touch t ON t.record = r.id WHERE r.session = ?1"
    texts = """SELECT DISTINCT c.rowid FROM record r CROSS JOIN touch t ON t.record = r.id
        CROSS JOIN content c ON c.hash IN (before_hash, after_hash, edits_hash) WHERE r.session = ?1"""
    sql = f"""SELECT (SELECT {size("text", "input", "output")} FROM record WHERE session = ?1)
        + (SELECT {size("diff")} FROM {touches})
        + (SELECT total(length(data)) FROM content WHERE rowid IN ({texts}))"""
    return int(db.execute(sql, (session,)).fetchone()[0])


def _delete(db: Store, sessions: list[str], for_ever: bool) -> None:
    chosen, ids = among("?1"), (listed(sessions),)
    pruning.forget_versions(db, sessions, for_ever)
    db.execute(
        f"""INSERT INTO forgotten_session (id, until, until_seq)
        SELECT id, iif(?2, NULL, coalesce(updated_at, 0)),
            (SELECT coalesce(max(seq), 0) FROM record WHERE session = s.id)
        FROM session s WHERE id {chosen}
        ON CONFLICT DO UPDATE SET
            until = max(until, excluded.until), until_seq = max(until_seq, excluded.until_seq)""",
        (*ids, for_ever),
    )
    own = f"SELECT key, coalesce(at, 0) FROM record WHERE session {chosen} AND NOT hidden"
    db.execute(f"INSERT OR IGNORE INTO forgotten_record {own}", ids)
    sql = f"SELECT id FROM session WHERE forked_from {chosen} OR copy_of {chosen}"
    gate.mark_derived(db, [fork for (fork,) in db.execute(sql, ids)])
    others = erase_records(db, sessions, with_copies=True)
    credit.settle(db, credit.Changes(mark=last_id(db, "record"), reopened=others))
    if for_ever:
        repos = db.execute(f"SELECT DISTINCT repo FROM placement WHERE session {chosen}", ids).fetchall()
        db.execute(f"DELETE FROM session WHERE id {chosen}", ids)
        db.execute(f"DELETE FROM session_source WHERE session {chosen}", ids)
        for table in ("checkout", "link", "repository_key"):
            unused = "NOT EXISTS (SELECT 1 FROM placement WHERE repo = ?1)"
            db.executemany(f"DELETE FROM {table} WHERE repo = ?1 AND {unused}", repos)
