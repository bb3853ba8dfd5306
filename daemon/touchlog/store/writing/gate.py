"""Keep out of the store what the user has forgotten or excluded."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from touchlog.store.connection import Store
from touchlog.store.sql import among, listed
from touchlog.store.writing.batch import TITLES, SessionRows
from touchlog.store.writing.facts import Facts
from touchlog.store.writing.policy import Policy, request_of
from touchlog.store.writing.rows import CallRow, RecordRow, TouchRow

Verdict = Literal["untouched", "blanked", "thinned", "refused"]


class _Forgotten(NamedTuple):
    """A row of `forgotten_session`: how far the session had got. Without `until` it is gone for ever."""

    until: int | None = 0
    until_seq: int = 0

    def covers(self, row: RecordRow) -> bool:
        """A record that follows the forgotten ones is new work, whatever its clock says."""
        return bool(self.until and row.at and row.at <= self.until and row.seq <= self.until_seq)


def drop_forgotten(db: Store, session: str, part: SessionRows) -> Verdict:
    """Take forgotten records out of a session's rows, and the titles that could quote them."""
    if not db.execute("SELECT 1 FROM forgotten_session LIMIT 1").fetchone():
        return "untouched"
    parents = {fact.value for fact in part.facts if fact.name == "parent"}
    origins = {fact.value for fact in part.facts if fact.name == "forked_from"}
    sql = f"SELECT id, until, until_seq FROM forgotten_session WHERE id {among('?')}"
    rows = db.execute(sql, (listed({session, *parents, *origins}),))
    forgotten = {found: _Forgotten(*how_far) for found, *how_far in rows}
    if any(forgotten[found].until is None for found in forgotten.keys() & {session, *parents}):
        db.execute("INSERT OR REPLACE INTO forgotten_session (id, until) VALUES (?, NULL)", (session,))
        return "refused"
    dropped = _drop_records(db, part, forgotten.get(session, _Forgotten()))
    has_quotes = _blank_quotes(db, session, part)
    if not dropped and forgotten.keys().isdisjoint({session, *origins}):
        return "blanked" if has_quotes else "untouched"
    mark_derived(db, [session])
    part.facts = [fact for fact in part.facts if fact.name not in TITLES]
    return "thinned"


def mark_derived(db: Store, sessions: list[str]) -> None:
    """A fork is often named after its origin. Once listed, it takes no title from a rescan either."""
    ids = [(session,) for session in sessions]
    db.executemany("INSERT OR IGNORE INTO forgotten_session (id, until) VALUES (?, 0)", ids)
    db.executemany("UPDATE session SET title = NULL, custom_title = NULL WHERE id = ?", ids)


def is_excluded(db: Store, policy: Policy, session: Facts) -> bool:
    """A subagent is excluded with its parent, wherever it works."""
    if not policy.exclude:
        return False
    sql = """WITH RECURSIVE above (id) AS (
        SELECT ? UNION SELECT s.parent FROM session s JOIN above USING (id))
        SELECT cwd, repo FROM session JOIN above USING (id)"""
    places = [(session.cwd, session.repo), *db.execute(sql, (session.parent,))]
    return any(policy.excludes(folder) for pair in places for folder in pair)


def withhold(policy: Policy, part: SessionRows) -> None:
    """Take out of another store's rows what the settings would have kept out of this one's."""
    if not policy.withholds:
        return
    for message in part.messages:
        if not policy.store_text:
            message.text, message.unspaced = None, 0
        if policy.hides_own_output:
            message.output = None
    requests = {}
    for row in part.calls:
        if isinstance(row, CallRow):
            requests[row.key] = request_of(row.tool_kind, row.cwd, row.input)
            if policy.hides_call(row.tool_kind, row.cwd, row.input):
                _blank(row)
        else:
            row.touches = tuple(_withheld(policy, t) for t in row.touches if not policy.excludes(t.path))
        if row.output and policy.hides_output(requests.get(row.key), row.output):
            row.output = None


def _withheld(policy: Policy, touch: TouchRow) -> TouchRow:
    return _without_text(touch) if policy.hides_diff(touch.from_path) else touch


def _without_text(touch: TouchRow) -> TouchRow:
    return replace(touch, diff=None, before_hash=None, after_hash=None, edits_hash=None)


def _blank(call: CallRow) -> None:
    call.text, call.input, call.output, call.todos, call.unspaced = None, None, None, None, 0


def _blank_quotes(db: Store, session: str, part: SessionRows) -> bool:
    """Take the text out of the calls that `forget --quotes` has cleared, and out of forks' copies."""
    sql = f"SELECT key, session, at FROM quoting_call WHERE is_cleared AND key {among('?')}"
    times = {row.key: row.at or 0 for row in part.calls if isinstance(row, CallRow)}
    found = db.execute(sql, (listed([row.key for row in part.calls]),))
    cleared = {key for key, holder, at in found if holder == session or times.get(key) == at}
    for row in (row for row in part.calls if row.key in cleared):
        if isinstance(row, CallRow):
            _blank(row)
            sql = "INSERT OR REPLACE INTO quoting_call VALUES (?, ?, ?, 1)"  # its result may come later
            db.execute(sql, (row.key, session, row.at or 0))
        else:
            row.touches = tuple(map(_without_text, row.touches))
    return bool(cleared)


def _drop_records(db: Store, part: SessionRows, forgotten: _Forgotten) -> bool:
    """A shared key names the same record only at the same time. Any other key belongs to one session."""
    rows: list[RecordRow] = [*part.messages, *part.usage, *(c for c in part.calls if isinstance(c, CallRow))]
    sql = f"SELECT key, at FROM forgotten_record WHERE key {among('?')}"
    timed = set(db.execute(sql, (listed([row.key for row in rows]),)))
    keys = {key for key, _ in timed}
    dropped = {
        row.key
        for row in rows
        if ((row.key, row.at or 0) in timed if row.shared else row.key in keys) or forgotten.covers(row)
    }
    part.messages = [row for row in part.messages if row.key not in dropped]
    part.calls = [row for row in part.calls if row.key not in dropped]
    part.usage = [row for row in part.usage if row.key not in dropped]
    return bool(dropped)
