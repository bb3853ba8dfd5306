"""The bash that does what one of PowerShell's commands does to files."""

import ntpath
import re
import shlex

from touchlog_adapters.shell.calls import name_set
from touchlog_adapters.shell.powershell.values import HERE, Contents, Value
from touchlog_adapters.shell.words import UNKNOWN

_NAMES = {
    "remove-item": "rm ri del erase rd rmdir",
    "copy-item": "cp cpi copy",
    "move-item": "mv mi move",
    "rename-item": "ren rni",
    "new-item": "ni",
    "mkdir": "md",
    "set-content": "",
    "add-content": "ac",
    "clear-content": "clc",
    "out-file": "",
    "tee-object": "tee",
    "set-location": "cd chdir sl",
    "push-location": "pushd",
    "pop-location": "popd",
    "write-output": "echo write",
}
_CMDLETS = {alias: name for name, aliases in _NAMES.items() for alias in [name, *aliases.split()]}
_SWITCHES = name_set("force recurse append nonewline passthru whatif confirm verbose noclobber")
_PARAMETERS = _SWITCHES | name_set(
    """path literalpath filepath destination newname name value inputobject itemtype type encoding erroraction
    ea filter include exclude width"""
)
_SECOND_OPERAND = {"copy-item": "destination", "move-item": "destination", "rename-item": "newname"}
_FOLDER_CHANGES = {"set-location": "cd", "push-location": "pushd"}
_ONLY_READS = re.compile(
    r"(?:get|select|test|format|sort|where|measure|write|convert\w+)-\w+|out-(?:null|string)"
)
_ERROR = re.compile(r"(?:^|\x1b\[[\d;]*m)([\w-]+) ?: ?((?:.*\n?(?![\w-]+ ?:)){1,6})", re.MULTILINE)
_NOT_FILES = re.compile(r"(?!\w:)\w+:")  # Drives such as `Env:` and `HKCU:`.
_END_OF_TEXT = "__end_of_text__"
_UNKNOWN_WORD = '"$_unknown"'


class Errors:
    """PowerShell reports a cmdlet's error and goes on, so the exit code says little."""

    def __init__(self, output: str) -> None:
        self._messages: dict[str, list[str]] = {}
        for name, message in _ERROR.findall(output):
            cmdlet = "method" if name == "MethodInvocationException" else _CMDLETS.get(name.lower())
            if cmdlet:
                self._messages.setdefault(cmdlet, []).append("".join(message.split()).lower())
        if "Exception calling" in output:
            self._messages.setdefault("method", []).append("")

    def may_concern(self, cmdlet: str, paths: list[str]) -> bool:
        """A message about a missing path names it. Any other may be about any run of the cmdlet."""
        names = ["".join(ntpath.basename(path.rstrip("/\\")).split()).lower() for path in paths]
        return any(
            "cannotfindpath'" not in message or any(f"{name}'" in message for name in names)
            for message in self._messages.get(cmdlet, ())
        )


def quoted(value: Value) -> str:
    if not isinstance(value, str):
        return " ".join(map(quoted, value)) if isinstance(value, list) else _UNKNOWN_WORD
    marks = {UNKNOWN: _UNKNOWN_WORD, HERE: '"$PWD"'}
    parts = re.split(f"([{UNKNOWN}{HERE}])", value)
    return "".join(marks.get(part) or shlex.quote(part) for part in parts if part) or "''"


def doubtful(script: str) -> str:
    return f"while _; do\n{script or ':'}\ndone"


def path_word(path: str, has_wildcards: bool = True) -> str:
    if _NOT_FILES.match(path) or path.startswith(("~", "-")):
        return _UNKNOWN_WORD
    pieces = re.split(r"([*?\[])", path.replace("\\", "/")) if has_wildcards else [path.replace("\\", "/")]
    return "".join(piece if piece in ("*", "?", "[") else quoted(piece) for piece in pieces if piece) or "''"


def writing(path: str, value: Value, appends: bool = False, ending: str = "\n") -> str:
    target = path_word(path, has_wildcards=False)
    if isinstance(value, Contents) and value.path == path and value.replacements and not appends:
        steps = (
            f"s/{_for_perl(step.pattern, '/@')}/{_for_perl(step.new, '/@$', 2)}/g"
            for step in value.replacements
        )
        return f"perl -0pi -e {quoted('; '.join(steps))} {target}"
    return _fed(f"cat {'>>' if appends else '>'} {target}", value, ending)


def _fed(command: str, value: Value, ending: str = "\n") -> str:
    """A here-document, unlike a quoted word, does not count against the limits of the bash parser."""
    text = value + ending if isinstance(value, str) else UNKNOWN
    if text.endswith("\n") and not any(mark in text for mark in (UNKNOWN, HERE, _END_OF_TEXT)):
        return f"{{ {command} <<'{_END_OF_TEXT}'\n{text}{_END_OF_TEXT}\n}}"
    return f"printf {shlex.quote('%s' + ending)} {quoted(value)} | {command}"


def _for_perl(text: str, special: str, backslashes: int = 1) -> str:
    text = text.replace("\\", "\\" * backslashes)
    return re.sub(rf"(\\.)|[{special}]", lambda match: match[1] or f"\\{match[0]}", text, flags=re.DOTALL)


