"""Touches as a file's history reads them. Times are in milliseconds."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.reading.selection import Values
from touchlog.store.sql import OWN, TOUCH_JOINS, among, listed, scratch
from touchlog.trees import ancestors

_NAMED = "NOT r.hidden AND t.via != 'observed'"
_COLUMNS = """t.id, t.position, t.path, t.op, t.from_path, t.confidence, r.session, r.seq,
    coalesce(t.at, s.updated_at, 0), min(coalesce(r.at, t.at, s.started_at, 0), coalesce(t.at, 1e18)),
    r.id, max(-r.source, 0)"""
_BY_PATH = "SELECT t.id, t.at FROM json_each(:names) n CROSS JOIN touch t INDEXED BY touch_path ON"
_SINCE = "coalesce(t.at, 0) >= :since"
_NEAR = f"""{_BY_PATH} t.path = n.value AND {_SINCE}
    UNION {_BY_PATH} t.path > n.value || '/' AND t.path < n.value || '0' AND {_SINCE}
    UNION SELECT id, at FROM touch t INDEXED BY touch_moves
        WHERE op IN ('rename', 'delete') AND path {among(":above")} AND {_SINCE}
    UNION SELECT id, at FROM touch t INDEXED BY touch_from
        WHERE from_path IS NOT NULL AND from_path {among(":above")} AND {_SINCE}
    UNION SELECT t.id, t.at FROM json_each(:names) n CROSS JOIN touch t INDEXED BY touch_from
        ON t.from_path > n.value || '/' AND t.from_path < n.value || '0' AND {_SINCE}"""


class Change(NamedTuple):
    id: int
    """That of its touch. What leaves no touch, such as `chmod`, has minus the id of its call."""
    position: int
    path: str
    op: str
    from_path: str | None
    confidence: str
    session_id: str
    seq: int
    at: int
    started_at: int
    """When its call began."""
    call: int
    other_store: int = 0
    """The owner that gave it, if it was not recorded here. Its path then names no file of this machine."""
    diff: str | None = None
    via: str = "tool"
    temporary: bool = False
    from_disk: bool = False
    """The daemon saw it on the disk."""

    @property
    def order(self) -> tuple[int, int]:
        return self.position, self.id


class LastChange(NamedTuple):
    session: str
    other_store: int
    path: str
    repo: str
    relative_path: str
    op: str
    at: int
    started_at: int


def changes_by(db: Store, sessions: list[str], names: Iterable[str] | None, most: int) -> list[Change]:
    """The sessions' touches among this store's newest `most`, the oldest first and without their diffs.

    With `names`, only those of these files and folders, and the moves of folders above them.
    """
    first = f"SELECT min(coalesce(started_at, 0)) FROM session WHERE id {among('?')}"
    (since,) = db.execute(first, (listed(sessions),)).fetchone()
    values: Values = {"sessions": listed(sessions), "since": since, "most": most}
    newest = "SELECT id, at FROM touch WHERE at >= :since"
    if names is not None:
        newest, values = _NEAR, values | _near(names)
    sql = f"""SELECT {_COLUMNS}, NULL, t.via, {scratch("t.path")}
        FROM ({_newest_own(newest)}) found CROSS JOIN touch t ON t.id = found.id {TOUCH_JOINS}
        WHERE {_NAMED} AND +r.session {among(":sessions")} ORDER BY t.position, t.id"""
    return [Change(*row) for row in db.execute(sql, values)]


def changes_near(db: Store, paths: Iterable[str], most: int) -> list[Change]:
    """The newest `most` touches of these files and folders, or of folders above them. The oldest first."""
    sql = f"""SELECT {_COLUMNS}, t.diff, t.via, 0, t.from_disk
        FROM ({_NEAR} ORDER BY 2 DESC LIMIT :most) found CROSS JOIN touch t ON t.id = found.id {TOUCH_JOINS}
        WHERE {_NAMED} ORDER BY t.position, t.id"""
    return [Change(*row) for row in db.execute(sql, _near(paths) | {"since": 0, "most": most})]


def changes_among(db: Store, touches: Iterable[int]) -> list[Change]:
    """The oldest first."""
    sql = f"""SELECT {_COLUMNS}, t.diff, t.via, 0, t.from_disk FROM touch t {TOUCH_JOINS}
        WHERE t.id {among("?")} AND NOT r.hidden ORDER BY t.position, t.id"""
    return [Change(*row) for row in db.execute(sql, (listed(touches),))]


def last_changes(db: Store, sessions: list[str], file_names: set[str]) -> list[LastChange]:
    """Each session's last change to each file that has one of these names and lies in a repository."""
    sql = f"""SELECT t.id, t.path, max(t.position) FROM record r CROSS JOIN touch t ON t.record = r.id
        WHERE r.session {among("?")} AND {_NAMED} GROUP BY r.session, t.path"""
    rows = db.execute(sql, (listed(sessions),))
    ids = [touch for touch, path, _ in rows if path.rpartition("/")[2] in file_names]
    sql = f"""SELECT r.session, max(-r.source, 0), t.path, v.repo_id, v.relative_path, t.op,
            coalesce(t.at, s.updated_at, 0), coalesce(r.at, t.at, 0)
        FROM touch t {TOUCH_JOINS} CROSS JOIN touches v ON v.id = t.id
        WHERE t.id {among("?")} AND v.repo_id IS NOT NULL ORDER BY t.position DESC"""
    return [LastChange(*row) for row in db.execute(sql, (listed(ids),))]


