"""Counts and sums over many sessions, for the viewer's lists and charts. None of them reads a diff."""

import json
from collections.abc import Sequence
from contextlib import closing

from touchlog.store.aliases import ancestors
from touchlog.store.connection import Row, Store, rows
from touchlog.store.selection import TOUCH_JOINS, Filters, iso, wanted

_RECORDS = "session s CROSS JOIN record r ON r.session = s.id"
_TOUCHES = f"touch t {TOUCH_JOINS}"
_TOKENS = """coalesce(sum(r.input_tokens), 0) AS input_tokens,
    coalesce(sum(r.output_tokens), 0) AS output_tokens,
    coalesce(sum(r.cache_read_tokens + r.cache_write_tokens), 0) AS cached_tokens"""
_CHANGES = """count(t.id) AS touches, count(DISTINCT t.path) AS files,
    coalesce(sum(t.added), 0) AS added, coalesce(sum(t.removed), 0) AS removed"""


def change_mark(db: Store) -> tuple[int | None, ...]:
    """A value that is cheap to ask for, and changes when a session gains a record or is forgotten."""
    sql = """SELECT (SELECT max(id) FROM record), (SELECT max(id) FROM touch), count(*), sum(updated_at)
        FROM session WHERE visible"""
    return tuple(db.execute(sql).fetchone())


def agents_seen(db: Store) -> list[str]:
    return [agent for (agent,) in db.execute("SELECT DISTINCT agent FROM session WHERE visible ORDER BY 1")]


def repositories_seen(db: Store, limit: int = 200) -> list[str]:
    """The most recently active first. A session outside a repository gives its folder."""
    sql = """SELECT coalesce(repo, cwd) AS folder FROM session WHERE visible AND folder IS NOT NULL
        GROUP BY folder ORDER BY max(updated_at) DESC LIMIT ?"""
    return [folder for (folder,) in db.execute(sql, (limit,))]


def session_totals(db: Store, session: str, temporary: bool = False) -> Row:
    tokens = f"SELECT {_TOKENS} FROM record r WHERE r.session = ? AND r.kind = 'usage' AND NOT r.hidden"
    changes = f"""SELECT {_CHANGES} FROM {_RECORDS} CROSS JOIN touch t ON t.record = r.id
        WHERE s.id = ? AND NOT r.hidden AND {wanted(temporary)}"""
    return rows(db, tokens, (session,))[0] | rows(db, changes, (session,))[0]


def totals(db: Store, filters: Filters, temporary: bool = False) -> Row:
    """The sessions that meet the filters, and the tokens and changes that fall in the filters' time."""
    sessions, values = filters.where("s.started_at", "s.updated_at")
    queries = (
        f"SELECT count(*) AS sessions FROM session s WHERE s.visible AND {sessions}",
        f"""SELECT {_TOKENS} FROM {_RECORDS} WHERE s.visible AND {sessions}
            AND r.kind = 'usage' AND NOT r.hidden AND {filters.where("r.at")[0]}""",
        f"""SELECT {_CHANGES} FROM {_TOUCHES}
            WHERE NOT r.hidden AND {filters.where("t.at")[0]} AND {wanted(temporary)}""",
    )
    return {name: value for sql in queries for name, value in rows(db, sql, values)[0].items()}


def prompts_by_day(db: Store, filters: Filters) -> list[Row]:
    """`day` in local time, `agent` and `count`. A subagent's task is nobody's prompt, and is left out."""
    where, values = filters.where("r.at")
    sql = f"""SELECT date(r.at / 1000, 'unixepoch', 'localtime') AS day, s.agent, count(*) AS count
        FROM {_RECORDS} WHERE s.visible AND s.parent IS NULL AND r.starts_turn AND NOT r.hidden
        AND day IS NOT NULL AND {where} GROUP BY day, s.agent ORDER BY day, s.agent"""
    return rows(db, sql, values)


def touch_marks(db: Store, sessions: Sequence[str], filters: Filters, temporary: bool = False) -> list[Row]:
    """The sessions' touches for a timeline, oldest first, with `at` in milliseconds."""
    where, values = filters.where("t.at")
    sql = f"""SELECT t.id, r.session AS session_id, r.seq, t.path, t.op, t.via, t.confidence, t.at
        FROM {_TOUCHES} WHERE r.session IN (SELECT value FROM json_each(:sessions)) AND NOT r.hidden
        AND t.at IS NOT NULL AND {where} AND {wanted(temporary)} ORDER BY t.at, t.id"""
    return rows(db, sql, values | {"sessions": json.dumps(list(sessions))})


def changed_files(db: Store, part: str, filters: Filters, temporary: bool = False) -> list[Row]:
    """The files whose path holds `part`, in any case; the most recently changed first."""
    where, values = filters.where("t.at")
    shown = f"NOT r.hidden AND {where} AND {wanted(temporary)}"
    # The page's paths are chosen first, so that only their touches are summed.
    sql = f"""SELECT t.path FROM {_TOUCHES} WHERE instr(lower(t.path), lower(:part)) AND {shown}
        ORDER BY t.at DESC, t.path"""
    paths: dict[str, None] = {}
    with closing(db.execute(sql, values | {"part": part})) as newest_first:
        for (path,) in newest_first:
            paths[path] = None
            if filters.limit and len(paths) == filters.offset + filters.limit:
                break
    sql = f"""SELECT t.path, {_CHANGES}, count(DISTINCT s.id) AS sessions,
            json_group_array(DISTINCT s.agent) AS agents, coalesce(s.repo, s.cwd) AS folder, t.op,
            t.via, t.confidence, {iso("max(t.at)")} AS at
        FROM {_TOUCHES} WHERE t.path IN (SELECT value FROM json_each(:paths)) AND {shown}
        GROUP BY t.path ORDER BY max(t.at) DESC, t.path"""
    found = rows(db, sql, values | {"paths": json.dumps(list(paths)[filters.offset :])})
    return [file | {"agents": sorted(json.loads(file["agents"]))} for file in found]


def names_file(db: Store, real: str) -> bool:
    """Whether a touch names this very file, given its path without symlinks.

    The only symlinks that count are those that led to a project when its session was recorded. Any
    other may have been laid since, and a touch of a folder says nothing of what lies in it today.
    """
    sql = "SELECT root, real FROM tree WHERE real IN (SELECT value FROM json_each(?))"
    trees = db.execute(sql, (json.dumps(ancestors(real)),)).fetchall()
    names = [real, *(root + real.removeprefix(top) for root, top in trees)]
    sql = f"SELECT 1 FROM {_TOUCHES} WHERE t.path IN (SELECT value FROM json_each(?)) AND NOT r.hidden"
    return db.execute(sql, (json.dumps(names),)).fetchone() is not None
