"""The files that `node -e` or `node <<EOF` changes, where the code spells out their paths.

There is no parser for JavaScript here, so only calls in plain statements at the top level are counted.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from touchlog_adapters.events import Touch
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule
from touchlog_adapters.shell.words import UNKNOWN

MAX_CODE = 200_000

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|'(?>(?:[^'\\\n]|\\.)*)'?|"(?>(?:[^"\\\n]|\\.)*)"?|`(?>(?:[^`\\]|\\.)*)`?
    |(?<=[(,=])\ ?/(?![/*])(?>(?:[^/\\\n]|\\.)+)/?|[\w$]+|=>|\+=|&&|\|\||[^ \t]""",
    re.VERBOSE | re.DOTALL,
)
_LITERAL = re.compile(r"""(['"`])([^\\$]+)\1""")
_CONDITIONAL = frozenset(["if", "else", "for", "while", "function", "=>", "&&", "||", "?"])
_CONTINUES_LINE = _CONDITIONAL | {":", "=", ",", "."}
_WRITERS = frozenset(["writeFileSync", "appendFileSync", "writeFile", "appendFile"])
_REMOVERS = frozenset(["unlinkSync", "rmSync"])


def _node(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-e -p -r --eval --print --require --import", stop_at_operand=True)
    code = parsed.value("-e -p --eval --print")
    if code is None:
        code = call.stdin if parsed.operands[:1] in ([], ["-"]) else ""
    if len(code) > MAX_CODE or "chdir" in code or parsed.has("-c --check"):
        return []
    constants: dict[str, str] = {}
    changes: list[Change] = []
    for tokens in _statements(code):
        text = "".join(tokens)
        if "process.exit(0)" in text or "process.exit()" in text:
            break
        match tokens:
            case ["const" | "let" | "var", name, "=", value]:
                constants[name] = _string(value, constants)
            case _:
                for name, following in pairwise(tokens):
                    if following in ("=", "+="):
                        constants.pop(name, None)
                changes += _changes(call, tokens, constants)
    return changes


def _statements(code: str) -> Iterator[list[str]]:
    statement: list[str] = []
    depth = 0
    for token in _TOKEN.findall(code):
        if token.startswith(("//", "/*")):
            continue
        depth += (token in "([{") - (token in ")]}")
        if token == "\n" and (depth or _is_unfinished(statement)):
            continue
        if token in (";", "\n") and not depth:
            yield statement
            statement = []
        else:
            statement.append(token)
    yield statement


def _is_unfinished(statement: list[str]) -> bool:
    """The body of `if (x)` may stand on the next line, without braces."""
    if not statement:
        return False
    return statement[-1] in _CONTINUES_LINE or (statement[0] in _CONDITIONAL and statement[-1] == ")")


def _changes(call: Call, tokens: list[str], constants: dict[str, str]) -> Iterator[Change]:
    for position, token in enumerate(tokens):
        if token in _CONDITIONAL or token == "{":
            return
        is_writer = token in _WRITERS or tokens[max(position - 2, 0) : position + 1] == ["Bun", ".", "write"]
        match tokens[position + 1 : position + 6]:
            case ["(", path, ",", *_] if is_writer:
                yield from call.change(_string(path, constants), "write")
            case ["(", path, "," | ")" as end, *_] if token in _REMOVERS:
                for change in call.change(_string(path, constants), "delete"):
                    change.if_present = end == ","  # The options nearly always hold `force`.
                    yield change
            case ["(", _, ",", target, ")"] if token == "copyFileSync":
                yield from call.change(_string(target, constants), "write")
            case ["(", source, ",", target, ")"] if token == "renameSync":
                old, new = (call.path(_string(name, constants)) for name in (source, target))
                if old and new:
                    yield Change(Touch(new, "rename", from_path=old, via="shell"))


def _string(token: str, constants: dict[str, str]) -> str:
    literal = _LITERAL.fullmatch(token)
    return literal[2] if literal else constants.get(token, UNKNOWN)


RULES: dict[str, Rule] = dict.fromkeys(["node", "bun", "tsx"], _node)
