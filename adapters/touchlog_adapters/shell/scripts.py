"""The commands behind a command: those of a make target, a package script, or a script of the project."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import dropwhile, islice
from typing import NamedTuple

from touchlog_adapters import shell
from touchlog_adapters.shell import Program

_MAX_DEPTH = 4
_MAX_COMMANDS = 30
_MAX_TARGETS = 200
_MAX_CONSTANTS = 10  # in one path
_MAX_SCRIPT = 200_000
_MAKEFILES = ("GNUmakefile", "Makefile", "makefile", "justfile", "Justfile")
_INTERPRETERS = {".py": "python"} | dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), "node")
_RUNNERS = (
    "python",
    "node",
    "bun",
    "deno",
    "tsx",
    "ts-node",
    "ruby",
    "go",
    "bash",
    "sh",
    "zsh",
    "source",
    ".",
)
_SHEBANG = re.compile(r"#!.*\b(python|node)")
_OWN_FOLDER = re.compile(r"""\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)""")
_FULL_PATH = re.compile(r"""\$\(cd (?:-- )?"?([^"$\n]{1,500}?)"? {0,9}(?:&&|;) *pwd(?: -P)?\)""")
_OTHER_LANGUAGES = (".go", ".rb")
_WRITE = re.compile(
    r"\b(?:writeFile(?:Sync)?|createWriteStream|(?:Bun|File)\.write|os\.(?:WriteFile|Create))\("
)
_FIRST_ARGUMENT = re.compile(r"(?:[^(),;\n]|\((?:[^()]|\([^()]*\))*\))*")
_PATH_PART = re.compile(r"""(["'`])([^"'`$\n]*)\1|(?<![\w.])(\w+)(?![\w(.])""")
_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)$", re.MULTILINE)


class Command(NamedTuple):
    text: str
    cwd: str | None
    outputs: tuple[str, ...] = ()
    """The paths that the script or the make target behind it names as what it writes."""

    def programs(self) -> list[Program]:
        return shell.programs(self.text, self.cwd, home=os.path.expanduser("~"))

    def reaches(self) -> list[shell.Reach]:
        return shell.reaches(self.text, self.cwd, home=os.path.expanduser("~"))

    def touches(self) -> list[shell.Touch]:
        return shell.touches(self.text, self.cwd, shell.Outcome(exit_code=0), home=os.path.expanduser("~"))


def with_scripts(command: Command, hides: Callable[[str], bool]) -> list[Command]:
    """The command comes first. No file that `hides` names is read."""

    def read(path: str) -> str:
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and not hides(path):
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    return file.read(_MAX_SCRIPT)
        return ""

    found, latest = [command], [command]
    for _ in range(_MAX_DEPTH):
        programs = (program for one in latest for program in one.programs())
        inner = dict.fromkeys(one for program in programs for one in _run_by(program, read))
        latest = [one for one in inner if one not in found][: _MAX_COMMANDS - len(found)]
        found += latest
    return found


def _run_by(program: Program, read: Callable[[str], str]) -> Iterator[Command]:
    folder = program.folder or program.cwd
    if not folder:
        return
    if program.runs == "make":
        makefile = next(filter(None, (read(os.path.join(folder, name)) for name in _MAKEFILES)), "")
        for target, line in islice(_recipes(makefile, program.targets), _MAX_COMMANDS):
            yield Command(line, folder, (os.path.join(folder, target),))
    elif program.runs == "package":
        yield from _package_scripts(folder, program, read)
    script, *given = _script_of(program) or [""]
    if text := script and read(path := os.path.join(folder, script)):
        bases = {folder, os.path.dirname(path)}
        outputs = [os.path.normpath(os.path.join(base, name)) for name in _written_by(text) for base in bases]
        is_parsed = not path.endswith(_OTHER_LANGUAGES)
        yield Command(
            _inlined(os.path.normpath(path), text, given) if is_parsed else "", folder, tuple(outputs)
        )


