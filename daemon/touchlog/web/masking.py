"""Mask the secrets that can be recognized by their shape, or by the name they are given."""

import json
import re
from typing import Any

MASK = "[masked]"

# `pass` and `pwd` alone are ordinary words, as in `first_pass`.
_PASSWORD = (
    r"(?:password|passwd|passphrase|secret"
    r"|(?:db|database|sql|redis|smtp|mail|ftp|proxy|admin|root|user)[_-]?(?:pass|pwd))"
)
_NAME = (
    rf"(?:{_PASSWORD}|token|credentials?"
    r"|(?:api|access|account|private|secret|signing|encryption|master)[_-]?key(?:[_-]?base)?)"
)
# In the environment, those words and a numbered or encoded variant are telling enough.
_VARIABLE = rf"(?:{_NAME.upper()}|_PASS|_PWD|_PW)(?:_(?:[0-9]{{1,2}}|BASE64|B64|HEX|VALUE))?"
# What stands for a secret that is kept elsewhere. Any other `$` is part of a password.
_REFERENCE = r"(?:\$[{(]|\$(?:[A-Z0-9_]{1,80}+|[A-Za-z_]{1,80}+)(?![\w$!#%^*])|[<{])"
_ASSIGNED = r"\\?[\"']?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}"
# What follows the quote that closes a string, as in `input("Password: ")`, is code.
_QUOTED = rf"(?!{_REFERENCE}|[\s),;+.\]])(?>(?:(?!(?P=quote))(?:\\.|[^\\\n])){{6,}})(?=(?P=quote)(?!\w)|\Z)"
_CURL_USER = r"\bcurl\b(?:\\\n|(?!&&)[^\n|;]){0,500}?\s(?:-[A-Za-z]{0,5}?[uU] ?|--(?:proxy-)?user[ =])"
_SHAPES = "|".join(
    (
        r"(?:AKIA|ASIA)[0-9A-Z]{16}",  # AWS
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",  # GitHub
        r"glpat-[\w-]{16,}",  # GitLab
        r"sk-(?=[\w-]{0,80}[0-9A-Z])[\w-]{20,}",  # OpenAI, Anthropic and others
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{12,}|whsec_[A-Za-z0-9]{16,}",  # Stripe
        r"x(?:ox[abeoprs]|app)-[\w-]{10,}",  # Slack
        r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
        r"(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{40,}",
        r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
        r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+(?:\.[\w-]*)?",  # a JSON Web Token
    )
)
# Each pattern keeps its group `lead` and masks the rest. A value under a telling name is masked if it is
# quoted, or set as in a .env file, or has a digit: that leaves code such as `token = next_token` alone.
# A repeat that can fail has a bound, or stops where the next match could begin, so that no text makes
# masking quadratic.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?m)(?P<lead>^-|\\[nrt]|(?<![A-Za-z0-9_-]))(?:{_SHAPES})",
        rf"(?P<lead>://[^\s/:]{{0,200}}:)(?!{_REFERENCE})(?:(?![\"'][,:])[^\s/])+(?=@)",
        rf"(?P<lead>{_CURL_USER}(?:(?P<quote>[\"'])[^\s:\"']{{0,200}}:|[^\s:\"']{{0,200}}:[\"']?))"
        rf"(?!{_REFERENCE})(?(quote)(?:(?!(?P=quote)).)+|(?:(?<=[\"'])[^\n\"']+|[^\s\"';|`]+))",
        r"(?P<lead>hooks\.slack\.com/services/)[\w/]{20,}",
        r"(?i)(?P<lead>authorization\\?[\"']?\s{0,3}[:=]\s{0,3}\\?[\"']?(?:bearer|basic|token) )"
        r"[\w.~+/=-]{8,}",
        r"(?P<lead>\bBearer )(?=[\w.~+/-]{0,80}\d)[\w.~+/=-]{16,}",
        rf"(?P<lead>(?:(?i:{_PASSWORD}){_ASSIGNED}|{_VARIABLE}=|--{_NAME}[ =])(?P<quote>\\?[\"'])){_QUOTED}",
        rf"(?P<lead>(?i:{_NAME}){_ASSIGNED}\\?[\"'])(?!{_REFERENCE}|\[masked)[^\s\"'\\]{{6,}}",
        rf"(?P<lead>{_VARIABLE}=|--{_NAME}=)(?!{_REFERENCE}|=)[^\s\"'\\&;]{{6,}}",
        rf"(?i)(?P<lead>{_NAME}[ \t]{{0,20}}[:=][ \t]{{0,20}}|--{_NAME} )"
        r"(?=[\w.+/~-]{0,80}\d)[\w.+/=~!@#%^*-]{8,200}+(?![(\[])[\w.+/=~!@#%^*-]*",
    )
]
_SECRET_FIELD = re.compile(rf"(?:{_NAME}|authorization)\Z", re.IGNORECASE)
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# A leading + stays, so that the lines of a diff keep their marks.
_KEY_TEXT = re.compile(r"(?<!\\)[A-Za-z0-9/](?:[A-Za-z0-9+/]{19,}=*|[A-Za-z0-9+/]{1,18}=+)")
_MAX_KEY = 8000  # characters
# Where touchlog or an agent has left out the middle of a text, or its end.
_CUT = re.compile(
    r"(\n{0,2}\[?(?:…|\.\.\.) ?\[?\d{1,12} \w{1,12} (?:left out|truncated)\]? ?(?:…|\.\.\.)\]?\n{0,2}"
    r"|(?:…|\.\.\.)\Z)"
)
# It completes the beginning of any secret to one that the patterns know.
_CONTINUATION = "A1" * 25 + "@"
_BROKEN_LINE = re.compile(r"\A[^\n]{1,200}[^\s\"']*")


