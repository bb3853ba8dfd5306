"""The list of sessions with its totals and chart, and search."""

from starlette.requests import Request
from starlette.responses import Response

from touchlog.queries.search import search
from touchlog.queries.sessions import list_sessions
from touchlog.store import overview
from touchlog.store.connection import reading
from touchlog.terms import terms_of
from touchlog.web import params
from touchlog.web.activity import activity
from touchlog.web.pages.paging import PAGE_SIZE, last_page, paged
from touchlog.web.responses import page


def sessions(request: Request) -> Response:
    words = params.text(request, "q").strip()
    with reading() as db:
        filters = params.filters(request, db)
        choices = {"agents": overview.agents_seen(db), "repos": overview.repositories_seen(db)}
        if words:
            hits = paged(request, filters, lambda some: search(db, words, some).hits)
            return page(
                request,
                "search.html",
                choices=choices,
                hits=hits,
                terms=[term.typed for term in terms_of(words)],
            )
        found = paged(request, filters, lambda some: list_sessions(db, some))
        totals = overview.totals(db, filters)
        sums = {one.id: overview.session_totals(db, one.id, filters.temporary) for one in found.rows}
        return page(
            request,
            "sessions.html",
            choices=choices,
            sessions=found._replace(last=last_page(totals.sessions, PAGE_SIZE)),
            totals=totals,
            sums=sums,
            activity=activity(overview.prompts_by_day(db, filters)),
        )
