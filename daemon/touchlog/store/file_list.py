"""The changed files, each once, in whichever work trees and clones it was changed."""

from collections import defaultdict
from typing import NamedTuple

from touchlog.model import FileId, Filters
from touchlog.store.connection import Store, last_id
from touchlog.store.files import FileIds
from touchlog.store.selection import where, where_touch
from touchlog.store.sql import TOUCH_JOINS, among, iso, listed
from touchlog.terms import folded

_FEW = 20_000  # touches; so many can all be read


class FileActivity(NamedTuple):
    """All the changes to one file. The fields from `path` on are those of the latest."""

    file: FileId
    touches: int
    added: int
    removed: int
    sessions: int
    agents: list[str]
    is_certain: bool
    """Whether any of the changes is."""
    path: str
    session: str
    folder: str | None
    op: str
    via: str
    confidence: str
    at: str | None


class _Latest(NamedTuple):
    position: int
    touch: int
    session: str
    path: str


def changed_files(db: Store, part: str, filters: Filters) -> list[FileActivity]:
    """Those with a path that holds `part`, in any case; the most recently changed first."""
    latest = sorted(_latest_touches(db, filters), reverse=True)
    ids = FileIds(db, {one.session for one in latest})
    names: dict[FileId, list[_Latest]] = defaultdict(list)
    for one in latest:
        names[ids.of(one.session, one.path)].append(one)
    wanted = folded(part.replace("\\", "/"))
    files = [file for file, some in names.items() if any(wanted in folded(one.path) for one in some)]
    return _summed(
        db, {file: names[file] for file in files[filters.offset :][: filters.limit or None]}, filters
    )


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


def _summed(db: Store, files: dict[FileId, list[_Latest]], filters: Filters) -> list[FileActivity]:
    shown, values = where_touch(filters)
    paths = {one.path for some in files.values() for one in some}
    # Through their ids, the touches are read in the order in which they lie in the file.
    sql = f"""SELECT s.id, t.path, s.agent, t.added, t.removed,
            t.via != 'observed' AND t.confidence = 'confirmed'
        FROM touch t {TOUCH_JOINS}
        WHERE t.id IN (SELECT id FROM touch WHERE path {among(":paths")}) AND {shown}"""
    rows = db.execute(sql, values | {"paths": listed(paths)}).fetchall()
    ids = FileIds(db, {session for session, *_ in rows})
    touches = defaultdict(list)
    for row in rows:
        touches[ids.of(row[0], row[1])].append(row)
    sql = f"""SELECT t.path, s.id, coalesce(s.repo, s.cwd), t.op, t.via, t.confidence, {iso("t.at")}
        FROM touch t {TOUCH_JOINS} WHERE t.id = ?"""
    found = []
    for file, (newest, *_) in files.items():
        sessions, _, agents, added, removed, certain = zip(*touches[file], strict=True)
        sums = (len(sessions), sum(filter(None, added)), sum(filter(None, removed)), len(set(sessions)))
        last = db.execute(sql, (newest.touch,)).fetchone()
        found.append(FileActivity._make([file, *sums, sorted(set(agents)), any(certain), *last]))
    return found
