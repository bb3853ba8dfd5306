"""What a stored shell call ran, and where."""

import json
from contextlib import suppress

from touchlog.store.connection import Store
from touchlog.store.reading.calls import TimedCall, calls_before
from touchlog.trees import Tree


def command_of(call: TimedCall) -> str | None:
    """None for another kind of call, or if its input was not stored."""
    from touchlog.settings.known_agents import current_registry

    if call.input and call.agent in (registry := current_registry()):
        with suppress(ValueError, RecursionError):
            return registry.get(call.agent).tool_command(call.tool, json.loads(call.input))
    return None


def start_of(db: Store, call: TimedCall) -> int:
    """A command that a script of tool calls ran may be recorded only as it ends.

    All that is known then is that it began after the script did, and after the script's previous step.
    """
    recorded = call.at
    earlier = calls_before(db, call.session_id, call.seq)
    ends = [other.ended_at for other in earlier if other.ended_at and other.ended_at < recorded]
    for other in earlier:
        is_running = other.ended_at is None or other.ended_at >= recorded
        if is_running and other.kind == "shell" and command_of(other) is None:
            return min(recorded, max([other.at or recorded, *ends]))
    return recorded


def folder_of(call: TimedCall, command: str | None) -> str | None:
    """Where the command ends up: `cd ../api && make` works there, and not where it began."""
    from touchlog_adapters import shell

    cwd = call.cwd
    return (command and shell.final_cwd(command, cwd, shell.Outcome(exit_code=0))) or cwd


def mentions(call: TimedCall, tree: Tree) -> bool:
    """As in `git -C FOLDER` or `make -C FOLDER`."""
    ends = ("/", " ", "'", '"', "\\")
    return any(root + end in call.input for root in (tree.root, tree.real) for end in ends)
