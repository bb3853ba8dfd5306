"""The answer to `status`. It is put together outside the engine's thread, so it comes even if that hangs."""

import glob
import os
import time

from touchlog import __version__, locations
from touchlog.errors import StoreError
from touchlog.ingest.catalog import Catalog
from touchlog.ingest.engine import Engine
from touchlog.model import LIVE_FOR, Conflict, Filters, Json, Session, as_json
from touchlog.provenance.conflicts import find_conflicts
from touchlog.store.connection import reading
from touchlog.store.health import agent_health
from touchlog.store.sessions import recent_sessions
from touchlog.text import iso_time

STUCK_AFTER = 60
_MAX_LISTED = 100


def is_hung(engine: Engine) -> bool:
    heartbeat = engine.heartbeat
    return heartbeat is not None and time.monotonic() - heartbeat > STUCK_AFTER


def status_of(engine: Engine, started_at: float) -> Json:
    catalog, problems, now = engine.catalog, engine.problems.current(), time.time()
    stuck = next((f"cannot write to the store: {p.reason}" for p in problems if p.area == "store"), None)
    if is_hung(engine):
        stuck = f"nothing was read for {STUCK_AFTER} s; check for a hung disk, and restart the daemon"
    health: dict[str, Json] = {}
    live: list[Session] = []
    conflicts: list[Conflict] = []
    try:
        with reading() as db:
            health = {agent: as_json(agent_health(db, agent)) for agent in catalog.adapters}
            live = recent_sessions(db, Filters(since=int(now * 1000) - LIVE_FOR, limit=_MAX_LISTED))
            conflicts = find_conflicts(
                db, catalog.config.conflicts.window_minutes, Filters(limit=_MAX_LISTED)
            )
    except StoreError as error:
        stuck = stuck or str(error)
    sources, size = engine.backlog.sizes()
    return {
        "running": True,
        "healthy": stuck is None,
        "stuck": stuck,
        "version": __version__,
        "pid": os.getpid(),
        "started_at": iso_time(started_at * 1000),
        "uptime_seconds": round(now - started_at, 1),
        "store": str(locations.store_file()),
        "catching_up": bool(sources),
        "agents": [
            {"agent": agent, "folders": existing_places(catalog, agent), **facts}
            | {"backlog": sources[agent], "backlog_bytes": size[agent]}
            for agent, facts in health.items()
        ],
        "live_sessions": as_json(live),
        "conflicts": as_json(conflicts),
        "problems": [problem._asdict() for problem in problems[:_MAX_LISTED]],
    }


def existing_places(catalog: Catalog, agent: str) -> list[str]:
    places = [place for place in catalog.places if place.agent == agent]
    folders = [place.path for place in places if place.is_folder and os.path.isdir(place.path)]
    return folders + [
        path for place in places if not place.is_folder for path in sorted(glob.glob(place.path))
    ]
