"""One session: its conversation, its changes, and its exports."""

import time
from collections import Counter
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from touchlog.errors import TouchlogError
from touchlog.launch.resume import resume_line
from touchlog.model import LIVE_FOR, Filters, Prompt, Session, Work
from touchlog.queries.ledger import entries_in, summed_by
from touchlog.queries.review import NetFile, by_turn, net_files
from touchlog.queries.sums import Sums
from touchlog.store.connection import Store
from touchlog.store.entries import count_entries, entries_of
from touchlog.store.sessions import children_of, session_by_id
from touchlog.store.turns import Stretch, prompts_of, start_of_subagent, stretches_of, with_reply
from touchlog.terms import terms_of
from touchlog.web import params
from touchlog.web.agents import load_agents
from touchlog.web.conversation import prepared
from touchlog.web.export import export_session
from touchlog.web.live import daemon_listens
from touchlog.web.pages.paging import NumberedPage, last_page, numbered
from touchlog.web.pages.sessions import prices_if_configured
from touchlog.web.reading import reading
from touchlog.web.responses import link, page
from touchlog_adapters import as_time

ENTRIES_PER_PAGE = 200
FILES_PER_PAGE = 30
_GROWS_TO = 10  # pages; a page that is kept open takes in as many, so that none ends in mid-work
_LISTED_PROMPTS = 300
_DOWNLOADS = {
    "html": ("html", "text/html"),
    "markdown": ("md", "text/markdown"),
    "json": ("json", "application/json"),
}


class Origin(NamedTuple):
    relation: str
    id: str
    session: Session | None
    """None if it is not in the store."""
    seq: int | None = None


class Resume(NamedTuple):
    command: str | None
    refusal: str | None


class Outline(NamedTuple):
    """What a session's heading and side bar show. The files and sums include its subagents'."""

    sums: Sums
    files: list[NetFile]
    hidden_touches: int
    entries: int
    prompts: list[Prompt]
    subagents: list[Session]
    origins: list[Origin]
    resume: Resume
    is_live: bool


def conversation(request: Request) -> Response:
    """`at` is a `seq`, and chooses the page that holds it, as `SESSION:N` does. There `q` is marked."""
    with reading() as db:
        session, turn = params.work(db, request.path_params["id"])
        outline, target = _outline(request, db, Work(session)), turn and turn.seq
        if params.text(request, "at"):
            target = params.number(request, "at", 0, -(2**59), 2**59)
        before = 0 if target is None else count_entries(db, Stretch(session.id, end=target))
        last = last_page(outline.entries, ENTRIES_PER_PAGE)
        number = min(params.number(request, "page", before // ENTRIES_PER_PAGE + 1, 1, 10**9), last)
        pages = _GROWS_TO if params.flag(request, "grow") else 1
        entries = entries_of(
            db, Stretch(session.id), pages * ENTRIES_PER_PAGE, (number - 1) * ENTRIES_PER_PAGE
        )
        touches = [touch for file in outline.files for touch in file.touches]
        turn_files = Counter(
            turn.prompt.seq for file in outline.files for turn in by_turn(db, Work(session), file.touches)
        )
    own = [touch for touch in touches if touch.session_id == session.id]
    shown = prepared(entries, session, own, outline.subagents, load_agents().adapter(session.agent))
    return page(
        request,
        "session.html",
        session=session,
        outline=outline,
        entries=NumberedPage(shown, number, number + pages <= last, last, pages),
        follows=link(request, page=number, grow=1 if number == last or pages > 1 else None),
        target=target,
        terms=terms_of(params.text(request, "q")),
        turns={prompt.seq: prompt for prompt in outline.prompts},
        turn_files=turn_files,
    )


def changes(request: Request) -> Response:
    """`file` is the id of a touch, and chooses the page that holds its file. `only` shows it alone, whole."""
    with reading() as db:
        work = params.work(db, request.path_params["id"])
        outline = _outline(request, db, work)
        wanted = params.number(request, "file", 0)
        files = sorted(outline.files, key=lambda file: file.left_nothing)
        place = next((n for n, file in enumerate(files) if any(t.id == wanted for t in file.touches)), 0)
        if is_alone := params.flag(request, "only"):
            files, place = files[place : place + 1], 0
        shown = numbered(request, files, FILES_PER_PAGE, holding=place)
        turns = [by_turn(db, work, file.touches) for file in shown.rows]
        prompt = next((one for one in outline.prompts if work.turn and one.turn == work.turn.number), None)
    return page(
        request,
        "changes.html",
        session=work.session,
        turn=work.turn,
        prompt=prompt,
        outline=outline,
        files=shown,
        turns=turns,
        is_alone=is_alone,
        follows=link(request),
    )


def export(request: Request) -> Response:
    form = params.choice(request, "format", _DOWNLOADS, "html")
    with reading() as db:
        work = params.work(db, request.path_params["id"])
        blocks = export_session(db, work, form, params.flag(request, "all"))
    extension, media_type = _DOWNLOADS[form]
    disposition = f'attachment; filename="session-{work.session.id}.{extension}"'
    return StreamingResponse(blocks, 200, {"Content-Disposition": disposition}, media_type)


def _resume(session: Session) -> Resume:
    try:
        return Resume(resume_line(session), None)
    except (TouchlogError, OSError) as error:
        return Resume(None, str(error))


def _outline(request: Request, db: Store, work: Work) -> Outline:
    session, temporary = work.session, params.flag(request, "all")
    family = [stretch.session for stretch in stretches_of(db, Work(session))]
    entries = entries_in(db, Filters(temporary=True), family, prices_if_configured())
    prompts = prompts_of(db, session.id)
    origins = (
        ("Subagent of", session.parent_id, start_of_subagent(db, session.id)),
        ("Forked from", session.forked_from_id, None),
        ("Took over from", session.handoff_from_id, None),
    )
    is_recent = (as_time(session.updated_at) or 0) >= time.time() * 1000 - LIVE_FOR
    return Outline(
        sums=summed_by(entries, lambda _: None)[None],
        files=net_files(db, work, temporary),
        hidden_touches=0 if temporary else sum(e.tally.touches for e in entries if e.tally.is_temporary),
        entries=count_entries(db, Stretch(session.id)),
        prompts=prompts[:-_LISTED_PROMPTS] + [with_reply(db, one) for one in prompts[-_LISTED_PROMPTS:]],
        subagents=children_of(db, session.id),
        origins=[Origin(name, other, session_by_id(db, other), seq) for name, other, seq in origins if other],
        resume=_resume(session),
        is_live=is_recent and daemon_listens(),
    )
