"""Search all sessions."""

from typing import NamedTuple

from touchlog.model import Filters, Hit, Page
from touchlog.queries.paging import paged
from touchlog.store.connection import Store
from touchlog.store.reading import search as index
from touchlog.text.markdown import MAX_MARKDOWN, as_read
from touchlog.text.terms import NEARBY, Term, best_span, spans_in, terms_of

LOOSENED = "Nothing holds every word, so these hold some of them, the most relevant first."
_BEFORE = 40  # characters of a snippet


class SearchResult(NamedTuple):
    hits: Page[Hit]
    is_loosened: bool
    """Whoever shows the hits must then say `LOOSENED`."""


def search(
    db: Store, query: str, filters: Filters, any_word: bool = False, loosen: bool = False
) -> SearchResult:
    """With `loosen`, a search that finds nothing with every word takes any word."""
    terms = terms_of(query)
    hits = paged(filters, lambda some: _hits(db, terms, some, any_word))
    if hits.items or any_word or not loosen:
        return SearchResult(hits, False)
    if filters.offset and index.search(db, terms, filters._replace(offset=0, limit=1)):
        return SearchResult(hits, False)
    words = terms_of(" ".join(term.typed for term in terms))
    hits = paged(filters, lambda some: _hits(db, words, some, any_term=True))
    return SearchResult(hits, bool(hits.items))


def _hits(db: Store, terms: list[Term], filters: Filters, any_term: bool) -> list[Hit]:
    return [with_snippet(hit, text, terms) for hit, text in index.search(db, terms, filters, any_term)]


def with_snippet(hit: Hit, text: str, terms: list[Term]) -> Hit:
    return hit._replace(snippet=_reply_snippet(text, terms) if hit.kind == "reply" else _snippet(text, terms))


def _reply_snippet(text: str, terms: list[Term]) -> str:
    """As the reply reads, unless the match lies in what is not shown, such as a link's address."""
    if len(text) > MAX_MARKDOWN:
        return _snippet(text, terms)
    # Parsing takes longer than searching, so it stops at a paragraph's end well past the match.
    end = text.find("\n\n", best_span(text, spans_in(text, terms)).end + 3 * NEARBY)
    shown = as_read(text) if end < 0 else as_read(text[:end]) + " …"
    return _snippet(shown if spans_in(shown, terms) else text, terms)


def _snippet(text: str, terms: list[Term]) -> str:
    first, last = best_span(text, spans_in(text, terms))
    start = max(0, first - _BEFORE)
    if start:
        start = max(start, text.find(" ", start, first))
    end = last + NEARBY
    return ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
