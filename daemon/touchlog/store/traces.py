"""What sessions left behind that can tell which repository they worked in. Times are in milliseconds."""

from collections.abc import Iterable
from typing import NamedTuple

from touchlog.store.connection import Store
from touchlog.store.sql import among, listed, under

_TOUCHES = "record r CROSS JOIN touch t ON t.record = r.id"


class Visit(NamedTuple):
    """A session, as far as placing it needs to know it."""

    session: str
    cwd: str | None
    repo: str | None
    """The main work tree, if `cwd` lay in one when the session was recorded."""
    remote: str | None
    at: int
    """Of its last record."""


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
    last_touch: int


def visits(db: Store, sessions: Iterable[str]) -> list[Visit]:
    sql = f"SELECT id, cwd, repo, remote, coalesce(updated_at, 0) FROM session WHERE id {among('?')}"
    return [Visit(*row) for row in db.execute(sql, (listed(sessions),))]


def has_unseen_touches(db: Store) -> bool:
    return bool(db.execute("SELECT (SELECT max(id) FROM touch) > touch FROM placement_mark").fetchone()[0])


def unseen_folders(db: Store) -> Unseen:
    """The folders of this store's own sessions that have not been looked at."""
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM touch").fetchone()
    sql = """SELECT id, cwd FROM session s WHERE cwd IS NOT NULL AND owner = 1
            AND NOT EXISTS (SELECT 1 FROM placement WHERE session = s.id)
        UNION SELECT s.id, rtrim(rtrim(t.path, replace(t.path, '/', '')), '/') FROM touch t
            CROSS JOIN record r ON r.id = t.record CROSS JOIN session s ON s.id = r.session
            WHERE t.id > (SELECT touch FROM placement_mark) AND t.id <= ? AND r.source > 0"""
    folders: dict[str, set[str]] = {}
    for session, folder in db.execute(sql, (last,)):
        folders.setdefault(session, set()).add(folder or "/")
    return Unseen(folders, last)


def mark_seen(db: Store, unseen: Unseen) -> None:
    db.execute("UPDATE placement_mark SET touch = max(touch, ?)", (unseen.last_touch,))


def sessions_in(db: Store, folder: str) -> list[str]:
    """Those that began in the folder or below it, or changed a file there."""
    sql = f"""SELECT id FROM session WHERE {under("cwd", "?1")}
        UNION SELECT r.session FROM touch t CROSS JOIN record r ON r.id = t.record
            WHERE {under("t.path", "?1")}"""
    return [session for (session,) in db.execute(sql, (folder,))]


def writings_of(db: Store, session: str, most: int) -> list[Writing]:
    """The latest first, because they are the likeliest to have lasted."""
    sql = f"""SELECT t.path, t.op, coalesce(t.at, 0), substr(t.diff, 1, 20000) FROM {_TOUCHES}
        WHERE r.session = ? AND t.via != 'observed' ORDER BY r.seq DESC LIMIT ?"""
    return [Writing(*row) for row in db.execute(sql, (session, most))]


def git_outputs_of(db: Store, session: str, most: int) -> list[GitOutput]:
    """Of the commands that made commits or listed some."""
    sql = """SELECT coalesce(input, ''), coalesce(output, ''), coalesce(commits, '') FROM record
        WHERE session = ? AND tool_kind = 'shell'
        AND (commits IS NOT NULL OR instr(input, 'git log') OR instr(input, 'git rev-parse')) LIMIT ?"""
    return [GitOutput(*row) for row in db.execute(sql, (session, most))]


def recorded_work_trees(db: Store, main: str) -> list[str]:
    return [root for (root,) in db.execute("SELECT root FROM tree WHERE repo = ?", (main,))]
