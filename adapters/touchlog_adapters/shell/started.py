"""The programs that a command starts, with what programs.yaml knows of each."""

import functools
import posixpath
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from touchlog_adapters.shell import flow
from touchlog_adapters.shell.answers import Program
from touchlog_adapters.shell.calls import Arguments, Call
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.verdict import Chance
from touchlog_adapters.shell.words import UNKNOWN

_VALUED = "-C --directory --prefix --cwd --dir -f --file --filter -F --workspace --package -p"
_FOLDER = "-C --directory --prefix --cwd --dir"
_UNPACKED_INTO = "-C --directory -d"
_PACKAGE = re.compile(r"@?\w[\w./-]*")


class _Known(msgspec.Struct, forbid_unknown_fields=True):
    subcommands: list[str] | None = msgspec.field(default=None, name="with")
    writes: list[str] = []
    manifest: list[str] = []
    updates: list[str] = []
    adds: list[str] | None = None
    creates: dict[str, list[str]] = {}
    marks: dict[str, str] = {}
    lists: str | None = None
    unpacks: bool = False
    patches: bool = False
    runs: str | None = None


def programs(script: str, cwd: str | None, outcome: Outcome, home: str | None) -> list[Program]:
    steps = flow.replay(script, cwd, outcome, home).steps
    calls = [step.call for step in steps if step.ran is not Chance.NO]
    return [_program(one) for call in calls for one in (*_launching(call), call)]


def _launching(call: Call) -> list[Call]:
    """`uv run pytest` first brings the lock file up to date."""
    return [replace(call, program=call.launcher, args=["run"])] if call.launcher in _known() else []


def _program(call: Call) -> Program:
    args = tuple(arg for arg in call.args if UNKNOWN not in arg)
    if not (known := _known().get(call.program)):
        return Program(call.program, args, call.cwd)
    parsed = Arguments(call.args, f"{_VALUED} {_UNPACKED_INTO}" if known.unpacks else _VALUED)
    subcommand, *operands = parsed.operands or [""]
    folder = parsed.value(_UNPACKED_INTO if known.unpacks else _FOLDER)
    is_writing = known.subcommands is None or subcommand in known.subcommands
    is_given_package = bool(operands) and (known.adds is None or subcommand in known.adds)
    manifest = known.manifest if is_given_package or subcommand in known.updates else []
    projects = filter(None, map(call.path, [".", *operands]))
    return Program(
        call.program,
        args,
        call.cwd,
        folder=call.path(folder) if folder else call.cwd,
        writes=tuple(known.writes) if is_writing else (),
        manifests=tuple(manifest) if is_writing else (),
        packages=tuple(filter(None, map(_package_of, operands))) if is_given_package else (),
        creates=tuple(f"{top}/{name}" for top in projects for name in known.creates.get(subcommand, ())),
        mark=known.marks.get(subcommand),
        lists_files=known.lists is not None and parsed.has(known.lists),
        unpacks=known.unpacks,
        patches=known.patches and is_writing,
        runs=known.runs,
        targets=tuple(
            operands[:1]
            if subcommand in ("run", "run-script") and known.runs == "package"
            else parsed.operands
        ),
    )


def _package_of(operand: str) -> str | None:
    """Without its version. One that is given by its folder is usually named like that."""
    name = _PACKAGE.match(posixpath.basename(operand) if operand.startswith(("/", ".")) else operand)
    return name and name[0]


@functools.cache
def _known() -> dict[str, _Known]:
    return msgspec.yaml.decode(Path(__file__).with_name("programs.yaml").read_bytes(), type=dict[str, _Known])
