"""The commas, spaces and brackets that are no layout: no formatter changes them, so a person did."""

import re

_STRING = re.compile(r"""(\b[rR]?[fF][rR]?)?(["'])((?:(?!\2)[^\\]|\\.)*)\2""")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_OPERATOR = r"\|\||&&|\bor\b|\band\b|(?<=[\w)\] ])[-+*/%](?=[\w(\[ ])"
_GROUP = re.compile(rf"(?:({_OPERATOR}) *|(?<![\w)\]>]))\(([^()]*)\)(?= *({_OPERATOR})?)")
_TUPLE = re.compile(r"(?<![\w)\]>])\([^(),]+,\s*\)")
_BINDING = {"or": 1, "||": 1, "and": 2, "&&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4}


def means_the_same(old: str, new: str) -> bool:
    """Of two lines with the same gist."""
    if old.strip() == new.strip():
        return True
    before, after = _strings(old), _strings(new)
    return (len(before) != len(after) or before == after) and _needed_brackets(old) == _needed_brackets(new)


def _strings(line: str) -> list[tuple[bool, str]]:
    """Formatters do trim a docstring, change escapes of quotes, and lay out the code in a placeholder."""
    return [
        (bool(prefix) and "{" in text, re.sub(r"""[\\"']""", "", _PLACEHOLDER.sub("{}", text)).strip())
        for prefix, _, text in _STRING.findall(line)
    ]


def _needed_brackets(line: str) -> int:
    """Those that override the order of operators, or that hold a tuple of one."""
    count = len(_TUPLE.findall(line))
    for before, inside, after in _GROUP.findall(_STRING.sub("s", line)):
        outer = max(_BINDING.get(before, 0), _BINDING.get(after, 0))
        count += any(_BINDING[operator] < outer for operator in re.findall(_OPERATOR, inside))
    return count
