"""Search in prompts, replies and the summaries of calls."""

import functools
import re

from touchlog.model import Filters, Hit
from touchlog.store.connection import Store
from touchlog.store.selection import Values, where
from touchlog.store.sql import TITLE, iso
from touchlog.text import storable

# Thai to Khmer, Chinese, Japanese and Korean, in which the index cannot find where a word begins.
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
_MAX_TERMS = 50
_BEFORE, _AFTER = 40, 120


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes. No other character is special."""
    query = storable(query)
    found = re.findall(r'(?<!\S)"([^"]+)"(?!\S)|(\S+)', query)
    return [term for phrase, word in found if (term := phrase.strip() or word)][:_MAX_TERMS]


def is_unspaced(text: str) -> bool:
    return not text.isascii() and _unspaced().search(text) is not None


@functools.cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(_UNSPACED)  # which takes longer than a quick command may


def search(db: Store, query: str, filters: Filters) -> list[Hit]:
    """Return the records that hold every term, the newest first, each with a `snippet`."""
    terms = terms_of(query)
    if not terms:
        return []
    condition, values = where(filters, "r.at")
    conditions = [condition, *_matching(terms, values)]
    rows = db.execute(
        f"""SELECT r.session AS session_id, r.seq,
            iif(r.kind IN ('prompt', 'command'), 'user', 'assistant') AS role, r.kind, r.tool, r.text,
            {iso("r.at")} AS at, s.agent, s.agent_session_id,
            {TITLE}, ''
        FROM (
            SELECT r.id FROM record r CROSS JOIN session s ON s.id = r.session
            WHERE r.kind IN ('prompt', 'reply', 'command', 'call') AND NOT r.hidden AND s.visible
            AND {" AND ".join(conditions)} ORDER BY r.at DESC, r.seq DESC LIMIT :limit OFFSET :offset
        ) hit CROSS JOIN record r ON r.id = hit.id CROSS JOIN session s ON s.id = r.session
        ORDER BY r.at DESC, r.seq DESC""",
        values,
    )
    pattern = re.compile("|".join(map(re.escape, terms)), re.IGNORECASE)
    return [hit._replace(snippet=_snippet(hit.text, pattern)) for hit in map(Hit._make, rows)]


def _matching(terms: list[str], values: Values) -> list[str]:
    """Return the conditions on a record `r`, and add their values."""
    likes = [f"text LIKE :term{n} ESCAPE '\\'" for n in range(len(terms))]
    for n, term in enumerate(terms):
        values[f"term{n}"] = "%" + re.sub(r"([%_\\])", r"\\\1", term[:1000]) + "%"
    candidates = f"SELECT id FROM record INDEXED BY record_unspaced WHERE unspaced AND {' AND '.join(likes)}"
    if any(map(is_unspaced, terms)):
        return [f"r.id IN ({candidates})"]
    words = [term for term in terms if any(c.isalnum() for c in term)]
    values["match"] = " ".join('"' + word.replace('"', '""') + '"*' for word in words)
    # The index ignores punctuation, and would find `c` for `c++`.
    exact = [
        f"r.{like}"
        for term, like in zip(terms, likes, strict=True)
        if term not in words or (term.isascii() and not term.replace(" ", "").isalnum())
    ]
    indexed = f"r.id IN (SELECT rowid FROM search WHERE search MATCH :match UNION {candidates})"
    return [indexed, *exact] if words else exact


def _snippet(text: str, pattern: re.Pattern[str]) -> str:
    match = pattern.search(text)
    start = max(0, match.start() - _BEFORE) if match else 0
    if match and start:
        start = max(start, text.find(" ", start, match.start()))
    end = (match.end() if match else 0) + _AFTER
    return ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
