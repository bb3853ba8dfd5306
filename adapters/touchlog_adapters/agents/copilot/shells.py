"""How a shell command stands, from the remark in angle brackets that ends its output."""

import re

from msgspec import Struct

from touchlog_adapters.calls import Result
from touchlog_adapters.values import as_dict

_EXITED = re.compile(
    r"<(?:shellId: .+ completed|(?:command with id: .+ )?exited) with exit code (-?\d{1,9})>"
)
_RUNNING = re.compile(
    r"<command (?:with shellId: (.+?) (?:is still running|moved to background).*"
    r"|started in (?:detached )?background with shellId: (.+))>"
)
_STOPPED = re.compile(r"<command with id: .+ stopped>|<exited with error: .*>")
_NOT_RUN = re.compile(r"<command with shellId: .+ is already running.*>")
_LONGEST_REMARK = 1000


class Report(Struct):
    result: Result
    running_in: str | None = None
    """The id of the shell in which the command goes on."""
    keeps_folder: bool = False
    """The shell outlives the command, as it does in the releases that word the remark this way."""


def report_of(text: str, execution: object, at: int | None) -> Report:
    output, _, remark = text.rstrip().rpartition("\n")
    remark = remark if len(remark) <= _LONGEST_REMARK else ""
    if exited := _EXITED.fullmatch(remark):
        return Report(ended(int(exited[1]), at, output), keeps_folder=not remark.startswith("<shellId"))
    if running := _RUNNING.fullmatch(remark):
        return Report(Result("unknown", at, output), running_in=running[1] or running[2])
    if _STOPPED.fullmatch(remark):
        return Report(Result("failed", at, output, interrupted=True))
    if _NOT_RUN.fullmatch(remark):
        return Report(Result("failed", at, text))
    return Report(ended(as_dict(execution).get("exitCode"), at, text))


def ended(exit_code: object, at: int | None, output: str) -> Result:
    if not isinstance(exit_code, int):
        return Result("unknown", at, output)
    return Result("failed" if exit_code else "ok", at, output, exit_code)
