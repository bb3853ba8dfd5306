"""Rules for the git commands that change the files they name."""

import re

from msgspec.structs import replace

from touchlog_adapters.shell import files, patching
from touchlog_adapters.shell.calls import Arguments, Call, Change, is_file_name
from touchlog_adapters.shell.words import UNKNOWN, as_glob

_PATTERN = re.compile(r"^:|[*?]")
_SOURCE_FILE = re.compile(r"\.[A-Za-z]{1,5}$")


def split(args: list[str]) -> tuple[Arguments, str, list[str]]:
    """Return git's own options, the subcommand and its arguments."""
    parsed = Arguments(args, "-C -c --git-dir --work-tree --namespace", stop_at_operand=True)
    subcommand, *rest = parsed.operands or [""]
    return parsed, subcommand, rest


def subcommand_of(call: Call) -> tuple[str, Call]:
    """Return the subcommand, and a call that has its arguments and the folder in which it works."""
    options, subcommand, args = split(call.args)
    call = replace(call, args=args)
    for folder in options.values("-C --work-tree"):
        call.cwd = call.path(folder)
    return subcommand, call


def pathspecs(paths: list[str]) -> tuple[str, ...] | None:
    """Return what git would take for the same files, or None if a path is not known."""
    globs = [as_glob(path) for path in paths]
    if None in globs:
        return None
    # The `*` that the shell expands stops at a slash, and so does git's under this magic word.
    return tuple(
        f":(glob){glob}" if UNKNOWN in path else path for path, glob in zip(paths, globs, strict=True)
    )


def changes(call: Call) -> list[Change]:
    subcommand, inner = subcommand_of(call)
    if subcommand not in _SUBCOMMANDS or split(call.args)[0].has("--git-dir --work-tree"):
        return []
    return _SUBCOMMANDS[subcommand](inner)


def _remove(call: Call) -> list[Change]:
    parsed = Arguments(call.args)
    if parsed.has("--cached -n --dry-run"):
        return []
    paths = [path for path in parsed.operands if not _PATTERN.search(path) and path != "."]
    return call.changes(paths, "delete", sure=not parsed.has("--ignore-unmatch"))


def _restore(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-s --source")
    if parsed.has("-p --patch") or (parsed.has("-S --staged") and not parsed.has("-W --worktree")):
        return []
    return _restored(call, parsed.operands, from_commit=parsed.has("-s --source"))


def _checkout(call: Call) -> list[Change]:
    parsed = Arguments(call.args)
    if parsed.has("-b -B -p -t --patch --orphan --track --detach") or "Updated 0 paths" in call.output.text:
        return []
    if "--" in call.args:
        paths = call.args[call.args.index("--") + 1 :]
        return _restored(call, paths, from_commit=len(parsed.operands) > len(paths))
    if parsed.has("--ours --theirs"):
        return _restored(call, parsed.operands, from_commit=False)
    if not parsed.operands:
        return []
    # The first operand may be a branch, however much it looks like a file. Git says which it was.
    first, *others = parsed.operands
    if _SOURCE_FILE.search(first) and "from the index" in call.output.text:
        return _restored(call, parsed.operands, from_commit=False)
    return _restored(call, others, from_commit=True)


def _restored(call: Call, paths: list[str], from_commit: bool) -> list[Change]:
    """A folder is left out: which of its files differed is not known."""
    named = [path for path in paths if not _PATTERN.search(path) and is_file_name(path)]
    return call.changes(named, "write" if from_commit else "modify")


def _apply(call: Call) -> list[Change]:
    parsed = Arguments(call.args, "-p -C")
    reports = parsed.has("--check --stat --numstat --summary") and not parsed.has("--apply")
    altered = parsed.has("--cached -R --reverse --directory --include --exclude")
    if reports or altered or parsed.operands not in ([], ["-"]):
        return []
    return patching.unified_changes(call, parsed.value("-p") or "1")


_SUBCOMMANDS = {"mv": files.move, "rm": _remove, "restore": _restore, "checkout": _checkout, "apply": _apply}
