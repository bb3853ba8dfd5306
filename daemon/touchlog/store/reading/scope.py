"""Which sessions began in one project, and which of them is making a call."""

from collections.abc import Iterable

from touchlog.store.connection import Store
from touchlog.store.order import SEQ_PER_MILLISECOND
from touchlog.store.reading.sessions import main_session_of
from touchlog.store.sql import OWN, among, listed, under

_RECENT_CALLS = f"""FROM session s CROSS JOIN record r ON r.session = s.id
    WHERE s.visible AND s.updated_at >= :since AND r.seq >= :since * {SEQ_PER_MILLISECOND} AND r.kind = 'call'
    AND NOT r.hidden AND {OWN}"""


def sessions_at_home(db: Store, repo: str | None, folders: Iterable[str]) -> set[str]:
    """The main sessions that began in the repository or, if unplaced, in these folders of this machine."""
    at_home = f"""SELECT session FROM placement WHERE repo = :repo AND is_home
        UNION SELECT id FROM session s WHERE owner = 1 AND coalesce(repo, cwd) {among(":folders")}
        AND NOT EXISTS (SELECT 1 FROM placement WHERE session = s.id AND is_home
            AND (repo IS NOT NULL OR :repo IS NOT NULL))"""
    sql = f"""SELECT id FROM session s WHERE id IN ({at_home})
        AND NOT EXISTS (SELECT 1 FROM session WHERE id = s.parent AND visible)"""
    return {session for (session,) in db.execute(sql, {"repo": repo, "folders": listed(folders)})}


def sessions_identified_by(db: Store, ids: Iterable[str], since: int) -> set[str]:
    """This machine's sessions that their agents know by one of these ids, or that made a call with one."""
    sql = f"""SELECT id FROM session WHERE visible AND owner = 1 AND agent_session_id {among(":ids")}
        UNION SELECT s.id {_RECENT_CALLS} AND r.call_id {among(":ids")}"""
    return {session for (session,) in db.execute(sql, {"ids": listed(ids), "since": since})}


def waiting_calls(db: Store, since: int) -> list[tuple[str, str, str]]:
    """The session, the tool and the input of each call that has no result yet."""
    sql = f"SELECT s.id, r.tool, coalesce(r.input, '') {_RECENT_CALLS} AND r.status = 'pending'"
    return db.execute(sql, {"since": since}).fetchall()


def last_among(db: Store, sessions: Iterable[str]) -> list[str]:
    """The main session that was last active, if any. This machine's come first."""
    sql = f"""SELECT id FROM session WHERE visible AND id {among("?")}
        ORDER BY owner != 1, updated_at DESC LIMIT 1"""
    return [main_session_of(db, session).id for (session,) in db.execute(sql, (listed(sessions),))]


def repository_as_recorded(db: Store, session: str, path: str) -> str | None:
    """That in which a path lay for this session, maybe on another machine."""
    sql = f"""SELECT repo FROM placement WHERE session = :session AND reason != 'unknown'
        AND {under(":path", "folder")} ORDER BY length(folder) DESC LIMIT 1"""
    return next((repo for (repo,) in db.execute(sql, {"session": session, "path": path})), None)
