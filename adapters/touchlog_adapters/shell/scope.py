"""The state of one shell process, and the builtins that change it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters.shell.calls import resolve
from touchlog_adapters.shell.nodes import Node
from touchlog_adapters.shell.verdict import Chance
from touchlog_adapters.shell.words import UNKNOWN, expand_value

DECLARATIONS = frozenset(["export", "local", "declare", "readonly", "typeset"])
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^\]]*\]|)(\+?)=(.*)", re.DOTALL)


class Scope(Struct):
    variables: dict[str, str]
    """Those with a value that is at least partly known. The working folder is `PWD`."""
    functions: dict[str, Node] = {}
    pushed: list[str] = []
    options: set[str] = set()
    goes_on: dict[str, Chance] = {}
    """For `exit`, `return`, `break` and `continue`: the chance that none has cut the script short."""
    trust: Chance = Chance.SURE
    """Lowered once a variable or the folder rests on a step that only likely ran."""
    is_child: bool = False

    @property
    def cwd(self) -> str | None:
        cwd = self.variables.get("PWD", UNKNOWN)
        return None if UNKNOWN in cwd else cwd

    def fork(self) -> "Scope":
        return replace(
            self,
            is_child=True,
            variables=dict(self.variables),
            functions=dict(self.functions),
            pushed=list(self.pushed),
            options=set(self.options),
            goes_on=dict(self.goes_on),
        )

    def reach(self, chance: Chance) -> Chance:
        return min(chance, *self.goes_on.values()) if self.goes_on else chance

    def limit(self, jump: str, chance: Chance) -> None:
        self.goes_on[jump] = min(chance, self.goes_on.get(jump, Chance.SURE))

    def store(self, name: str, value: str, chance: Chance) -> None:
        if chance is Chance.LIKELY:
            self.trust = Chance.LIKELY
        if chance is not Chance.NO:
            self.variables[name] = UNKNOWN if chance is Chance.DOUBTFUL else value

    def assign(self, word: str, chance: Chance) -> None:
        if parts := _ASSIGNMENT.fullmatch(word):
            name, index, plus, value = parts.groups()
            value = expand_value(f"${{{name}}}{value}" if plus else value, self.variables)
            self.store(name, UNKNOWN if index else value, chance)

    def set_arguments(self, values: list[str], first: int) -> None:
        for number in range(first, 10):
            self.variables[str(number)] = values[number - first] if number - first < len(values) else UNKNOWN

    def builtin(self, program: str, args: list[str], chance: Chance) -> None:
        """Apply a builtin's effect, given the chance that it ran and worked."""
        if program in ("cd", "pushd", "popd"):
            self._change_folder(program, args, chance)
        elif program == "set" and chance is not Chance.NO:
            self._set_options(args)
        elif program in ("unset", "read", "mapfile", "readarray", "getopts") or args[:1] == ["-v"]:
            for name in args:
                self.variables.pop(name, None)
        elif program == "shift":
            self.set_arguments([], 1)

    def _change_folder(self, program: str, args: list[str], chance: Chance) -> None:
        before = self.cwd or UNKNOWN
        operands = [arg for arg in args if arg not in ("-L", "-P", "--")]
        if program == "popd":
            target = self.pushed.pop() if self.pushed and not args else UNKNOWN
        elif not operands:
            target = self.variables.get("HOME", UNKNOWN) if program == "cd" else UNKNOWN
        elif operands == ["-"]:
            target = self.variables.get("OLDPWD", UNKNOWN)
        else:
            target = operands[0] if len(operands) == 1 and operands[0][:1] not in "+-" else UNKNOWN
        if program == "pushd" and chance is not Chance.NO:
            self.pushed.append(before if chance is not Chance.DOUBTFUL else UNKNOWN)
        self.store("OLDPWD", before, chance)
        self.store("PWD", resolve(target, self.cwd) or UNKNOWN, chance)

    def _set_options(self, args: list[str]) -> None:
        update = self.options.add
        for arg in args:
            if arg == "--" or (arg[:1] not in ("-", "+") and len(args) == 1):
                self.set_arguments([], 1)
                return
            if arg[:1] in ("-", "+"):
                update = self.options.add if arg[0] == "-" else self.options.discard
                if "e" in arg:
                    update("errexit")
            else:
                update(arg)