def _written_by(source: str) -> Iterator[str]:
    """The relative paths that a program's calls to write a file spell out, by way of constants too."""

    def parts(start: int, followed: set[str]) -> Iterator[str]:
        expression = _FIRST_ARGUMENT.match(source, start)
        for _, text, name in _PATH_PART.findall(expression[0] if expression else ""):
            if text:
                yield text.lstrip("/")
            elif name and name not in followed and len(followed) < _MAX_CONSTANTS:
                followed.add(name)
                if value := re.search(rf"\b{name}(?:: \w+)? :?= ", source):
                    yield from parts(value.end(), followed)

    calls = islice(_WRITE.finditer(source), _MAX_COMMANDS)
    return (os.path.join("", *parts(call.end(), set())) for call in calls)


def _script_of(program: Program) -> list[str]:
    """The file that it runs, and the arguments for that."""
    if program.name not in _RUNNERS:
        is_script = "/" in program.name or program.name.endswith(tuple(_INTERPRETERS))
        return [program.name, *program.args] if is_script else []
    words = list(dropwhile(lambda arg: arg.startswith("-") or arg == "run", program.args))
    if words and program.name == "python" and program.args[0] == "-m":
        words[0] = words[0].replace(".", "/") + ".py"
    return words


def _inlined(path: str, text: str, given: list[str]) -> str:
    """A command that holds the script, with its own place spelled out."""
    shebang = _SHEBANG.match(text)
    if interpreter := _INTERPRETERS.get(os.path.splitext(path)[1]) or (shebang and shebang[1]):
        text = text.replace("__file__", json.dumps(path))
        text = re.sub(
            r"(?<!const )__dirname|import\.meta\.dirname", lambda _: json.dumps(os.path.dirname(path)), text
        )
        return f"{shlex.join([interpreter, '-', *given])} <<'TOUCHLOG'\n{text}\nTOUCHLOG"
    text = _FULL_PATH.sub(r"\1", _OWN_FOLDER.sub(lambda _: os.path.dirname(path), text))
    return shlex.join(["bash", "-c", text, path, *given])


def _recipes(makefile: str, targets: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """The lines of these targets and of those that they need, or else of the first, each with its target."""
    makefile = makefile.replace("\r\n", "\n").replace("\\\n", " ")
    variables = dict(_VARIABLE.findall(makefile)) | {"MAKE": "make"}
    for _ in range(_MAX_DEPTH):
        makefile = _filled(makefile[:_MAX_SCRIPT], r"\$[({](\w+)[)}]", variables)
    rules = {
        name: (needs.split()[:_MAX_TARGETS], recipe)
        for names, needs, recipe in re.findall(
            r"^([^\s:=#][^:=\n]*):(?!=)(.*)\n((?:[ \t].*\n?|\n)*)", makefile, re.M
        )
        for name in names.split()[:_MAX_TARGETS]
    }
    wanted = [name for name in targets if "=" not in name] or [name for name in rules if name[0] != "."][:1]
    for name in islice(wanted, _MAX_TARGETS):
        patterns = (
            rule for key, rule in rules.items() if "%" in key and fnmatchcase(name, key.replace("%", "*"))
        )
        needs, recipe = rules.get(name) or next(patterns, ([], ""))
        wanted += [need for need in needs if need not in wanted[:_MAX_TARGETS] and "%" not in need]
        automatic = {"@": name, "<": "".join(needs[:1]), "^": " ".join(needs)}
        for line in filter(str.strip, recipe.split("\n")):
            line = _filled(line, r"\$([@<^])", automatic)
            yield name, re.sub(r"\$\((\w+)\)", r"${\1}", line.strip().lstrip("@-+")).replace("$$", "$")


def _filled(text: str, reference: str, values: dict[str, str]) -> str:
    """A variable that holds itself would grow without end, so only so much is filled in."""
    room = _MAX_SCRIPT

    def value_of(name: re.Match[str]) -> str:
        nonlocal room
        value = values.get(name[1], name[0])
        room -= len(value)
        return value if room >= 0 else name[0]

    return re.sub(reference, value_of, text)


def _package_scripts(folder: str, program: Program, read: Callable[[str], str]) -> Iterator[Command]:
    while not (text := read(os.path.join(folder, "package.json"))) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        scripts = json.loads(text)["scripts"]
        passed_on = program.args[program.args.index("--") + 1 :] if "--" in program.args else ()
        for name in (prefix + target for target in program.targets[:1] for prefix in ("pre", "", "post")):
            if isinstance(script := scripts.get(name), str):
                yield Command(" ".join([script, *(passed_on if name in program.targets else ())]), folder)
