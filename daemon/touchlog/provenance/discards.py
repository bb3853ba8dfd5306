"""Recorded commands that threw uncommitted work away, and the changes that did not outlive them."""

import functools
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from touchlog.errors import GitError
from touchlog.known_agents import current_registry
from touchlog.provenance.commands import command_of
from touchlog.repos import git
from touchlog.store.calls import DISCARDING, TimedCall, git_calls_since
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.store.replays import replays_of
from touchlog.worktrees import Tree, is_under

if TYPE_CHECKING:
    from touchlog_adapters.shell import Discard

_STAGING = re.compile(r"\bgit\b[^;&|]* (?:add|mv)\b")
_STASHING = re.compile(r"\bgit\b[^;&|]* stash\b")
_SECONDS = 5


class Discarding(NamedTuple):
    call: TimedCall
    discard: "Discard"


class Ending(NamedTuple):
    """How a change left its work tree."""

    at: int
    call: TimedCall | None
    """The command that threw it away, if one did."""
    saved: str | None = None
    """If `undo` took it out, the name of the folder with the files as they were just before."""


def discards_in(calls: Iterable[TimedCall]) -> list[Discarding]:
    """Those that certainly ran. Work that was stashed and brought back by the same command is not lost."""
    from touchlog_adapters import shell

    return [
        Discarding(call, discard)
        for call in calls
        if call.kind == "shell" and call.status == "ok" and any(word in call.input for word in DISCARDING)
        for discard in shell.discards(
            command_of(current_registry(), call) or "", call.cwd, shell.Outcome(exit_code=0)
        )
        if discard.certain and discard.folder and not discard.comes_back
    ]


def _until_last_discard(calls: list[TimedCall]) -> list[TimedCall]:
    """Most git commands only stage or commit, which matters only if a later one may throw work away."""
    while calls and not any(f" {word}" in calls[-1].input for word in DISCARDING):
        calls.pop()
    return calls


class Survival:
    """Which changes to the files of one work tree lasted. It reads the store once for each folder."""

    def __init__(self, db: Store, tree: Tree, since: int = 0) -> None:
        self._db, self._tree = db, tree
        self._calls = functools.cache(lambda root: _until_last_discard(git_calls_since(db, root, since)))
        self._discards = functools.cache(lambda call: discards_in([call]))
        self.has_discards = functools.cache(lambda root: any(map(self._discards, self._calls(root))))
        """Whether any command threw work away in a folder."""

    def lasting(self, history: list[Change], name: str) -> list[Change]:
        """`name` is the file's, relative to the work tree."""
        endings = self.endings(history, name)
        return [change for change in history if change.id not in endings]

    def endings(self, history: list[Change], name: str) -> dict[int, Ending]:
        """By the ids of the changes that were undone or thrown away, unless `redo` has put them back."""
        replays = replays_of(self._db, (change.id for change in history))
        commits = functools.cache(lambda: self._commit_times(name, history))
        created = min((change.at for change in history if change.op == "create"), default=None)
        endings = {}
        for change in history:
            replay = replays.get(change.id)
            call = self._discarder(change, replay.at if replay else change.at, created, commits)
            if replay and replay.is_undone:
                endings[change.id] = Ending(replay.at, call, replay.saved)
            elif call:
                endings[change.id] = Ending(call.ended_at or call.at, call)
        return endings

    def _discarder(
        self, change: Change, since: int, created: int | None, commits: Callable[[], list[int]]
    ) -> TimedCall | None:
        """A stash is usually brought back, and often by hand, so it does not count."""
        if change.op in ("rename", "delete") or not change.root:
            return None
        calls, is_staged = self._calls(change.root), False
        for call in calls[bisect_left(calls, since, key=lambda call: call.ended_at or call.at) :]:
            is_own = call.session_id == change.session_id
            # A touch without a diff may be that of the very command that restored the file.
            if call.other_store != change.other_store or (
                is_own and call.seq < change.seq + bool(change.diff)
            ):
                continue
            if _STASHING.search(call.input) or (is_own and call.commits):
                return None
            is_staged = is_staged or _STAGING.search(call.input) is not None
            for _, discard in self._discards(call):
                if not is_under(discard.folder or "", change.root) or not discard.covers(
                    change.path, change.root
                ):
                    continue
                if any(
                    change.started_at <= at + git.ROUNDING and at <= (call.ended_at or call.at)
                    for at in commits()
                ):
                    return None
                is_new = (
                    created is not None
                    and created <= change.at
                    and not any(created <= at <= call.at for at in commits())
                )
                if discard.staged if is_staged else discard.untracked if is_new else discard.tracked:
                    return call
        return None

    def _commit_times(self, name: str, history: list[Change]) -> list[int]:
        """On any branch, and before a rebase too."""
        since = git.made_since(min(change.started_at for change in history))
        with suppress(GitError):
            options = ("--all", "--reflog", "--full-history", since, "--", name)
            commits = git.commits(self._tree.real, *options, seconds=_SECONDS)
            return [at for commit in commits for at in (commit.at, commit.authored_at)]
        return []
