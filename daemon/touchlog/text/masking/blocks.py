"""Secrets that only the lines around them give away: keys, a Kubernetes Secret's data, and tables."""

import re
from collections.abc import Iterator

from touchlog.text.masking.found import MARGIN, REFERENCE, Secret, looks_random
from touchlog.text.masking.names import Hint, hint_of

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# A leading + stays, so that the lines of a diff keep their marks.
_KEY_TEXT = re.compile(r"(?<!\\)[A-Za-z0-9/](?:[A-Za-z0-9+/]{19,}=*|[A-Za-z0-9+/]{1,18}=+)")
_MAX_KEY = 8000  # characters
# PEM, OpenSSH and MIME wrap base64 at these widths.
_WRAPPED = re.compile(
    rf"\n{MARGIN}[\"']?([A-Za-z0-9+/]{{63,76}}+)(?=(?:\\n)?[\"']?[ ,+\\]{{0,3}}\r?$)", re.MULTILINE
)
_ONE_CASE = re.compile(r"(?:0x)?(?:[^a-z]+|[^A-Z]+)")

KUBERNETES_SECRET = re.compile(r"""kind\\?"?: *\\?["']?Secret\b""")
_DOCUMENT_END = re.compile(rf"(?m)^{MARGIN}---?\s*$")
_MARGIN = re.compile(MARGIN)
_DATA = re.compile(r'"?(?:data|stringData)"?:\s*\{?\s*')
_INLINE_DATA = re.compile(r'(?<!\w)\\?"?(?:data|stringData)\\?"?: ?\{([^{}\n]+)')
_FIELD = re.compile(r'"?[\w.-]+"?:(?: +|\Z)')

_ROW = re.compile(r"(?m)^[^|\n]{0,40}\|.*\|.*")
_CELL = re.compile(r"(?:\\\||[^|])+")
_RULE = re.compile(r"[-+ \t\d→]*\|?[ :]*-{2,}[-:|+ ]*")
_DECORATION = " \t\r*`\"'"
_LONGEST_LABEL = 3  # words
_NO_VALUE = re.compile(
    rf"(?i){REFERENCE}|(?:string|boolean|number|integer|required|optional|true|false|none|null|unset)\b|\W*$"
)


def lines_of(text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    """For each line that is not blank: where its text begins, the width of its margin, and the text."""
    for line in text[start:end].split("\n"):
        margin = _MARGIN.match(line)
        depth = margin.end() if margin else 0
        if rest := line[depth:].rstrip():
            yield start + depth, depth, rest
        start += len(line) + 1


def private_keys(text: str) -> Iterator[Secret]:
    """Tool output is cut in the middle and a hunk has few lines, so either edge or both may be missing."""
    for line in _WRAPPED.finditer(f"\n{text}"):
        if not _ONE_CASE.fullmatch(line[1]) and looks_random(line[1].replace("/", "")):
            yield Secret(line.start(1) - 1, line.end(1) - 1, is_sure=False)
    if "PRIVATE KEY" not in text:
        return
    start, is_open = 0, False
    for edge in (*_KEY_EDGE.finditer(text), None):
        end = edge.start() if edge else len(text)
        if is_open or (edge and edge[1] == "END"):
            body = (start, min(end, start + _MAX_KEY)) if is_open else (max(start, end - _MAX_KEY), end)
            for part in _KEY_TEXT.finditer(text, *body):
                yield Secret(*part.span(), is_sure=len(part[0]) >= 40)
        if edge:
            start, is_open = edge.end(), edge[1] == "BEGIN"


def kubernetes_data(text: str) -> Iterator[Secret]:
    """All values under `data` and `stringData`, in YAML or JSON. `kind` may come before or after."""
    if not KUBERNETES_SECRET.search(text):
        return
    start = 0
    for end in (*(mark.start() for mark in _DOCUMENT_END.finditer(text)), len(text)):
        if KUBERNETES_SECRET.search(text, start, end):
            yield from (Secret(*data.span(1)) for data in _INLINE_DATA.finditer(text, start, end))
            yield from _indented_data(text, start, end)
        start = end


def _indented_data(text: str, start: int, end: int) -> Iterator[Secret]:
    data_depth = field_depth = None
    for at, depth, line in lines_of(text, start, end):
        if data_depth is None or depth <= data_depth:
            data_depth, field_depth = depth if _DATA.fullmatch(line) else None, None
            continue
        field_depth = field_depth or depth
        field = _FIELD.match(line) if depth <= field_depth else None
        name = field[0] if field else ""
        if (value := line[len(name) :]).strip("|>+-"):
            yield Secret(at + len(name), at + len(line), hint_of(name) > Hint.WEAK or looks_random(value))


def table_cells(text: str) -> Iterator[Secret]:
    """A cell is named by the heading of its column, or by a cell before it in its row."""
    if "|" not in text:
        return
    headings: list[str] = []
    last_end = -1
    for row in _ROW.finditer(text):
        if row.start() > last_end + 1:
            headings = []
        last_end = row.end()
        if _RULE.fullmatch(row[0].rstrip()):
            continue
        first = row.start() + row[0].index("|")
        has_edge = not text[row.start() : first].strip("-+> \t→0123456789")
        cells = list(_CELL.finditer(text, first if has_edge else row.start(), row.end()))
        if _RULE.match(text, row.end() + 1):
            headings = [cell[0].strip(_DECORATION) for cell in cells]
        elif has_edge or headings:
            yield from _secrets_in_row(cells, headings)


def _secrets_in_row(cells: list[re.Match[str]], headings: list[str]) -> Iterator[Secret]:
    of_row, follows_label = Hint.NONE, False
    for column, cell in enumerate(cells):
        value = cell[0].strip(_DECORATION)
        heading = headings[column] if column < len(headings) else ""
        of_column, is_one_word = _hint_of_label(heading), " " not in value
        is_value = heading.lower() == "value" or (follows_label and is_one_word and len(value) >= 6)
        hint = max(of_column, of_row if is_value else min(of_row, Hint.WEAK))
        is_random = is_one_word and looks_random(value)
        is_secret = hint is Hint.PASSWORD or (hint is Hint.TOKEN and is_one_word) or (hint and is_random)
        is_name = value.isupper() and "_" in value
        if is_secret and len(value) >= 4 and not is_name and not _NO_VALUE.match(value):
            start = cell.start() + cell[0].index(value)
            yield Secret(start, start + len(value), is_random or (hint is Hint.PASSWORD and is_one_word))
        label = _hint_of_label(value)
        of_row, follows_label = max(of_row, label), bool(label)


def _hint_of_label(text: str) -> Hint:
    return hint_of(text) if len(text) <= 80 and text.count(" ") < _LONGEST_LABEL else Hint.NONE
