"""Delete sessions' records, and all that quotes them."""

from touchlog.store import exact
from touchlog.store.connection import Store
from touchlog.store.sql import among, listed
from touchlog.store.writing.credit import SAME
from touchlog.store.writing.sources import restrict

_AMONG = among("?1")


def erase_records(db: Store, sessions: list[str], with_copies: bool = False) -> set[str]:
    """Return the other sessions that held some of the same records, which must then be credited anew.

    `with_copies` also deletes other sessions' copies of what these sessions did. A hidden record is
    somebody else's work, which must not be lost with this copy of it.
    """
    ids = (listed(sessions),)
    shared = f"SELECT DISTINCT at, key FROM record WHERE session {_AMONG} AND shared"
    twins = f"record o ON {SAME} WHERE o.session NOT {_AMONG}"
    sql = f"SELECT DISTINCT o.session FROM ({shared}) r CROSS JOIN {twins}"
    others = {other for (other,) in db.execute(sql, ids)}
    doomed = f"SELECT id FROM record WHERE session {_AMONG}"
    if with_copies:
        doomed += f" UNION ALL SELECT o.id FROM ({shared} AND NOT hidden) r CROSS JOIN {twins}"
    if db.execute(f"DELETE FROM record WHERE id IN ({doomed})", ids).rowcount:
        exact.drop_unused(db)
    sql = f"SELECT DISTINCT source FROM session_source WHERE session {_AMONG}"
    for (source,) in db.execute(sql, (listed([*sessions, *others]),)).fetchall():
        restrict(db, source)
    db.execute(
        f"""UPDATE session SET visible = 0, title = NULL, custom_title = NULL, first_prompt = NULL,
        precedence = '', copy_of = NULL, handoff_from = NULL, started_at = NULL, updated_at = NULL
        WHERE id {_AMONG}""",
        ids,
    )
    return others