def mask_text(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _mask_keys(text)
    parts = _CUT.split(text)
    for index in range(0, len(parts), 2):
        part = _mask_up_to_cut(parts[index]) if index + 1 < len(parts) else _mask_whole(parts[index])
        # After a cut, the name or prefix that would give a secret away may be gone.
        parts[index] = _BROKEN_LINE.sub(MASK, part) if index else part
    return "".join(parts)


def _mask_whole(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\g<lead>{MASK}", text)
    return text


def _mask_up_to_cut(text: str) -> str:
    """Its end is masked too if it could be the beginning of a secret."""
    continued = _mask_whole(_mask_keys(text + _CONTINUATION))
    if continued.endswith(_CONTINUATION):
        return continued.removesuffix(_CONTINUATION)
    before, whole = continued.rpartition(MASK)[0], _mask_whole(text)
    return whole if before == whole else before + MASK


def masked(value: Any, name: str = "") -> Any:
    """A copy of JSON data or of a named tuple, with every string masked. `name` is the value's field."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return type(value)(*(masked(item, field) for field, item in value._asdict().items()))
    if isinstance(value, dict):
        return {mask_text(key): masked(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, name) for item in value]
    if not isinstance(value, str) or not value:
        return value
    if _SECRET_FIELD.search(name):
        return MASK
    if name == "title" and not _CUT.search(value):  # the store can cut one without a mark
        return _mask_up_to_cut(value)
    return _mask_json(value) if name == "input" else mask_text(value)


def _mask_json(text: str) -> str:
    """A call's input is JSON in a string, whose escapes would hide secrets and which must stay valid."""
    try:
        data = json.loads(text)
        safe = masked(data)
    except (ValueError, RecursionError):
        return mask_text(text)
    return text if safe == data else json.dumps(safe, ensure_ascii=False)


def _mask_keys(text: str) -> str:
    """Tool output is cut in the middle, so either edge of a private key may be missing."""
    parts = []
    start, is_open = 0, False
    for edge in (*_KEY_EDGE.finditer(text), None):
        between = text[start : edge.start() if edge else None]
        if is_open:
            between = _KEY_TEXT.sub(MASK, between[:_MAX_KEY]) + between[_MAX_KEY:]
        elif edge and edge[1] == "END":
            between = between[:-_MAX_KEY] + _KEY_TEXT.sub(MASK, between[-_MAX_KEY:])
        parts.append(between)
        if edge:
            parts.append(edge[0])
            start, is_open = edge.end(), edge[1] == "BEGIN"
    return "".join(parts)
