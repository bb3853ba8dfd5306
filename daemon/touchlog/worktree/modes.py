"""`chmod` changes no text, so it is no touch. Its steps are read from the commands, and get negative ids."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from touchlog.known_agents import current_registry
from touchlog.provenance.commands import command_of
from touchlog.store.calls import TimedCall
from touchlog.store.changes import Change
from touchlog.worktree.checkout import Checkout
from touchlog.worktree.tracking import Folders, Step

CHMOD = "chmod "


def mode_steps(calls: Iterable[TimedCall], folders: Folders, checkout: Checkout) -> Iterator[Step]:
    for call in (call for call in calls if call.session_id not in folders.strangers):
        from touchlog_adapters import shell

        at = call.ended_at or call.at
        position = max(call.seq, at * 1000) + 1
        for mode in shell.mode_changes(command_of(current_registry(), call) or "", call.cwd):
            if not (pattern := folders.name_of(mode.path)):
                continue
            change = Change(
                -call.id,
                position,
                mode.path,
                "chmod",
                None,
                "confirmed",
                call.session_id,
                call.seq,
                at,
                call.at,
            )
            for name in _matches(pattern, checkout) if mode.is_glob else [pattern]:
                yield Step(change, "chmod", name, is_executable=mode.is_executable)


def _matches(pattern: str, checkout: Checkout) -> list[str]:
    depth = pattern.count("/")
    return [
        name for name in checkout.known_names() if fnmatchcase(name, pattern) and name.count("/") == depth
    ]
