"""Which commands were running when a file changed. That alone makes none of them its owner."""

from touchlog.history.commands import command_of, folder_of, mentions, start_of
from touchlog.history.steps import CLOCK_TICK
from touchlog.store.connection import Store
from touchlog.store.reading.calls import TimedCall, calls_during
from touchlog.trees import Tree, work_tree_at
from touchlog_adapters.nesting import is_under

_RECORDED_LATE = 300  # ms; some agents write a call's record only after its command has begun
_WRITING_KINDS = ("shell", "mcp", "other")


def running_at(db: Store, tree: Tree, moment: int) -> list[TimedCall]:
    """The calls that could have changed a file of the work tree then. An edit tool says what it changed."""
    calls = calls_during(db, moment - CLOCK_TICK, moment + _RECORDED_LATE)
    return [
        call
        for call in calls
        if call.kind in _WRITING_KINDS and not call.other_store and _may_write_in(call, tree)
        if start_of(db, call) <= moment + _RECORDED_LATE
    ]


def _may_write_in(call: TimedCall, tree: Tree) -> bool:
    from touchlog_adapters import shell

    command = command_of(call)
    if command and not shell.may_write(command):
        return False
    folders = {call.cwd, folder_of(call, command)}
    if None in folders or mentions(call, tree):
        return True
    trees = {folder: work_tree_at(folder) for folder in folders if folder}
    return any(one.real == tree.real if one else is_under(tree.real, folder) for folder, one in trees.items())
