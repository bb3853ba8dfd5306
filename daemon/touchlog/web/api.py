"""The JSON API. Its lists hold the same objects as the command line's; docs/api.md describes it."""

from collections.abc import Callable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from touchlog.config import load_config
from touchlog.errors import NoDaemonError
from touchlog.launch.active import active_agent, is_installed
from touchlog.provenance.conflicts import find_conflicts
from touchlog.service import client
from touchlog.store.connection import Row, Store, reading
from touchlog.store.search import search as search_store
from touchlog.store.selection import Filters, find_session
from touchlog.store.sessions import list_sessions
from touchlog.store.touches import recent_touches, touches_at, touches_of
from touchlog.web import params
from touchlog.web.export import session_document
from touchlog.web.params import BadRequestError
from touchlog.web.responses import json_response, link

_DEFAULT_LIMIT = 50


def sessions(request: Request) -> Response:
    return _listed(request, list_sessions)


def session(request: Request) -> Response:
    with reading() as db:
        return json_response(session_document(db, request.path_params["id"], params.flag(request, "all")))


def touches(request: Request) -> Response:
    name, temporary = params.text(request, "session"), params.flag(request, "all")
    path = params.text(request, "path") and params.path(request)
    if name and path:
        raise BadRequestError("`session` and `path` do not go together", "give one of them")

    def query(db: Store, filters: Filters) -> list[Row]:
        if name:
            return touches_of(db, [find_session(db, name)["id"]], filters, temporary)
        return touches_at(db, path, filters) if path else recent_touches(db, filters, temporary)

    return _listed(request, query)


def conflicts(request: Request) -> Response:
    window = params.number(request, "window", 0, 1, 10**7) or load_config().conflicts.window_minutes
    paths = [params.path(request)] if params.text(request, "path") else None
    return _listed(request, lambda db, filters: find_conflicts(db, window, filters, paths))


def search(request: Request) -> Response:
    if not (words := params.text(request, "q").strip()):
        raise BadRequestError("`q` is missing", "give the words to search for")
    return _listed(request, lambda db, filters: search_store(db, words, filters))


def status(_request: Request) -> Response:
    try:
        return json_response(client.request("status"))
    except NoDaemonError:
        return json_response({"running": False})


def cli_adapter(_request: Request) -> Response:
    adapter = active_agent(Path.cwd())
    return json_response(
        {
            "success": True,
            "adapter_name": adapter.id,
            "display_name": adapter.display_name,
            "command": adapter.spec.command,
            "prompt_format": adapter.spec.prompt_format,
            "is_installed": is_installed(adapter),
        }
    )


def _listed(request: Request, query: Callable[[Store, Filters], list[Row]]) -> Response:
    """Ask for a row more than is wanted, which tells whether a next page exists."""
    limit, offset = params.number(request, "limit", _DEFAULT_LIMIT), params.number(request, "offset", 0)
    with reading() as db:
        filters = params.filters(request, db)._replace(limit=limit + 1 if limit else None, offset=offset)
        found = query(db, filters)
    if not limit or len(found) <= limit:
        return json_response(found)
    following = request.url.path + link(request, offset=offset + limit)
    return json_response(found[:limit], headers={"Link": f'<{following}>; rel="next"'})
