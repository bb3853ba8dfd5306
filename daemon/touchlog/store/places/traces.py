"""What sessions left behind that can tell which repository they worked in. Times are in milliseconds."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.order import FIRST_SEQ, LAST_SEQ
from touchlog.store.sql import among, listed, under

_TOUCHES = "record r CROSS JOIN touch t ON t.record = r.id"
RECORDED_REMOTE = "iif(json_type(s.weights, '$.remote') IS NULL, NULL, s.remote)"
"""The remote that a session's own records name. One that `note_remotes` took from the disk has no weight."""


class Visit(NamedTuple):
    """A session, as far as placing it needs to know it."""

    session: str
    cwd: str | None
    repo: str | None
    """The main work tree, if `cwd` lay in one when the session was recorded."""
    remote: str | None
    """As its records name it."""
    at: int
    """Of its last record."""
    seqs: tuple[int, int] = (FIRST_SEQ, LAST_SEQ)
    """The first and the last of the records that count."""


class Writing(NamedTuple):
    path: str
    op: str
    at: int
    diff: str | None


class GitOutput(NamedTuple):
    command: str
    """The call's input, as JSON."""
    output: str
    made: str
    """The shas of the commits that it made."""


class Unseen(NamedTuple):
    folders: dict[str, set[str]]
    """By session: where it began, and the folders of the files that it changed."""
    changed: set[tuple[str, str]]
    """Each session with each folder in which it changed a file."""
    first_touch: int
    """0 if no touch has been looked at yet."""
    last_touch: int


def visits(db: Store, sessions: Iterable[str]) -> list[Visit]:
    sql = f"""SELECT id, cwd, repo, {RECORDED_REMOTE}, coalesce(updated_at, 0)
        FROM session s WHERE id {among("?")}"""
    return [Visit(*row) for row in db.execute(sql, (listed(sessions),))]


def earliest_start(db: Store, sessions: Iterable[str]) -> int:
    sql = f"SELECT coalesce(min(started_at), 0) FROM session WHERE id {among('?')}"
    return int(db.execute(sql, (listed(sessions),)).fetchone()[0])


def note_remotes(db: Store, remotes: dict[str, str]) -> None:
    """For those of these sessions whose records name none."""
    db.executemany("UPDATE session SET remote = ?2 WHERE id = ?1 AND remote IS NULL", remotes.items())


def has_unseen_touches(db: Store) -> bool:
    return bool(db.execute("SELECT (SELECT max(id) FROM touch) > touch FROM placement_mark").fetchone()[0])


def unseen_folders(db: Store) -> Unseen:
    """The folders of this store's own sessions that have not been looked at."""
    sql = "SELECT touch, (SELECT coalesce(max(id), 0) FROM touch) FROM placement_mark"
    mark, last = db.execute(sql).fetchone()
    changes = """FROM touch t CROSS JOIN record r ON r.id = t.record
        WHERE t.id > ?1 AND t.id <= ?2 AND r.source > 0"""
    sql = f"""SELECT r.session, {_folder_of("t.path")} {changes}
        UNION SELECT r.session, {_folder_of("t.from_path")} {changes} AND t.from_path IS NOT NULL"""
    changed = {(session, folder or "/") for session, folder in db.execute(sql, (mark, last))}
    sql = """SELECT id, cwd FROM session s WHERE cwd IS NOT NULL AND owner = 1
        AND (? OR NOT EXISTS (SELECT 1 FROM placement WHERE session = s.id))"""
    folders: dict[str, set[str]] = {}
    for session, folder in (*db.execute(sql, (last > mark == 0,)), *changed):
        folders.setdefault(session, set()).add(folder or "/")
    return Unseen(folders, changed, mark and mark + 1, last)


def _folder_of(path: str) -> str:
    return f"rtrim(rtrim({path}, replace({path}, '/', '')), '/')"


def mark_seen(db: Store, unseen: Unseen) -> None:
    db.execute("UPDATE placement_mark SET touch = max(touch, ?)", (unseen.last_touch,))


def sessions_in(db: Store, folder: str) -> list[str]:
    """Those that began in the folder or below it, or changed a file there."""
    sql = f"""SELECT id FROM session WHERE {under("cwd", "?1")}
        UNION SELECT r.session FROM touch t CROSS JOIN record r ON r.id = t.record
            WHERE {under("t.path", "?1")}"""
    return [session for (session,) in db.execute(sql, (folder,))]


def writings_of(db: Store, visit: Visit, most: int) -> list[Writing]:
    """The latest first, because they are the likeliest to have lasted."""
    sql = f"""SELECT t.path, t.op, coalesce(t.at, 0), substr(t.diff, 1, 20000) FROM {_TOUCHES}
        WHERE r.session = ? AND r.seq BETWEEN ? AND ? AND t.via != 'observed' ORDER BY r.seq DESC LIMIT ?"""
    return [Writing(*row) for row in db.execute(sql, (visit.session, *visit.seqs, most))]


def git_outputs_of(db: Store, visit: Visit, most: int) -> list[GitOutput]:
    """Of the commands that made commits or listed some."""
    sql = """SELECT coalesce(input, ''), coalesce(output, ''), coalesce(commits, '') FROM record
        WHERE session = ? AND seq BETWEEN ? AND ? AND tool_kind = 'shell'
        AND (commits IS NOT NULL OR instr(input, 'git log') OR instr(input, 'git rev-parse')) LIMIT ?"""
    return [GitOutput(*row) for row in db.execute(sql, (visit.session, *visit.seqs, most))]


def recorded_work_trees(db: Store, main: str) -> list[str]:
    return [root for (root,) in db.execute("SELECT root FROM tree WHERE repo = ?", (main,))]
