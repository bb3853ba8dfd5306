"""The changed files, each once, in whichever work trees and clones it was changed."""

import json
from collections import defaultdict
from typing import NamedTuple

from touchlog.model import FileId, Filters
from touchlog.store.connection import Store, last_id
from touchlog.store.reading.files import FileIds
from touchlog.store.reading.selection import where, where_touch
from touchlog.store.sql import TOUCH_JOINS, among, iso, listed

_FEW = 20_000  # touches; so many can all be read


class NamedFile(NamedTuple):
    """A file, with the path and the session of one change to it."""

    position: int
    session: str | None
    """None for a name that only git knows."""
    path: str
    id: FileId


class Activity(NamedTuple):
    """Some changes summed up. The fields from `session` on are those of the latest."""

    touches: int
    added: int
    removed: int
    sessions: int
    agents: list[str]
    is_certain: bool
    """Whether any of the changes is."""
    session: str
    op: str
    via: str
    confidence: str
    at: str | None


class _Latest(NamedTuple):
    position: int
    touch: int
    session: str
    path: str


def changed_files(db: Store, filters: Filters) -> list[NamedFile]:
    """The most recently changed first. A file comes again for each other path that it was changed under."""
    latest = sorted(_latest_touches(db, filters), reverse=True)
    ids = FileIds(db, {one.session for one in latest})
    files: dict[tuple[str, FileId], NamedFile] = {}
    for position, _, session, path in latest:
        file = ids.of(session, path)
        files.setdefault((path, file), NamedFile(position, session, path, file))
    return list(files.values())


def recorded_renames(db: Store) -> dict[FileId, list[NamedFile]]:
    """The new names that agents gave to each file, the oldest first."""
    sql = f"""SELECT t.position, s.id, t.path, t.from_path FROM touch t INDEXED BY touch_from {TOUCH_JOINS}
        WHERE t.from_path IS NOT NULL AND t.op = 'rename' AND NOT r.hidden ORDER BY t.position"""
    rows = db.execute(sql).fetchall()
    ids = FileIds(db, {session for _, session, *_ in rows})
    renames = defaultdict(list)
    for position, session, new, old in rows:
        renames[ids.of(session, old)].append(NamedFile(position, session, new, ids.of(session, new)))
    return renames


def activity_of(db: Store, touches: list[int]) -> Activity:
    """Given the ids of at least one touch, the newest first."""
    sql = f"""SELECT count(*), coalesce(sum(t.added), 0), coalesce(sum(t.removed), 0),
            count(DISTINCT s.id), json_group_array(DISTINCT s.agent),
            max(t.via != 'observed' AND t.confidence = 'confirmed')
        FROM touch t {TOUCH_JOINS} WHERE t.id {among("?")}"""
    *sums, agents, is_certain = db.execute(sql, (listed(touches),)).fetchone()
    sql = f"SELECT s.id, t.op, t.via, t.confidence, {iso('t.at')} FROM touch t {TOUCH_JOINS} WHERE t.id = ?"
    latest = db.execute(sql, touches[:1]).fetchone()
    return Activity._make([*sums, sorted(json.loads(agents)), bool(is_certain), *latest])


def _latest_touches(db: Store, filters: Filters) -> list[_Latest]:
    """One for each path and session or, among many touches, one for each path."""
    shown, values = where_touch(filters)
    sessions = where(filters._replace(since=None), "s.started_at").sql
    # A session's last change is never long after its last message.
    recent = "1" if filters.since is None else "s.updated_at >= :since - 86400000"
    touches = f"""session s CROSS JOIN record r ON r.session = s.id CROSS JOIN touch t ON t.record = r.id
        WHERE {sessions} AND {recent}"""
    count = f"SELECT count(*) FROM (SELECT 1 FROM {touches} LIMIT {_FEW})"
    if last_id(db, "touch") < _FEW or (filters.narrows and db.execute(count, values).fetchone()[0] < _FEW):
        sql = f"SELECT max(t.position), t.id, s.id, t.path FROM {touches} AND {shown} GROUP BY s.id, t.path"
    else:  # leap from path to path in the index
        sql = f"""WITH RECURSIVE paths (name) AS (
                SELECT min(path) FROM touch
                UNION ALL SELECT (SELECT min(path) FROM touch WHERE path > name)
                FROM paths WHERE name NOT NULL)
            SELECT newest.position, newest.id, (SELECT session FROM record WHERE id = newest.record), name
            FROM paths CROSS JOIN touch newest ON newest.id = (
                SELECT t.id FROM touch t INDEXED BY touch_path {TOUCH_JOINS} WHERE t.path = name AND {shown}
                ORDER BY t.position DESC LIMIT 1)"""
    return [_Latest(*row) for row in db.execute(sql, values)]
