"""Which files a command makes executable, or no longer so."""

import re

from touchlog_adapters.shell import flow
from touchlog_adapters.shell.answers import ModeChange
from touchlog_adapters.shell.calls import resolve
from touchlog_adapters.shell.outcome import Outcome
from touchlog_adapters.shell.verdict import Chance
from touchlog_adapters.shell.words import UNKNOWN, as_glob


def mode_changes(script: str, cwd: str | None) -> list[ModeChange]:
    found = []
    for step in flow.replay(script, cwd, Outcome(exit_code=0), None).steps:
        words = [arg for arg in step.call.args if not re.fullmatch(r"-[fvc]+|--", arg)]
        if step.call.program != "chmod" or step.worked is Chance.NO or not words:
            continue
        if (is_executable := _for_the_owner(words[0])) is not None:
            for word in words[1:]:
                if path := resolve(as_glob(word) or UNKNOWN, step.call.cwd):
                    found.append(ModeChange(path, is_executable, is_glob=UNKNOWN in word))
    return found


def _for_the_owner(mode: str) -> bool | None:
    """None if the mode leaves the owner's executable bit alone, or is an option such as `-R`."""
    if re.fullmatch("[0-7]{3,4}", mode):
        return bool(int(mode, 8) & 0o100)
    result = None
    for who, sign, rights in re.findall(r"(?:^|,)([ugoa]*)([-+=])([rwxXst]*)(?=,|$)", mode):
        if (not who or "u" in who or "a" in who) and ("x" in rights or sign == "="):
            result = "x" in rights and sign != "-"
    return result
