"""Expand words as the shell would, as far as the script alone tells.

Whatever depends on the disk, the environment or a program's output becomes `UNKNOWN`, a character that
no argument can hold. The rest of the word stays, so `--out=$X` is still seen to be that option.
"""

import re
from collections.abc import Mapping

UNKNOWN = "\0"
MAX_FIELDS = 200
MAX_VALUE = 100_000

Variables = Mapping[str, str]

_SPECIAL = re.compile(r"""['"\\$`*?\[{~(]""")
_EXPANSION = r"\$(?P<name>[A-Za-z_]\w*|[\d@*#?$!-])|\$\{(?P<braced>[^{}]*)\}|(?P<open>\$[({\[]|`"
_UNQUOTED = re.compile(
    r"'(?P<single>[^']*)'|\$'(?P<ansi>(?>(?:[^'\\]|\\.)*))'|\\(?P<escaped>.)|(?P<quote>\$?\")"
    rf"|(?P<glob>[*?\[])|{_EXPANSION}|[<>]?\()",
    re.DOTALL,
)
_DOUBLE_QUOTED = re.compile(rf'\\(?P<escaped>[$`"\\\n])|(?P<quote>")|{_EXPANSION})')
_IN_HEREDOC = re.compile(rf"\\(?P<escaped>[$`\\\n])|{_EXPANSION})")
_IN_SUBSTITUTION = re.compile(r"""\\.|'[^']*'|[(){}\[\]`]""", re.DOTALL)
_SUBSTITUTION = re.compile(r"""\\.|'[^']*'|(")|(\$\((?!\()|[<>]\(|`)""", re.DOTALL)
_SUBSTITUTION_IN_QUOTES = re.compile(r"""\\.|(")|(\$\((?!\()|`)""", re.DOTALL)
_BRACES = re.compile(
    r"""\\.|'[^']*'|"[^"]*"|\$\{[^{}]*\}|\{(?P<list>[^{},]*+,[^{}]*+)\}|\{(?P<range>\w+\.\.[\w.]+)\}"""
)
_RANGE = re.compile(r"(0|[1-9]\d{0,5})\.\.(0|[1-9]\d{0,5})")
_PARAMETER = re.compile(r"(\w+)(?:(:-|%%?|##?)([^$`'\"\\?\[]*))?")
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_GLOB = re.compile(r"[*?\[]")
_MARKED_WILDCARD = re.compile(r"([*?\[])\0")
_BLANKS = re.compile(r"[ \t\n]+")
_BREAK = "\udfff"  # Marks where an unquoted value splits into words.


def expand(words: list[str], variables: Variables) -> list[str]:
    """Return the arguments that the words give."""
    fields: list[str] = []
    for word in words:
        if not _SPECIAL.search(word):
            fields.append(word)
            continue
        for variant in brace_variants(word) if "{" in word else [word]:
            text = _expanded(variant, variables, _UNQUOTED, splits=True)
            if _BREAK in text:
                fields += [field for field in text.split(_BREAK, MAX_FIELDS) if field]
            elif text or "'" in variant or '"' in variant:
                fields.append(text)
    return fields


def expand_value(word: str, variables: Variables) -> str:
    """Expand the value of an assignment or a here-string, which is neither split nor globbed."""
    return _expanded(word, variables, _UNQUOTED, splits=False)


def expand_heredoc(text: str, variables: Variables) -> str:
    return _expanded(text, variables, _IN_HEREDOC, splits=False)


def as_glob(argument: str) -> str | None:
    """Return an argument with its wildcards as they were typed, or None if more than those is unknown."""
    glob = _MARKED_WILDCARD.sub(r"\1", argument)
    return None if UNKNOWN in glob else glob


def unescape(text: str, quotes: bool = False) -> str:
    """Decode the backslash escapes that every shell's `printf` reads alike."""
    return _ESCAPE.sub(
        lambda escape: escape[1] if quotes and escape[1] in "'\"" else _ESCAPES.get(escape[1], UNKNOWN), text
    )


