"""Report: what was done and what it cost, with charts."""

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import InputError
from touchlog.model import Filters
from touchlog.queries.report_markdown import as_markdown
from touchlog.queries.reports import GROUPINGS, report_on
from touchlog.store.connection import Store
from touchlog.web import params
from touchlog.web.charts import chart, prompt_count
from touchlog.web.pages.filtering import Choices, days_within, filtered
from touchlog.web.pages.paging import NumberedPage, page_filters, page_number
from touchlog.web.responses import page


@filtered("report.html")
def report(request: Request, db: Store, filters: Filters, choices: Choices) -> Response:
    revisions = params.text(request, "range").strip()
    if revisions and not (filters := filters._replace(repo=filters.project or filters.repo)).repo:
        raise InputError("a range of commits needs a project", "choose one")
    by = params.choice(request, "by", GROUPINGS, "session" if revisions else "repo")
    found = report_on(db, revisions, by, page_filters(request, filters))
    return page(
        request,
        "report.html",
        choices=choices,
        report=found,
        groups=NumberedPage(found.groups.items, page_number(request), found.groups.more),
        groupings=GROUPINGS,
        costs=chart(found.entries, lambda entry: entry.cost),
        prompts=chart(found.entries, prompt_count),
        # With a range, `since` and `until` choose commits, so no address shows one day of their work.
        days=None if revisions else days_within(request, filters),
        markdown=as_markdown(found) if revisions else None,
    )
