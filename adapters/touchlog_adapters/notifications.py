"""The `<task-notification>` by which Claude Code and Qwen Code tell that a background task has ended."""

import re
from typing import NamedTuple

from touchlog_adapters.calls import Result
from touchlog_adapters.tags import inside

_EXIT_CODE = re.compile(r"exit code:? (-?\d{1,9})")


class Notification(NamedTuple):
    task: str | None
    call_id: str | None
    """Older releases name only the task."""
    result: Result
    """Its output is a subagent's report."""


def notification_in(text: str, at: int | None) -> Notification | None:
    """None also for a monitor's notice of one event among others."""
    if not text.startswith("<task-notification>"):
        return None
    head = text.partition("<result>")[0]  # a report may quote any tag
    status, report = inside("status", head), inside("result", text)
    if report is not None:
        import html  # its table of entities is large

        result = Result("ok" if status == "completed" else "failed", at, html.unescape(report).strip())
    elif codes := _EXIT_CODE.findall(inside("summary", head) or head):
        result = Result("failed" if int(codes[-1]) else "ok", at, exit_code=int(codes[-1]))
    elif status == "completed":
        result = Result("ok", at, exit_code=0)
    elif status:
        result = Result("failed", at, interrupted=True)
    else:
        return None
    return Notification(inside("task-id", head), inside("tool-use-id", head), result)
