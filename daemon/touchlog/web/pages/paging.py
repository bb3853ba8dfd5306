"""Cut long lists into pages."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request

from touchlog.store.connection import Row
from touchlog.store.selection import Filters
from touchlog.web import params

PAGE_SIZE = 50


class Page(NamedTuple):
    rows: list[Row]
    number: int
    has_next: bool
    last: int | None = None
    """The last page's number, where it is known."""


def page_number(request: Request) -> int:
    return params.number(request, "page", 1, 1, 10**9)


def last_page(total: int, size: int) -> int:
    return max(1, -(-total // size))


def numbered(request: Request, items: list[Row], size: int) -> Page:
    """A page of a list that is at hand. A number beyond the end gives the last."""
    last = last_page(len(items), size)
    number = min(page_number(request), last)
    return Page(items[(number - 1) * size :][:size], number, number < last, last)


def paged(request: Request, filters: Filters, query: Callable[[Filters], list[Row]]) -> Page:
    number = page_number(request)
    found = query(filters._replace(limit=PAGE_SIZE + 1, offset=(number - 1) * PAGE_SIZE))
    return Page(found[:PAGE_SIZE], number, len(found) > PAGE_SIZE)
