"""What the journal holds: a file's versions, and the uncommitted work that was destroyed lately."""

import functools
import math
import os
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from touchlog.errors import NotFoundError
from touchlog.history.versions import file_before, kept_file
from touchlog.lines.diffs import diff_between
from touchlog.lines.text import File, split
from touchlog.model import Destroyed, Json, Prompt, Session, Touch
from touchlog.repos.checkout import Checkout, UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.journal import versions
from touchlog.store.journal.versions import Version
from touchlog.store.reading.calls import calls_by_id
from touchlog.store.reading.sessions import main_session_of
from touchlog.store.reading.touches import touches_by_id
from touchlog.store.reading.turns import main_prompt_behind
from touchlog.text.describe import turn_name
from touchlog.text.plain import iso_time, short_path
from touchlog.trees import nearest_folder, work_tree_at
from touchlog_adapters.nesting import is_under

_TOGETHER = 2000  # ms within which losses without a call are one event
_NAMED_FILES = 5
_CAUSES = {
    "edit": "a command",
    "formatter": "a formatter",
    "fixer": "a fixer",
    "git": "git",
    "act": "touchlog",
}
_STATES: dict[str | None, str] = {
    "discard": "thrown away",
    "stash": "stashed",
    "index": "saved from the index",
}


class KeptVersion(NamedTuple):
    root: str
    version: Version
    session: Session | None
    prompt: Prompt
    """Of the turn that made it, if the journal credited one."""

    @property
    def path(self) -> str:
        return os.path.join(self.root, self.version.name)

    @property
    def command(self) -> str:
        """It brings this version back."""
        return shlex.join(["touchlog", "restore", "--at", iso_time(self.version.at) or "", self.path])

    @property
    def description(self) -> str:
        version = self.version
        if version.gap:
            return f"not kept: {version.gap}"
        state = "removed" if not version.mode else "as committed" if version.blob else "saved"
        if version.cause in _CAUSES:
            return f"{state} by {_CAUSES[version.cause]}"
        return _STATES.get(version.cause, state)

    def json_fields(self) -> Json:
        version = self.version
        return {
            "path": self.path,
            "at": iso_time(version.at),
            "exists": bool(version.mode),
            "is_committed": bool(version.blob),
            "gap": version.gap,
            "cause": version.cause or "unknown",
            "session_id": self.session and self.session.id,
            "turn": self.prompt.turn,
        }


def checkout_around(db: Store, path: str) -> Checkout:
    """The work tree that a path lies in, even if that has been removed."""
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    real = os.path.realpath(path) if os.path.isdir(path) else real
    tree = work_tree_at(nearest_folder(real))
    gone = [
        root
        for root in versions.journal_roots(db)
        if is_under(real, root) and not os.path.lexists(f"{root}/.git")
    ]
    if (root := max(gone, key=len, default=None)) and (not tree or len(root) > len(tree.real)):
        return Checkout(root, is_git=False)
    if not tree:
        raise NotFoundError(
            f"{short_path(path)} is not in a git repository", "the journal keeps only files in one"
        )
    return Checkout(tree.real)


def kept_versions(db: Store, root: str, names: Collection[str]) -> list[KeptVersion]:
    """Of these files and folders, the newest first. One that is just like the one before it is left out."""
    last: dict[str, Version] = {}
    found = []
    for version in versions.versions_at(db, root, names):
        if version.name not in last or last[version.name].content != version.content:
            found.append(version)
        last[version.name] = version
    calls = {call.id: call for call in calls_by_id(db, filter(None, (version.call for version in found)))}
    makers = {
        number: (main_session_of(db, call.session_id), main_prompt_behind(db, call.session_id, call.seq))
        for number, call in calls.items()
    }
    return [KeptVersion(root, one, *makers.get(one.call or 0, (None, Prompt()))) for one in reversed(found)]


def diff_of(db: Store, checkout: Checkout, version: Version) -> str | None:
    """Against the version before it. None if either text is not kept. It must stay on this machine."""
    with suppress(UnusableFileError):
        return diff_between(
            _lines(file_before(db, checkout, version)), _lines(kept_file(db, checkout, version))
        )
    return None


def with_journal_diffs(db: Store, ids: Iterable[int]) -> list[Touch]:
    """For a person at this machine: what a command wrote is not in its touch, so that it is never shared."""
    checkout_at = functools.cache(lambda root: Checkout(root, os.path.lexists(f"{root}/.git")))
    found = []
    for touch in touches_by_id(db, ids):
        seen = versions.versions_of_touch(db, touch.id) if touch.diff is None else []
        parts = [diff_of(db, checkout_at(root), version) for root, version in seen]
        found.append(touch._replace(diff="".join(filter(None, parts))) if any(parts) else touch)
    return found


def destroyed_since(db: Store, since: int) -> list[Destroyed]:
    """The work that has not been brought back or written over since. The latest comes first."""
    lost: dict[str, list[Version]] = defaultdict(list)
    for root, version in versions.losses_since(db, since):
        latest = versions.version_before(db, root, version.name, math.inf)
        if latest and latest.content == version.content:
            lost[root].append(version)
    events = [event for root, own in lost.items() for event in destroyed_by(db, root, own)]
    return sorted(events, key=lambda event: event.at, reverse=True)


def destroyed_by(db: Store, root: str, lost: list[Version]) -> list[Destroyed]:
    """One event for each call, and for what happened at about the same time."""
    groups: list[list[Version]] = []
    for version in sorted(lost, key=lambda one: (one.call or 0, one.at)):
        last = groups[-1][-1] if groups else None
        if last and last.call == version.call and (version.call or version.at - last.at <= _TOGETHER):
            groups[-1].append(version)
        else:
            groups.append([version])
    return [_event(db, root, group) for group in groups]


def _event(db: Store, root: str, lost: list[Version]) -> Destroyed:
    paths = sorted({os.path.join(root, version.name) for version in lost})
    named = paths if len(paths) <= _NAMED_FILES else [os.path.commonpath(paths)]
    words, session, turn = ["restore", "--at", iso_time(lost[0].at - 1) or "", *named], None, None
    for call in calls_by_id(db, [lost[0].call or 0]):
        session, prompt = (
            main_session_of(db, call.session_id).id,
            main_prompt_behind(db, call.session_id, call.seq),
        )
        turn = prompt.turn
        if len(paths) <= _NAMED_FILES and lost[0].cause == "discard":
            words = ["undo", turn_name(session, prompt), *paths]
    return Destroyed(
        root, iso_time(lost[-1].at) or "", paths, session, turn, shlex.join(["touchlog", *words])
    )


def _lines(file: File | None) -> list[str]:
    return split(file.text) if file and not file.is_binary else []
