"""Cut long lists into pages."""

from collections.abc import Callable
from typing import Generic, NamedTuple

from starlette.requests import Request

from touchlog.model import Filters, Item, Page
from touchlog.web import params

PAGE_SIZE = 50


class NumberedPage(NamedTuple, Generic[Item]):
    rows: list[Item]
    number: int
    has_next: bool
    last: int | None = None
    """The last page's number, where it is known."""


def page_number(request: Request) -> int:
    return params.number(request, "page", 1, 1, 10**9)


def last_page(total: int, size: int) -> int:
    return max(1, -(-total // size))


def numbered(request: Request, items: list[Item], size: int) -> NumberedPage[Item]:
    """A page of a list that is at hand. A number beyond the end gives the last."""
    last = last_page(len(items), size)
    number = min(page_number(request), last)
    return NumberedPage(items[(number - 1) * size :][:size], number, number < last, last)


def paged(request: Request, filters: Filters, query: Callable[[Filters], Page[Item]]) -> NumberedPage[Item]:
    number = page_number(request)
    found = query(filters._replace(limit=PAGE_SIZE, offset=(number - 1) * PAGE_SIZE))
    return NumberedPage(found.items, number, found.more)
