"""The one writer. Writing a batch a second time changes nothing."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from touchlog.store import credit, gate, order, sources
from touchlog.store.batch import Batch, SessionRows, clean, touch_row
from touchlog.store.connection import Store, index_new_records, rows, transaction
from touchlog.store.policy import Policy
from touchlog.store.selection import with_subagents
from touchlog_adapters import Touch

_COLUMNS = "session, source, rank, key, seq, at, shared"
# A record stays where it was first seen. Text that the user no longer wants stored is not blanked.
_AGAIN = """ON CONFLICT (session, key) DO UPDATE SET source = excluded.source, rank = excluded.rank,
    at = iif(excluded.seq < seq OR excluded.rank > rank, excluded.at, coalesce(at, excluded.at)),
    seq = iif(excluded.rank > rank, excluded.seq, min(seq, excluded.seq))"""
_RESULT = ("weight", "status", "ended_at", "commits")

_MESSAGE = f"""INSERT INTO record ({_COLUMNS}, kind, starts_turn, text)
    VALUES (?,?,?,?,?,?,?, ?,?,?) {_AGAIN},
    kind = excluded.kind, starts_turn = excluded.starts_turn, text = coalesce(excluded.text, text)
    WHERE excluded.rank >= rank"""
_CALL = f"""INSERT INTO record ({_COLUMNS}, kind, call_id, tool, icon, cwd, text, input,
    weight, status, ended_at, commits, output) VALUES (?,?,?,?,?,?,?, 'call',?,?,?,?,?,?, ?,?,?,?,?) {_AGAIN},
    call_id = excluded.call_id, tool = excluded.tool, icon = excluded.icon, cwd = excluded.cwd,
    text = coalesce(excluded.text, text), input = coalesce(excluded.input, input),
    {", ".join(f"{name} = iif(excluded.weight >= weight, excluded.{name}, {name})" for name in _RESULT)},
    output = iif(excluded.weight >= weight, coalesce(excluded.output, output), output)
    WHERE excluded.rank >= rank"""
_USAGE = f"""INSERT INTO record ({_COLUMNS}, kind, model, weight, output_tokens, input_tokens,
    cache_read_tokens, cache_write_tokens) VALUES (?,?,?,?,?,?,?, 'usage',?8,?9,?9,?10,?11,?12) {_AGAIN},
    model = excluded.model, weight = excluded.weight, output_tokens = excluded.output_tokens,
    input_tokens = excluded.input_tokens, cache_read_tokens = excluded.cache_read_tokens,
    cache_write_tokens = excluded.cache_write_tokens
    WHERE excluded.rank >= rank AND excluded.weight >= weight"""

_UNSPACED = "UPDATE record SET unspaced = 1 WHERE session = ? AND key = ?"

_THE_CALL = "session = ?1 AND rank <= ?2 AND key = ?3 AND weight <= ?4"
_LATE_RESULT = f"""UPDATE record SET weight = ?4, status = ?5, ended_at = ?6, commits = ?7,
    output = iif(input IS NULL, NULL, coalesce(?8, output)) WHERE {_THE_CALL}"""
_STALE_TOUCHES = f"""DELETE FROM touch WHERE record = (SELECT id FROM record WHERE {_THE_CALL})
    AND via != 'observed' AND NOT instr(?5, char(10) || op || path || char(10))"""
_TOUCH = f"""INSERT INTO touch (record, path, op, from_path, via, confidence, added, removed, at, diff)
    SELECT id, ?5, ?6, ?7, ?8, ?9, ?10, ?11, coalesce(?12, at), ?13 FROM record WHERE {_THE_CALL}
    ON CONFLICT (record, path, op) DO UPDATE SET from_path = excluded.from_path, via = excluded.via,
    confidence = excluded.confidence, added = excluded.added, removed = excluded.removed, at = excluded.at,
    diff = iif(excluded.added IS NULL, NULL, coalesce(excluded.diff, diff))
    WHERE excluded.via != 'observed' OR via = 'observed'"""


class Committed(Struct):
    """What a transaction added."""

    new_sessions: list[str] = []
    touches_after: int = 0
    """The new touches are those with a higher id."""
    new_touches: int = 0
    ended_calls: list[tuple[str, int]] = []
    """The session and key of each call that got a result."""


class Writer:
    def __init__(self, db: Store, policy: Policy) -> None:
        self.db = db
        self.apply(policy)
        self._mark = 0
        """The records that the open transaction has added are those with a higher id."""

    def apply(self, policy: Policy) -> None:
        self.policy = policy
        # An open call's input passes through the store, and must leave nothing in freed pages.
        self.db.execute(f"PRAGMA secure_delete = {int(policy.withholds)}")

    def write(self, batches: Sequence[Batch]) -> Committed:
        """Commit the batches' rows together with their cursors. A crash leaves both or neither."""
        db = self.db
        with transaction(db):
            committed = Committed(touches_after=self._last("touch"))
            changed: set[str] = set()
            unsettled: set[str] = set()
            self._mark = self._last("record")
            for batch in batches:
                self._write(batch, changed, unsettled, committed)
            committed.new_sessions = credit.settle(db, changed, unsettled, self._mark)
            committed.new_touches = self._touches_after(committed.touches_after)
        return committed

    def add_touches(self, session: str, key: int, touches: Sequence[Touch], at: int) -> Committed:
        """Add what was seen on disk around a stored call."""
        kept = [touch_row(t, at, self.policy) for t in touches if not self.policy.excludes(t.path)]
        with transaction(self.db):
            last = self._last("touch")
            self.db.executemany(_TOUCH, [(session, 2**31, key, 2**31, *row) for row in kept])
            order.place_touches(self.db, session)
            return Committed(touches_after=last, new_touches=self._touches_after(last))

    def _write(self, batch: Batch, changed: set[str], unsettled: set[str], committed: Committed) -> None:
        db = self.db
        source = sources.source_id(db, batch)
        verdicts = set()
        for session, part in batch.sessions.items():
            verdict = gate.drop_forgotten(db, session, part)
            if verdict != "refused" and not self._session(session, batch, part, unsettled):
                verdict = "refused"
            verdicts.add(verdict)
            if verdict != "refused" and part.has_records():
                self._records((session, source, batch.rank), part)
                changed.add(session)
                ended = [key for key, (weight, _) in part.touches.items() if weight]
                committed.ended_calls += [(session, key) for key in ended]
                if batch.is_transcript:
                    db.execute("INSERT OR IGNORE INTO session_source VALUES (?, ?)", (session, source))
        if "refused" not in verdicts:
            trees = [tuple(map(clean, tree)) for tree in batch.trees if not self.policy.excludes(tree.root)]
            db.executemany("INSERT OR REPLACE INTO tree VALUES (?, ?, ?, ?, ?)", trees)
        if verdicts - {"untouched"}:
            sources.restrict(db, source)
        sources.save(db, source, batch, self.policy)

    def _session(self, session: str, batch: Batch, part: SessionRows, unsettled: set[str]) -> bool:
        """Merge the session's facts. Return False if it is excluded."""
        db = self.db
        found = rows(db, "SELECT * FROM session WHERE id = ?", (session,))
        sql = "INSERT INTO session (id, agent, agent_session_id) VALUES (?, ?, ?) RETURNING *"
        (before,) = found or rows(db, sql, (session, batch.agent, part.agent_session_id))
        after = _merged(before, part, batch.rank)
        if excluded := gate.is_excluded(db, self.policy, after):
            after |= {"title": before["title"], "custom_title": before["custom_title"]}
        if changes := {name: value for name, value in after.items() if value != before[name]}:
            assignments = ", ".join(f"{name} = :{name}" for name in changes)
            db.execute(f"UPDATE session SET {assignments} WHERE id = :id", changes | {"id": session})
        if found and changes.keys() & {"copied_until", "may_be_copy", "rank", "parent"}:
            unsettled.add(session)
        if excluded and before["cwd"] is None:  # some of it may have been stored before its folder was known
            credit.erase(db, with_subagents(db, [session]))
            index_new_records(db)
            self._mark = min(self._mark, self._last("record"))
        return not excluded

    def _records(self, origin: tuple[str, int, int], part: SessionRows) -> None:
        db, last = self.db, self._last("record")
        for sql, records in ((_MESSAGE, part.messages), (_CALL, part.calls), (_USAGE, part.usage)):
            if records:
                db.executemany(sql, [origin + row for row in records.values()])
        session, _, rank = origin
        db.executemany(_UNSPACED, [(session, key) for key in part.unspaced])
        db.executemany(_LATE_RESULT, [(session, rank, key, *row) for key, row in part.results.items()])
        calls = [((session, rank, key, weight), made) for key, (weight, made) in part.touches.items()]
        # Only a call that was stored before can have touches that no longer hold.
        first_seen = {key for (key,) in db.execute("SELECT key FROM record WHERE id > ?", (last,))}
        again = [(*call, _listed(made)) for call, made in calls if call[2] not in first_seen]
        db.executemany(_STALE_TOUCHES, again)
        db.executemany(_TOUCH, [call + touch for call, touches in calls for touch in touches])
        order.place_touches(db, session)

    def _last(self, table: str) -> int:
        return int(self.db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])

    def _touches_after(self, last: int) -> int:
        return int(self.db.execute("SELECT count(*) FROM touches WHERE id > ?", (last,)).fetchone()[0])


def _merged(stored: dict[str, Any], part: SessionRows, rank: int) -> dict[str, Any]:
    merged = dict(stored)
    if part.facts:
        weights = json.loads(stored["weights"])
        for name, (weight, value) in part.facts.items():
            if name not in weights or [rank, weight] >= weights[name]:
                merged[name], weights[name] = value, [rank, weight]
        merged["weights"] = json.dumps(weights)
    merged["copied_until"] = max(stored["copied_until"], part.copied_until)
    merged["may_be_copy"] = max(stored["may_be_copy"], int(part.may_be_copy))
    if part.messages or part.calls:
        merged["rank"] = max(stored["rank"], rank)
    return merged


def _listed(touches: list[tuple[Any, ...]]) -> str:
    return "".join(f"\n{op}{path}\n" for path, op, *_ in touches)
