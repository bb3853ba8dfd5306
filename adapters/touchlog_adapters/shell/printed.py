"""The text that `echo`, `printf`, `cat` and `tee` print, where the script spells it out."""

import re

from touchlog_adapters.shell.words import MAX_VALUE, UNKNOWN, unescape

_DIRECTIVE = re.compile(r"(%.?)", re.DOTALL)


def printed(program: str, args: list[str], stdin: str) -> str:
    if program == "echo":
        return _echo(args)
    if program == "printf":
        return _printf(args[1:] if args[:1] == ["--"] else args)
    if program == "tee" or (program == "cat" and args in ([], ["-"])):
        return stdin
    silent = program in ("", ":", "true") or (program == "cat" and args == ["/dev/null"])
    return "" if silent else UNKNOWN


def _echo(args: list[str]) -> str:
    flags = ""
    while args and re.fullmatch(r"-[neE]+", args[0]):
        flags, args = flags + args[0], args[1:]
    text = " ".join(args)
    if "\\" in text:
        # Without -e, zsh and dash decode escapes and bash does not.
        text = unescape(text) if "e" in flags and "E" not in flags else UNKNOWN
    return text if "n" in flags else f"{text}\n"


def _printf(args: list[str]) -> str:
    if not args or args[0].startswith("-") or len(args[0]) * len(args) > 10 * MAX_VALUE:
        return UNKNOWN
    parts = _DIRECTIVE.split(unescape(args[0]))
    if not {"%s", "%%"}.issuperset(parts[1::2]):
        return UNKNOWN
    values = args[:0:-1]
    pieces = []
    while True:
        for part in parts:
            if part == "%s":
                pieces.append(values.pop() if values else "")
            else:
                pieces.append("%" if part == "%%" else part)
        if not values or "%s" not in parts:
            return "".join(pieces)
