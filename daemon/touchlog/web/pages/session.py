"""One session: its conversation, its changes, and its exports."""

import time

from starlette.requests import Request
from starlette.responses import Response

from touchlog.launch.resume import resume_line
from touchlog.store.connection import Row, Store, reading
from touchlog.store.entries import count_entries, entries_of, prompts_of
from touchlog.store.overview import session_totals
from touchlog.store.selection import find_session, session_row
from touchlog.store.sessions import LIVE_FOR, subagents_of
from touchlog.store.touches import touches_of
from touchlog.web import params
from touchlog.web.agents import load_agents
from touchlog.web.conversation import prepared, touched_files
from touchlog.web.export import export_session, session_document
from touchlog.web.pages.paging import PAGE_SIZE, Page, last_page, numbered, page_number
from touchlog.web.responses import page
from touchlog_adapters import as_time

ENTRIES_PER_PAGE = 200
_DOWNLOADS = {
    "html": ("html", "text/html"),
    "markdown": ("md", "text/markdown"),
    "json": ("json", "application/json"),
}


def conversation(request: Request) -> Response:
    """`at` is a `seq`, and chooses the page that holds it."""
    with reading() as db:
        session, number = _session(request, db), page_number(request)
        if params.text(request, "at"):
            seq = params.number(request, "at", 0, -(2**59), 2**59)
            number = count_entries(db, session["id"], before=seq) // ENTRIES_PER_PAGE + 1
        last = last_page(session["entries"], ENTRIES_PER_PAGE)
        number = min(number, last)
        entries = entries_of(db, session["id"], ENTRIES_PER_PAGE, (number - 1) * ENTRIES_PER_PAGE)
    entries = prepared(entries, session, load_agents().adapter(session["agent"]))
    return page(request, "session.html", session=session, entries=Page(entries, number, number < last, last))


def changes(request: Request) -> Response:
    with reading() as db:
        session = _session(request, db)
    touches = numbered(request, session["touches"], PAGE_SIZE)
    return page(request, "changes.html", session=session, touches=touches)


def export(request: Request) -> Response:
    form = params.choice(request, "format", _DOWNLOADS, "html")
    with reading() as db:
        document = session_document(db, request.path_params["id"], params.flag(request, "all"))
    extension, media_type = _DOWNLOADS[form]
    disposition = f'attachment; filename="session-{document["id"]}.{extension}"'
    return Response(export_session(document, form), 200, {"Content-Disposition": disposition}, media_type)


def _session(request: Request, db: Store) -> Row:
    """The session with all that its heading and side bar show."""
    session, temporary = find_session(db, request.path_params["id"]), params.flag(request, "all")
    key = session["id"]
    every_touch = touches_of(db, [key], temporary=True)
    totals = session_totals(db, key, temporary)
    hidden = len(every_touch) - totals["touches"]
    touches = touches_of(db, [key]) if hidden else every_touch
    return session | {
        "totals": totals,
        "touches": touches,
        "hidden_touches": hidden,
        "files": touched_files(touches),
        "entries": count_entries(db, key),
        "prompts": prompts_of(db, key),
        "subagents": subagents_of(db, key),
        "parent": session_row(db, session["parent_id"]),
        "forked_from": session_row(db, session["forked_from_id"]),
        "resume": resume_line(session),
        "is_live": (as_time(session["updated_at"]) or 0) >= time.time() * 1000 - LIVE_FOR,
    }
