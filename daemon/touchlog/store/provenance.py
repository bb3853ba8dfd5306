"""The queries behind blame, commits, conflicts and observed touches. Times are in milliseconds."""

import json
from collections.abc import Iterable, Sequence

from touchlog.store.aliases import ancestors
from touchlog.store.connection import Row, Store, rows
from touchlog.store.selection import TOUCH_JOINS, Filters, scratch, under

_LISTED = "IN (SELECT value FROM json_each({}))"
_NAMED = "NOT r.hidden AND t.via != 'observed'"
_CALL = """r.session AS session_id, r.key, r.seq, r.tool, r.icon, r.status, r.at, r.ended_at, r.input,
    r.commits, coalesce(r.cwd, s.cwd) AS cwd, s.agent"""
# A record's `seq` is at least its time in microseconds, which lets `record_order` find recent ones.
_SEQ_PER_MILLISECOND = 1000
_LONGEST_CALL = 3_600_000


def changes_to(db: Store, names: Iterable[str], most: int) -> list[Row]:
    """The touches of a file under these names and the moves of folders above it, the newest first."""
    names = sorted(names)
    own, above = _LISTED.format(":names"), _LISTED.format(":above")
    sql = f"""SELECT t.id, t.path, t.op, t.from_path, t.confidence, t.diff, r.session AS session_id, r.seq,
            coalesce(t.at, s.updated_at, 0) AS at, coalesce(r.at, t.at, s.started_at, 0) AS started_at
        FROM (
            SELECT id FROM touch WHERE path {own}
            UNION SELECT id FROM touch INDEXED BY touch_moves
                WHERE op IN ('rename', 'delete') AND path {above}
            UNION SELECT id FROM touch WHERE from_path IS NOT NULL AND from_path {own}
        ) found CROSS JOIN touch t ON t.id = found.id {TOUCH_JOINS}
        WHERE {_NAMED} ORDER BY at DESC, r.seq DESC, t.id DESC LIMIT :most"""
    folders = [folder for name in names for folder in ancestors(name)]
    return rows(db, sql, {"names": json.dumps(names), "above": json.dumps(folders), "most": most})


def paths_below(db: Store, folder: str, most: int) -> list[str]:
    """Each path once. It leaps from one to the next, so the number of touches does not matter."""
    sql = """WITH RECURSIVE found (path) AS (
            SELECT ?1 || '/'
            UNION ALL SELECT (SELECT min(path) FROM touch WHERE path > found.path AND path < ?1 || '0')
            FROM found WHERE found.path IS NOT NULL LIMIT ?2
        ) SELECT path FROM found WHERE path > ?1 || '/'"""
    return [path for (path,) in db.execute(sql, (folder, most + 1))]


def project_around(db: Store, path: str) -> str | None:
    """The innermost folder above a path in which a session began."""
    sql = f"SELECT cwd FROM session WHERE cwd {_LISTED.format('?')} ORDER BY length(cwd) DESC LIMIT 1"
    return next((cwd for (cwd,) in db.execute(sql, (json.dumps(ancestors(path)),))), None)


def outputs_naming(db: Store, session: str, seq: int, name: str) -> list[str]:
    """What the session's last reads and commands that name a file showed, before `seq`."""
    sql = """SELECT output FROM (
            SELECT id FROM record WHERE session = ?1 AND seq < ?2 ORDER BY seq DESC LIMIT 2000
        ) JOIN record USING (id)
        WHERE icon IN ('file', 'terminal') AND status = 'ok' AND instr(input, ?3) AND output IS NOT NULL"""
    return [output for (output,) in db.execute(sql, (session, seq, name))]


def active_sessions(db: Store, since: int, most: int) -> list[Row]:
    sql = """SELECT id, agent, agent_session_id, coalesce(custom_title, title, first_prompt) AS title,
            parent AS parent_id, started_at
        FROM session WHERE visible AND updated_at >= ? ORDER BY updated_at DESC LIMIT ?"""
    return rows(db, sql, (since, most))


def sessions_matching(db: Store, sessions: Iterable[str], filters: Filters) -> set[str]:
    """Those that pass the filters on agent and repository."""
    where, values = Filters(filters.agent, filters.repo).where("s.started_at")
    sql = f"SELECT id FROM session s WHERE id {_LISTED.format(':ids')} AND {where}"
    return {session for (session,) in db.execute(sql, values | {"ids": json.dumps(list(sessions))})}


def origins_of(db: Store, session: str) -> tuple[str | None, str | None]:
    """The session's parent, and the session that it is a fork of."""
    sql = "SELECT parent, coalesce(forked_from, copy_of) FROM session WHERE id = ?"
    return db.execute(sql, (session,)).fetchone() or (None, None)


