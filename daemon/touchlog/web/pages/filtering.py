"""What the pages with a filter form have in common."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters
from touchlog.queries.projects import Project, projects
from touchlog.store.connection import Store
from touchlog.store.owners import known_names
from touchlog.store.reading.overview import agents_seen
from touchlog.store.writing.tallying import local_day
from touchlog.web import params
from touchlog.web.reading import reading
from touchlog.web.responses import page
from touchlog_adapters import ConfigError


class Choices(NamedTuple):
    agents: list[str]
    projects: dict[str, Project]
    users: list[str]
    machines: list[str]


_Page = Callable[[Request, Store, Filters, Choices], Response]


def filtered(template: str) -> Callable[[_Page], Callable[[Request], Response]]:
    """A wrong value is named below the form, which keeps what was typed. `template` has that form."""

    def decorate(show: _Page) -> Callable[[Request], Response]:
        @functools.wraps(show)
        def answer(request: Request) -> Response:
            with reading() as db:
                try:
                    filters = params.filters(request, db)
                    return show(request, db, filters, _choices(db))
                except (InputError, NotFoundError, ConfigError) as error:
                    response = page(request, template, choices=_choices(db), mistake=str(error))
                    response.status_code = 503 if isinstance(error, ConfigError) else 400
                    return response

        return answer

    return decorate


def days_within(request: Request, filters: Filters) -> Callable[[object, object], dict[str, object]]:
    """Give a function for the parameters that choose some days. The filters may cut into the outer ones."""
    since, until = local_day(filters.since), local_day(filters.until and filters.until - 1)
    return lambda first, last: {
        "since": params.text(request, "since") if str(first) == since else first,
        "until": params.text(request, "until") if str(last) == until else last,
    }


def _choices(db: Store) -> Choices:
    return Choices(agents_seen(db), projects(db), known_names(db, "user"), known_names(db, "machine"))
