"""What this store has recorded itself, as a push reads it. Times are in milliseconds."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.repositories import Reason
from touchlog.store.rows import UsageRow
from touchlog.store.sql import OWN, among, listed
from touchlog.store.turns import SHORT_PROMPT
from touchlog_adapters.events import Confidence, Kind, Op, Status, Via

_CREDITED = f"r.session = ?1 AND NOT r.hidden AND {OWN}"
_IDENTITY = "r.key, r.seq, r.at, r.rank, r.shared"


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


class OwnMessage(NamedTuple):
    key: int
    seq: int
    at: int | None
    rank: int
    shared: int
    kind: Kind
    starts_turn: int
    text: str | None


class OwnCall(NamedTuple):
    key: int
    seq: int
    at: int | None
    rank: int
    shared: int
    call_id: str | None
    tool: str | None
    tool_kind: str | None
    icon: str | None
    status: Status
    ended_at: int | None


class OwnTouch(NamedTuple):
    call: int
    """Its key."""
    path: str
    op: Op
    from_path: str | None
    via: Via
    confidence: Confidence
    added: int | None
    removed: int | None
    at: int | None
    diff: str | None


def revisions(db: Store) -> dict[str, int]:
    """Of every session that this store has recorded. A session has another one after each change."""
    return dict(db.execute("SELECT session, value FROM revision"))


def unplaced_sessions(db: Store) -> set[str]:
    """Those with a touch of which it is not yet known in which repository it lies."""
    sql = f"""SELECT r.session FROM touch t CROSS JOIN record r ON r.id = t.record
        WHERE t.id > (SELECT touch FROM placement_mark) AND {OWN}"""
    return {session for (session,) in db.execute(sql)}


def own_folders(db: Store, sessions: Iterable[str]) -> list[OwnFolder]:
    """The innermost first, and only of sessions that have a conversation."""
    sql = f"""SELECT s.id, p.folder, p.repo, p.reason, p.subfolder, p.is_home, iif(p.is_home, s.remote, NULL)
        FROM session s CROSS JOIN placement p ON p.session = s.id
        WHERE s.id {among("?")} AND s.visible AND s.owner = 1 AND p.reason NOT IN ('unknown', 'told')
        ORDER BY length(p.folder) DESC, p.folder"""
    return [OwnFolder(*row) for row in db.execute(sql, (listed(sessions),))]


def recorded_remote(db: Store, root: str) -> str | None:
    sql = "SELECT remote FROM tree WHERE (root = ?1 OR real = ?1) AND remote IS NOT NULL"
    return next((remote for (remote,) in db.execute(sql, (root,))), None)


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


def own_prompts(db: Store, session: str, with_text: bool) -> list[OwnMessage]:
    """With their text come the replies that the short ones answer, as `turns.with_reply` finds them."""
    columns = f"{_IDENTITY}, r.kind, r.starts_turn, {'r.text' if with_text else 'NULL'}"
    sql = f"SELECT {columns} FROM record r INDEXED BY record_turns WHERE {_CREDITED} AND r.starts_turn"
    prompts = [OwnMessage(*row) for row in db.execute(sql, (session,))]
    sql = f"""SELECT {columns} FROM record r WHERE {_CREDITED} AND r.seq < ?2
        AND (r.kind = 'reply' OR r.starts_turn) ORDER BY r.seq DESC LIMIT 1"""
    short = [one for one in prompts if one.text and len(one.text) <= SHORT_PROMPT and one.text[0] != "/"]
    before = {OwnMessage(*row) for one in short for row in db.execute(sql, (session, one.seq))}
    return prompts + [one for one in before if not one.starts_turn]


def own_calls(db: Store, session: str, keys: Iterable[int]) -> list[OwnCall]:
    """Those that changed a file or started a subagent, and those with these keys."""
    sql = f"""SELECT {_IDENTITY}, r.call_id, r.tool, r.tool_kind, r.icon, r.status, r.ended_at
        FROM record r WHERE {_CREDITED} AND r.kind = 'call'
        AND (EXISTS (SELECT 1 FROM touch WHERE record = r.id)
            OR r.tool_kind = 'task' OR r.key {among("?2")}) ORDER BY r.seq"""
    return list(map(OwnCall._make, db.execute(sql, (session, listed(keys)))))


def own_touches(db: Store, session: str, with_diffs: bool) -> list[OwnTouch]:
    """Without those that are not placed yet."""
    sql = f"""SELECT r.key, t.path, t.op, t.from_path, t.via, t.confidence, t.added, t.removed, t.at,
        {"t.diff" if with_diffs else "NULL"} FROM record r CROSS JOIN touch t ON t.record = r.id
        WHERE {_CREDITED} AND +t.id <= (SELECT touch FROM placement_mark) ORDER BY +t.id"""
    return list(map(OwnTouch._make, db.execute(sql, (session,))))


def own_usage(db: Store, session: str) -> list[UsageRow]:
    sql = f"SELECT {UsageRow.selected()} FROM record r WHERE {_CREDITED} AND {UsageRow.CONDITION}"
    return [UsageRow(*row) for row in db.execute(sql, (session,))]
