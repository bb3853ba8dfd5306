"""What the rules for each program are given, and what they return."""

import re
from collections.abc import Callable

from msgspec import Struct

from touchlog_adapters.events import Confidence, Op, Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.shell.output import Output
from touchlog_adapters.shell.texts import NO_TEXT, Text
from touchlog_adapters.shell.words import UNKNOWN

_USUAL_FILE = re.compile(r"\.\w*(?:rc|ignore|attributes)|\.env|[A-Z]\w+file|[A-Z_]{4,}")


class Change(Struct):
    """What a call changes if it works."""

    touch: Touch
    operands: tuple[str, ...] = ()
    """The arguments by which an error message would name it."""
    appends: bool = False
    if_present: bool = False
    """A removal that is silent when there is nothing to remove."""


class Call(Struct):
    """One run of a program, with expanded arguments."""

    program: str
    args: list[str]
    cwd: str | None
    stdin: str
    output: Output
    folders: set[str]
    """Paths that earlier steps have shown to be folders."""
    script: str
    """The whole command that it is a part of."""
    launcher: str = ""
    """The wrapper that starts it, if any."""

    def path(self, operand: str) -> str | None:
        return resolve(operand, self.cwd)

    def change(self, operand: str, op: Op, text: Text = NO_TEXT, sure: bool = True) -> list[Change]:
        """Return the change to one operand, or none if its path cannot be known."""
        path = self.path(operand)
        if path is None:
            return []
        confidence: Confidence = "confirmed" if sure else "likely"
        touch = Touch(path, op, diff=text.diff, via="shell", confidence=confidence, exact=text.exact)
        return [Change(touch, (operand,))]

    def changes(self, operands: list[str], op: Op, sure: bool = True) -> list[Change]:
        return [change for operand in operands for change in self.change(operand, op, sure=sure)]


Rule = Callable[[Call], list[Change]]


class Arguments:
    """Arguments split as `getopt` would. `valued` lists the options that take a value, as in "-t --mode"."""

    def __init__(self, args: list[str], valued: str = "", stop_at_operand: bool = False) -> None:
        self.options: dict[str, list[str]] = {}
        self.operands: list[str] = []
        takes_value = valued.split()
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif arg.startswith("--"):
                name, equals, value = arg.partition("=")
                self._add(name, next(rest, UNKNOWN) if name in takes_value and not equals else value)
            elif arg in takes_value:
                self._add(arg, next(rest, UNKNOWN))
            elif arg.startswith("-") and arg != "-":
                for position, letter in enumerate(arg[1:], 2):
                    if f"-{letter}" in takes_value:
                        self._add(f"-{letter}", arg[position:] or next(rest, UNKNOWN))
                        break
                    self._add(f"-{letter}", "")
            else:
                self.operands += [arg, *rest] if stop_at_operand else [arg]

    def has(self, options: str) -> bool:
        return not self.options.keys().isdisjoint(options.split())

    def values(self, options: str) -> list[str]:
        return [value for option in options.split() for value in self.options.get(option, [])]

    def value(self, options: str) -> str | None:
        return next(reversed(self.values(options)), None)

    def _add(self, option: str, value: str) -> None:
        self.options.setdefault(option, []).append(value)


def has_extension(path: str) -> bool:
    """Without the disk, a name such as `a.py` is the best sign that a path is not a folder."""
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    return bool(stem.strip(".")) and extension.isalnum() and not extension.isdigit() and extension != "d"


def is_file_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    return has_extension(name) or _USUAL_FILE.fullmatch(name) is not None


def resolve(path: str, cwd: str | None) -> str | None:
    """To a shell, `file://x` is a relative path like any other."""
    return absolute(f"./{path}" if path.startswith("file://") else path, cwd)


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())
