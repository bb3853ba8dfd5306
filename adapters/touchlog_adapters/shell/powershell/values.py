"""Evaluate PowerShell's expressions, as far as they are strings, lists and a file's text."""

import re

from msgspec import Struct
from tree_sitter import Node as Syntax

from touchlog_adapters.shell.words import MAX_FIELDS, MAX_VALUE, UNKNOWN

HERE = "\ue000"  # Stands for the working folder, which only the walk through the script knows.

_EXPANSION = re.compile(r'`(.)|\$\{([^{}]*)\}|\$(\w+(?::\w+)?)|(\$\(.*)|""', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "\n"}
_OPERATORS = ("+", "-replace", "-creplace")
_WORDS = frozenset(["generic_token", "expandable_bareword", "command_name", "command_parameter", "variable"])
_LISTS = frozenset(["array_literal_expression", "bareword_argument_list", "argument_expression_list"])
_WHOLE = frozenset(["command", "variable", "expandable_string_literal", "expandable_here_string_literal"])
_BRACKETED = frozenset(["parenthesized_expression", "array_expression", "argument_list"])


class Replacement(Struct, frozen=True):
    pattern: str
    """A regular expression."""
    new: str


class Contents(Struct, frozen=True):
    """What was read from a file, with the replacements that have been made in it since."""

    path: str
    replacements: tuple[Replacement, ...] = ()


Value = str | Contents | list["Value"]
"""Whatever is not known is `UNKNOWN`, alone or within a string."""


class Evaluator:
    def __init__(self, script: str) -> None:
        self._script = script
        self.variables: dict[str, Value] = {
            "pwd": HERE,
            "null": "/dev/null",
            "true": "true",
            "false": "false",
        }

    def text(self, node: Syntax) -> str:
        return self._script[node.start_byte : node.end_byte]

    def value(self, node: Syntax) -> Value:
        node = innermost(node)
        kind, text, parts = node.type, self.text(node), node.named_children
        if kind == "variable":
            return self.variables.get(variable_name(text), UNKNOWN)
        if kind == "verbatim_string_characters":
            return text.strip()[1:-1].replace("''", "'")
        if kind == "expandable_string_literal":
            return self._expanded(text.strip()[1:-1])
        if kind in ("verbatim_here_string_characters", "expandable_here_string_literal"):
            body = text.partition("\n")[2].rpartition("\n")[0].removesuffix("\r")
            return body if kind.startswith("verbatim") else self._expanded(body, keeps_quotes=True)
        if kind in _WORDS or kind.endswith("integer_literal"):
            return UNKNOWN if "'" in text or '"' in text else self._expanded(text.strip())
        if kind in _LISTS:
            return _bounded([self.value(part) for part in parts[: MAX_FIELDS + 1]])
        if kind in _BRACKETED and len(parts) == 1:
            return self.value(parts[0])
        return self._operation(node)

    def _operation(self, node: Syntax) -> Value:
        parts = node.children
        if node.type == "command":
            return self._command_result(node)
        if node.type == "invocation_expression":
            owner, method, args = self.invocation(node)
            if owner == "io.file" and method == "readalltext" and isinstance(args[0], str):
                return Contents(args[0])
            match self.value(parts[0]), method, args:
                case Contents() as contents, "replace", [str(old), str(new)]:
                    return _replaced(contents, re.escape(old), new)
        elif len(parts) == 3 and (operator := self.text(parts[1]).lower()) in _OPERATORS:
            match self.value(parts[0]), operator, self.value(parts[2]):
                case str(left), "+", str(right) if len(left + right) <= MAX_VALUE:
                    return left + right
                case Contents() as contents, "-replace" | "-creplace", [str(pattern), str(new)] if (
                    "$" not in new
                ):
                    return _replaced(contents, pattern, new)
        return UNKNOWN

    def _command_result(self, node: Syntax) -> Value:
        name, *args = self.words(node)
        operands = [
            arg for arg in args if str(arg).lower() not in ("-raw", "-path", "-literalpath", "-childpath")
        ]
        match str(name).lower(), operands:
            case "get-content" | "gc", [str(path)] | [str(path), "-Encoding", _]:
                return Contents(path)
            case "join-path", [str(folder), str(child)]:
                return f"{folder}/{child}"
            case "resolve-path", [str(path)]:
                return path
            case "get-location" | "pwd", []:
                return HERE
        return UNKNOWN

    def invocation(self, node: Syntax) -> tuple[str, str, list[Value]]:
        """Return the type, the method and the arguments of a call such as `[IO.File]::Delete(path)`."""
        owner, *_, method, arguments = node.children
        given = innermost(arguments.named_children[0]) if arguments.named_children else None
        parts = [] if given is None else given.named_children if given.type in _LISTS else [given]
        kind = self.text(owner).lower().strip("[] ").removeprefix("system.")
        return kind, self.text(method).lower(), [self.value(part) for part in parts] or [UNKNOWN]

    def words(self, command: Syntax) -> list[Value]:
        """Return a command's name and arguments. Parts that adjoin are one word, as in `-Confirm:$false`."""
        words: list[Value] = []
        end = -1
        for child in command.children:
            for part in child.children if child.type == "command_elements" else [child]:
                text = self.text(part).strip()
                if text in ("", "`") or innermost(part).type in ("redirection", "&"):
                    continue
                value = ":" if text == ":" else self.value(part)
                if words and not self._script[end : part.start_byte] and not self.text(part)[0].isspace():
                    first = words.pop()
                    value = first + value if isinstance(first, str) and isinstance(value, str) else UNKNOWN
                words.append(value)
                end = part.end_byte
        return words if 0 < len(words) <= MAX_FIELDS else [UNKNOWN]

    def _expanded(self, text: str, keeps_quotes: bool = False) -> str:
        def expansion(match: re.Match[str]) -> str:
            if escaped := match[1]:
                return _ESCAPES.get(escaped, UNKNOWN if escaped in "0abefuv" else escaped)
            if not match.lastindex:
                return match[0] if keeps_quotes else '"'
            value = self.variables.get(variable_name(match[0]))
            return value if isinstance(value, str) and len(value) * variables <= MAX_VALUE else UNKNOWN

        variables = text.count("$")
        return _EXPANSION.sub(expansion, text)


def innermost(node: Syntax) -> Syntax:
    """The grammar wraps each expression in a node for every level of precedence."""
    while node.child_count == 1 and node.type not in _WHOLE:
        node = node.children[0]
    return node


def variable_name(text: str) -> str:
    return text.strip().strip("${}").lower()


def _bounded(items: list[Value]) -> Value:
    """Repeating `$x = $x, $x` would otherwise exhaust the memory."""
    texts: list[Value] = [item if isinstance(item, str) else UNKNOWN for item in items]
    return (
        texts if len(texts) <= MAX_FIELDS and sum(len(str(text)) for text in texts) <= MAX_VALUE else UNKNOWN
    )


def _replaced(contents: Contents, pattern: str, new: str) -> Contents:
    return Contents(contents.path, (*contents.replacements, Replacement(pattern, new)))
