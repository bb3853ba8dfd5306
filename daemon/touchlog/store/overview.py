"""Counts and sums over many sessions, for lists and charts. None of them reads a diff."""

import json
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from touchlog.model import Filters
from touchlog.store.connection import Store
from touchlog.store.selection import where, where_touch
from touchlog.store.sql import TOUCH_JOINS, among, iso, listed

_RECORDS = "session s CROSS JOIN record r ON r.session = s.id"
_TOUCHES = f"touch t {TOUCH_JOINS}"
_TOKENS = """coalesce(sum(r.input_tokens), 0), coalesce(sum(r.output_tokens), 0),
    coalesce(sum(r.cache_read_tokens + r.cache_write_tokens), 0)"""
_CHANGES = "count(t.id), count(DISTINCT t.path), coalesce(sum(t.added), 0), coalesce(sum(t.removed), 0)"


class Totals(NamedTuple):
    sessions: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    touches: int
    files: int
    added: int
    removed: int


class DailyPrompts(NamedTuple):
    day: str
    """In local time."""
    agent: str
    prompts: int


class TouchMark(NamedTuple):
    id: int
    session_id: str
    seq: int
    path: str
    op: str
    via: str
    confidence: str
    at: int
    """In milliseconds."""


class FileActivity(NamedTuple):
    """All the changes to one path. `folder`, `op`, `via` and `confidence` are those of the latest."""

    path: str
    touches: int
    added: int
    removed: int
    sessions: int
    folder: str | None
    op: str
    via: str
    confidence: str
    at: str | None
    agents: list[str]


def change_mark(db: Store) -> tuple[int | None, ...]:
    """A value that is cheap to ask for, and changes when a session gains a record or is forgotten."""
    sql = """SELECT (SELECT max(id) FROM record), (SELECT max(id) FROM touch), count(*), sum(updated_at)
        FROM session WHERE visible"""
    return tuple(db.execute(sql).fetchone())


def agents_seen(db: Store) -> list[str]:
    return [agent for (agent,) in db.execute("SELECT DISTINCT agent FROM session WHERE visible ORDER BY 1")]


def repositories_seen(db: Store, limit: int = 200) -> list[str]:
    """A folder for each, the most recently active first. A session outside a repository gives its own."""
    sql = """SELECT coalesce(
            (SELECT root FROM checkout WHERE repo = p.repo ORDER BY length(root) LIMIT 1), s.repo, s.cwd
        ) AS top FROM session s LEFT JOIN placement p ON p.session = s.id AND p.is_home
        WHERE s.visible AND top IS NOT NULL GROUP BY top ORDER BY max(s.updated_at) DESC LIMIT ?"""
    return [folder for (folder,) in db.execute(sql, (limit,))]


def session_totals(db: Store, session: str, temporary: bool) -> Totals:
    shown, values = where_touch(Filters(temporary=temporary))
    values["id"] = session
    tokens = f"SELECT {_TOKENS} FROM record r WHERE r.session = :id AND r.kind = 'usage' AND NOT r.hidden"
    changes = f"SELECT {_CHANGES} FROM {_RECORDS} CROSS JOIN touch t ON t.record = r.id WHERE s.id = :id"
    sums = [db.execute(sql, values).fetchone() for sql in (tokens, f"{changes} AND {shown}")]
    return Totals._make([1, *sums[0], *sums[1]])


def totals(db: Store, filters: Filters) -> Totals:
    """The sessions that meet the filters, and the tokens and changes that fall in the filters' time."""
    sessions, values = where(filters, "s.started_at", "s.updated_at")
    queries = (
        f"SELECT count(*) FROM session s WHERE s.visible AND {sessions}",
        f"""SELECT {_TOKENS} FROM {_RECORDS} WHERE s.visible AND {sessions}
            AND r.kind = 'usage' AND NOT r.hidden AND {where(filters, "r.at").sql}""",
        f"SELECT {_CHANGES} FROM {_TOUCHES} WHERE {where_touch(filters).sql}",
    )
    return Totals._make(value for sql in queries for value in db.execute(sql, values).fetchone())


def prompts_by_day(db: Store, filters: Filters) -> list[DailyPrompts]:
    """A subagent's task is nobody's prompt, and is left out."""
    condition, values = where(filters, "r.at")
    sql = f"""SELECT date(r.at / 1000, 'unixepoch', 'localtime') AS day, s.agent, count(*)
        FROM {_RECORDS} WHERE s.visible AND s.parent IS NULL AND r.starts_turn AND NOT r.hidden
        AND day IS NOT NULL AND {condition} GROUP BY day, s.agent ORDER BY day, s.agent"""
    return [DailyPrompts(*row) for row in db.execute(sql, values)]


def touch_marks(db: Store, sessions: Sequence[str], filters: Filters) -> list[TouchMark]:
    """The sessions' touches for a timeline, the oldest first."""
    condition, values = where_touch(filters)
    sql = f"""SELECT t.id, r.session, r.seq, t.path, t.op, t.via, t.confidence, t.at FROM {_TOUCHES}
        WHERE r.session {among(":sessions")} AND t.at IS NOT NULL AND {condition} ORDER BY t.at, t.id"""
    return [TouchMark(*row) for row in db.execute(sql, values | {"sessions": listed(sessions)})]


def changed_files(db: Store, part: str, filters: Filters) -> list[FileActivity]:
    """The files whose path holds `part`, in any case; the most recently changed first."""
    shown, values = where_touch(filters)
    # The page's paths are chosen first, so that only their touches are summed.
    sql = f"""SELECT t.path FROM {_TOUCHES} WHERE instr(lower(t.path), lower(:part)) AND {shown}
        ORDER BY t.at DESC, t.path"""
    paths: dict[str, None] = {}
    with closing(db.execute(sql, values | {"part": part})) as newest_first:
        for (path,) in newest_first:
            paths[path] = None
            if filters.limit and len(paths) == filters.offset + filters.limit:
                break
    sql = f"""SELECT t.path, count(t.id), coalesce(sum(t.added), 0), coalesce(sum(t.removed), 0),
            count(DISTINCT s.id), coalesce(s.repo, s.cwd), t.op, t.via, t.confidence, {iso("max(t.at)")},
            json_group_array(DISTINCT s.agent)
        FROM {_TOUCHES} WHERE t.path {among(":paths")} AND {shown}
        GROUP BY t.path ORDER BY max(t.at) DESC, t.path"""
    rows = db.execute(sql, values | {"paths": listed(list(paths)[filters.offset :])})
    return [FileActivity._make([*fields, sorted(json.loads(agents))]) for *fields, agents in rows]


def is_touched(db: Store, paths: Sequence[str]) -> bool:
    sql = f"SELECT 1 FROM {_TOUCHES} WHERE t.path {among('?')} AND NOT r.hidden"
    return db.execute(sql, (listed(paths),)).fetchone() is not None