def translated(words: list[Value], piped: Value | None, errors: Errors) -> str:
    """`piped` is what comes down the pipeline, if anything does."""
    name = words[0] if isinstance(words[0], str) else UNKNOWN
    cmdlet = _CMDLETS.get(name.lower())
    if cmdlet is None:
        return _program(name, words[1:], piped)
    given = _bound(cmdlet, words[1:])
    if cmdlet == "write-output" or "whatif" in given:
        return ":"
    if piped is not None and cmdlet not in ("remove-item", *_SECOND_OPERAND):
        given.setdefault("value", piped)
    elif piped is not None:
        return "_"  # The paths come down the pipeline, so an operand may be either end.
    paths = [path if isinstance(path, str) else UNKNOWN for path in _listed(given.get("path", UNKNOWN))]
    is_quiet = str(given.get("erroraction", "")).lower() in ("silentlycontinue", "ignore", "0")
    steps = []
    for path in paths:
        step = _step(cmdlet, path, given, is_quiet, is_one_of_many=len(paths) > 1)
        is_filtered = not given.keys().isdisjoint(["filter", "include", "exclude", "unknown"])
        others = [value for value in [given.get("destination")] if isinstance(value, str)]
        if (
            is_filtered
            or errors.may_concern("new-item" if cmdlet == "mkdir" else cmdlet, [path, *others])
            or (is_quiet and cmdlet != "remove-item")
        ):
            step = doubtful(step)
        steps.append(step)
    return steps[0] if len(steps) == 1 else "{\n" + "\n".join(steps or [":"]) + "\n}"


def printed_by(words: list[Value]) -> Value:
    is_echo = _CMDLETS.get(str(words[0]).lower()) == "write-output"
    return words[1:] if is_echo and len(words) > 1 else UNKNOWN


def _program(name: str, args: list[Value], piped: Value | None) -> str:
    if _ONLY_READS.fullmatch(name.lower()):
        return "test _" if name.lower().startswith("test") else "cat _"
    program = ntpath.basename(name).lower().removesuffix(".exe") if name.lower().endswith(".exe") else name
    words = [program.replace("\\", "/") if program != "py" else "python", *args]
    command = " ".join(map(quoted, words))
    return command if piped is None else _fed(command, piped)


def _bound(cmdlet: str, args: list[Value]) -> dict[str, Value]:
    """Give each argument its parameter's name. A name may be cut short, in any case."""
    given: dict[str, Value] = {}
    operands = []
    rest = iter(args)
    for arg in rest:
        if not isinstance(arg, str) or not re.match(r"-[A-Za-z]", arg):
            operands.append(arg)
            continue
        start, colon, value = arg[1:].partition(":")
        fitting = [name for name in _PARAMETERS if name.startswith(start.lower())]
        name = start.lower() if start.lower() in fitting else fitting[0] if len(fitting) == 1 else "unknown"
        if name not in _SWITCHES or value != "false":
            given[name] = value if colon or name in _SWITCHES else next(rest, UNKNOWN)
    for name, synonym in (
        ("path", "literalpath"),
        ("path", "filepath"),
        ("value", "inputobject"),
        ("itemtype", "type"),
        ("erroraction", "ea"),
    ):
        if synonym in given:
            given[name] = given[synonym]
    free = [name for name in ("path", _SECOND_OPERAND.get(cmdlet, "value")) if name not in given]
    given |= zip(free, operands, strict=False)
    if cmdlet in ("new-item", "mkdir") and "name" in given:
        given["path"] = f"{given.get('path', '.')}/{given['name']}"
    return given | {"unknown": ""} if len(operands) > len(free) else given


def _step(cmdlet: str, path: str, given: dict[str, Value], is_quiet: bool, is_one_of_many: bool) -> str:
    word = path_word(path, has_wildcards="literalpath" not in given)
    recursive = "-r " if "recurse" in given else ""
    if cmdlet == "remove-item":
        return f"rm {recursive}{'-f ' if is_quiet else ''}{word}"
    if cmdlet in _SECOND_OPERAND:
        target = given.get(_SECOND_OPERAND[cmdlet], ".")
        target = target if isinstance(target, str) else UNKNOWN
        if cmdlet == "rename-item":
            return (
                f"mv -T {word} {path_word(ntpath.join(ntpath.dirname(path), ntpath.basename(target)), False)}"
            )
        program = "mv " if cmdlet == "move-item" else f"cp {recursive}"
        destination = f"{target}/" if is_one_of_many else target
        return f"{program}{word} {path_word(destination, False)}"
    if cmdlet in _FOLDER_CHANGES:
        return f"{_FOLDER_CHANGES[cmdlet]} {word}"
    if cmdlet == "pop-location":
        return "popd"
    if cmdlet == "mkdir" or str(given.get("itemtype", "f")).lower().startswith("d"):
        return f"mkdir -p {word}"
    if cmdlet in ("new-item", "clear-content"):
        is_file = str(given.get("itemtype", "f")).lower().startswith("f")
        return writing(path, given.get("value", "") if is_file else UNKNOWN, ending="")
    appends = cmdlet == "add-content" or "append" in given
    return writing(path, given.get("value", UNKNOWN), appends, "" if "nonewline" in given else "\n")


def _listed(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]
