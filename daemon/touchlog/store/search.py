"""Search in titles, prompts, replies and calls. The index finds candidates, and their text decides."""

import heapq
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from touchlog.model import Filters, Hit
from touchlog.store.connection import Store
from touchlog.store.selection import Condition, where
from touchlog.store.sql import TITLE, iso
from touchlog.terms import Term, folded, is_unspaced, spans_in

_BEFORE, _AFTER = 40, 120
_SHOWN = "r.kind IN ('prompt', 'reply', 'command', 'call') AND NOT r.hidden AND s.visible"
_SESSION = "CROSS JOIN session s ON s.id = r.session"


class _Match(NamedTuple):
    record: int
    """For a title, the session's first message."""
    at: int
    title: str | None = None


def search(db: Store, terms: list[Term], filters: Filters, any_term: bool = False) -> list[Hit]:
    """What holds every term, the newest first; or what holds any, the most relevant first."""
    if not terms:
        return []
    matches = _holding_any(db, terms, filters) if any_term else _holding_all(db, terms, filters)
    end = filters.offset + filters.limit if filters.limit else None
    return [_hit(db, match, terms) for match in list(islice(matches, filters.offset, end))]


def _holding_all(db: Store, terms: list[Term], filters: Filters) -> Iterator[_Match]:
    condition, values = where(filters, "r.at")
    unspaced = _among_unspaced(terms, " AND ")
    words = [word for term in terms for word in term.words]
    if any(map(is_unspaced, words)):
        candidates = f"r.id IN ({unspaced.sql})"
    elif words:
        candidates = f"r.id IN (SELECT rowid FROM search WHERE search MATCH :match UNION {unspaced.sql})"
    else:
        candidates = " AND ".join(f"r.text LIKE :term{n} ESCAPE '\\'" for n in range(len(terms)))
    sql = f"""SELECT r.id, coalesce(r.at, 0) FROM record r {_SESSION}
        WHERE {candidates} AND {_SHOWN} AND {condition} ORDER BY r.at DESC, r.seq DESC"""
    rows = db.execute(sql, values | unspaced.values | {"match": " ".join(map(_prefix, words))})
    unsure = [term for term in terms if not term.is_plain]
    records = (_Match(*row) for row in rows if not unsure or _held(_text(db, row[0]), unsure) == len(unsure))
    titles = (match for held, match in _titles(db, terms, filters) if held == len(terms))
    return heapq.merge(titles, records, key=lambda match: -match.at)


def _holding_any(db: Store, terms: list[Term], filters: Filters) -> Iterator[_Match]:
    """BM25 ranks what the index has words for. Titles and unspaced text go by how many terms they hold."""
    condition, values = where(filters, "r.at")
    counted = _titles(db, terms, filters)
    if unspaced := [term for term in terms if is_unspaced(term.typed)]:
        candidates = _among_unspaced(unspaced, " OR ")
        sql = f"""SELECT r.id, coalesce(r.at, 0), r.text FROM record r {_SESSION}
            WHERE r.id IN ({candidates.sql}) AND {_SHOWN} AND {condition}"""
        rows = db.execute(sql, values | candidates.values)
        counted += [(_held(text, terms), _Match(record, at)) for record, at, text in rows]
    counted.sort(key=lambda pair: (-pair[0], -pair[1].at))
    first = [match for held, match in counted if held == len(terms) or (held and not match.title)]
    last = [match for held, match in counted if held < len(terms) and match.title]
    query = " OR ".join(f"({' '.join(map(_prefix, term.words))})" for term in terms if term.words)
    if not query:
        return _holding_all(db, terms, filters)
    sql = f"""SELECT r.id, coalesce(r.at, 0) FROM search CROSS JOIN record r ON r.id = search.rowid {_SESSION}
        WHERE search MATCH :match AND {_SHOWN} AND {condition} ORDER BY bm25(search), r.at DESC"""
    ranked = (_Match(*row) for row in db.execute(sql, values | {"match": query}))
    is_sure, seen = all(term.is_plain for term in terms), set(first)
    middle = (m for m in ranked if m not in seen and (is_sure or _held(_text(db, m.record), terms)))
    return chain(first, middle, last)


def _titles(db: Store, terms: list[Term], filters: Filters) -> list[tuple[int, _Match]]:
    """Those that hold a term, each with the number that it holds, the newest first."""
    condition, values = where(filters, "s.started_at", "s.updated_at")
    sql = f"""SELECT id, coalesce(started_at, 0), coalesce(custom_title, title) AS name FROM session s
        WHERE visible AND name IS NOT first_prompt AND name IS NOT NULL AND {condition}
        ORDER BY started_at DESC"""
    first = "SELECT id FROM record WHERE session = ? AND kind != 'usage' AND NOT hidden ORDER BY seq LIMIT 1"
    return [
        (held, _Match(record, at, title))
        for session, at, title in db.execute(sql, values).fetchall()
        if (held := _held(title, terms))
        for (record,) in db.execute(first, (session,))
    ]


def _among_unspaced(terms: list[Term], joiner: str) -> Condition:
    """The records whose text the index cannot split into words, and that hold a part of the terms."""
    likes = joiner.join(f"text LIKE :term{n} ESCAPE '\\'" for n in range(len(terms)))
    parts = [max(re.findall(r"[^\W_]+", term.typed) or [term.typed], key=len) for term in terms]
    return Condition(
        f"SELECT id FROM record INDEXED BY record_unspaced WHERE unspaced AND ({likes})",
        {f"term{n}": "%" + re.sub(r"([%_\\])", r"\\\1", part) + "%" for n, part in enumerate(parts)},
    )


def _prefix(word: str) -> str:
    return '"' + word.replace('"', '""').replace("\u02bc", "'") + '"*'


def _held(text: str, terms: list[Term]) -> int:
    plain = folded(text)
    return sum(term.pattern().search(plain) is not None for term in terms)


def _text(db: Store, record: int) -> str:
    return str(db.execute("SELECT text FROM searchable WHERE id = ?", (record,)).fetchone()[0])


def _hit(db: Store, match: _Match, terms: list[Term]) -> Hit:
    sql = f"""SELECT r.session, r.seq, iif(r.kind IN ('prompt', 'command'), 'user', 'assistant'), r.kind,
            r.tool, r.text, {iso("r.at")}, s.agent, s.agent_session_id, {TITLE}, '',
            (SELECT turn FROM record WHERE session = r.session AND seq <= r.seq AND starts_turn AND NOT hidden
                ORDER BY seq DESC LIMIT 1),
            o.user, o.machine, o.id = 1
        FROM record r {_SESSION} CROSS JOIN owner o ON o.id = s.owner WHERE r.id = ?"""
    *fields, is_local = db.execute(sql, (match.record,)).fetchone()
    hit = Hit._make([*fields, bool(is_local)])
    if match.title:
        hit = hit._replace(role="user", kind="title", tool=None, text=match.title, turn=None)
    return hit._replace(snippet=_snippet(match.title or _text(db, match.record), terms))


def _snippet(text: str, terms: list[Term]) -> str:
    """Around the place at which the most of the text matches."""
    spans = spans_in(text, terms)[:100]

    def matched_from(start: int) -> int:
        nearby = {text[a:b].lower() for a, b in spans if start <= a < start + _AFTER}
        return sum(map(len, nearby))

    first, last = max(spans, key=lambda span: matched_from(span.start), default=(0, 0))
    start = max(0, first - _BEFORE)
    if start:
        start = max(start, text.find(" ", start, first))
    end = last + _AFTER
    return ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
