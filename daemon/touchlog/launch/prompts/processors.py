"""Expand a template. It is scanned once; what a processor puts in is plain text that none reads again."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from touchlog.errors import TouchlogError
from touchlog.launch.prompts import shell
from touchlog.launch.prompts.command import Expansion, Request
from touchlog.launch.prompts.includes import Includer
from touchlog.launch.prompts.shell import ARGS
from touchlog.text.masking import masked

_TRIGGER = re.compile(r"[@!]\{|" + re.escape(ARGS))


@dataclass(frozen=True)
class Include:
    path: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Args:
    pass


Part = str | Include | Shell | Args
Processor = Callable[[list[Part], Request], list[Part]]


def expand_template(template: str, request: Request) -> Expansion:
    pipeline: list[Processor] = [include_files, run_commands, insert_arguments]
    if ARGS not in template:
        pipeline.append(append_invocation)
    parts = parse(template, request.name)
    for processor in pipeline:
        parts = processor(parts, request)
    return Expansion("".join(part for part in parts if isinstance(part, str)))


def parse(template: str, name: str) -> list[Part]:
    parts: list[Part] = []
    position = 0
    while trigger := _TRIGGER.search(template, position):
        parts.append(template[position : trigger.start()])
        position = trigger.end()
        if trigger[0] == ARGS:
            parts.append(Args())
            continue
        end = _closing_brace(template, position)
        if end is None:
            line = template.count("\n", 0, position) + 1
            problem = f"the {trigger[0]} on line {line} of its prompt is never closed"
            raise TouchlogError(f"/{name}: {problem}", "balance the braces")
        content = template[position:end].strip()
        parts.append(Include(content) if trigger[0] == "@{" else Shell(content))
        position = end + 1
    return [*parts, template[position:]]


def _closing_brace(template: str, start: int) -> int | None:
    depth = 1
    for brace in re.compile("[{}]").finditer(template, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return None


def include_files(parts: list[Part], request: Request) -> list[Part]:
    includer = Includer(request)
    return [includer.include(part.path) if isinstance(part, Include) else part for part in parts]


def run_commands(parts: list[Part], request: Request) -> list[Part]:
    """All are approved before the first runs."""
    text, allowed = request.arguments.text, request.workspace.user_config.allowed_commands
    commands = [part.command for part in parts if isinstance(part, Shell) and part.command]
    unlisted = [
        shell.spelled_out(each, text) for each in commands if not shell.is_allowed(each, text, allowed)
    ]
    if unlisted:
        request.approve(list(dict.fromkeys(unlisted)))
    return [_masked_output(part.command, request) if isinstance(part, Shell) else part for part in parts]


def _masked_output(command: str, request: Request) -> str:
    text = request.arguments.text
    output = shell.output_of(command, text, request.workspace.project.root)
    spelled = shell.spelled_out(command, text)
    shown: str = masked({"text": spelled, "output": output})["output"]
    if shown != output:
        request.warn(f"Secrets in the output of `{command}` are masked.")
    return shown


def insert_arguments(parts: list[Part], request: Request) -> list[Part]:
    return [request.arguments.text if isinstance(part, Args) else part for part in parts]


def append_invocation(parts: list[Part], request: Request) -> list[Part]:
    return [*parts, f"\n\n/{request.name} {request.arguments.text}"] if request.arguments.text else parts