def changes_by(db: Store, sessions: Sequence[Row], names: Iterable[str] | None, most: int) -> list[Row]:
    """The sessions' touches among the newest `most`, the oldest first; with `names`, only those near them."""
    values = {
        "sessions": json.dumps([session["id"] for session in sessions]),
        "since": min(session["started_at"] or 0 for session in sessions),
        "most": most,
    }
    newest = "SELECT id, at FROM touch WHERE at >= :since"
    if names is not None:
        names = sorted(names)
        values["names"] = json.dumps(names)
        values["above"] = json.dumps([path for name in names for path in (name, *ancestors(name))])
        named = "SELECT t.id, t.at FROM json_each(:names) n CROSS JOIN touch t INDEXED BY touch_path ON"
        above = _LISTED.format(":above")
        newest = f"""{named} t.path = n.value AND t.at >= :since
            UNION {named} t.path > n.value || '/' AND t.path < n.value || '0' AND t.at >= :since
            UNION SELECT id, at FROM touch INDEXED BY touch_moves
                WHERE op IN ('rename', 'delete') AND path {above} AND at >= :since
            UNION SELECT id, at FROM touch INDEXED BY touch_from
                WHERE from_path IS NOT NULL AND from_path {above} AND at >= :since
            UNION SELECT t.id, t.at FROM json_each(:names) n CROSS JOIN touch t INDEXED BY touch_from
                ON t.from_path > n.value || '/' AND t.from_path < n.value || '0' AND t.at >= :since"""
    sql = f"""SELECT t.id, t.path, t.op, t.from_path, t.at, min(t.at, coalesce(r.at, t.at)) AS started_at,
            r.session AS session_id, r.seq, {scratch("t.path")} AS temporary
        FROM ({newest} ORDER BY 2 DESC LIMIT :most) found CROSS JOIN touch t ON t.id = found.id {TOUCH_JOINS}
        WHERE {_NAMED} AND +r.session {_LISTED.format(":sessions")} ORDER BY t.at, r.seq, t.id"""
    return rows(db, sql, values)


def recorded_commits(db: Store, since: int) -> list[Row]:
    """The calls that printed the sha of a commit that they made."""
    sql = """SELECT r.commits, coalesce(r.ended_at, r.at) AS at, coalesce(r.cwd, s.cwd) AS cwd
        FROM record r INDEXED BY record_commits CROSS JOIN session s ON s.id = r.session
        WHERE r.commits IS NOT NULL AND NOT r.hidden AND coalesce(r.ended_at, r.at) >= ?"""
    return rows(db, sql, (since,))


def calls_printing(db: Store, sha: str) -> list[Row]:
    sql = f"""SELECT {_CALL} FROM record r INDEXED BY record_commits
        CROSS JOIN session s ON s.id = r.session
        WHERE r.commits IS NOT NULL AND instr(r.commits, ?) AND NOT r.hidden ORDER BY r.at"""
    calls = rows(db, sql, (sha[:7],))
    return [call for call in calls if sha.startswith(tuple(call["commits"].split()))]


def call_of(db: Store, session: str, key: int) -> Row | None:
    sql = f"""SELECT {_CALL} FROM record r CROSS JOIN session s ON s.id = r.session
        WHERE r.key = ? AND r.session = ? AND NOT r.hidden"""
    return next(iter(rows(db, sql, (key, session))), None)


def calls_before(db: Store, session: str, seq: int) -> list[Row]:
    """The last few, the newest first."""
    sql = f"""SELECT {_CALL} FROM record r CROSS JOIN session s ON s.id = r.session
        WHERE r.session = ? AND r.seq < ? AND r.kind = 'call' AND NOT r.hidden ORDER BY r.seq DESC LIMIT 20"""
    return rows(db, sql, (session, seq))


def calls_during(db: Store, start: int, end: int) -> list[Row]:
    """The calls that may have been running. One that was not seen to end counts for `_LONGEST_CALL`."""
    sql = f"""SELECT {_CALL}, r.id FROM session s CROSS JOIN record r ON r.session = s.id
        WHERE s.visible AND s.updated_at >= :start - :longest AND s.started_at <= :end
        AND r.seq >= (:start - :longest) * {_SEQ_PER_MILLISECOND} AND r.at <= :end
        AND r.kind = 'call' AND NOT r.hidden AND r.status != 'denied'
        AND (r.status IN ('pending', 'unknown') OR r.ended_at IS NULL OR r.ended_at >= :start)"""
    return rows(db, sql, {"start": start, "end": end, "longest": _LONGEST_CALL})


def paths_touched_by(db: Store, calls: Iterable[int]) -> list[str]:
    sql = f"SELECT DISTINCT path FROM touch WHERE record {_LISTED.format('?')}"
    return [path for (path,) in db.execute(sql, (json.dumps(list(calls)),))]


def repository_of(db: Store, folder: str) -> str | None:
    """The main work tree that a folder belonged to when it was recorded."""
    sql = f"SELECT repo FROM tree WHERE {under('?1', 'root')} ORDER BY length(root) DESC LIMIT 1"
    return next((repo for (repo,) in db.execute(sql, (folder,))), None)


def model_after(db: Store, session: str, seq: int | None) -> str | None:
    """The model that answered a prompt. A session can change its model, and keeps only the last."""
    sql = """SELECT coalesce(
        (SELECT model FROM record WHERE session = ?1 AND seq >= ?2 AND kind = 'usage' ORDER BY seq LIMIT 1),
        (SELECT model FROM session WHERE id = ?1))"""
    model: str | None = db.execute(sql, (session, seq)).fetchone()[0]
    return model


def last_messages(db: Store, session: str, kinds: Sequence[str], most: int) -> list[Row]:
    """The oldest of them first."""
    sql = f"""SELECT at, text FROM messages WHERE session_id = ? AND kind {_LISTED.format("?")}
        ORDER BY seq DESC LIMIT ?"""
    return rows(db, sql, (session, json.dumps(list(kinds)), most))[::-1]


def files_changed_by(db: Store, sessions: Sequence[str], most: int) -> list[Row]:
    """One row per path, the last changed first. `observed` marks one that no call names."""
    sql = f"""SELECT path, count(*) AS changes, sum(added) AS added, sum(removed) AS removed, max(at) AS at,
            min(via = 'observed') AS observed
        FROM touches WHERE session_id {_LISTED.format("?")} GROUP BY path ORDER BY 5 DESC, path LIMIT ?"""
    found = rows(db, sql, (json.dumps(list(sessions)), most))
    return [row | {"observed": bool(row["observed"])} for row in found]
