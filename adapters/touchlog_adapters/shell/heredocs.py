"""Take here-documents out of a script before it is parsed.

The grammar misreads `;` after an opener, two openers on a line, and a body line that merely starts with
the delimiter. Bodies are also most of a script's bytes, and would count against the parser's limits.
"""

import re

from msgspec import Struct

MAX_HEREDOCS = 200

_IN_CODE = re.compile(
    r"""\\.|\$'(?>(?:[^'\\]|\\.)*)'|'[^']*'|\#(?<![^\s;&|(]\#)[^\n]*|<<<|\$?\(\([^()\n]*\)\)|["()\n]
    |<<(?P<dash>-?)[ \t]*(?P<delimiter>(?>(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|()<>'"\\])+))""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(r'\\.|"|\$\(', re.DOTALL)
_QUOTING = re.compile(r"""['"\\]""")
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)


class Heredoc(Struct, frozen=True):
    text: str
    expands: bool


def extract(script: str) -> tuple[str, dict[str, Heredoc]]:
    """Return the script with `<NAME` for each opener and no line continuations, and each name's body."""
    if "<<" not in script and "\\\n" not in script:
        return script, {}
    pieces: list[str] = []
    bodies: dict[str, Heredoc] = {}
    waiting: list[tuple[str, re.Match[str]]] = []
    nesting: list[str] = []
    copied = position = 0
    while token := (_IN_QUOTES if nesting[-1:] == ['"'] else _IN_CODE).search(script, position):
        text, position = token[0], token.end()
        if text == "\\\n":
            pieces.append(script[copied : token.start()])
            copied = position
        elif text in ('"', ")") and nesting[-1:] == [text]:
            nesting.pop()
        elif text in ('"', "(", "$("):
            nesting.append('"' if text == '"' else ")")
        elif token.lastgroup == "delimiter" and len(bodies) + len(waiting) < MAX_HEREDOCS:
            name = f"__heredoc_{token.start()}__"
            waiting.append((name, token))
            pieces += [script[copied : token.start()], f"<{name}"]
            copied = position
        elif text == "\n" and waiting:
            pieces.append(script[copied:position])
            for name, opener in waiting:
                bodies[name], position = _body(script, position, opener)
            waiting.clear()
            copied = position
    return "".join(pieces) + script[copied:], bodies


def _body(script: str, start: int, opener: re.Match[str]) -> tuple[Heredoc, int]:
    """Return the body that begins at `start`, and where the script goes on."""
    delimiter = _QUOTING.sub("", opener["delimiter"])
    indent = r"\t*" if opener["dash"] else ""
    end = re.compile(rf"\n{indent}{re.escape(delimiter)}(?:\n|\Z)").search(script, start - 1)
    # Without its delimiter, a body runs to the end of the script.
    text = script[start : end.start() + 1] if end else script[start:]
    if indent:
        text = _LEADING_TABS.sub("", text)
    return Heredoc(text, expands=delimiter == opener["delimiter"]), end.end() if end else len(script)
