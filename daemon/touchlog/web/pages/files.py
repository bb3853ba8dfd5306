"""Changed files: the list, one file's history and blame, and one change in full."""

import itertools
import os
import re
from collections import Counter

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.provenance.blame import blame_file
from touchlog.store import overview
from touchlog.store.connection import Row, Store, reading
from touchlog.store.selection import Filters, session_row
from touchlog.store.touches import described, prompt_behind, touches_at
from touchlog.text import short_path, storable
from touchlog.web import params
from touchlog.web.pages.paging import numbered, paged
from touchlog.web.responses import page

LINES_PER_PAGE = 2000


def files(request: Request) -> Response:
    part, temporary = params.text(request, "q").strip(), params.flag(request, "all")
    with reading() as db:
        wanted, filters = os.path.expanduser(part), params.filters(request, db)
        found = paged(request, filters, lambda some: overview.changed_files(db, wanted, some, temporary))
        choices = {"agents": overview.agents_seen(db), "repos": overview.repositories_seen(db)}
    return page(request, "files.html", files=found, choices=choices, terms=[part] if part else [])


def history(request: Request) -> Response:
    """It reads only the store, so it also serves folders and files that are gone."""
    path = params.path(request)
    with reading() as db:
        found = paged(request, params.filters(request, db), lambda some: touches_at(db, path, some))
        if not found.rows and not touches_at(db, path, Filters(limit=1)):
            raise _unknown(path)
        touches = found._replace(rows=[_with_origin(db, touch) for touch in found.rows])
        return page(request, "history.html", path=path, touches=touches, has_blame=_may_read(db, path))


def blame(request: Request) -> Response:
    path = params.path(request)
    with reading() as db:
        if not _may_read(db, path):
            raise _unknown(path)
        try:
            lines, problem = blame_file(db, path), None
        except TouchlogError as error:
            lines, problem = [], str(error)
    shown = numbered(request, lines, LINES_PER_PAGE)
    runs = shown._replace(rows=_runs(shown.rows))
    shares = Counter(line["agent"] for line in lines if line["agent"])
    return page(request, "blame.html", path=path, runs=runs, shares=shares, total=len(lines), problem=problem)


def touch(request: Request) -> Response:
    name = request.path_params["id"]
    with reading() as db:
        for found in described(db, [int(name)] if re.fullmatch("[0-9]{1,18}", name) else []):
            return page(request, "touch.html", touch=_with_origin(db, found))
    raise NotFoundError(f"there is no change with the id {name!r}", "its session may have been forgotten")


def _may_read(db: Store, path: str) -> bool:
    return overview.names_file(db, storable(os.path.realpath(path)))


def _unknown(path: str) -> NotFoundError:
    return NotFoundError(f"no agent is known to have changed {short_path(path)}", "look it up under Files")


def _with_origin(db: Store, touch: Row) -> Row:
    origin = prompt_behind(db, touch["session_id"], touch["seq"])
    return touch | {"origin": origin, "session": session_row(db, touch["session_id"])}


def _runs(lines: list[Row]) -> list[Row]:
    """Group neighbouring lines that one touch wrote, and of which blame is equally sure."""
    runs = itertools.groupby(lines, key=lambda line: (line["touch_id"], line["confidence"]))
    return [{"confidence": confidence, "lines": list(run)} for (_, confidence), run in runs]
