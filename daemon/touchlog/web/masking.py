"""Mask the secrets that can be recognized by their shape, or by the name they are given."""

import json
import re
from typing import Any

MASK = "[masked]"

_NAME = (
    r"(?:password|passwd|passphrase|secret|token|credentials?"
    r"|(?:api|access|account|private|secret|signing|encryption)[_-]?key)"
)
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
# Whatever can fail after a repeat has a bound, so that no text makes masking quadratic.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?m)(?P<lead>^-|\\[nrt]|(?<![A-Za-z0-9_-]))(?:{_SHAPES})",
        r"(?P<lead>://[^\s/:@]{0,200}:)[^\s/@$]{1,200}(?=@)",
        r"(?P<lead>hooks\.slack\.com/services/)[\w/]{20,}",
        r"(?i)(?P<lead>authorization\\?[\"']?\s{0,3}[:=]\s{0,3}\\?[\"']?(?:bearer|basic|token) )"
        r"[\w.~+/=-]{8,}",
        r"(?P<lead>\bBearer )(?=[\w.~+/-]{0,80}\d)[\w.~+/=-]{16,}",
        rf"(?i)(?P<lead>{_NAME}\\?[\"']?[ \t]{{0,20}}(?::=|=>|[:=])[ \t]{{0,20}}\\?[\"'])"
        r"(?![$<{])[^\s\"'\\]{6,}",
        rf"(?P<lead>{_NAME.upper()}=|--{_NAME}=)(?![$<{{=])[^\s\"'\\&;]{{6,}}",
        rf"(?i)(?P<lead>{_NAME}[ \t]{{0,20}}[:=][ \t]{{0,20}}|--{_NAME} )"
        r"(?=[\w.+/~-]{0,80}\d)[\w.+/=~!@#%^*-]{8,200}+(?![(\[])[\w.+/=~!@#%^*-]*",
    )
]
_SECRET_FIELD = re.compile(rf"(?:{_NAME}|authorization)\Z", re.IGNORECASE)
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# A leading + stays, so that the lines of a diff keep their marks.
_KEY_TEXT = re.compile(r"(?<!\\)[A-Za-z0-9/](?:[A-Za-z0-9+/]{19,}=*|[A-Za-z0-9+/]{1,18}=+)")
_MAX_KEY = 8000  # characters


def mask_text(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _mask_keys(text)
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\g<lead>{MASK}", text)
    return text


def masked(value: Any, name: str = "") -> Any:
    """A copy of JSON-like data, with every string masked. `name` is the field that holds the value."""
    if isinstance(value, dict):
        return {mask_text(key): masked(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, name) for item in value]
    if not isinstance(value, str) or not value:
        return value
    if _SECRET_FIELD.search(name):
        return MASK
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
