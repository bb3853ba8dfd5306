"""What a stored shell call ran, and where."""

import json
from contextlib import suppress

from touchlog.store.connection import Row, Store
from touchlog.store.provenance import calls_before
from touchlog.worktrees import Tree
from touchlog_adapters import Registry, shell


def command_of(registry: Registry, call: Row) -> str | None:
    """None for another kind of call, or if its input was not stored."""
    if call["input"] is not None and call["agent"] in registry:
        with suppress(ValueError, RecursionError):
            return registry.get(call["agent"]).tool_command(call["tool"], json.loads(call["input"]))
    return None


def start_of(db: Store, registry: Registry, call: Row) -> int:
    """A command that a script of tool calls ran may be recorded only as it ends.

    All that is known then is that it began after the script did, and after the script's previous step.
    """
    recorded: int = call["at"]
    earlier = calls_before(db, call["session_id"], call["seq"])
    ends = [other["ended_at"] for other in earlier if other["ended_at"] and other["ended_at"] < recorded]
    for other in earlier:
        is_running = other["ended_at"] is None or other["ended_at"] >= recorded
        if is_running and other["icon"] == "terminal" and command_of(registry, other) is None:
            return min(recorded, int(max([other["at"] or recorded, *ends])))
    return recorded


def folder_of(call: Row, command: str | None) -> str | None:
    """Where the command ends up: `cd ../api && make` works there, and not where it began."""
    cwd: str | None = call["cwd"]
    return (command and shell.final_cwd(command, cwd, shell.Outcome(exit_code=0))) or cwd


def mentions(call: Row, tree: Tree) -> bool:
    """As in `git -C FOLDER` or `make -C FOLDER`."""
    ends = ("/", " ", "'", '"', "\\")
    return any(root + end in (call["input"] or "") for root in (tree.root, tree.real) for end in ends)
