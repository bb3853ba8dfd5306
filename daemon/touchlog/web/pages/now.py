"""Now: who is at work, on which files, and where they collide."""

from starlette.requests import Request
from starlette.responses import Response

from touchlog.history.conflicts import active_since
from touchlog.model import LIVE_FOR, Conflict, Destroyed, Filters
from touchlog.queries.conflicts import conflicts as find_conflicts
from touchlog.queries.conflicts import notices as find_notices
from touchlog.queries.conflicts import window_minutes
from touchlog.queries.journal import destroyed_since
from touchlog.queries.projects import project_of, projects
from touchlog.queries.session_sums import sums_of
from touchlog.queries.sessions import list_sessions
from touchlog.queries.touches import latest_changes
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.reading.entries import last_entry
from touchlog.store.reading.sessions import sessions_by_id
from touchlog.web import params
from touchlog.web.live import daemon_listens
from touchlog.web.reading import reading
from touchlog.web.responses import page
from touchlog.web.timeline import SPANS, timeline
from touchlog_adapters import ConfigError

_MAX_LIVE = 12
_MAX_NOTICES = 8
_MAX_TOUCHES = 30


def now(request: Request) -> Response:
    moment, temporary = now_ms(), params.flag(request, "all")
    span = params.choice(request, "span", SPANS)
    is_recording = daemon_listens()
    with reading() as db:
        live, more_live = list_sessions(db, Filters(since=moment - LIVE_FOR, limit=_MAX_LIVE))
        # By their start, because cards that changed places with every record could not be followed.
        shown = sorted(live, key=lambda session: session.started_at or "")
        shown = shown or list_sessions(db, Filters(limit=3)).items
        conflicts, destroyed, problem = _troubles(db)
        touches = latest_changes(db, Filters(limit=_MAX_TOUCHES, temporary=temporary)).items
        named = {touch.session_id for touch in touches}
        named |= {session.id for conflict in conflicts for session in conflict.sessions}
        return page(
            request,
            "now.html",
            is_live=bool(live) and is_recording,
            is_recording=is_recording,
            more_live=more_live,
            sessions=shown,
            sums={session.id: sums_of(db, session, Filters(temporary=temporary)) for session in shown},
            projects=projects(db),
            project_keys={session.id: project_of(db, session) for session in shown},
            last_entries={session.id: last_entry(db, session.id) for session in shown},
            conflicts=conflicts,
            destroyed=destroyed,
            notices=[] if problem else find_notices(db, Filters(limit=_MAX_NOTICES)).items,
            problem=problem,
            touches=touches,
            folders={session.id: session.cwd for session in sessions_by_id(db, named)},
            timeline=timeline(db, moment, span, conflicts, temporary),
            spans=SPANS,
        )


def _troubles(db: Store) -> tuple[list[Conflict], list[Destroyed], str | None]:
    """A faulty config.yaml costs the page only these."""
    try:
        destroyed = destroyed_since(db, active_since(window_minutes(), Filters()))
        return find_conflicts(db, Filters()).items, destroyed, None
    except ConfigError as error:
        return [], [], str(error)
