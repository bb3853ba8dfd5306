"""What reports and lists need to know of many sessions at once: where each belongs, and to whom."""

from typing import NamedTuple

from touchlog.model import Filters
from touchlog.store.connection import Store
from touchlog.store.reading.selection import where
from touchlog.store.sql import HOME, IS_MAIN, PROJECT


class SessionFacts(NamedTuple):
    id: str
    agent: str
    parent: str | None
    project: str | None
    """The id of its repository or, where that is not known, its top folder."""
    branch: str | None
    model: str | None
    user: str
    machine: str


class ProjectFolder(NamedTuple):
    project: str
    folder: str
    """A work tree on this machine if one is known, else the shortest folder that was recorded."""
    is_repository: bool


def facts_of_sessions(db: Store, filters: Filters) -> dict[str, SessionFacts]:
    """Of those that pass the filters on agent and repository, by their ids."""
    condition, values = where(filters._replace(since=None, until=None), "s.started_at")
    sql = f"""SELECT s.id, s.agent, s.parent, {PROJECT}, s.branch, s.model, o.user, o.machine
        FROM session s JOIN owner o ON o.id = s.owner {HOME} WHERE s.visible AND {condition}"""
    return {row[0]: SessionFacts(*row) for row in db.execute(sql, values)}


def project_folders(db: Store) -> list[ProjectFolder]:
    """The most recently active first. A subagent belongs to its main session's."""
    sql = f"""SELECT {PROJECT} AS project, coalesce(
            (SELECT root FROM checkout WHERE repo = p.repo ORDER BY length(root) LIMIT 1),
            min(iif(p.repo IS NULL, {PROJECT}, p.folder))
        ), p.repo IS NOT NULL FROM session s {HOME}
        WHERE s.visible AND {IS_MAIN} AND project IS NOT NULL
        GROUP BY project ORDER BY max(s.updated_at) DESC"""
    return [ProjectFolder(*row) for row in db.execute(sql)]


def worked_in_checkouts(db: Store) -> list[str]:
    """The roots of work trees. One that a session began in comes before other clones of its repository."""
    sql = """SELECT c.root FROM checkout c JOIN placement p ON p.repo = c.repo
        JOIN session s ON s.id = p.session WHERE s.visible
        GROUP BY c.root ORDER BY max(s.updated_at) DESC, max(iif(p.folder = c.root, s.updated_at, 0)) DESC"""
    return [root for (root,) in db.execute(sql)]


def first_activity_in(db: Store, repo: str) -> int | None:
    """When the first session that worked in the repository began, in milliseconds."""
    sql = """SELECT min(coalesce(s.started_at, 0)) FROM placement p JOIN session s ON s.id = p.session
        WHERE p.repo = ? AND s.visible"""
    moment: int | None = db.execute(sql, (repo,)).fetchone()[0]
    return moment
