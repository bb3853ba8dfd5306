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
    span: int = 1
    """How many pages' worth of rows it holds."""


def page_number(request: Request, default: int = 1) -> int:
    return params.number(request, "page", default, 1, 10**9)


def last_page(total: int, size: int) -> int:
    return max(1, -(-total // size))


def numbered(request: Request, items: list[Item], size: int, holding: int = 0) -> NumberedPage[Item]:
    """A page of a list that is at hand, by default that `holding` an index. Beyond the end comes the last."""
    last = last_page(len(items), size)
    number = min(page_number(request, holding // size + 1), last)
    return NumberedPage(items[(number - 1) * size :][:size], number, number < last, last)


def page_filters(request: Request, filters: Filters, size: int = PAGE_SIZE) -> Filters:
    return filters._replace(limit=size, offset=(page_number(request) - 1) * size)


def paged(
    request: Request, filters: Filters, query: Callable[[Filters], Page[Item]], size: int = PAGE_SIZE
) -> NumberedPage[Item]:
    found = query(page_filters(request, filters, size))
    return NumberedPage(found.items, page_number(request), found.more)
