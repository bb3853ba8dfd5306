"""Remove sessions for good: from the tables, the search index and the bytes of the files."""

import json
import time
from typing import Any

from touchlog.model import as_json
from touchlog.store import credit, gate
from touchlog.store.connection import Store, last_id, rows, transaction
from touchlog.store.erase import erase_records
from touchlog.store.forgettable import choose_to_forget

_DAY = 86_400_000


def forget(db: Store, session: str | None, project: str | None, before: int | None) -> dict[str, Any]:
    """Forget what `choose_to_forget` names. Chosen by age alone, a session's later work is still recorded."""
    chosen = choose_to_forget(db, session, project, before)
    if ids := chosen.ids:
        with transaction(db):
            _delete(db, ids, for_ever=bool(session or project))
            db.execute("INSERT OR IGNORE INTO erasure_due VALUES ('file'), ('log')")
    return {"sessions": as_json(chosen.sessions), "touches": chosen.touches, "erased": finish_erasing(db)}


def apply_retention(db: Store, days: int) -> int:
    """Return how many sessions were forgotten."""
    return len(forget(db, None, None, int(time.time() * 1000) - days * _DAY)["sessions"])


def finish_erasing(db: Store) -> bool:
    """Clear deleted text out of the files, if that is due. False if a reader keeps old pages alive."""
    due = {place for (place,) in db.execute("SELECT place FROM erasure_due")}
    if "file" in due:
        with transaction(db):
            db.execute("INSERT INTO search (search) VALUES ('rebuild')")  # deleted words linger in the index
        db.execute("VACUUM")
        db.execute("DELETE FROM erasure_due WHERE place = 'file'")
    if due:
        if rows(db, "PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]:
            return False
        db.execute("DELETE FROM erasure_due")
    return True


def _delete(db: Store, ids: list[str], for_ever: bool) -> None:
    chosen, parameters = "(SELECT value FROM json_each(?1))", (json.dumps(ids),)
    until = "NULL" if for_ever else "coalesce(updated_at, 0)"
    db.execute(
        f"""INSERT OR REPLACE INTO forgotten_session
        SELECT id, {until}, (SELECT coalesce(max(seq), 0) FROM record WHERE session = s.id)
        FROM session s WHERE id IN {chosen}""",
        parameters,
    )
    own = f"SELECT key, coalesce(at, 0) FROM record WHERE session IN {chosen} AND NOT hidden"
    db.execute(f"INSERT OR IGNORE INTO forgotten_record {own}", parameters)
    sql = f"SELECT id FROM session WHERE forked_from IN {chosen} OR copy_of IN {chosen}"
    gate.mark_derived(db, [fork for (fork,) in db.execute(sql, parameters)])
    others = erase_records(db, ids, with_copies=True)
    credit.settle(db, credit.Changes(mark=last_id(db, "record"), reopened=others))
    if for_ever:
        db.execute(f"DELETE FROM session WHERE id IN {chosen}", parameters)
        db.execute(f"DELETE FROM session_source WHERE session IN {chosen}", parameters)
