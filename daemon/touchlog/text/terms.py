"""What a search looks for. People type text as it reads on the screen, which is not how it is stored."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from touchlog.text.plain import storable

# Thai to Khmer, Chinese, Japanese and Korean, in which the index cannot find where a word begins.
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
_ASCII = bytes(range(128))
_ACCENTS = "\u0300-\u036f"
_TYPOGRAPHY = {
    "'": "\u2018\u2019\u02bc\u2032",
    '"': "\u201c\u201d\u201e\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
    "\u03c3": "\u03c2",  # Greek has another sigma for the end of a word
}
# Between two words of a phrase may stand spaces, Markdown's marks, entities and a link's address, or a
# line break as a command spells it.
_BETWEEN_WORDS = r"(?:[\W_]|&#?\w{2,8};|\]\([^()\s]{1,300}\)|\\[nt]){1,40}?"
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos", "|": "vert"}
ENTITY_MARKS = "".join(_ENTITIES) + _TYPOGRAPHY["'"] + _TYPOGRAPHY['"']
"""The characters of a query that the text may spell as entities."""
_SKIPPED = f"[`*{_ACCENTS}]"
_WITHIN_WORD = _SKIPPED + "{0,4}+"
_SENTENCE_END = "?!.,;:…\uff1f\uff01\u3002\uff0c"
_MAX_TERMS, _MAX_LENGTH = 50, 300
_MAX_COMPARED = 100
NEARBY = 120


class Term(NamedTuple):
    """A word or a phrase."""

    typed: str
    anywhere: bool = False
    """It may begin in the middle of a word."""

    @property
    def words(self) -> list[str]:
        """The parts that the index can look up."""
        return [word for word in self.typed.split() if any(character.isalnum() for character in word)]

    @property
    def is_plain(self) -> bool:
        """Whether the index alone can tell that a text holds it. It ignores punctuation."""
        return self.typed.isalnum() and not is_unspaced(self.typed)

    def pattern(self) -> re.Pattern[str]:
        """For text that `folded` has prepared."""
        return _pattern(self)


class Span(NamedTuple):
    start: int
    end: int


def terms_of(query: str) -> list[Term]:
    """Words, and phrases in double quotes, without the punctuation of the sentence around them."""
    query = unicodedata.normalize("NFC", storable(query)).replace("\u201c", '"').replace("\u201d", '"')
    found = re.findall(rf'(?<!\S)"([^"]+)"[{_SENTENCE_END}]*(?!\S)|(\S+)', query)
    typed = [(phrase.strip() or word)[:_MAX_LENGTH] for phrase, word in found]
    bare = [" ".join(filter(None, map(_bare, term.split()))) for term in typed]
    return [Term(term) for term in dict.fromkeys(filter(None, bare if any(bare) else typed))][:_MAX_TERMS]


def folded(text: str) -> str:
    """In lower case, without accents and with plain quotes and dashes. Every character keeps its place."""
    return text.lower() if text.isascii() else text.translate(_FOLDS)


def spans_in(text: str, terms: Iterable[Term]) -> list[Span]:
    """Where the text holds any of the terms, in order and without overlaps."""
    plain = folded(text)
    spans: list[Span] = []
    for start, end in sorted(match.span() for term in terms for match in term.pattern().finditer(plain)):
        if spans and start <= spans[-1].end:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append(Span(start, end))
    return spans


def best_span(text: str, spans: list[Span]) -> Span:
    """The one after which the most of the text matches, within `NEARBY` characters."""
    spans = spans[:_MAX_COMPARED]

    def matched_from(first: Span) -> int:
        nearby = {text[a:b].lower() for a, b in spans if first.start <= a < first.start + NEARBY}
        return sum(map(len, nearby))

    return max(spans, key=matched_from, default=Span(0, 0))


def is_unspaced(text: str) -> bool:
    if text.isascii():
        return False
    # Most such texts are English with a dash or two, and the pattern is slow to pass over the rest.
    others = text.encode(errors="ignore").translate(None, _ASCII).decode()
    return _unspaced().search(others) is not None


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        base, *marks = list(unicodedata.normalize("NFD", character))
        plain = (base if all("\u0300" <= mark <= "\u036f" for mark in marks) else character).lower()[0]
        self[code] = next((key for key, forms in _TYPOGRAPHY.items() if plain in forms), plain)
        return self[code]


_FOLDS = _Folds()


def _bare(word: str) -> str:
    """Punctuation that belongs to code stays, as in `c++`, `.env` or `run()`."""
    marks = "`*\"'\u2018\u2019"
    while (shorter := word.rstrip(_SENTENCE_END + marks).lstrip("¿¡" + marks)) != word or _is_bracketed(word):
        word = shorter if shorter != word else word[1:] if word[0] == "(" else word[:-1]
    return word


def _is_bracketed(word: str) -> bool:
    return word.startswith("(") or (word.endswith(")") and "(" not in word)


@functools.lru_cache(maxsize=256)
def _pattern(term: Term) -> re.Pattern[str]:
    """What may be skipped is never what must be matched next, so no text makes it backtrack for long."""
    if not term.words:
        return re.compile(r"\s+".join(map(re.escape, folded(term.typed).split())))
    words = [
        _spellings(word[0])
        + "".join(("" if re.match(_SKIPPED, c) else _WITHIN_WORD) + _spellings(c) for c in word[1:])
        for word in map(folded, term.words)
    ]
    # A word may be the start of a longer one, but not its end.
    start = (
        r"(?<![a-z0-9])" if words[0][0].isalnum() and not (term.anywhere or is_unspaced(term.typed)) else ""
    )
    return re.compile(start + _BETWEEN_WORDS.join(words))


def _spellings(character: str) -> str:
    """Markdown may have a backslash before punctuation, or an entity in its place."""
    if character.isalnum() or not character.isascii() or character == "\\":
        return re.escape(character)
    code, name = ord(character), _ENTITIES.get(character)
    entity = f"&(?:{name}|#0*{code}|#x0*{code:x});|" if name else ""
    return rf"(?:{entity}\\?{re.escape(character)})"


@functools.cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(_UNSPACED)  # which takes longer than a quick command may
