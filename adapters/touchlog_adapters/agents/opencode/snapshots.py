"""Changes that no command names, from the `patch` part that opencode writes after a step.

That part lists every file in which two snapshots of the work tree differ, whoever changed it.
"""

from collections.abc import Callable, Iterable

from touchlog_adapters import shell
from touchlog_adapters.agents.opencode.records import Message, Part, start_of
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.dialect import Dialect
from touchlog_adapters.events import Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_time

Concurrent = Callable[[Message], Iterable[Message]]
"""Finds the steps of other sessions that overlap a step in time."""

_HARMLESS = frozenset({"read", "search", "web", "todo", "question", "thinking"})


def add_observed(
    adapter: Dialect, message: Message, ended: list[tuple[Call, Result]], concurrent: Concurrent
) -> None:
    """Give the files that nothing else explains to the step's one shell call that may write."""
    files = _unexplained(message, [touch for _, result in ended for touch in result.touches or []])
    if not files or message.is_open:
        return
    suspects = [
        (call, result)
        for call, result in ended
        if result.status != "denied"
        and not adapter.tool(call.tool).modifies
        and _may_write(adapter, call.tool, call.input)
    ]
    if len(suspects) != 1:
        return
    call, result = suspects[0]
    command = adapter.tool_command(call.tool, call.input)
    ran = result.status == "ok" or result.exit_code is not None or result.interrupted
    if not command or not ran or shell.moves_head(command):
        return
    if not any(_interferes(adapter, other, message) for other in concurrent(message)):
        observed = [Touch(path, "write", via="observed", confidence="likely") for path in files]
        result.touches = [*(result.touches or []), *observed]


def _unexplained(message: Message, touches: list[Touch]) -> list[str]:
    patches = (part for part in message.parts if part.get("type") == "patch")
    files = {path for part in patches for name in as_list(part.get("files")) if (path := absolute(name))}
    named = tuple(f"{path}/" for touch in touches for path in (touch.path, touch.from_path) if path)
    return sorted(path for path in files if not f"{path}/".startswith(named))


def _may_write(adapter: Dialect, tool: str, arguments: object) -> bool:
    if command := adapter.tool_command(tool, arguments):
        return shell.may_write(command)
    return adapter.tool(tool).kind not in _HARMLESS


def _interferes(adapter: Dialect, other: Message, message: Message) -> bool:
    ours, theirs = (f"{(step.root or '').rstrip('/')}/" for step in (message, other))
    if not ours.startswith(theirs) and not theirs.startswith(ours):
        return False
    return any(_writes_during(adapter, part, other, message) for part in other.parts)


def _writes_during(adapter: Dialect, part: Part, other: Message, message: Message) -> bool:
    state, tool = as_dict(part.get("state")), str(part.get("tool"))
    # A session that waits for a subagent writes nothing, and the subagent's steps are judged by themselves.
    if part.get("type") != "tool" or adapter.tool(tool).kind == "task":
        return False
    in_background = as_dict(state.get("metadata")).get("status") == "running"
    ended = None if in_background else as_time(as_dict(state.get("time")).get("end"))
    overlaps = start_of(part, other) <= (message.completed or 0) and (not ended or ended >= message.created)
    return overlaps and _may_write(adapter, tool, state.get("input"))
