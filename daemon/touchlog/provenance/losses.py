"""Uncommitted work of one session that another session's command or write destroyed."""

import functools
import os
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.provenance.discards import Survival
from touchlog.provenance.hunks import hunks_in, written_lines
from touchlog.store.changes import Change, diffs_of
from touchlog.store.connection import Store
from touchlog.store.replays import replays_of
from touchlog.worktrees import Tree, work_tree_at


class Destruction(NamedTuple):
    lost: Change
    session_id: str
    """Of the session that destroyed it."""
    seq: int
    at: int
    op: str
    """`discard` for a git command, `delete` or `overwrite`."""


class Destructions:
    """For the changes made since some time, in any work tree."""

    def __init__(self, db: Store, since: int) -> None:
        self._db = db
        self._tree_of = functools.cache(work_tree_at)
        self._survival = functools.cache(lambda tree: Survival(db, tree, since))

    def of(self, path: str, history: list[Change]) -> Iterator[Destruction]:
        """`history` holds the file's uncommitted changes, the oldest first. A session may destroy its own."""
        if tree := self._tree_of(os.path.dirname(path)):
            yield from self._by_git(tree, path, history)
            if len({change.session_id for change in history}) > 1:
                yield from self._by_writing(history)

    def _by_git(self, tree: Tree, path: str, history: list[Change]) -> Iterator[Destruction]:
        name = path[len(tree.real) + 1 :]
        changes = [change._replace(root=change.path.removesuffix(f"/{name}")) for change in history]
        survival = self._survival(tree)
        if any(survival.has_discards(change.root) for change in changes):
            diffs = diffs_of(self._db, (change.id for change in changes))
            endings = survival.endings([c._replace(diff=diffs[c.id]) for c in changes], name)
            for change in history:
                if change.id in endings and (call := endings[change.id].call):
                    yield Destruction(change, call.session_id, call.seq, call.ended_at or call.at, "discard")

    def _by_writing(self, history: list[Change]) -> Iterator[Destruction]:
        """An edit that replaces another's lines was made with those in view. A whole new text may not be."""
        ids = [change.id for change in history]
        diffs, replays = diffs_of(self._db, ids), replays_of(self._db, ids)
        for number, change in enumerate(history):
            lines = written_lines(diffs.get(change.id))
            for later in history[number + 1 :] if lines else ():
                is_repaired = any(replays[c.id].at > later.at for c in (change, later) if c.id in replays)
                hunks = hunks_in(diffs.get(later.id))
                if later.op == "delete" and not is_repaired:
                    yield Destruction(change, later.session_id, later.seq, later.at, "delete")
                elif (
                    any(hunk.kind == "whole" and lines.isdisjoint(hunk.after) for hunk in hunks)
                    and not is_repaired
                ):
                    yield Destruction(change, later.session_id, later.seq, later.at, "overwrite")
                elif lines := lines.difference(line for hunk in hunks for line in hunk.removed()):
                    continue
                break
