"""What this store has recorded itself, as a push reads it. Times are in milliseconds."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.places.repositories import Reason
from touchlog.store.places.traces import RECORDED_REMOTE
from touchlog.store.reading.turns import SHORT_PROMPT
from touchlog.store.sql import OWN, among, listed, under
from touchlog.store.writing.rows import CallRow, MessageRow, UsageRow
from touchlog_adapters.events import Confidence, Op, Via

_CREDITED = f"r.session = ?1 AND NOT r.hidden AND {OWN}"


class OwnFolder(NamedTuple):
    session: str
    path: str
    repo: str | None
    reason: Reason
    subfolder: str
    is_home: int
    remote: str | None
    """As the session recorded it, which it does only for its home."""


class OwnSession(NamedTuple):
    agent: str
    agent_session_id: str
    rank: int
    parent: str | None
    parent_call_id: str | None
    forked_from: str | None
    cwd: str | None
    branch: str | None
    model: str | None
    title: str | None


class OwnTouch(NamedTuple):
    id: int
    call: int
    """Its key."""
    seq: int
    path: str
    op: Op
    from_path: str | None
    via: Via
    confidence: Confidence
    added: int | None
    removed: int | None
    at: int | None
    diff: str | None


class Selection(NamedTuple):
    """A session's records: all of them, or those with some keys."""

    session: str
    keys: list[int] | None = None

    def rows(self, db: Store, columns: str, condition: str, joins: str = "") -> sqlite3.Cursor:
        if self.keys is None:
            return db.execute(
                f"SELECT {columns} FROM record r {joins} WHERE {_CREDITED} AND {condition}", (self.session,)
            )
        sql = f"""SELECT {columns} FROM (SELECT value FROM json_each(?2)) k
            CROSS JOIN record r ON r.key = k.value {joins} WHERE {_CREDITED} AND {condition}"""
        return db.execute(sql, (self.session, listed(self.keys)))


class Mark(NamedTuple):
    """How far a session had got when it was read."""

    amendment: int
    record: int
    """The highest id among its own. Any higher one may be given out again."""
    touch: int
    prompt_seq: int


def mark_of(db: Store, session: str, earlier: Mark | None) -> Mark:
    records = "record NOT INDEXED" if earlier else "record"
    sql = f"""SELECT (SELECT coalesce(max(id), 0) FROM amendment),
        (SELECT coalesce(max(id), ?2) FROM {records} WHERE session = ?1 AND id > ?2),
        (SELECT touch FROM placement_mark),
        (SELECT coalesce(max(seq), -1) FROM record WHERE session = ?1 AND starts_turn AND NOT hidden)"""
    return Mark(*db.execute(sql, (session, earlier.record if earlier else 0)).fetchone())


def changed_since(db: Store, session: str, mark: Mark, seq: int) -> list[int] | None:
    """The keys of the records that are new, have changed or lie after a seq. None if any may have changed."""
    (oldest,) = db.execute("SELECT coalesce(min(id), 0) FROM amendment").fetchone()
    sql = """SELECT key FROM amendment WHERE id > :amendment AND session = :session
        UNION SELECT key FROM record NOT INDEXED WHERE id > :record AND session = :session
        UNION SELECT key FROM record WHERE session = :session AND seq > :seq
        UNION SELECT r.key FROM touch t CROSS JOIN record r ON r.id = t.record
            WHERE t.id > :touch AND r.session = :session"""
    keys = [key for (key,) in db.execute(sql, mark._asdict() | {"session": session, "seq": seq})]
    if oldest > mark.amendment + 1 or None in keys:
        return None
    # A message before a prompt bears on which reply that one answers.
    messages = Selection(session, keys).rows(db, "r.seq", MessageRow.CONDITION)
    return None if any(seq <= mark.prompt_seq for (seq,) in messages.fetchall()) else keys


def revisions(db: Store) -> dict[str, int]:
    """Of every session that this store has recorded. A session has another one after each change."""
    return dict(db.execute("SELECT session, value FROM revision"))


def unplaced_sessions(db: Store) -> set[str]:
    """Those with a touch of which it is not yet known in which repository it lies."""
    sql = f"""SELECT r.session FROM touch t CROSS JOIN record r ON r.id = t.record
        WHERE t.id > (SELECT touch FROM placement_mark) AND {OWN}"""
    return {session for (session,) in db.execute(sql)}


