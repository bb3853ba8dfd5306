"""Changes that no command names: the files of a work tree that were modified while a command ran."""

import os
import stat
import time
from contextlib import suppress
from typing import NamedTuple

from touchlog.provenance.commands import command_of, folder_of, mentions, start_of
from touchlog.provenance.versions import CLOCK_TICK
from touchlog.repos import git, reflog
from touchlog.store.calls import TimedCall, calls_during, paths_touched_by
from touchlog.store.connection import Store
from touchlog.worktrees import Tree, ancestors, is_under, work_tree_at
from touchlog_adapters import Registry, Touch, shell

MAX_FILES = 500
_SECONDS = 2.0
_HARMLESS = ("read", "search", "web", "todo", "question", "thinking", "task")


class Sighting(NamedTuple):
    call: TimedCall
    tree: Tree
    files: dict[str, int]
    """When each was modified, by its path within the work tree."""


def look(db: Store, registry: Registry, call: TimedCall) -> Sighting | None:
    """Look at the disk as soon as a call has ended. Raise a TimeoutError or GitError if that fails."""
    command = command_of(registry, call)
    if not command or not shell.may_write(command) or shell.moves_head(command):
        return None
    tree = work_tree_at(folder_of(call, command) or "")
    if not tree:
        return None
    call = call._replace(at=start_of(db, registry, call))
    deadline = time.monotonic() + _SECONDS
    files = {}
    for name in listed_files(tree):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{tree.root} has more files than can be checked in {_SECONDS:g} s")
        with suppress(OSError):
            info = os.lstat(os.path.join(tree.real, name))
            modified = info.st_mtime_ns // 10**6
            if not stat.S_ISDIR(info.st_mode) and _was_running(call, modified):
                files[name] = modified
    return Sighting(call, tree, files) if files else None


def unexplained(db: Store, registry: Registry, sighting: Sighting) -> list[Touch]:
    """The files that nothing else accounts for. Ask once other sessions' transcripts have been read."""
    call, tree, files = sighting
    start, end = call.at - CLOCK_TICK, call.ended_at or call.at
    if moved_head(tree.real, start, end):
        return []
    calls = {other.id: other for other in calls_during(db, start, end) if not other.other_store}
    named = {os.path.realpath(path) for path in paths_touched_by(db, calls)}
    rivals = [
        other
        for other in calls.values()
        if other.session_id != call.session_id and _may_write_in(registry, other, tree)
    ]
    editing = [other for other in calls.values() if other.kind == "edit" and other.status == "pending"]

    def is_explained(name: str, modified: int) -> bool:
        path = os.path.join(tree.real, name)
        return (
            not named.isdisjoint([path, *ancestors(path)])
            or any(_was_running(other, modified) for other in rivals)
            or any(os.path.basename(name) in other.input for other in editing)
        )

    names = sorted(name for name, modified in files.items() if not is_explained(name, modified))
    return [
        Touch(os.path.join(tree.root, name), "write", via="observed", confidence="likely")
        for name in names[:MAX_FILES]
    ]


def listed_files(tree: Tree) -> dict[str, str | None]:
    """The files that git does not ignore, each with its hash in the index if it has one."""
    listing = ("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
    files: dict[str, str | None] = {}
    for entry in git.fields(git.run(tree.real, *listing, seconds=_SECONDS)):
        if entry.startswith("? "):
            files[entry[2:]] = None
        elif not entry.startswith("S "):  # A sparse checkout leaves these off the disk.
            facts, _, name = entry.partition("\t")
            files[name] = facts.split()[2]
    return files


def moved_head(folder: str, start: int, end: int) -> bool:
    """A checkout, merge, rebase or reset rewrites files. The reflog's times are whole seconds."""
    return any(
        not e.is_commit and start - git.ROUNDING <= e.at <= end + git.ROUNDING
        for e in reflog.entries(folder) or ()
    )


def _was_running(call: TimedCall, moment: int) -> bool:
    end = None if call.status in ("pending", "unknown") else call.ended_at
    return call.at - CLOCK_TICK <= moment and (end is None or moment <= end)


def _may_write_in(registry: Registry, call: TimedCall, tree: Tree) -> bool:
    """An edit tool says what it changed; a command or an unknown tool could have changed anything."""
    if call.kind in (*_HARMLESS, "edit"):
        return False
    command = command_of(registry, call)
    if command and not shell.may_write(command):
        return False
    folder = folder_of(call, command)
    if not folder or mentions(call, tree):
        return True
    theirs = work_tree_at(folder)
    return theirs.real == tree.real if theirs else is_under(tree.real, os.path.realpath(folder))
