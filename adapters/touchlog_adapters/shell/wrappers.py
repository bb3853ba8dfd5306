"""See through the programs that only start another one, such as `env`, `sudo` and `uv run`."""

import re
from itertools import dropwhile

from msgspec import Struct

from touchlog_adapters.shell.calls import Arguments
from touchlog_adapters.shell.words import UNKNOWN

SHELLS = frozenset(["bash", "sh", "zsh", "dash", "ksh"])

_MAX_WRAPPERS = 10
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_VERSIONED = re.compile(r"(python)[\d.]*|(.+?)@[\w.^~-]+")
_PYTHON_TOOLS = frozenset(["black", "isort", "ruff", "autopep8", "yapf"])
_UV = "--with --from --python -p --project --package --extra --group --env-file --with-requirements"


class _Wrapper(Struct):
    valued: str = ""
    """Its options that take a value."""
    chdir: str = ""
    """Its options that name the folder to run in."""
    elsewhere: str = ""
    """Its options with which the command does not run, or runs in an unknown folder."""
    own_operands: int = 0


_WRAPPERS = {
    "env": _Wrapper("-u --unset", "-C --chdir", "-S"),
    "sudo": _Wrapper("-u -g -p --user --group", "-D --chdir", "-i --login -l -e -v -h"),
    "doas": _Wrapper("-u"),
    "command": _Wrapper(elsewhere="-v -V"),
    "builtin": _Wrapper(),
    "exec": _Wrapper("-a"),
    "nohup": _Wrapper(),
    "time": _Wrapper("-f", elsewhere="-o"),
    "nice": _Wrapper("-n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "timeout": _Wrapper("-s -k --signal --kill-after", own_operands=1),
    "npx": _Wrapper("-p --package", elsewhere="-c -w --workspace --workspaces"),
    "bunx": _Wrapper("-p --package"),
    "bun x": _Wrapper("-p --package"),
    "uvx": _Wrapper(_UV, "--directory"),
    "uv run": _Wrapper(_UV, "--directory"),
    "npm exec": _Wrapper("--package", elsewhere="-c -w --workspace --workspaces"),
    "pnpm": _Wrapper("", "-C --dir", "-F --filter -r --recursive -w"),
    "pnpm exec": _Wrapper(),
    "pnpm dlx": _Wrapper("--package"),
    "yarn": _Wrapper("", "--cwd"),
    "yarn dlx": _Wrapper("-p"),
    "poetry run": _Wrapper(),
    "pipenv run": _Wrapper(),
    "pipx run": _Wrapper("--spec"),
    "pdm run": _Wrapper(),
    "bundle exec": _Wrapper(),
}
# These two have commands of their own called `rm`, `install` and `patch`.
_PACKAGE_MANAGERS = ("pnpm", "yarn")
_NODE_TOOLS = frozenset(["exec", "prettier", "biome", "eslint", "oxlint", "stylelint", "markdownlint"])


class Invocation(Struct):
    program: str
    args: list[str]
    folders: list[str]
    """Where the wrappers go, one after the other, before they start it."""


def unwrap(argv: list[str]) -> Invocation:
    folders: list[str] = []
    for _ in range(_MAX_WRAPPERS):
        program, args = _name(argv[0]), argv[1:]
        if program == "python" and len(args) > 1 and args[0] == "-m" and args[1] in _PYTHON_TOOLS:
            return Invocation(args[1], args[2:], folders)
        key = f"{program} {args[0]}" if args and f"{program} {args[0]}" in _WRAPPERS else program
        wrapper = _WRAPPERS.get(key)
        if wrapper is None:
            return Invocation(program, args, folders)
        parsed = Arguments(args[key.count(" ") :], f"{wrapper.valued} {wrapper.chdir}", stop_at_operand=True)
        inner = parsed.operands[wrapper.own_operands :]
        inner = list(dropwhile(_ASSIGNMENT.match, inner))
        foreign = key in _PACKAGE_MANAGERS and inner and inner[0] not in _NODE_TOOLS
        if not inner or foreign or parsed.has(wrapper.elsewhere):
            return Invocation(program, args, folders)
        folders += parsed.values(wrapper.chdir)
        argv = inner
    return Invocation(UNKNOWN, [], folders)


def inner_script(invocation: Invocation, stdin: str) -> tuple[str, list[str]] | None:
    """Return the script that a shell or `eval` is given, and the values of `$0`, `$1` and so on."""
    if invocation.program == "eval":
        return " ".join(invocation.args), []
    if invocation.program not in SHELLS:
        return None
    parsed = Arguments(invocation.args, "-o -O", stop_at_operand=True)
    if parsed.has("-n"):
        return "", []
    prelude = "set -e\n" if parsed.has("-e") else ""
    if parsed.has("-c") and parsed.operands:
        return prelude + parsed.operands[0], parsed.operands[1:]
    if stdin != UNKNOWN and (parsed.has("-s") or not parsed.operands):
        return prelude + stdin, [invocation.program, *parsed.operands]
    return None


def _name(word: str) -> str:
    """A project's own `scripts/install` is not `install`, so only a `bin` folder is dropped."""
    folder, _, name = word.rpartition("/")
    if folder and not (folder.endswith("bin") or folder.startswith("@")):
        return word
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] or versioned[2] if versioned else name