def _newest_own(touches: str) -> str:
    """Of a query for ids and times. A team's touches must not crowd this store's own out of the limit."""
    most = "iif((SELECT max(id) FROM owner) > 1, -1, :most)"
    return f"""SELECT n.id FROM ({touches} ORDER BY 2 DESC LIMIT {most}) n
        CROSS JOIN touch t ON t.id = n.id CROSS JOIN record r ON r.id = t.record WHERE {OWN} LIMIT :most"""


def _near(paths: Iterable[str]) -> Values:
    names = sorted(paths)
    return {
        "names": listed(names),
        "above": listed({path for name in names for path in (name, *ancestors(name))}),
    }


def removed_by(db: Store, change: Change, most: int) -> list[int]:
    """The touches by which a change's session removed files, those nearest to it first."""
    sql = """SELECT t.id FROM record r CROSS JOIN touch t ON t.record = r.id
        WHERE r.session = ? AND r.kind = 'call' AND t.op = 'delete' ORDER BY abs(r.seq - ?) LIMIT ?"""
    return [touch for (touch,) in db.execute(sql, (change.session_id, change.seq, most))]


def paths_between(db: Store, low: str, high: str, most: int = -1) -> list[str]:
    """Each path once. It leaps from one to the next, so the number of touches does not matter."""
    sql = """WITH RECURSIVE found (path) AS (
            SELECT min(path) FROM touch WHERE path > ?1 AND path < ?2
            UNION ALL SELECT (SELECT min(path) FROM touch WHERE path > found.path AND path < ?2)
            FROM found WHERE found.path IS NOT NULL LIMIT ?3
        ) SELECT path FROM found WHERE path IS NOT NULL"""
    return [path for (path,) in db.execute(sql, (low, high, most))]


def only_edited(db: Store, paths: Iterable[str]) -> set[str]:
    """Those of which no record gives more than a replaced part: no whole text, and no other name."""
    sql = """SELECT value FROM json_each(?) n WHERE NOT EXISTS (SELECT 1 FROM touch WHERE from_path = n.value)
        AND NOT EXISTS (SELECT 1 FROM touch INDEXED BY touch_path WHERE path = n.value
            AND (op != 'modify' OR edits_hash IS NULL OR coalesce(before_hash, after_hash) IS NOT NULL))"""
    return {path for (path,) in db.execute(sql, (listed(paths),))}


def project_around(db: Store, path: str) -> str | None:
    """The innermost folder above a path in which a session began."""
    sql = f"SELECT cwd FROM session WHERE cwd {among('?')} ORDER BY length(cwd) DESC LIMIT 1"
    return next((cwd for (cwd,) in db.execute(sql, (listed(ancestors(path)),))), None)
