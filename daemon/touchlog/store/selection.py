"""Which sessions a user means: by an id's prefix, or by the filters that every list takes."""

import json
import os
from typing import Any, NamedTuple

from touchlog.errors import NotFoundError
from touchlog.store.connection import Row, Store, rows
from touchlog.text import storable
from touchlog.worktrees import find_tree

TOUCH_JOINS = "CROSS JOIN record r ON r.id = t.record CROSS JOIN session s ON s.id = r.session"
"""From a touch `t` to its call `r` and its session `s`."""

_TEMPORARY = ("/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/tmp", "/private/var/folders")


class Filters(NamedTuple):
    agent: str | None = None
    repo: str | None = None
    """An absolute folder, or the last part of a repository's path."""
    since: int | None = None
    until: int | None = None
    """Both in milliseconds since the epoch; `until` is not included."""
    limit: int | None = None
    offset: int = 0

    def where(self, start: str, end: str | None = None) -> tuple[str, dict[str, Any]]:
        """SQL and its values, for a query that calls the session `s`, given the row's time columns."""
        conditions, values = ["1"], self._asdict() | {"limit": self.limit or -1}
        if self.agent:
            conditions.append("s.agent = :agent")
        if self.repo and self.repo.startswith("/"):
            tree = find_tree(self.repo)
            values["real"] = os.path.realpath(self.repo)
            values["main"] = tree.repo if tree and tree.real == values["real"] else self.repo
            folders = f"{under('s.cwd', ':repo')} OR {under('s.cwd', ':real')}"
            conditions.append(f"(s.repo IN (:repo, :main) OR {folders})")
        elif self.repo:
            conditions.append("substr(coalesce(s.repo, s.cwd), -length(:repo) - 1) = '/' || :repo")
        if self.since is not None:
            conditions.append(f"{end or start} >= :since")
        if self.until is not None:
            conditions.append(f"{start} < :until")
        return " AND ".join(conditions), values


def iso(milliseconds: str) -> str:
    """SQL for a time as the views write it."""
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', {milliseconds} / 1000.0, 'unixepoch')"


def under(path: str, folder: str) -> str:
    """SQL for a path that is the folder or lies below it. `0` is the character after `/`."""
    top = f"rtrim({folder}, '/')"
    return f"({path} = {folder} OR ({path} >= {top} || '/' AND {path} < {top} || '0'))"


def scratch(path: str) -> str:
    """SQL for a path in a temporary folder, outside the project of the session `s`."""
    folders = {*_TEMPORARY, os.path.normpath(os.environ.get("TMPDIR") or "/tmp").replace("'", "''")} - {"/"}
    temporary = " OR ".join(f"instr({path}, '{folder}/') = 1" for folder in sorted(folders))
    own = " OR ".join(f"coalesce(instr({path}, s.{name} || '/') = 1, 0)" for name in ("cwd", "repo"))
    return f"(({temporary}) AND NOT ({own}))"


def wanted(temporary: bool) -> str:
    """SQL for the touches `t` that a list shows. A file that was moved out of the project is shown."""
    return "1" if temporary else f"NOT ({scratch('t.path')} AND {scratch('coalesce(t.from_path, t.path)')})"


def find_session(db: Store, name: str) -> Row:
    """Return the row of `sessions` that a prefix of either id names. A shared full id gives the newest."""
    name = storable(name.strip())
    prefix = "(id >= :name AND id < :end) OR (agent_session_id >= :name AND agent_session_id < :end)"
    for condition in ("id = :name OR agent_session_id = :name", prefix) if name else ():
        sql = f"SELECT id FROM session WHERE visible AND ({condition}) ORDER BY updated_at DESC, id LIMIT 6"
        ids = [found for (found,) in db.execute(sql, {"name": name, "end": f"{name}\U0010ffff"})]
        if len(ids) > 1 and condition == prefix:
            listed = ", ".join(ids[:5]) + (", …" if len(ids) > 5 else "")
            raise NotFoundError(f"{name!r} fits several sessions ({listed})", "give more of the id")
        if ids:
            return session_row(db, ids[0]) or {}
    raise NotFoundError(f"no session begins with {name!r}", "`touchlog sessions` lists them")


def is_known_agent(db: Store, agent: str | None) -> bool:
    """Whether the store has a session of this agent, or of any."""
    condition, values = ("agent = ?", [agent]) if agent else ("1", [])
    return bool(db.execute(f"SELECT 1 FROM session WHERE visible AND {condition} LIMIT 1", values).fetchone())


def session_row(db: Store, session: str | None) -> Row | None:
    for row in rows(db, "SELECT * FROM sessions WHERE id = ?", (session,)):
        return row | {"transcript_gone": bool(row["transcript_gone"])}
    return None


def with_subagents(db: Store, sessions: list[str]) -> list[str]:
    """The sessions, their subagents, and theirs."""
    sql = """WITH RECURSIVE family (id) AS (
        SELECT value FROM json_each(?) UNION SELECT s.id FROM session s JOIN family f ON s.parent = f.id)
        SELECT id FROM family"""
    return [session for (session,) in db.execute(sql, (json.dumps(sessions),))]


def choose_to_forget(
    db: Store, session: str | None, project: str | None, before: int | None
) -> dict[str, Any]:
    """What `forget` would remove: the sessions that meet all the conditions, with their subagents."""
    if not session and not project and before is None:
        raise NotFoundError("nothing is named to forget", "give a session, a project or a time")
    where, values = Filters(repo=project, until=before).where("s.updated_at")
    if session:
        where, values["id"] = f"{where} AND s.id = :id", find_session(db, session)["id"]
    ids = [found for (found,) in db.execute(f"SELECT id FROM session s WHERE {where}", values)]
    if session or project:
        ids = with_subagents(db, ids)
    elif ids:  # a session and its subagents are as young as the youngest of them
        sql = """WITH RECURSIVE young (id) AS (SELECT id FROM session WHERE visible AND updated_at >= ?
            UNION SELECT s.parent FROM session s JOIN young USING (id) WHERE s.parent IS NOT NULL)
            SELECT id FROM young"""
        spared = set(with_subagents(db, [young for (young,) in db.execute(sql, (before,))]))
        ids = [old for old in ids if old not in spared]
    chosen, parameters = "(SELECT value FROM json_each(?))", (json.dumps(ids),)
    sql = f"SELECT * FROM sessions WHERE id IN {chosen}"
    return {
        "ids": ids,
        "sessions": rows(db, f"{sql} ORDER BY updated_at DESC", parameters),
        "touches": db.execute(
            f"SELECT count(*) FROM touches WHERE session_id IN {chosen}", parameters
        ).fetchone()[0],
    }
