"""The list of sessions with its totals and chart, and search."""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from touchlog.model import Filters
from touchlog.prices import Prices
from touchlog.queries.ledger import configured_prices, entries_in, summed_by
from touchlog.queries.search import LOOSENED, search
from touchlog.queries.sessions import list_sessions
from touchlog.queries.sums import total_of
from touchlog.store.connection import Store
from touchlog.store.overview import count_sessions
from touchlog.terms import terms_of
from touchlog.web import params
from touchlog.web.charts import chart, prompt_count
from touchlog.web.pages.filtering import Choices, filtered
from touchlog.web.pages.paging import PAGE_SIZE, NumberedPage, last_page, page_filters, page_number, paged
from touchlog.web.responses import page
from touchlog_adapters import ConfigError


@filtered("sessions.html")
def sessions(request: Request, db: Store, filters: Filters, choices: Choices) -> Response:
    """The rows, the totals and the chart are summed from the same entries, so they agree."""
    if words := params.text(request, "q").strip():
        found = search(db, words, page_filters(request, filters), params.flag(request, "any"), loosen=True)
        hits = NumberedPage(found.hits.items, page_number(request), found.hits.more)
        remark = LOOSENED if found.is_loosened else None
        return page(request, "search.html", choices=choices, hits=hits, terms=terms_of(words), remark=remark)
    listed = paged(request, filters, lambda some: list_sessions(db, some))
    entries = entries_in(db, filters, prices=prices_if_configured())
    sums = summed_by(entries, lambda entry: entry.session.id)
    count, subagents = count_sessions(db, filters)
    return page(
        request,
        "sessions.html",
        choices=choices,
        sessions=listed._replace(last=last_page(count, PAGE_SIZE)),
        count=count,
        subagents=subagents,
        total=total_of(sums.values()),
        sums=sums,
        activity=chart(entries, prompt_count),
    )


def prices_if_configured() -> Prices | None:
    """A faulty config.yaml costs these pages only their costs. Now and Report say what is wrong."""
    with suppress(ConfigError):
        return configured_prices()
    return None
