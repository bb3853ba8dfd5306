"""Changed files: the list, one file's history, blame and versions, and one change in full."""

import re
from collections import Counter
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from touchlog.errors import NotFoundError, TouchlogError
from touchlog.model import Filters, Json, Session, Touch
from touchlog.queries.blame import changes_behind, runs_of
from touchlog.queries.file_list import find_files, moved_to, typed_path
from touchlog.queries.files import File, guarded_blame, has_blame, history_of, unknown_file
from touchlog.queries.journal import checkout_around, diff_of, kept_versions, with_journal_diffs
from touchlog.queries.projects import project_of
from touchlog.queries.worktree import names_under
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.journal.versions import versions_at
from touchlog.store.reading.file_list import activity_of
from touchlog.store.reading.sessions import sessions_by_id
from touchlog.text.terms import Term
from touchlog.web import params
from touchlog.web.pages.filtering import Choices, filtered
from touchlog.web.pages.paging import PAGE_SIZE, NumberedPage, numbered, page_number, paged
from touchlog.web.reading import reading
from touchlog.web.responses import page
from touchlog.web.templating import file_url

FILES_PER_PAGE = 25  # each row sums all the changes to its file
LINES_PER_PAGE = 2000
VERSIONS_PER_PAGE = 25
_MOST_SUMMED = 20_000  # changes; a whole project can have millions


@filtered("files.html")
def files(request: Request, db: Store, filters: Filters, choices: Choices) -> Response:
    part = params.text(request, "q")
    found = paged(request, filters, lambda some: find_files(db, part, some), FILES_PER_PAGE)
    sessions = sessions_by_id(db, {row.activity.session for row in found.rows})
    return page(
        request,
        "files.html",
        files=found,
        choices=choices,
        projects={session.id: project_of(db, session) for session in sessions},
        folders={session.id: session.repo or session.cwd for session in sessions},
        terms=[Term(typed, anywhere=True)] if (typed := typed_path(part)) else [],
    )


def history(request: Request) -> Response:
    """It also serves folders and files that are gone. `FILE:LINE` gives the changes that wrote that line."""
    with reading() as db:
        (file, span), filters = params.file(request, db), params.filters(request, db)
        is_readable = has_blame(db, file)
        if span and is_readable and file.here:
            ids, more = [touch.id for touch in changes_behind(db, file.here, span, filters).items], False
        else:
            most = max(_MOST_SUMMED, page_number(request) * PAGE_SIZE + 1)
            ids, more = history_of(db, file, filters._replace(limit=most))
        if not (ids or is_readable or history_of(db, file, Filters(limit=1)).items):
            if _in_journal(db, file):
                return RedirectResponse(file_url(file.recorded, view="versions"))
            raise unknown_file(file.recorded)
        shown = numbered(request, ids, PAGE_SIZE)
        touches = with_journal_diffs(db, shown.rows)
        return page(
            request,
            "history.html",
            **_heading(db, file),
            span=span,
            touches=NumberedPage(touches, shown.number, shown.has_next, None if more else shown.last),
            activity=activity_of(db, ids) if ids and not more else None,
            is_filtered=filters.narrows,
            sessions=_sessions_of(db, touches),
            has_blame=is_readable,
        )


def blame(request: Request) -> Response:
    with reading() as db:
        file, span = params.file(request, db)
        try:
            found, problem = guarded_blame(db, file), None
        except TouchlogError as error:
            found, problem = [], str(error)
        if found is None and history_of(db, file, Filters(limit=1)).items:
            raise NotFoundError("none of this file's lines is known to be an agent's", "see its history")
        if found is None:
            raise unknown_file(file.recorded)
        heading = _heading(db, file)
    shown = numbered(request, found, LINES_PER_PAGE, holding=span.first - 1 if span else 0)
    return page(
        request,
        "blame.html",
        **heading,
        chosen=range(span.first, (span.last or len(found)) + 1) if span else (),
        shown=shown,
        runs=runs_of(shown.rows),
        shares=Counter(line.touch.agent for line in found if line.touch),
        total=len(found),
        problem=problem,
    )


def versions(request: Request) -> Response:
    """Of a file or folder, the newest first. `version` shows one alone, whole."""
    with reading() as db:
        file, _ = params.file(request, db)
        if not (found := _in_journal(db, file)):
            raise NotFoundError("the journal has no version of this file", "see its history")
        checkout, names = found
        kept, wanted = kept_versions(db, checkout.root, names), params.number(request, "version", 0)
        alone = [one for one in kept if one.version.id == wanted]
        shown = numbered(request, alone or kept, VERSIONS_PER_PAGE)
        return page(
            request,
            "versions.html",
            **_heading(db, file),
            versions=shown,
            diffs=[diff_of(db, checkout, one.version) for one in shown.rows],
            is_alone=bool(alone),
            has_history=bool(history_of(db, file, Filters(limit=1)).items),
            has_blame=has_blame(db, file),
        )


def touch(request: Request) -> Response:
    name = request.path_params["id"]
    with reading() as db:
        for found in with_journal_diffs(db, [int(name)] if re.fullmatch("[0-9]{1,18}", name) else []):
            return page(request, "touch.html", touch=found, sessions=_sessions_of(db, [found]))
    raise NotFoundError(f"there is no change with the id {name!r}", "its session may have been forgotten")


def _heading(db: Store, file: File) -> Json:
    """What each of a file's pages shows at its top."""
    return {"file": file, "moved": moved_to(db, file), "has_versions": bool(_in_journal(db, file))}


def _in_journal(db: Store, file: File) -> tuple[Checkout, list[str]] | None:
    """Its work tree and its name there, if any version of it is kept."""
    with suppress(TouchlogError):
        if file.here and file.here.startswith("/"):
            checkout = checkout_around(db, file.here)
            names = names_under(checkout.root, [file.here])
            return (checkout, names) if versions_at(db, checkout.root, names) else None
    return None


def _sessions_of(db: Store, touches: list[Touch]) -> dict[str, Session]:
    return {session.id: session for session in sessions_by_id(db, {touch.session_id for touch in touches})}
