"""What a name says of its value. It is read as words, so any case, prefix and suffix will do."""

import functools
import re
from enum import IntEnum


class Hint(IntEnum):
    NONE = 0
    WEAK = 1
    """The value is a secret if it looks random."""
    TOKEN = 2
    """It is one if it is a single word. A lexer has tokens too."""
    PASSWORD = 3
    """It is one whatever it holds."""


CUE = re.compile("pass|pw|secret|token|credential|key|salt|pat(?![a-z])")
"""Every name that gives a hint holds one of these, in lower case."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PASSWORD = re.compile(
    r"(?:password|passwd|passphrase|passcode|secret|pass(?:in|out)"
    r"|(?:db|database|sql|pg|redis|smtp|mail|ftp|ssh|proxy|admin|root|user|store|key) ?(?:pass|pwd|pw))\Z"
)
_TOKEN = re.compile(
    r"(?:token|credentials?|(?:github|gh|gitlab|azure|devops|docker) pat"
    r"|(?:api|app|auth|access|account|client|license|private|secret|signing|encryption|master) ?key)\Z"
)
_SHORT_FORMS = {"pass": Hint.PASSWORD, "pwd": Hint.PASSWORD, "pw": Hint.PASSWORD, "pat": Hint.TOKEN}
_KEY = re.compile(r"(?!(?:public|pub|cache|primary|foreign|sort|idempotency) )\w+ (?:key|salt)")
# After the telling word, these make it the name of something about the secret.
_ABOUT = """file filename path dir folder url uri endpoint host port name names id ids arn ref env var header
    field param prefix suffix type kind format pattern regex length len size count limit max min budget usage
    ttl timeout expiry expires expiration lifetime age at time days hours minutes seconds ms enabled required
    policy mode method provider source store stdin prompt label placeholder hint message error reset
    algorithm version user username email command cmd helper scope scopes index cost"""
# And these only say which of several it is, or how it is written.
_WHICH = """prod production staging stage dev development test qa live local ci old new current previous
    primary secondary backup admin value text plain raw base data b hex hash confirm confirmation"""
_ABOUT_WORDS, _WHICH_WORDS = frozenset(_ABOUT.split()), frozenset(_WHICH.split())


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@functools.lru_cache(4096)
def hint_of(name: str) -> Hint:
    """The last telling word decides, with the words that follow it."""
    words, is_variable = words_of(name), name.isupper()
    for count in range(len(words), 0, -1):
        if hint := _hint_at_end(words[:count], is_variable):
            suffix = {word for word in words[count:] if not word.isdigit()}
            if suffix & _ABOUT_WORDS:
                return Hint.NONE
            return hint if is_variable or suffix <= _WHICH_WORDS else Hint.WEAK
    return Hint.NONE


def _hint_at_end(words: list[str], is_variable: bool) -> Hint:
    end = " ".join(words[-2:])
    if _PASSWORD.search(end):
        return Hint.PASSWORD
    if _TOKEN.search(end):
        return Hint.TOKEN
    if words[-1] in _SHORT_FORMS:  # in code they are ordinary words, as in `first_pass`
        return _SHORT_FORMS[words[-1]] if is_variable and len(words) > 1 else Hint.WEAK
    return Hint.WEAK if _KEY.fullmatch(end) else Hint.NONE
