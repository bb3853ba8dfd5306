"""The list of sessions with its totals and chart, and search."""

from starlette.requests import Request
from starlette.responses import Response

from touchlog.model import Filters
from touchlog.queries.ledger import entries_in
from touchlog.queries.projects import project_of
from touchlog.queries.search import LOOSENED, search
from touchlog.queries.session_sums import summed_sessions
from touchlog.queries.sums import total_of
from touchlog.store.connection import Store
from touchlog.store.reading.sessions import sessions_by_id
from touchlog.text.terms import terms_of
from touchlog.web import params
from touchlog.web.charts import chart, prompt_count
from touchlog.web.pages.filtering import Choices, days_within, filtered
from touchlog.web.pages.paging import PAGE_SIZE, NumberedPage, numbered, page_filters, page_number
from touchlog.web.pages.pricing import load_pricing
from touchlog.web.responses import page


@filtered("sessions.html")
def sessions(request: Request, db: Store, filters: Filters, choices: Choices) -> Response:
    """The rows, the totals and the chart are summed from the same entries, so they agree."""
    if words := params.text(request, "q").strip():
        found = search(db, words, page_filters(request, filters), params.flag(request, "any"), loosen=True)
        hits = NumberedPage(found.hits.items, page_number(request), found.hits.more)
        remark = LOOSENED if found.is_loosened else None
        return page(request, "search.html", choices=choices, hits=hits, terms=terms_of(words), remark=remark)
    pricing = load_pricing()
    entries = entries_in(db, filters, prices=pricing.prices)
    summed = summed_sessions(db, entries)
    shown = numbered(request, summed, PAGE_SIZE)
    mains = sessions_by_id(db, [row.id for row in shown.rows])
    return page(
        request,
        "sessions.html",
        choices=choices,
        pricing=pricing,
        listed=shown,
        sessions={session.id: session for session in mains},
        projects={session.id: project_of(db, session) for session in mains},
        total=total_of(row.sums for row in summed),
        activity=chart(entries, prompt_count),
        days=days_within(request, filters),
    )
