"""Now: who is at work, on which files, and where they collide."""

import time

from starlette.requests import Request
from starlette.responses import Response

from touchlog.config import load_config
from touchlog.provenance.conflicts import find_conflicts
from touchlog.store.connection import Row, Store, reading
from touchlog.store.entries import last_entry
from touchlog.store.overview import session_totals
from touchlog.store.selection import Filters, session_row
from touchlog.store.sessions import LIVE_FOR, list_sessions
from touchlog.store.touches import recent_touches
from touchlog.web import params
from touchlog.web.responses import page
from touchlog.web.timeline import SPANS, timeline
from touchlog_adapters import ConfigError

_MAX_LIVE = 12
_MAX_TOUCHES = 30


def now(request: Request) -> Response:
    moment, temporary = int(time.time() * 1000), params.flag(request, "all")
    span = params.choice(request, "span", SPANS)
    with reading() as db:
        live = list_sessions(db, Filters(since=moment - LIVE_FOR, limit=_MAX_LIVE + 1))
        # By their start, because cards that changed places with every record could not be followed.
        shown = sorted(live[:_MAX_LIVE], key=lambda session: session["started_at"] or "")
        shown = shown or list_sessions(db, Filters(limit=3))
        conflicts, problem = _conflicts(db)
        touches = recent_touches(db, Filters(limit=_MAX_TOUCHES), temporary)
        named = {touch["session_id"] for touch in touches}
        named |= {session["id"] for conflict in conflicts for session in conflict["sessions"]}
        return page(
            request,
            "now.html",
            is_live=bool(live),
            more_live=len(live) > _MAX_LIVE,
            sessions=[
                row | session_totals(db, row["id"], temporary) | {"last": last_entry(db, row["id"])}
                for row in shown
            ],
            conflicts=conflicts,
            problem=problem,
            touches=touches,
            folders={session: (session_row(db, session) or {}).get("cwd") for session in named},
            timeline=timeline(db, moment, span, conflicts, temporary),
            spans=SPANS,
        )


def _conflicts(db: Store) -> tuple[list[Row], str | None]:
    """A faulty config.yaml costs the page only its conflicts."""
    try:
        return find_conflicts(db, load_config().conflicts.window_minutes), None
    except ConfigError as error:
        return [], str(error)
