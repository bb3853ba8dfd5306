"""Keep out of the store what the user has forgotten or excluded."""

import json
from typing import Literal

from touchlog.store.batch import SessionRows
from touchlog.store.connection import Row, Store
from touchlog.store.policy import Policy

Verdict = Literal["untouched", "thinned", "refused"]

_TITLES = ("title", "custom_title")


def drop_forgotten(db: Store, session: str, part: SessionRows) -> Verdict:
    """Take forgotten records out of a session's rows, and the titles that could quote them."""
    if not db.execute("SELECT 1 FROM forgotten_session LIMIT 1").fetchone():
        return "untouched"
    parent, origin = (part.facts.get(name, (0, None))[1] for name in ("parent", "forked_from"))
    sql = "SELECT id, until FROM forgotten_session WHERE id IN (?, ?, ?)"
    listed = dict(db.execute(sql, (session, parent, origin)).fetchall())
    if listed.get(session, 0) is None or listed.get(parent, 0) is None:
        db.execute("INSERT OR REPLACE INTO forgotten_session VALUES (?, NULL)", (session,))
        return "refused"
    dropped = _drop_records(db, part, listed.get(session))
    if not (dropped or session in listed or origin in listed):
        return "untouched"
    mark_derived(db, [session])
    for name in _TITLES:
        part.facts.pop(name, None)
    return "thinned"


def mark_derived(db: Store, sessions: list[str]) -> None:
    """A fork is often named after its origin. Once listed, it takes no title from a rescan either."""
    ids = [(session,) for session in sessions]
    db.executemany("INSERT OR IGNORE INTO forgotten_session VALUES (?, 0)", ids)
    db.executemany("UPDATE session SET title = NULL, custom_title = NULL WHERE id = ?", ids)


def is_excluded(db: Store, policy: Policy, session: Row) -> bool:
    """A subagent is excluded with its parent, wherever it works."""
    if not policy.exclude:
        return False
    sql = """WITH RECURSIVE above (id) AS (
        SELECT ? UNION SELECT s.parent FROM session s JOIN above USING (id))
        SELECT cwd, repo FROM session JOIN above USING (id)"""
    places = [(session["cwd"], session["repo"]), *db.execute(sql, (session["parent"],))]
    return any(policy.excludes(folder) for pair in places for folder in pair)


def _drop_records(db: Store, part: SessionRows, until: int | None) -> bool:
    dropped = False
    sql = "SELECT key, at FROM forgotten_record WHERE key IN (SELECT value FROM json_each(?))"
    for records in (part.messages, part.calls, part.usage):
        forgotten = set(db.execute(sql, (json.dumps(list(records)),)))
        for key, (_, _, at, *_) in list(records.items()):
            if (key, at or 0) in forgotten or (until and at and at <= until):
                del records[key]
                dropped = True
    return dropped