def substitutions(word: str, in_heredoc: bool = False) -> list[str]:
    """Return the scripts that expanding a word runs."""
    scripts = []
    position, quoted = 0, in_heredoc
    while token := (_SUBSTITUTION_IN_QUOTES if quoted else _SUBSTITUTION).search(word, position):
        position = token.end()
        if token[1]:
            quoted = in_heredoc or not quoted
        elif token[2]:
            position = _end_of_substitution(word, position)
            scripts.append(word[token.end() : position - 1])
    return scripts


def _expanded(word: str, variables: Variables, pattern: re.Pattern[str], splits: bool) -> str:
    pieces = []
    position = size = 0
    if pattern is _UNQUOTED and word.startswith("~"):
        pieces.append(variables.get("HOME", UNKNOWN) if word[1:2] in ("", "/") else UNKNOWN)
        position = 1
    while token := pattern.search(word, position):
        pieces.append(word[position : token.start()])
        position = token.end()
        kind = token.lastgroup or ""
        text = token[kind]
        if kind == "quote":
            pattern, text = _DOUBLE_QUOTED if pattern is _UNQUOTED else _UNQUOTED, ""
        elif kind == "escaped" and text == "\n":
            text = ""
        elif kind == "ansi":
            text = unescape(text, quotes=True)
        elif kind == "glob" and splits:
            text += UNKNOWN
        elif kind == "open":
            position = _end_of_substitution(word, position)
            is_pwd = word[token.end() : position - 1] == "pwd"
            text = variables.get("PWD", UNKNOWN) if is_pwd else UNKNOWN
        elif kind in ("name", "braced"):
            text = _parameter(text, variables)
            if splits and pattern is _UNQUOTED:
                text = _BLANKS.sub(_BREAK, _GLOB.sub(UNKNOWN, text))
            # Repeating `x=$x$x` would otherwise exhaust the memory.
            if (size := size + len(text)) > MAX_VALUE:
                return UNKNOWN
        pieces.append(text)
    return "".join(pieces) + word[position:]


def _end_of_substitution(word: str, start: int) -> int:
    opener = word[start - 1]
    closer = {"(": ")", "{": "}", "[": "]", "`": "`"}[opener]
    depth = 1
    for token in _IN_SUBSTITUTION.finditer(word, start):
        depth += -1 if token[0] == closer else token[0] == opener
        if not depth:
            return token.end()
    return len(word) + 1


def _parameter(expression: str, variables: Variables) -> str:
    parts = _PARAMETER.fullmatch(expression)
    if not parts:
        return UNKNOWN
    name, operator, operand = parts.groups()
    value = variables.get(name, UNKNOWN)
    if not operator or UNKNOWN in value:
        return value
    if operator == ":-":
        return value or operand
    if operator[0] == "%":
        return _without_prefix(value[::-1], operand[::-1], longest=operator == "%%")[::-1]
    return _without_prefix(value, operand, longest=operator == "##")


def _without_prefix(value: str, pattern: str, longest: bool) -> str:
    if "*" not in pattern:
        return value.removeprefix(pattern)
    mark = pattern[1:]
    if "*" in mark or not mark:
        return UNKNOWN
    if mark not in value:
        return value
    return (value.rpartition(mark) if longest else value.partition(mark))[2]


def brace_variants(word: str) -> list[str]:
    done: list[str] = []
    pending = [word]
    for _ in range(2 * MAX_FIELDS):
        word = pending.pop()
        braces = next((token for token in _BRACES.finditer(word) if token.lastgroup), None)
        if braces is None or "$(" in word:
            done.append(word)
        else:
            choices = reversed(_choices(braces))
            pending += [word[: braces.start()] + choice + word[braces.end() :] for choice in choices]
        if not pending:
            return list(dict.fromkeys(done))
    return [UNKNOWN]


def _choices(braces: re.Match[str]) -> list[str]:
    if braces["list"]:
        choices = braces["list"].split(",")
        return choices if len(choices) <= MAX_FIELDS else [UNKNOWN]
    bounds = _RANGE.fullmatch(braces["range"])
    if not bounds or not 0 <= int(bounds[2]) - int(bounds[1]) < MAX_FIELDS:
        return [UNKNOWN]
    return [str(number) for number in range(int(bounds[1]), int(bounds[2]) + 1)]
