"""One session: its conversation, its changes, and its exports."""

from itertools import zip_longest
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from touchlog.errors import TouchlogError
from touchlog.launch.resume import resume_line
from touchlog.model import LIVE_FOR, Filters, Prompt, Session, Touch, Work
from touchlog.queries.journal import with_journal_diffs
from touchlog.queries.projects import Project, project_of, projects
from touchlog.queries.review import FileChanges, NetFile, by_file, by_turn, net_files
from touchlog.queries.session_sums import sums_of
from touchlog.queries.sums import Sums
from touchlog.queries.touches import change_ids_in, changes_in
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.reading.entries import count_entries, entries_of
from touchlog.store.reading.sessions import children_of, session_by_id
from touchlog.store.reading.turns import Stretch, prompts_of, start_of_subagent, with_reply
from touchlog.text.terms import terms_of
from touchlog.web import params
from touchlog.web.agents import load_agents
from touchlog.web.conversation import prepared
from touchlog.web.export import export_session
from touchlog.web.live import daemon_listens
from touchlog.web.pages.paging import NumberedPage, last_page, numbered
from touchlog.web.pages.pricing import Pricing, load_pricing
from touchlog.web.reading import reading
from touchlog.web.responses import link, page
from touchlog_adapters import as_time

ENTRIES_PER_PAGE = 200
FILES_PER_PAGE = 30
_GROWS_TO = 10  # pages; a page that is kept open takes in as many, so that none ends in mid-work
_LISTED_PROMPTS = _LISTED_FILES = 300
_NET_TOUCHES = 400  # the side bar has net lines only for work with at most so many changes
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

    project: str | None
    """Its key among `projects`."""
    projects: dict[str, Project]
    pricing: Pricing
    sums: Sums
    sums_in_period: Sums | None
    """For a visitor from a list that was narrowed by `since` or `until`."""
    touches: list[Touch]
    files: list[FileChanges]
    listed_files: list[tuple[FileChanges, NetFile | None]]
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
        turns = by_turn(db, Work(session), outline.touches)
        seqs = {(session.id, entry.seq) for entry in entries}
        own = with_journal_diffs(db, (one.id for one in outline.touches if (one.session_id, one.seq) in seqs))
    shown = prepared(entries, session, own, outline.subagents, load_agents().adapter(session.agent))
    return page(
        request,
        "session.html",
        session=session,
        outline=outline,
        entries=NumberedPage(shown, number, number + pages <= last, last, pages),
        follows=link(request, page=number, grow=1 if number == last or pages > 1 else None),
        is_grown=len(entries) > ENTRIES_PER_PAGE,
        target=target,
        terms=terms_of(params.text(request, "q")),
        turns={prompt.seq: prompt for prompt in outline.prompts},
        turn=turn,
        turn_files={prompt.seq: len(by_file(Work(session), touches)) for prompt, touches in turns},
    )


def changes(request: Request) -> Response:
    """`file` is the id of a touch, and chooses the page that holds its file. `only` shows it alone, whole."""
    with reading() as db:
        work = params.work(db, request.path_params["id"])
        outline = _outline(request, db, work)
        wanted = params.number(request, "file", 0)
        chosen = [file for file in outline.files if any(touch.id == wanted for touch in file.touches)]
        is_alone = params.flag(request, "only")
        files = chosen if chosen and is_alone else outline.files
        shown = numbered(request, files, FILES_PER_PAGE, holding=files.index(chosen[0]) if chosen else 0)
        known = [net for file, net in outline.listed_files if net and file in shown.rows]
        nets = known if len(known) == len(shown.rows) else net_files(db, work, shown.rows)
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
        nets=nets,
        turns=turns,
        chosen=chosen,
        is_alone=is_alone,
        follows=link(request, page=shown.number),
    )


def export(request: Request) -> Response:
    form = params.choice(request, "format", _DOWNLOADS, "html")
    with reading() as db:
        work = params.work(db, request.path_params["id"])
        blocks = export_session(db, work, form, params.flag(request, "all"))
    extension, media_type = _DOWNLOADS[form]
    name = f"session-{work.session.id}" + (f"-turn-{work.turn.number}" if work.turn else "")
    disposition = f'attachment; filename="{name}.{extension}"'
    return StreamingResponse(blocks, 200, {"Content-Disposition": disposition}, media_type)


def _resume(session: Session) -> Resume:
    try:
        return Resume(resume_line(session), None)
    except (TouchlogError, OSError) as error:
        return Resume(None, str(error))


def _outline(request: Request, db: Store, work: Work) -> Outline:
    session, temporary = work.session, params.flag(request, "all")
    pricing, period = load_pricing(), params.filters(request, db)
    sums = sums_of(db, session, Filters(temporary=temporary), pricing.prices)
    touches = changes_in(db, work, Filters(temporary=temporary), subagents=True).items
    files = by_file(work, touches)
    listed = files[:_LISTED_FILES]
    nets = net_files(db, work, listed) if len(touches) <= _NET_TOUCHES else []
    prompts = prompts_of(db, session.id)
    origins = (
        ("Subagent of", session.parent_id, start_of_subagent(db, session.id)),
        ("Forked from", session.forked_from_id, None),
        ("Took over from", session.handoff_from_id, None),
    )
    is_recent = (as_time(session.updated_at) or 0) >= now_ms() - LIVE_FOR
    return Outline(
        project=project_of(db, session),
        projects=projects(db),
        pricing=pricing,
        sums=sums,
        sums_in_period=sums_of(db, session, period, pricing.prices) if period.has_period else None,
        touches=touches,
        files=files,
        listed_files=list(zip_longest(listed, nets)),
        hidden_touches=len(change_ids_in(db, work, Filters(temporary=True), subagents=True).items)
        - len(touches),
        entries=count_entries(db, Stretch(session.id)),
        prompts=prompts[:-_LISTED_PROMPTS] + [with_reply(db, one) for one in prompts[-_LISTED_PROMPTS:]],
        subagents=children_of(db, session.id),
        origins=[Origin(name, other, session_by_id(db, other), seq) for name, other, seq in origins if other],
        resume=_resume(session),
        is_live=is_recent and daemon_listens(),
    )
