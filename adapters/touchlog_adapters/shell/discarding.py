"""Which uncommitted work a git command throws away or hides."""

from msgspec.structs import replace

from touchlog_adapters.shell import flow, git
from touchlog_adapters.shell.answers import Discard
from touchlog_adapters.shell.calls import Arguments, Call, is_file_name
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.verdict import Chance
from touchlog_adapters.shell.words import UNKNOWN

_INTERACTIVE = "-p --patch -i --interactive"


def discards(command: str, cwd: str | None, outcome: Outcome, home: str | None) -> list[Discard]:
    found: list[Discard] = []
    for step in flow.replay(command, cwd, outcome, home).steps:
        if step.call.program != "git" or step.worked is Chance.NO:
            continue
        subcommand, call = git.subcommand_of(step.call)
        if subcommand == "stash" and call.args[:1] in (["pop"], ["apply"]):
            _bring_back(found, call.cwd)
        elif subcommand in _RULES and "--help" not in call.args and (discard := _RULES[subcommand](call)):
            found.append(replace(discard, certain=discard.certain and step.worked > Chance.DOUBTFUL))
    return found


def _bring_back(found: list[Discard], folder: str | None) -> None:
    for position, discard in reversed(list(enumerate(found))):
        if discard.recoverable and not discard.comes_back and discard.folder == folder:
            found[position] = replace(discard, comes_back=True)
            return


def _of_paths(subcommand: str, call: Call, parsed: Arguments, paths: list[str]) -> Discard:
    pathspecs = git.pathspecs(paths)
    if pathspecs is None or parsed.has("--pathspec-from-file"):
        return Discard(subcommand, call.cwd, certain=False)
    return Discard(subcommand, call.cwd, pathspecs)


def _checkout(call: Call) -> Discard | None:
    parsed = Arguments(call.args, "-b -B --orphan --pathspec-from-file")
    if parsed.has(_INTERACTIVE):
        return None
    if "--" in call.args[:-1]:
        paths = call.args[call.args.index("--") + 1 :]
    elif parsed.operands and (parsed.has("--ours --theirs") or _is_path(parsed.operands[0])):
        paths = parsed.operands
    else:
        paths = parsed.operands[1:]
    if paths or parsed.has("--pathspec-from-file"):
        return replace(_of_paths("checkout", call, parsed, paths), staged=len(parsed.operands) > len(paths))
    if parsed.has("-f --force"):
        return Discard("checkout", call.cwd, staged=True)
    # `git checkout docs` names a branch or a folder. Git reports which it was.
    is_folder = parsed.operands and "from the index" in call.output.text
    return _of_paths("checkout", call, parsed, parsed.operands) if is_folder else None


def _is_path(operand: str) -> bool:
    """A branch's name cannot start with a dot or a colon, end with a slash or hold a wildcard."""
    if operand.endswith("HEAD"):
        return False
    return operand.startswith((".", ":")) or operand.endswith("/") or "*" in operand or is_file_name(operand)


def _switch(call: Call) -> Discard | None:
    forced = Arguments(call.args, "-c -C --orphan").has("-f --force --discard-changes")
    return Discard("switch", call.cwd, staged=True) if forced else None


def _restore(call: Call) -> Discard | None:
    parsed = Arguments(call.args, "-s --source --pathspec-from-file")
    staged = parsed.has("-S --staged")
    if parsed.has(_INTERACTIVE) or (staged and not parsed.has("-W --worktree")):
        return None
    if not parsed.operands and not parsed.has("--pathspec-from-file"):
        return None
    return replace(
        _of_paths("restore", call, parsed, parsed.operands), staged=staged or parsed.has("-s --source")
    )


def _reset(call: Call) -> Discard | None:
    return Discard("reset", call.cwd, staged=True) if "--hard" in call.args else None


def _stash(call: Call) -> Discard | None:
    action = call.args[0] if call.args and not call.args[0].startswith("-") else ""
    parsed = Arguments(call.args[bool(action) :], "-m --message --pathspec-from-file")
    if action not in ("", "push", "save") or parsed.has(_INTERACTIVE):
        return None
    if "No local changes to save" in call.output.text:
        return None
    return replace(
        _of_paths("stash", call, parsed, [] if action == "save" else parsed.operands),
        unstaged=not parsed.has("-S --staged"),
        staged=not parsed.has("-k --keep-index"),
        untracked=parsed.has("-u --include-untracked -a --all"),
        ignored=parsed.has("-a --all"),
        recoverable=True,
    )


def _clean(call: Call) -> Discard | None:
    parsed = Arguments(call.args, "-e --exclude")
    if not parsed.has("-f --force") or parsed.has(f"-n --dry-run {_INTERACTIVE}"):
        return None
    discard = _of_paths("clean", call, parsed, parsed.operands or ["."])
    spared = [f":(exclude){start}{name}" for name in parsed.values("-e --exclude") for start in ("", "*/")]
    return replace(
        discard,
        pathspecs=(*discard.pathspecs, *(pathspec.replace(UNKNOWN, "") for pathspec in spared)),
        unstaged=False,
        untracked=not parsed.has("-X"),
        ignored=parsed.has("-x -X"),
        spares_new_folders=not parsed.has("-d") and not parsed.operands,
    )


_RULES = {
    "checkout": _checkout,
    "switch": _switch,
    "restore": _restore,
    "reset": _reset,
    "stash": _stash,
    "clean": _clean,
}
