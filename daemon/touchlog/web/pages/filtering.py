"""What the pages with a filter form have in common."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters
from touchlog.queries.projects import Project, projects
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.overview import agents_seen
from touchlog.store.owners import known_names
from touchlog.web import params
from touchlog.web.reading import reading
from touchlog.web.responses import page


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
                except (InputError, NotFoundError) as error:
                    response = page(request, template, choices=_choices(db), mistake=str(error))
                    response.status_code = 400
                    return response

        return answer

    return decorate


def _choices(db: Store) -> Choices:
    recognize(db, "/")
    return Choices(agents_seen(db), projects(db), known_names(db, "user"), known_names(db, "machine"))
