"""The files that `node -e` or `node <<EOF` changes, where the code spells out their paths.

There is no parser for JavaScript here, so only calls in plain statements at the top level are counted.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from touchlog_adapters.events import Touch
from touchlog_adapters.shell.calls import Arguments, Call, Change, Rule
from touchlog_adapters.shell.node_values import Contents, Names, arguments, evaluate
from touchlog_adapters.shell.texts import NO_TEXT, written
from touchlog_adapters.shell.words import UNKNOWN

MAX_CODE = 200_000
MAX_COST = 1_000_000

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|'(?>(?:[^'\\\n]|\\.)*)'?|"(?>(?:[^"\\\n]|\\.)*)"?|`(?>(?:[^`\\]|\\.)*)`?
    |(?<=[(,=])\ ?/(?![/*])(?>(?:[^/\\\n]|\\.)+)/?[a-z]*|[\w$]+|=>|\+=|&&|\|\||[^ \t]""",
    re.VERBOSE | re.DOTALL,
)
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
    names: Names = {}
    changes: list[Change] = []
    cost = 0
    for tokens in _statements(code):
        # Each call may go over the rest of its statement, and over all that is known.
        cost += (tokens.count("(") + tokens.count("+")) * (len(tokens) + len(names) + len(changes))
        if cost > MAX_COST:
            _forget_texts(changes)
            break
        text = "".join(tokens)
        if "process.exit(0)" in text or "process.exit()" in text:
            break
        match tokens:
            case ["const" | "let" | "var", name, "=", *expression] | [name, "=", *expression]:
                value = evaluate(expression, names)
                _forget_assigned(expression, names)
                names[name] = value
            case _:
                _forget_assigned(tokens, names)
        found = list(_changes(call, tokens, names))
        if len(found) < len(_WRITERS.intersection(tokens)):
            _forget_texts(changes)
        if found:
            written_to = {change.touch.path for change in found}
            for name, value in names.items():
                if isinstance(value, Contents) and call.path(value.name) in written_to:
                    names[name] = None
        changes += found
    return changes


def _forget_texts(changes: list[Change]) -> None:
    """A write that is not followed may go to any of the files."""
    for change in changes:
        change.touch = replace(change.touch, diff=None, exact=None)


def _forget_assigned(tokens: list[str], names: Names) -> None:
    for name, following in pairwise(tokens):
        if following in ("=", "+="):
            names.pop(name, None)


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


def _changes(call: Call, tokens: list[str], names: Names) -> Iterator[Change]:
    for position, token in enumerate(tokens):
        if token in _CONDITIONAL or token == "{":
            return
        is_writer = token in _WRITERS or tokens[max(position - 2, 0) : position + 1] == ["Bun", ".", "write"]
        match tokens[position + 1 : position + 6]:
            case ["(", _, ",", *_] if is_writer:
                yield from _write(call, token, tokens[position + 1 :], names)
            case ["(", path, "," | ")" as end, *_] if token in _REMOVERS:
                for change in call.change(_string(path, names), "delete"):
                    change.if_present = end == ","  # The options nearly always hold `force`.
                    yield change
            case ["(", _, ",", target, ")"] if token == "copyFileSync":
                yield from call.change(_string(target, names), "write")
            case ["(", source, ",", target, ")"] if token == "renameSync":
                old, new = (call.path(_string(name, names)) for name in (source, target))
                if old and new:
                    yield Change(Touch(new, "rename", from_path=old, via="shell"))


def _write(call: Call, writer: str, tokens: list[str], names: Names) -> list[Change]:
    name, content, *options = [evaluate(argument, names) for argument in arguments(tokens)[0]] + [None]
    if not isinstance(name, str):
        return []
    appends, text = writer.startswith("append"), NO_TEXT
    if options in ([None], ["utf8", None], ["utf-8", None]):
        if isinstance(content, str):
            text = written(content, appends)
        elif content and not appends and call.path(content.name) == call.path(name):
            text = content.rewrite.text()
    changes = call.change(name, "modify" if text.diff and isinstance(content, Contents) else "write", text)
    for change in changes:
        change.appends = appends
    return changes


def _string(token: str, names: Names) -> str:
    value = evaluate([token], names)
    return value if isinstance(value, str) else UNKNOWN


RULES: dict[str, Rule] = dict.fromkeys(["node", "bun", "tsx"], _node)
