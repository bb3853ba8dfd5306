"""Remove sessions for good: from the tables, the search index and the bytes of the files."""

import json
import time
from typing import Any

from touchlog.store import credit
from touchlog.store.connection import Store, rows, transaction
from touchlog.store.selection import choose_to_forget

_DAY = 86_400_000


def forget(db: Store, session: str | None, project: str | None, before: int | None) -> dict[str, Any]:
    """Forget what `choose_to_forget` names. Chosen by age alone, a session's later work is still recorded."""
    chosen = choose_to_forget(db, session, project, before)
    ids = chosen.pop("ids")
    if ids:
        with transaction(db):
            _delete(db, ids, for_ever=bool(session or project))
    # Also with nothing to delete: an earlier call may have been kept from finishing this.
    return chosen | {"erased": _erase_free_space(db)}


def apply_retention(db: Store, days: int) -> int:
    """Return how many sessions were forgotten."""
    before = int(time.time() * 1000) - days * _DAY
    if not choose_to_forget(db, None, None, before)["ids"]:
        return 0
    return len(forget(db, None, None, before)["sessions"])


def _delete(db: Store, ids: list[str], for_ever: bool) -> None:
    chosen, parameters = "(SELECT value FROM json_each(?1))", (json.dumps(ids),)
    until = "NULL" if for_ever else "coalesce(updated_at, 0)"
    db.execute(
        f"INSERT OR REPLACE INTO forgotten_session SELECT id, {until} FROM session WHERE id IN {chosen}",
        parameters,
    )
    # Hidden records are another session's work, which must not be lost with this one's copy of it.
    own = f"SELECT key, at FROM record WHERE session IN {chosen} AND NOT hidden"
    db.execute(f"INSERT OR IGNORE INTO forgotten_record SELECT key, coalesce(at, 0) FROM ({own})", parameters)
    db.execute(
        f"""DELETE FROM record WHERE id IN (SELECT r.id FROM ({own} AND shared) o
        CROSS JOIN record r ON r.key = o.key AND r.at IS o.at WHERE r.session NOT IN {chosen})""",
        parameters,
    )
    # A fork is often named after its origin. Being listed, it takes no title from a rescan either.
    forks = f"FROM session WHERE forked_from IN {chosen} OR copy_of IN {chosen}"
    db.execute(f"INSERT OR IGNORE INTO forgotten_session SELECT id, 0 {forks}", parameters)
    db.execute(
        f"UPDATE session SET title = NULL, custom_title = NULL WHERE id IN (SELECT id {forks})", parameters
    )
    credit.erase(db, ids)
    if for_ever:
        db.execute(f"DELETE FROM session WHERE id IN {chosen}", parameters)
        db.execute(f"DELETE FROM session_source WHERE session IN {chosen}", parameters)


def _erase_free_space(db: Store) -> bool:
    """Return False if a reader keeps old pages alive in the log."""
    with transaction(db):
        db.execute("INSERT INTO search (search) VALUES ('rebuild')")  # deleted words linger in the index
    db.execute("VACUUM")
    return not rows(db, "PRAGMA wal_checkpoint(TRUNCATE)")[0]["busy"]
