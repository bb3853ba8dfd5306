"""Which rows a user means: sessions by an id's prefix, and any row by the filters that every list takes."""

import os
from typing import NamedTuple

from touchlog.errors import NotFoundError
from touchlog.model import Filters
from touchlog.store.connection import Store
from touchlog.store.sql import HOME, IS_MAIN, PROJECT, among, is_temporary, listed, under
from touchlog.text.plain import storable
from touchlog.trees import find_tree, is_absolute

Values = dict[str, str | int | None]

_MAX_LISTED = 5
_AT_HOME_IN = "s.id IN (SELECT session FROM placement WHERE is_home AND repo IN ({}))"
_IN_PROJECT = f"""s.id IN (WITH RECURSIVE family (id) AS (
    SELECT s.id FROM session s {HOME} WHERE {PROJECT} = :project AND s.visible AND {IS_MAIN}
    UNION SELECT s.id FROM session s JOIN family f ON s.parent = f.id) SELECT id FROM family)"""


class Condition(NamedTuple):
    sql: str
    values: Values
    """They include `limit` and `offset`."""


def where(filters: Filters, start: str, end: str | None = None) -> Condition:
    """For a query that calls the session `s`, given the columns that hold the row's time."""
    conditions = ["1"]
    values: Values = filters._asdict() | {"limit": filters.limit or -1}
    if filters.agent:
        conditions.append("s.agent = :agent")
    if filters.user:
        conditions.append("s.owner IN (SELECT id FROM owner WHERE user = :user)")
    if filters.machine:
        conditions.append("s.owner IN (SELECT id FROM owner WHERE machine = :machine)")
    if filters.is_local is not None:
        conditions.append("(s.owner = 1) = :is_local")
    if filters.project:
        conditions.append(_IN_PROJECT)
    if filters.repo:
        repository = _in_folder(filters.repo) if is_absolute(filters.repo) else _in_repository_named()
        conditions.append(repository.sql)
        values |= repository.values
    if filters.since is not None:
        conditions.append(f"{end or start} >= :since")
    if filters.until is not None:
        conditions.append(f"{start} < :until")
    return Condition(" AND ".join(conditions), values)


def where_touch(filters: Filters) -> Condition:
    """The touches that a list shows."""
    sql, values = where(filters, "t.at")
    if not filters.temporary:
        sql += f" AND NOT {is_temporary()}"
    return Condition(f"NOT r.hidden AND {sql}", values)


def _in_folder(folder: str) -> Condition:
    """A repository's top folder stands for all its folders, and any other for the sessions below it."""
    tree = find_tree(folder)
    real = os.path.realpath(folder) if folder.startswith("/") else folder
    is_top = tree is not None and tree.real == real
    repository = "SELECT repo FROM checkout WHERE root = :real"
    if not (tree and tree.git_dir and is_top):
        repository = "SELECT repo FROM placement WHERE folder = :repo AND repo IS NOT NULL"
        strangers = "0"
    else:
        strangers = f"""s.id IN (SELECT session FROM placement WHERE folder IN (:repo, :real, :main)
            AND reason != 'unknown' AND repo IS NOT ({repository}) AND EXISTS ({repository}))"""
    by_path = f"s.repo IN (:repo, :main) OR {under('s.cwd', ':repo')} OR {under('s.cwd', ':real')}"
    sql = f"({_AT_HOME_IN.format(repository)} OR (({by_path}) AND NOT {strangers}))"
    return Condition(sql, {"real": real, "main": tree.repo if tree and is_top else folder})


def _in_repository_named() -> Condition:
    def is_named(path: str) -> str:
        return f"substr({path}, -length(:repo) - 1) = '/' || :repo"

    repositories = f"""SELECT repo FROM placement WHERE {is_named("folder")}
        UNION SELECT repo FROM checkout WHERE {is_named("root")}
        UNION SELECT repo FROM repository_key WHERE {is_named("key")} OR :repo IN (key, repo)"""
    # A work tree that is gone often lay inside its repository's folder.
    inside = f"""EXISTS (SELECT 1 FROM (SELECT DISTINCT cwd FROM session WHERE {is_named("cwd")}) top
        WHERE s.repo IS NULL AND {under("s.cwd", "top.cwd")})"""
    sql = f"({is_named('coalesce(s.repo, s.cwd)')} OR {_AT_HOME_IN.format(repositories)} OR {inside})"
    return Condition(sql, {})


def sessions_named(db: Store, name: str, most: int) -> list[str]:
    """The newest session that has this id of either kind; failing that, those whose ids begin so."""
    sql = "SELECT id FROM session WHERE visible AND ({}) ORDER BY updated_at DESC, id LIMIT :most"
    values = {"name": name, "end": f"{name}\U0010ffff", "most": most}
    whole = db.execute(sql.format("id = :name OR agent_session_id = :name"), values).fetchall()[:1]
    prefix = "(id >= :name AND id < :end) OR (agent_session_id >= :name AND agent_session_id < :end)"
    return [session for (session,) in whole or db.execute(sql.format(prefix), values)]


def find_session_id(db: Store, name: str) -> str:
    """`name` is the beginning of touchlog's id or of the agent's own."""
    name = storable(name.strip())
    ids = sessions_named(db, name, _MAX_LISTED + 1) if name else []
    if len(ids) > 1:
        shown = ", ".join(ids[:_MAX_LISTED]) + (", …" if len(ids) > _MAX_LISTED else "")
        raise NotFoundError(f"{name!r} fits several sessions ({shown})", "give more of the id")
    if not ids:
        raise NotFoundError(f"no session begins with {name!r}", "`touchlog sessions` lists them")
    return ids[0]


def sessions_matching(db: Store, sessions: list[str], filters: Filters) -> set[str]:
    """Those that pass the filters on agent, repository, user and machine."""
    condition, values = where(filters._replace(since=None, until=None), "s.started_at")
    sql = f"SELECT id FROM session s WHERE id {among(':ids')} AND {condition}"
    return {session for (session,) in db.execute(sql, values | {"ids": listed(sessions)})}


def is_known_agent(db: Store, agent: str | None) -> bool:
    """Whether the store has a session of this agent, or of any."""
    condition, values = ("agent = ?", [agent]) if agent else ("1", [])
    return bool(db.execute(f"SELECT 1 FROM session WHERE visible AND {condition} LIMIT 1", values).fetchone())


def with_subagents(db: Store, sessions: list[str]) -> list[str]:
    """The sessions, their subagents, and theirs."""
    sql = """WITH RECURSIVE family (id) AS (
        SELECT value FROM json_each(?) UNION SELECT s.id FROM session s JOIN family f ON s.parent = f.id)
        SELECT id FROM family"""
    return [session for (session,) in db.execute(sql, (listed(sessions),))]
