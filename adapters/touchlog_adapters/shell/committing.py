"""In which folders a command makes commits."""

import re

from msgspec.structs import replace

from touchlog_adapters.shell import flow, git, survey
from touchlog_adapters.shell.calls import Call
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.verdict import Chance

_OTHER_REPOSITORY = re.compile(r"\bGIT_(?:DIR|WORK_TREE|COMMON_DIR)=")
_HANDED_ON = re.compile(r"\bgit\s.*\bcommit\b", re.DOTALL)


def commit_folders(command: str, cwd: str | None, outcome: Outcome, home: str | None) -> list[str | None]:
    folders: list[str | None] = []
    for step in flow.replay(command, cwd, outcome, home).steps:
        call = _without_proxy(step.call)
        subcommand, inner = git.subcommand_of(call) if call.program == "git" else ("", call)
        if step.ran is Chance.NO:
            continue
        if subcommand in survey.GIT_COMMITTERS:
            is_redirected = git.split(call.args)[0].has("--git-dir") or _OTHER_REPOSITORY.search(command)
            folders.append(None if is_redirected else inner.cwd)
        elif call.program not in ("echo", "printf", "gh") and _HANDED_ON.search(" ".join(call.args)):
            folders.append(None)  # as by `ssh`, `xargs` or `git submodule foreach`
    return folders


def _without_proxy(call: Call) -> Call:
    """A program that is given nothing but a git command runs it where it is."""
    return replace(call, program="git", args=call.args[1:]) if call.args[:1] == ["git"] else call
