"""Uncommitted work of one session that another session's command or write destroyed."""

import functools
import os
from collections.abc import Iterator
from typing import NamedTuple

from touchlog.provenance.discards import Survival, discards_in
from touchlog.provenance.hunks import hunks_in, written_lines
from touchlog.store.calls import git_calls_since
from touchlog.store.changes import Change, diffs_of
from touchlog.store.connection import Store
from touchlog.store.replays import replays_of
from touchlog.worktrees import Tree, find_tree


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
        self._tree_of = functools.cache(find_tree)
        self._survival = functools.cache(lambda tree: Survival(db, tree, since))
        self._has_discards = functools.cache(lambda root: bool(discards_in(git_calls_since(db, root, since))))

    def of(self, path: str, history: list[Change]) -> Iterator[Destruction]:
        """`history` holds the file's uncommitted changes, the oldest first. A session may destroy its own."""
        tree = self._tree_of(os.path.dirname(path))
        if tree and tree.git_dir:
            yield from self._by_git(tree, path, history)
            if len({change.session_id for change in history}) > 1:
                yield from self._by_writing(history)

    def _by_git(self, tree: Tree, path: str, history: list[Change]) -> Iterator[Destruction]:
        name = path[len(tree.real) + 1 :]
        changes = [change._replace(root=change.path.removesuffix(f"/{name}")) for change in history]
        if any(self._has_discards(change.root) for change in changes):
            diffs = diffs_of(self._db, (change.id for change in changes))
            calls = self._survival(tree).discarders([c._replace(diff=diffs[c.id]) for c in changes], name)
            for change in history:
                if call := calls.get(change.id):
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
