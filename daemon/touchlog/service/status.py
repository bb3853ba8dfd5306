"""The answer to `status`. It is put together outside the engine's thread, so it comes even if that hangs."""

import os
import time
from collections import Counter

from touchlog import __version__
from touchlog.errors import StoreError, TouchlogError
from touchlog.ingest.engine import HUNG_AFTER, Engine
from touchlog.ingest.problems import Problem
from touchlog.model import LIVE_FOR, Conflict, Destroyed, Filters, Session
from touchlog.service import access
from touchlog.service.messages import AgentStatus, Status
from touchlog.settings import locations
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.health import agent_health
from touchlog.store.opening import reading
from touchlog.store.reading.sessions import main_session_of, recent_sessions
from touchlog.text.plain import counted, iso_time, safe, storable
from touchlog.trees import find_tree, work_tree_at

_MAX_LISTED = 100


def status_of(engine: Engine, started_at: float) -> Status:
    from touchlog.history.conflicts import active_since, find_conflicts  # which an idle daemon does without
    from touchlog.queries.journal import destroyed_since

    catalog, now = engine.catalog, time.time()
    problems, unread = engine.progress()
    stuck = _why_stuck(engine, problems)
    agents: list[AgentStatus] = []
    live: list[Session] = []
    conflicts: list[Conflict] = []
    destroyed: list[Destroyed] = []
    try:
        with reading() as db:
            for agent in catalog.agents:
                folders, health = catalog.existing_places(agent), agent_health(db, agent)
                agents.append(AgentStatus(agent, folders, health, unread.sources[agent], unread.bytes[agent]))
            live = _live_sessions(db)
            window = catalog.config.conflicts.window_minutes
            problems = access.check_projects(db) + problems
            conflicts = find_conflicts(db, window, Filters(limit=_MAX_LISTED))
            destroyed = destroyed_since(db, active_since(window, Filters()))[:_MAX_LISTED]
    except StoreError as error:
        stuck = stuck or error
    return Status(
        stuck=stuck,
        version=__version__,
        pid=os.getpid(),
        started_at=iso_time(started_at * 1000),
        uptime_seconds=round(now - started_at, 1),
        store=str(locations.store_file()),
        catching_up=bool(unread.sources),
        agents=agents,
        live_sessions=live,
        conflicts=conflicts,
        destroyed=destroyed,
        problems=problems[:_MAX_LISTED],
    )


def status_line(engine: Engine, folder: str) -> str:
    """What `status` says of the work tree around a folder, in a few words or none."""
    from touchlog.history.conflicts import find_conflicts

    if _why_stuck(engine, engine.progress().problems):
        return "touchlog stuck"
    if access.check_folders([folder]):
        return "touchlog has no access"
    top = storable(_top_of(folder))
    with reading() as db:
        live = {main_session_of(db, session.id) for session in _live_sessions(db)}
        agents = Counter(one.agent for one in live if one.cwd and _top_of(one.cwd) == top)
        window = engine.catalog.config.conflicts.window_minutes
        conflicts = find_conflicts(db, window, paths=[top]) if work_tree_at(folder) else []
    names = ", ".join(agent if count == 1 else f"{count} {agent}" for agent, count in sorted(agents.items()))
    parts = [f"{agents.total()} live ({names})"] if agents else []
    kinds = Counter("coming conflict" if conflict.is_coming else "conflict" for conflict in conflicts)
    return safe(", ".join(parts + [counted(kinds[kind], kind) for kind in sorted(kinds, key=len)]))


def _live_sessions(db: Store) -> list[Session]:
    since = now_ms() - LIVE_FOR
    return recent_sessions(db, Filters(since=since, limit=_MAX_LISTED, is_local=True))


def _top_of(folder: str) -> str:
    tree = find_tree(folder)
    return tree.real if tree else folder


def _why_stuck(engine: Engine, problems: list[Problem]) -> TouchlogError | None:
    if engine.is_hung:
        remedy = "check for a hung disk, and restart the daemon"
        return TouchlogError(f"nothing was read for {HUNG_AFTER} s", remedy)
    for problem in problems:
        if problem.area == "store":
            return StoreError(f"cannot write to the store: {problem.cause}", problem.remedy)
    return None
