"""Tool calls as blame, commits and observation read them. Times are in milliseconds."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.order import SEQ_PER_MILLISECOND
from touchlog.store.reading.turns import Stretch
from touchlog.store.sql import OWN, among, listed, under

DISCARDING = ("checkout", "clean", "reset", "restore", "stash", "switch")
"""The subcommands of git in which `shell.discards` can find anything. No other command need be parsed."""

_SELECT = """SELECT r.id, r.session, r.key, r.seq, r.tool, r.tool_kind, r.status,
    coalesce(r.at, 0), r.ended_at, coalesce(r.input, ''), coalesce(r.commits, ''),
    coalesce(r.cwd, s.cwd), s.agent, max(-r.source, 0)"""
_JOINED = "record r CROSS JOIN session s ON s.id = r.session"
LONGEST_CALL = 3_600_000


class TimedCall(NamedTuple):
    id: int
    session_id: str
    key: int
    seq: int
    tool: str
    kind: str | None
    status: str
    at: int
    """0 if the transcript gives no time."""
    ended_at: int | None
    input: str
    """As JSON; empty if it is not stored."""
    commits: str
    cwd: str | None
    agent: str
    other_store: int = 0
    """The owner that gave it, if it was not recorded here."""


class Shown(NamedTuple):
    input: str
    output: str


def call_of(db: Store, session: str, key: int) -> TimedCall | None:
    sql = f"{_SELECT} FROM {_JOINED} WHERE r.key = ? AND r.session = ? AND NOT r.hidden"
    return next(map(TimedCall._make, db.execute(sql, (key, session))), None)


def calls_by_id(db: Store, calls: Iterable[int]) -> list[TimedCall]:
    sql = f"{_SELECT} FROM {_JOINED} WHERE r.id {among('?')} AND NOT r.hidden"
    return [TimedCall(*row) for row in db.execute(sql, (listed(calls),))]


def output_of(db: Store, call: int) -> str:
    """As much of it as is stored."""
    return next(
        (output or "" for (output,) in db.execute("SELECT output FROM record WHERE id = ?", (call,))), ""
    )


def summary_of(db: Store, call: int) -> str:
    return next((text or "" for (text,) in db.execute("SELECT text FROM record WHERE id = ?", (call,))), "")


def calls_before(db: Store, session: str, seq: int) -> list[TimedCall]:
    """The last few, the newest first."""
    sql = f"""{_SELECT} FROM {_JOINED} WHERE r.session = ? AND r.seq < ? AND r.kind = 'call' AND NOT r.hidden
        ORDER BY r.seq DESC LIMIT 20"""
    return [TimedCall(*row) for row in db.execute(sql, (session, seq))]


def calls_during(db: Store, start: int, end: int) -> list[TimedCall]:
    """The calls that may have been running. One that was not seen to end counts for `LONGEST_CALL`."""
    sql = f"""{_SELECT} FROM session s CROSS JOIN record r ON r.session = s.id
        WHERE s.visible AND s.updated_at >= :start - :longest AND s.started_at <= :end
        AND r.seq >= (:start - :longest) * {SEQ_PER_MILLISECOND} AND r.at <= :end
        AND r.kind = 'call' AND NOT r.hidden AND r.status != 'denied'
        AND (r.status IN ('pending', 'unknown') OR r.ended_at IS NULL OR r.ended_at >= :start)"""
    values = {"start": start, "end": end, "longest": LONGEST_CALL}
    return [TimedCall(*row) for row in db.execute(sql, values)]


def calls_printing(db: Store, sha: str) -> list[TimedCall]:
    """The calls that printed this sha as that of a commit that they made."""
    return [
        call
        for call in _committing(db, "instr(r.commits, ?)", sha[:7])
        if sha.startswith(tuple(call.commits.split()))
    ]


def calls_committing_since(db: Store, since: int) -> list[TimedCall]:
    return _committing(db, "coalesce(r.ended_at, r.at) >= ?", since)


def git_calls_since(db: Store, folder: str, since: int) -> list[TimedCall]:
    """The commands that may have staged, committed or discarded work in a folder, as they ended."""
    words = ("add", "commit", "mv", *DISCARDING)
    sql = f"""{_SELECT} FROM record r INDEXED BY record_git CROSS JOIN session s ON s.id = r.session
        WHERE r.tool_kind = 'shell' AND instr(r.input, 'git ') AND r.at >= ?2 AND NOT r.hidden
        AND ({under("coalesce(r.cwd, s.cwd)", "?1")} OR instr(r.input, ?1))
        AND ({" OR ".join(f"instr(r.input, ' {word}')" for word in words)})
        ORDER BY coalesce(r.ended_at, r.at), r.seq"""
    return [TimedCall(*row) for row in db.execute(sql, (folder, since))]


def calls_holding(db: Store, stretch: Stretch, text: str = "") -> list[TimedCall]:
    """The commands that were run here, and whose input holds a text."""
    sql = f"""{_SELECT} FROM {_JOINED} WHERE r.session = ? AND r.seq >= ? AND r.seq < ? AND NOT r.hidden
        AND r.tool_kind = 'shell' AND r.status != 'denied' AND instr(coalesce(r.input, ''), ?) AND {OWN}
        ORDER BY r.seq"""
    return [TimedCall(*row) for row in db.execute(sql, (*stretch, text))]


def last_call_in(db: Store, stretch: Stretch) -> list[int]:
    sql = """SELECT id FROM record WHERE session = ? AND seq >= ? AND seq < ? AND kind = 'call' AND NOT hidden
        ORDER BY seq DESC LIMIT 1"""
    return [call for (call,) in db.execute(sql, stretch)]


def calls_in_folder_holding(db: Store, folder: str, text: str, sessions: int) -> list[TimedCall]:
    """As `calls_holding`, for the latest sessions that began in a folder."""
    sql = f"SELECT id FROM session WHERE {under('cwd', '?1')} ORDER BY updated_at DESC LIMIT ?2"
    ids = db.execute(sql, (folder, sessions)).fetchall()
    return [call for (session,) in ids for call in calls_holding(db, Stretch(session), text)]


def outputs_naming(db: Store, session: str, seq: int, name: str) -> list[Shown]:
    """What the session's last reads and commands that hold a file's name showed, before `seq`."""
    sql = """SELECT input, output FROM (
            SELECT id FROM record WHERE session = ?1 AND seq < ?2 ORDER BY seq DESC LIMIT 2000
        ) JOIN record USING (id)
        WHERE tool_kind IN ('read', 'shell') AND status = 'ok' AND instr(input, ?3) AND output IS NOT NULL"""
    return [Shown(*row) for row in db.execute(sql, (session, seq, name))]


def paths_touched_by(db: Store, calls: Iterable[int]) -> list[str]:
    sql = f"SELECT DISTINCT path FROM touch WHERE record {among('?')}"
    return [path for (path,) in db.execute(sql, (listed(calls),))]


def repository_of(db: Store, folder: str) -> str | None:
    """The main work tree that a folder belonged to when it was recorded."""
    sql = f"SELECT repo FROM tree WHERE {under('?1', 'root')} ORDER BY length(root) DESC LIMIT 1"
    return next((repo for (repo,) in db.execute(sql, (folder,))), None)


def _committing(db: Store, condition: str, value: str | int) -> list[TimedCall]:
    sql = f"""{_SELECT} FROM record r INDEXED BY record_commits CROSS JOIN session s ON s.id = r.session
        WHERE r.commits IS NOT NULL AND NOT r.hidden AND {condition} ORDER BY r.at"""
    return [TimedCall(*row) for row in db.execute(sql, (value,))]
