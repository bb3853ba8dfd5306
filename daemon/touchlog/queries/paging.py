"""Cut a list into pages."""

from collections.abc import Callable

from touchlog.model import Filters, Item, Page

DEFAULT_LIMIT = 50
ROWS_AT_ONCE = 500
"""How much of a long answer is in memory at a time."""


def paged(filters: Filters, query: Callable[[Filters], list[Item]]) -> Page[Item]:
    """Ask for an item more than is wanted, which tells whether there are more."""
    found = query(filters._replace(limit=filters.limit and filters.limit + 1))
    return Page(found[: filters.limit or None], bool(filters.limit and len(found) > filters.limit))


def sliced(filters: Filters, items: list[Item]) -> Page[Item]:
    """A page of a list that is at hand."""
    return paged(filters, lambda _: items[filters.offset :])
