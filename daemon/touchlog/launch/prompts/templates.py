"""Expand a template. It is scanned once; what is put in is plain text, and is not read again."""

import re
from typing import NamedTuple

from touchlog.errors import TouchlogError
from touchlog.launch.prompts import shell
from touchlog.launch.prompts.command import Expansion, Request
from touchlog.launch.prompts.includes import Includer
from touchlog.launch.prompts.shell import ARGS
from touchlog.text.masking import masked

_TRIGGER = re.compile(r"[@!]\{|" + re.escape(ARGS))


class _Part(NamedTuple):
    opening: str
    """`@{`, `!{` or `ARGS`. It is empty for plain text."""
    text: str = ""


def expand_template(template: str, request: Request) -> Expansion:
    """A wrong path fails before any command runs, and all commands are approved before the first does."""
    parts, includer, arguments = _parse(template, request.name), Includer(request), request.arguments.text
    parts = [_Part("", includer.include(part.text)) if part.opening == "@{" else part for part in parts]
    _approve([part.text for part in parts if part.opening == "!{" and part.text], request)
    parts = [
        _Part("", _masked_output(part.text, request)) if part.opening == "!{" else part for part in parts
    ]
    text = "".join(arguments if part.opening == ARGS else part.text for part in parts)
    if arguments and ARGS not in template:
        text += f"\n\n/{request.name} {arguments}"
    return Expansion(text)


def _parse(template: str, name: str) -> list[_Part]:
    parts: list[_Part] = []
    position = 0
    while trigger := _TRIGGER.search(template, position):
        parts.append(_Part("", template[position : trigger.start()]))
        position = trigger.end()
        if trigger[0] == ARGS:
            parts.append(_Part(ARGS))
            continue
        end = _closing_brace(template, position)
        if end is None:
            line = template.count("\n", 0, position) + 1
            problem = f"the {trigger[0]} on line {line} of its prompt is never closed"
            raise TouchlogError(f"/{name}: {problem}", "balance the braces")
        parts.append(_Part(trigger[0], template[position:end].strip()))
        position = end + 1
    return [*parts, _Part("", template[position:])]


def _closing_brace(template: str, start: int) -> int | None:
    depth = 1
    for brace in re.compile("[{}]").finditer(template, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return None


def _approve(commands: list[str], request: Request) -> None:
    text, allowed = request.arguments.text, request.workspace.user_config.allowed_commands
    unlisted = [
        shell.spelled_out(each, text) for each in commands if not shell.is_allowed(each, text, allowed)
    ]
    if unlisted:
        request.approve(list(dict.fromkeys(unlisted)))


def _masked_output(command: str, request: Request) -> str:
    text = request.arguments.text
    output = shell.output_of(command, text, request.workspace.project.root)
    spelled = shell.spelled_out(command, text)
    shown: str = masked({"text": spelled, "output": output})["output"]
    if shown != output:
        request.warn(f"Secrets in the output of `{command}` are masked.")
    return shown
