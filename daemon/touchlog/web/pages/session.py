"""One session: its conversation, its changes, and its exports."""

import time
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from touchlog.launch.resume import resume_line
from touchlog.model import LIVE_FOR, ChangedFile, Filters, Prompt, Session, Touch, Work
from touchlog.queries import sessions as queries
from touchlog.queries.touches import changed_files, changes_in
from touchlog.store.connection import Store, reading
from touchlog.store.entries import count_entries, entries_of
from touchlog.store.overview import Totals, session_totals
from touchlog.store.sessions import children_of, session_by_id
from touchlog.store.turns import Stretch, prompts_of
from touchlog.web import params
from touchlog.web.agents import load_agents
from touchlog.web.conversation import prepared
from touchlog.web.export import export_session
from touchlog.web.pages.paging import PAGE_SIZE, NumberedPage, last_page, numbered, page_number
from touchlog.web.responses import page
from touchlog_adapters import as_time

ENTRIES_PER_PAGE = 200
_DOWNLOADS = {
    "html": ("html", "text/html"),
    "markdown": ("md", "text/markdown"),
    "json": ("json", "application/json"),
}


class Outline(NamedTuple):
    """What a session's heading and side bar show."""

    totals: Totals
    touches: list[Touch]
    hidden_touches: int
    files: list[ChangedFile]
    entries: int
    prompts: list[Prompt]
    subagents: list[Session]
    origins: dict[str, Session | None]
    resume: str | None
    is_live: bool


def conversation(request: Request) -> Response:
    """`at` is a `seq`, and chooses the page that holds it. So does `SESSION:N`."""
    with reading() as db:
        session, turn = queries.find_work(db, request.path_params["id"])
        outline, number = _outline(request, db, session), page_number(request)
        if params.text(request, "at") or (turn and not params.text(request, "page")):
            seq = params.number(request, "at", turn.seq if turn else 0, -(2**59), 2**59)
            number = count_entries(db, Stretch(session.id, end=seq)) // ENTRIES_PER_PAGE + 1
        last = last_page(outline.entries, ENTRIES_PER_PAGE)
        number = min(number, last)
        entries = entries_of(db, Stretch(session.id), ENTRIES_PER_PAGE, (number - 1) * ENTRIES_PER_PAGE)
    shown = prepared(
        entries, session, outline.touches, outline.subagents, load_agents().adapter(session.agent)
    )
    found = NumberedPage(shown, number, number < last, last)
    return page(request, "session.html", session=session, outline=outline, entries=found)


def changes(request: Request) -> Response:
    with reading() as db:
        work = queries.find_work(db, request.path_params["id"])
        outline = _outline(request, db, work.session)
        touches = changes_in(db, work, Filters(temporary=params.flag(request, "all")), subagents=False).items
    found = numbered(request, touches, PAGE_SIZE)
    return page(request, "changes.html", session=work.session, outline=outline, touches=found)


def export(request: Request) -> Response:
    form = params.choice(request, "format", _DOWNLOADS, "html")
    with reading() as db:
        work = queries.find_work(db, request.path_params["id"])
        text = export_session(db, work, form, params.flag(request, "all"))
    extension, media_type = _DOWNLOADS[form]
    disposition = f'attachment; filename="session-{work.session.id}.{extension}"'
    return Response(text, 200, {"Content-Disposition": disposition}, media_type)


def _outline(request: Request, db: Store, session: Session) -> Outline:
    temporary = params.flag(request, "all")
    touches = changes_in(db, Work(session), Filters(temporary=temporary), subagents=False).items
    origins = {
        "Subagent of": session.parent_id,
        "Forked from": session.forked_from_id,
        "Took over from": session.handoff_from_id,
    }
    return Outline(
        totals=session_totals(db, session.id, temporary),
        touches=touches,
        hidden_touches=session_totals(db, session.id, temporary=True).touches - len(touches),
        files=changed_files(touches),
        entries=count_entries(db, Stretch(session.id)),
        prompts=prompts_of(db, session.id),
        subagents=children_of(db, session.id),
        origins={relation: session_by_id(db, other) for relation, other in origins.items()},
        resume=resume_line(session),
        is_live=(as_time(session.updated_at) or 0) >= time.time() * 1000 - LIVE_FOR,
    )
