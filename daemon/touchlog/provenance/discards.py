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
_SECONDS = 5


class Discarding(NamedTuple):
    call: TimedCall
    discard: "Discard"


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


class Survival:
    """Which changes to the files of one repository lasted. It reads the store once for each folder."""

    def __init__(self, db: Store, tree: Tree | None, since: int = 0) -> None:
        self._db, self._tree = db, tree
        self._calls = functools.cache(lambda root: git_calls_since(db, root, since))
        self._discards = functools.cache(lambda call: discards_in([call]))

    def lasting(self, history: list[Change], name: str) -> list[Change]:
        gone = self.gone_at(history, name)
        return [change for change in history if change.id not in gone]

    def gone_at(self, history: list[Change], name: str) -> dict[int, int]:
        """When changes were undone or thrown away, by their ids. `name` is relative to the work tree."""
        replays = replays_of(self._db, (change.id for change in history))
        gone = {change: replay.at for change, replay in replays.items() if replay.is_undone}
        return gone | {
            change: call.ended_at or call.at
            for change, call in self.discarders(history, name).items()
            if change not in gone
        }

    def discarders(self, history: list[Change], name: str) -> dict[int, TimedCall]:
        """The call that threw each change away, unless `redo` has put it back since."""
        replays = replays_of(self._db, (change.id for change in history))
        commits = functools.cache(lambda: self._commit_times(name, history))
        created = min((change.at for change in history if change.op == "create"), default=None)
        return {
            change.id: call
            for change in history
            if (
                call := self._discarder(
                    change, replays[change.id].at if change.id in replays else change.at, created, commits
                )
            )
        }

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
            if re.search(r"\bgit\b[^;&|]* stash\b", call.input) or (is_own and call.commits):
                return None
            is_staged = is_staged or _STAGING.search(call.input) is not None
            for _, discard in self._discards(call):
                if not is_under(discard.folder or "", change.root) or not discard.covers(
                    change.path, change.root
                ):
                    continue
                if any(
                    change.started_at <= at + 999 and at <= (call.ended_at or call.at) for at in commits()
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
        if self._tree:
            since = f"--max-age={max(min(change.started_at for change in history) // 1000 - 1, 1)}"
            with suppress(GitError):
                commits = git.commits(
                    self._tree.real,
                    "--all",
                    "--reflog",
                    "--full-history",
                    since,
                    "--",
                    name,
                    seconds=_SECONDS,
                )
                return [at for commit in commits for at in (commit.at, commit.authored_at)]
        return []
