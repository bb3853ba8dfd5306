"""Search all sessions."""

from typing import NamedTuple

from touchlog.model import Filters, Hit, Page
from touchlog.queries.paging import paged
from touchlog.store import search as index
from touchlog.store.connection import Store
from touchlog.terms import terms_of

LOOSENED = "Nothing holds every word, so these hold some of them, the most relevant first."


class Found(NamedTuple):
    hits: Page[Hit]
    is_loosened: bool
    """Whoever shows the hits must then say `LOOSENED`."""


def search(db: Store, query: str, filters: Filters, any_word: bool = False, loosen: bool = False) -> Found:
    """With `loosen`, a search that finds nothing with every word takes any word."""
    terms = terms_of(query)
    hits = paged(filters, lambda some: index.search(db, terms, some, any_word))
    if hits.items or any_word or not loosen:
        return Found(hits, False)
    if filters.offset and index.search(db, terms, filters._replace(offset=0, limit=1)):
        return Found(hits, False)
    words = terms_of(" ".join(term.typed for term in terms))
    hits = paged(filters, lambda some: index.search(db, words, some, any_term=True))
    return Found(hits, bool(hits.items))
