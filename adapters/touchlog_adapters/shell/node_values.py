"""Evaluate the tokens of a JavaScript expression, as far as it is strings, a file's text and replacements."""

import re

from msgspec import Struct

from touchlog_adapters.events import Edit
from touchlog_adapters.shell.texts import Rewrite, spelled_by
from touchlog_adapters.shell.words import MAX_VALUE, UNKNOWN

_STRING = re.compile(r"""(['"`])(.*)\1""", re.DOTALL)
_REGEX = re.compile(r" ?/(.+)/([gms]*)")
_ESCAPE = re.compile(r"\\(.)|\$\{", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_REFERENCE = re.compile(r"\$[$&`'\d<]")  # In a replacement, these stand for parts of the match.


class Contents(Struct, frozen=True):
    """What was read from a file, with the replacements that have been made in it since."""

    name: str
    rewrite: Rewrite = Rewrite()


Value = str | Contents | None
Names = dict[str, Value]


def evaluate(tokens: list[str], names: Names) -> Value:
    value: Value
    match tokens:
        case ["require", "(", _, ")", ".", *rest] | ["fs", ".", *rest]:
            return evaluate(rest, names) if rest[:1] == ["readFileSync"] else None
        case ["readFileSync", "(", *_]:
            given, rest = arguments(tokens[1:])
            match [evaluate(argument, names) for argument in given]:
                case [str(name), "utf8" | "utf-8"]:
                    value = Contents(name)
                case _:
                    return None
        case [first, *rest]:
            literal = _STRING.fullmatch(first)
            value = _unescaped(literal[2], is_template=literal[1] == "`") if literal else names.get(first)
        case _:
            return None
    while rest and value is not None:
        value, rest = _continued(value, rest, names)
    return value


def arguments(tokens: list[str]) -> tuple[list[list[str]], list[str]]:
    """Split the list in brackets with which the tokens begin, and return what follows it too."""
    found: list[list[str]] = [[]]
    depth = 0
    for position, token in enumerate(tokens):
        depth += (token in "([{") - (token in ")]}")
        if not depth:
            return [argument for argument in found if argument] or [[]], tokens[position + 1 :]
        if token == "," and depth == 1:
            found.append([])
        elif position:
            found[-1].append(token)
    return [[]], []


def _continued(value: str | Contents, tokens: list[str], names: Names) -> tuple[Value, list[str]]:
    match tokens:
        case ["+", *rest]:
            more = evaluate(rest, names)
            if isinstance(more, str) and isinstance(value, Contents):
                return Contents(value.name, value.rewrite.then(Edit("", more, "end"))), []
            if isinstance(more, str) and isinstance(value, str) and len(value + more) <= MAX_VALUE:
                return value + more, []
        case [".", "replace" | "replaceAll" as method, "(", *_] if isinstance(value, Contents):
            given, rest = arguments(tokens[2:])
            if len(given) == 2:
                return _replaced(value, given[0], evaluate(given[1], names), method, names), rest
    return None, []


def _replaced(contents: Contents, pattern: list[str], new: Value, method: str, names: Names) -> Value:
    old, exact, everywhere = evaluate(pattern, names), True, method == "replaceAll"
    regex = _REGEX.fullmatch(pattern[0]) if len(pattern) == 1 else None
    if regex and (spelling := spelled_by(regex[1], "extended")):
        old, exact, everywhere = spelling.text, spelling.exact, "g" in regex[2]
    if not old or not isinstance(old, str) or not isinstance(new, str) or _REFERENCE.search(new):
        return None
    edit = Edit(old, new, "everywhere" if everywhere else "first", if_present=True)
    return Contents(contents.name, contents.rewrite.then(edit, exact))


def _unescaped(body: str, is_template: bool) -> str | None:
    def decoded(escape: re.Match[str]) -> str:
        if escape[1] is None:
            return UNKNOWN if is_template else escape[0]
        return _ESCAPES.get(escape[1], UNKNOWN if escape[1].isalnum() else escape[1])

    text = _ESCAPE.sub(decoded, body)
    return None if UNKNOWN in text else text
