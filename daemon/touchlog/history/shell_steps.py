"""The steps that leave no touch, read from the commands: `chmod`, `git add`, and throwing work away."""

import functools
import math
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from touchlog.history.commands import command_of
from touchlog.history.folders import Folders
from touchlog.history.steps import Recorded, change_of
from touchlog.store.connection import Store
from touchlog.store.reading.calls import (
    DISCARDING,
    TimedCall,
    calls_by_id,
    calls_in_folder_holding,
    git_calls_since,
)
from touchlog.store.reading.changes import Change
from touchlog_adapters.nesting import is_under

if TYPE_CHECKING:
    from touchlog_adapters.shell import Discard

CHMOD = "chmod "

_CHMOD_SESSIONS = 50
_STAGING = re.compile(r"\bgit\b[^;&|]* (?:add|mv)\b")
_MAY_DISCARD = re.compile(rf"\bgit\b[^;&|]* (?:{'|'.join(DISCARDING)})\b(?! -b )")


def discards_in(call: TimedCall) -> list["Discard"]:
    """Those that certainly ran. Work that the same command stashed and brought back is not lost."""
    if call.kind != "shell" or call.status != "ok" or not _MAY_DISCARD.search(call.input):
        return []
    from touchlog_adapters import shell

    found = shell.discards(command_of(call) or "", call.cwd, shell.Outcome(exit_code=0))
    return [discard for discard in found if discard.certain and discard.folder and not discard.comes_back]


def chmod_steps(calls: Collection[TimedCall], folders: Folders, names: Collection[str]) -> Iterator[Recorded]:
    """A glob is matched against `names`."""
    for call in calls:
        from touchlog_adapters import shell

        for mode in shell.mode_changes(command_of(call) or "", call.cwd):
            change = change_of(call, "chmod", mode.path)
            pattern, _, is_elsewhere = folders.place_of(change._replace(op="modify"))
            if not pattern or is_elsewhere:
                continue
            depth = pattern.count("/")
            matches = (name for name in names if fnmatchcase(name, pattern) and name.count("/") == depth)
            for name in matches if mode.is_glob else [pattern]:
                yield Recorded(change, "chmod", name, is_executable=mode.is_executable)


class _GitCall:
    """It is parsed when the first file asks, and then only once."""

    def __init__(self, call: TimedCall) -> None:
        self.call = call
        self.staging = change_of(call, "stage") if _STAGING.search(call.input) else None

    @functools.cached_property
    def discards(self) -> list["Discard"]:
        """A stash is usually brought back, and often by hand, so without the journal it does not count."""
        return [discard for discard in discards_in(self.call) if not discard.recoverable]


class Commands:
    """The commands that ran in one work tree."""

    def __init__(self, db: Store, folders: Folders) -> None:
        self._db, self._folders = db, folders
        self._git_calls: dict[tuple[str, int], _GitCall] = {}
        self._read_since = math.inf

    def chmods(self) -> list[TimedCall]:
        return [
            call
            for top in self._folders.own
            for call in calls_in_folder_holding(self._db, top, CHMOD, _CHMOD_SESSIONS)
            if call.status == "ok"
        ]

    def git_steps(self, names: list[str], since: int, earliest: int) -> Iterator[Recorded]:
        """Of one file. The calls are read once for all files, from `earliest` on."""
        if earliest < self._read_since:
            self._git_calls = {
                (top, call.id): self._git_calls.get((top, call.id)) or _GitCall(call)
                for top in self._folders.own
                for call in git_calls_since(self._db, top, earliest)
                if not call.other_store
            }
            self._read_since = earliest
        for (top, _), one in self._git_calls.items():
            if one.call.at < earliest or (one.call.ended_at or one.call.at) < since:
                continue
            if one.staging:
                yield Recorded(one.staging, "stage", names[0])
            for discard in one.discards:
                is_here = (holder := self._folders.top_of(discard.folder or "")) and holder.path == top
                if is_here and any(discard.covers(f"{top}/{name}", top) for name in names):
                    yield Recorded(change_of(one.call, "discard"), "discard", names[0], discard=discard)

    def is_formatter(self, change: Change) -> bool:
        """Whether nothing but formatters and fixers were given the file."""
        for call in calls_by_id(self._db, [change.call]) if change.via == "shell" else ():
            from touchlog_adapters import shell

            reaches = shell.reaches(command_of(call) or "", call.cwd)
            given = [
                reach
                for reach in reaches
                if is_under(change.path, reach.folder) and reach.covers(change.path)
            ]
            return change.op == "modify" and bool(given) and all(reach.tidies for reach in given)
        return False