def own_folders(db: Store, sessions: Iterable[str]) -> list[OwnFolder]:
    """Of the sessions that have a conversation: family by family, and the innermost first."""
    sql = f"""SELECT s.id, p.folder, p.repo, p.reason, p.subfolder, p.is_home,
            iif(p.is_home, {RECORDED_REMOTE}, NULL)
        FROM session s CROSS JOIN placement p ON p.session = s.id
        WHERE s.id {among("?")} AND s.visible AND s.owner = 1 AND p.reason NOT IN ('unknown', 'told')
        ORDER BY coalesce(s.parent, s.id), length(p.folder) DESC, p.folder"""
    return [OwnFolder(*row) for row in db.execute(sql, (listed(sessions),))]


def changes_below(db: Store, session: str, folder: str) -> list[tuple[str, int, int]]:
    """A few of the session's, each as its path, its seq and its id."""
    sql = f"""SELECT t.path, r.seq, t.id FROM touch t CROSS JOIN record r ON r.id = t.record
        WHERE {_CREDITED} AND {under("t.path", "?2")} LIMIT 20"""
    return db.execute(sql, (session, folder)).fetchall()


def forgotten_among(db: Store, sessions: Iterable[str]) -> set[str]:
    sql = f"SELECT id FROM forgotten_session WHERE id {among('?')} AND until IS NOT 0"
    return {session for (session,) in db.execute(sql, (listed(sessions),))}


def digest_key(db: Store) -> bytes:
    return bytes(db.execute("SELECT key FROM digest_key").fetchone()[0])


def own_session(db: Store, session: str) -> OwnSession:
    sql = """SELECT agent, agent_session_id, rank, parent, parent_call_id,
        coalesce(forked_from, copy_of), cwd, branch, model, (SELECT title FROM sessions WHERE id = ?1)
        FROM session WHERE id = ?1"""
    return OwnSession(*db.execute(sql, (session,)).fetchone())


def own_prompts(db: Store, chosen: Selection) -> list[MessageRow]:
    """With them come the replies that the short ones answer, as `turns.with_reply` finds them."""
    prompts = [MessageRow(*row) for row in chosen.rows(db, MessageRow.selected(), "r.starts_turn")]
    sql = f"""SELECT {MessageRow.selected()} FROM record r WHERE {_CREDITED} AND r.seq < ?2
        AND (r.kind = 'reply' OR r.starts_turn) ORDER BY r.seq DESC LIMIT 1"""
    short = [one for one in prompts if one.text and len(one.text) <= SHORT_PROMPT and one.text[0] != "/"]
    before = [MessageRow(*row) for one in short for row in db.execute(sql, (chosen.session, one.seq))]
    return prompts + [one for one in before if not one.starts_turn]


def own_calls(db: Store, chosen: Selection) -> list[tuple[CallRow, bool]]:
    """Those that changed a file, started a subagent or, if the flag is set, may have made a commit."""
    commits = """r.tool_kind = 'shell'
        AND (r.commits IS NOT NULL OR (instr(r.input, 'git ') AND instr(r.input, ' commit')))"""
    condition = f"""r.kind = 'call' AND (EXISTS (SELECT 1 FROM touch WHERE record = r.id)
        OR r.tool_kind = 'task' OR {commits}) ORDER BY +r.seq"""
    rows = chosen.rows(db, f"{CallRow.selected()}, {commits}", condition)
    return [(CallRow(*row[:-1]), bool(row[-1])) for row in rows]


def own_touches(db: Store, chosen: Selection, with_diffs: bool) -> list[OwnTouch]:
    """Without those that are not placed yet. Text from the disk may be a person's, and is left out."""
    columns = f"""t.id, r.key, r.seq, t.path, t.op, t.from_path, t.via, t.confidence,
        t.added, t.removed, t.at, {"iif(t.from_disk, NULL, t.diff)" if with_diffs else "NULL"}"""
    condition = "+t.id <= (SELECT touch FROM placement_mark) ORDER BY +t.id"
    return list(
        map(OwnTouch._make, chosen.rows(db, columns, condition, "CROSS JOIN touch t ON t.record = r.id"))
    )


def own_usage(db: Store, chosen: Selection) -> list[UsageRow]:
    return [UsageRow(*row) for row in chosen.rows(db, UsageRow.selected(), UsageRow.CONDITION)]
