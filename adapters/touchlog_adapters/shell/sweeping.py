"""Which uncommitted work a git command stages or commits."""

from msgspec.structs import replace

from touchlog_adapters.shell import flow, git
from touchlog_adapters.shell.answers import Selection
from touchlog_adapters.shell.calls import Arguments, Call
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.verdict import Chance

_VALUED = """-m --message -F --file -C --reuse-message -c --reedit-message -t --template --author --date
    --fixup --squash --cleanup --trailer"""
_NOT_BLINDLY = "-p --patch --interactive --dry-run --help --pathspec-from-file"


def sweeps(command: str, cwd: str | None, home: str | None) -> list[Selection]:
    found: list[Selection] = []
    is_index_reset = False
    for step in flow.replay(command, cwd, Outcome(exit_code=0), home).steps:
        if step.call.program != "git" or step.worked is Chance.NO:
            continue
        subcommand, call = git.subcommand_of(step.call)
        if subcommand == "reset" or (subcommand == "restore" and Arguments(call.args).has("-S --staged")):
            found = [one for one in found if one.subcommand == "commit"]
            is_index_reset = True
        elif subcommand in ("add", "stage") and (added := _add(call)):
            found.append(added)
        elif subcommand == "commit":
            found += _commit(call, is_index_reset)
    return found


def _add(call: Call) -> Selection | None:
    parsed = Arguments(call.args)
    paths = git.pathspecs(parsed.operands)
    if paths is None or parsed.has(f"{_NOT_BLINDLY} -n -i -e --edit -N --intent-to-add --refresh"):
        return None
    if not paths and not parsed.has("-A --all -u --update"):
        return None
    return Selection("add", call.cwd, paths, untracked=not parsed.has("-u --update"))


def _commit(call: Call, is_index_reset: bool) -> list[Selection]:
    parsed = Arguments(call.args, _VALUED)
    paths = git.pathspecs(parsed.operands)
    if paths is None or parsed.has(_NOT_BLINDLY):
        return []
    named = Selection("commit", call.cwd, paths, staged=True)
    takes_index = parsed.has("-i --include") or not (paths or parsed.has("-o --only"))
    found = [named] if paths or parsed.has("-a --all") else []
    if takes_index and not is_index_reset:
        found.append(replace(named, pathspecs=(), unstaged=False))
    return found
