"""Search in titles, prompts, replies and calls. The index finds candidates, and their text decides."""

import heapq
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from touchlog.model import Filters, Hit
from touchlog.store.connection import Store
from touchlog.store.reading.selection import Condition, where
from touchlog.store.sql import TITLE, iso
from touchlog.text.terms import ENTITY_MARKS, Term, folded, is_unspaced

_FEW = 2000  # records; so many can all be read and sorted
_LATEST_SESSIONS = (20, 200)
_SHOWN = "r.kind IN ('prompt', 'reply', 'command', 'call') AND NOT r.hidden AND s.visible"
_SESSION = "CROSS JOIN session s ON s.id = r.session"


class _Match(NamedTuple):
    record: int
    """For a title, the session's first message."""
    at: int
    title: str | None = None


class _Candidates(NamedTuple):
    ids: str
    """The records' ids as JSON, which spares asking the index twice."""
    number: int


class RawHit(NamedTuple):
    hit: Hit
    """It has no snippet yet."""
    text: str
    """All that was searched of it."""


def search(db: Store, terms: list[Term], filters: Filters, any_term: bool = False) -> list[RawHit]:
    """What holds every term, the newest first; or what holds any, the most relevant first."""
    if not terms:
        return []
    matches = _holding_any(db, terms, filters) if any_term else _holding_all(db, terms, filters)
    end = filters.offset + filters.limit if filters.limit else None
    return [_found(db, match) for match in list(islice(matches, filters.offset, end))]


def _holding_all(db: Store, terms: list[Term], filters: Filters) -> Iterator[_Match]:
    candidates = _newest_first(db, _candidates(db, terms), filters)
    unsure = [term for term in terms if not term.is_plain]
    records = (m for m in candidates if not unsure or _held(_text(db, m.record), unsure) == len(unsure))
    titles = (match for held, match in _titles(db, terms, filters) if held == len(terms))
    return heapq.merge(titles, records, key=lambda match: -match.at)


def _candidates(db: Store, terms: list[Term]) -> _Candidates:
    unspaced = _among_unspaced(terms, " AND ")
    words = [word for term in terms for word in term.words]
    if any(map(is_unspaced, words)):
        ids = unspaced.sql
    elif words:
        ids = f"SELECT rowid AS id FROM search WHERE search MATCH :match UNION ALL {unspaced.sql}"
    else:
        likes = " AND ".join(f"text LIKE :term{n} ESCAPE '\\'" for n in range(len(terms)))
        ids = f"SELECT id FROM record WHERE {likes}"
    values = unspaced.values | {"match": " ".join(map(_lookup, words))}
    return _Candidates(*db.execute(f"SELECT json_group_array(id), count(*) FROM ({ids})", values).fetchone())


def _newest_first(db: Store, candidates: _Candidates, filters: Filters) -> Iterator[_Match]:
    """Sorting many means reading them all. So the latest sessions are asked first, and mostly suffice."""
    condition, values = where(filters, "r.at")
    active, _ = where(filters, "s.started_at", "s.updated_at")
    latest = f"SELECT updated_at FROM session s WHERE visible AND {active} ORDER BY updated_at DESC"
    starts = [
        start
        for sessions in (_LATEST_SESSIONS if candidates.number > _FEW else ())
        for (start,) in db.execute(f"{latest} LIMIT 1 OFFSET {sessions}", values)
        if start is not None
    ]
    in_latest = """+chosen.value IN (SELECT own.id FROM session recent
        CROSS JOIN record own ON own.session = recent.id WHERE recent.visible AND recent.updated_at >= :start)
        AND r.at >= :start"""
    seen = set()
    for start in (*starts, None):
        sql = f"""SELECT r.id, coalesce(r.at, 0) FROM json_each(:ids) chosen
            CROSS JOIN record r ON r.id = chosen.value {_SESSION}
            WHERE {"1" if start is None else in_latest} AND {_SHOWN} AND {condition}
            ORDER BY r.at DESC, r.seq DESC"""
        for record, at in db.execute(sql, values | {"ids": candidates.ids, "start": start}):
            if record not in seen:
                seen.add(record)
                yield _Match(record, at)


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
    query = " OR ".join(f"({' '.join(map(_lookup, term.words))})" for term in terms if term.words)
    if not query:
        return _holding_all(db, terms, filters)
    ranked = _best_first(db, query, filters)
    is_sure, seen = all(term.is_plain for term in terms), set(first)
    middle = (m for m in ranked if m not in seen and (is_sure or _held(_text(db, m.record), terms)))
    return chain(first, middle, last)


def _best_first(db: Store, query: str, filters: Filters) -> Iterator[_Match]:
    """Unless filters would leave little of them, the best are chosen before any record is read."""
    condition, values = where(filters, "r.at")
    scored = "SELECT rowid AS id, bm25(search) AS score FROM search WHERE search MATCH :match"
    best = f"{scored} ORDER BY score LIMIT {_FEW}"
    seen = set()
    for matches in (scored,) if filters.narrows else (best, scored):
        sql = f"""SELECT r.id, coalesce(r.at, 0) FROM ({matches}) m CROSS JOIN record r USING (id) {_SESSION}
            WHERE {_SHOWN} AND {condition} ORDER BY m.score, r.at DESC"""
        for record, at in db.execute(sql, values | {"match": query}):
            if record not in seen:
                seen.add(record)
                yield _Match(record, at)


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


def _lookup(word: str) -> str:
    """A word as FTS5 takes it. Where Markdown may have an entity, the index holds its name as a word."""
    parts = [part for part in re.split(f"[{ENTITY_MARKS}]", word) if any(map(str.isalnum, part))]
    phrases = " ".join(f'"{part}"' for part in parts or [""]) + "*"
    return f"NEAR({phrases}, {len(word)})" if parts[1:] else phrases


def _held(text: str, terms: list[Term]) -> int:
    plain = folded(text)
    return sum(term.pattern().search(plain) is not None for term in terms)


def _text(db: Store, record: int) -> str:
    return str(db.execute("SELECT text FROM searchable WHERE id = ?", (record,)).fetchone()[0])


def _found(db: Store, match: _Match) -> RawHit:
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
    return RawHit(hit, match.title or _text(db, match.record))
