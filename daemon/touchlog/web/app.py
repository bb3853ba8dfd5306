"""The viewer's routes, and how errors become answers. `Guard` stands in front of all of it."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from touchlog.errors import InputError, NotFoundError, TouchlogError
from touchlog.web import api, live
from touchlog.web.pages import dirty, files, now, report, session, sessions
from touchlog.web.responses import error_response
from touchlog.web.templating import STATIC

ROUTES = [
    Route("/", now.now),
    Route("/sessions", sessions.sessions),
    Route("/sessions/{id}", session.conversation),
    Route("/sessions/{id}/changes", session.changes),
    Route("/sessions/{id}/export", session.export),
    Route("/report", report.report),
    Route("/dirty", dirty.uncommitted),
    Route("/files", files.files),
    Route("/file", files.history),
    Route("/versions", files.versions),
    Route("/blame", files.blame),
    Route("/touches/{id}", files.touch),
    Route("/api/sessions", api.sessions),
    Route("/api/sessions/{id:path}", api.session),
    Route("/api/touches", api.touches),
    Route("/api/conflicts", api.conflicts),
    Route("/api/notices", api.notices),
    Route("/api/check", api.check),
    Route("/api/search", api.search),
    Route("/api/report", api.report),
    Route("/api/blame", api.blame),
    Route("/api/dirty", api.dirty),
    Route("/api/commit", api.commit),
    Route("/api/repos", api.repos),
    Route("/api/status", api.status),
    Route("/api/config/cli-adapter", api.cli_adapter),
    Route("/api/events", live.events),
]
_MESSAGES = {404: "there is nothing at this address", 405: "the viewer only reads; use GET"}


def create_app(is_stopping: Callable[[], bool]) -> Starlette:
    """Streams of events never end by themselves, so they ask `is_stopping`."""
    app = Starlette(
        routes=[*ROUTES, Mount("/static", StaticFiles(directory=STATIC))],
        exception_handlers=dict.fromkeys((HTTPException, TouchlogError, Exception), _failed),
    )
    app.state.is_stopping = is_stopping
    return app


def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(request, error.status_code, _MESSAGES.get(error.status_code, error.detail))
    if isinstance(error, InputError):
        return error_response(request, 400, str(error))
    if isinstance(error, NotFoundError):
        return error_response(request, 404, str(error))
    if isinstance(error, TouchlogError):
        return error_response(request, 503, str(error))
    return error_response(request, 500, "the viewer failed; the terminal that runs it shows where")
