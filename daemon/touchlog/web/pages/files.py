"""Changed files: the list, one file's history and blame, and one change in full."""

import os
import re
from collections import Counter

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.model import Filters, Session, Touch
from touchlog.queries import blame as lines
from touchlog.queries.touches import changes_to, find_files
from touchlog.store import overview
from touchlog.store.connection import Store, reading
from touchlog.store.sessions import sessions_by_id
from touchlog.store.touches import touches_by_id
from touchlog.text import short_path
from touchlog.web import params
from touchlog.web.pages.paging import numbered, paged
from touchlog.web.responses import page

LINES_PER_PAGE = 2000


def files(request: Request) -> Response:
    part = params.text(request, "q").strip()
    with reading() as db:
        wanted, filters = os.path.expanduser(part), params.filters(request, db)
        found = paged(request, filters, lambda some: find_files(db, wanted, some))
        choices = {"agents": overview.agents_seen(db), "repos": overview.repositories_seen(db)}
    return page(request, "files.html", files=found, choices=choices, terms=[part] if part else [])


def history(request: Request) -> Response:
    """It reads only the store, so it also serves folders and files that are gone."""
    path = params.path(request)
    with reading() as db:
        found = paged(request, params.filters(request, db), lambda some: changes_to(db, path, some))
        if not found.rows and not changes_to(db, path, Filters(limit=1)).items:
            raise _unknown(path)
        sessions, has_blame = _sessions_of(db, found.rows), lines.is_recorded_file(db, path)
    return page(request, "history.html", path=path, touches=found, sessions=sessions, has_blame=has_blame)


def blame(request: Request) -> Response:
    """The viewer shows the text of no file but those that agents changed."""
    path = params.path(request)
    with reading() as db:
        if not lines.is_recorded_file(db, path):
            raise _unknown(path)
        try:
            found, problem = lines.blame(db, path), None
        except TouchlogError as error:
            found, problem = [], str(error)
    shown = numbered(request, found, LINES_PER_PAGE)
    return page(
        request,
        "blame.html",
        path=path,
        shown=shown,
        runs=lines.runs_of(shown.rows),
        shares=Counter(line.touch.agent for line in found if line.touch),
        total=len(found),
        problem=problem,
    )


def touch(request: Request) -> Response:
    name = request.path_params["id"]
    with reading() as db:
        for found in touches_by_id(db, [int(name)] if re.fullmatch("[0-9]{1,18}", name) else []):
            return page(request, "touch.html", touch=found, sessions=_sessions_of(db, [found]))
    raise NotFoundError(f"there is no change with the id {name!r}", "its session may have been forgotten")


def _unknown(path: str) -> NotFoundError:
    return NotFoundError(f"no agent is known to have changed {short_path(path)}", "look it up under Files")


def _sessions_of(db: Store, touches: list[Touch]) -> dict[str, Session]:
    return {session.id: session for session in sessions_by_id(db, {touch.session_id for touch in touches})}
