"""Secrets that span lines: private keys, and the data of a Kubernetes Secret."""

import re

MASK = "[masked]"

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# A leading + stays, so that the lines of a diff keep their marks.
_KEY_TEXT = re.compile(r"(?<!\\)[A-Za-z0-9/](?:[A-Za-z0-9+/]{19,}=*|[A-Za-z0-9+/]{1,18}=+)")
_MAX_KEY = 8000  # characters

_IS_SECRET = re.compile(r"""\bkind"?: *["']?Secret\b""")
# The indentation may hold a diff's mark, or the line number that a tool has printed.
_INDENTATION = re.compile(r"(?: *\d+[\t→])?[-+]?[ \t]*")
_DATA = re.compile(r'"?(?:data|stringData)"?:\s*\{?\s*')
_INLINE_DATA = re.compile(r'(?<!\w)("?(?:data|stringData)"?: ?\{)[^{}\n]+')
_FIELD = re.compile(r'"?[\w.-]+"?:(?: +|\Z)')


def mask_private_keys(text: str) -> str:
    """Tool output is cut in the middle, so either edge of a key may be missing."""
    if "PRIVATE KEY" not in text:
        return text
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


def mask_kubernetes_data(text: str) -> str:
    """Mask all values under `data` and `stringData`, in YAML or JSON. `kind` may come before or after."""
    if "Secret" not in text or not _IS_SECRET.search(text):
        return text
    documents = re.split(r"(?m)(^[-+ ]?---$)", text)
    return "".join(_mask_data(part) if _IS_SECRET.search(part) else part for part in documents)


def _mask_data(document: str) -> str:
    lines = _INLINE_DATA.sub(rf"\1{MASK}", document).split("\n")
    data_depth = field_depth = None
    for number, line in enumerate(lines):
        depth = len(line) - len(rest := _INDENTATION.sub("", line, count=1))
        if not (rest := rest.rstrip()):
            continue
        if data_depth is None or depth <= data_depth:
            data_depth, field_depth = depth if _DATA.fullmatch(rest) else None, None
            continue
        field_depth = field_depth or depth
        field = _FIELD.match(rest) if depth <= field_depth else None
        name = field[0] if field else ""
        if rest[len(name) :].strip("|>+-"):
            lines[number] = line[:depth] + name + MASK
    return "\n".join(lines)
