"""An overwrite records only the new text. Find out from elsewhere which of its lines were there before."""

import os
import re
from contextlib import suppress

from touchlog.provenance import git
from touchlog.provenance.hunks import comparable
from touchlog.provenance.matching import is_telling, shared_runs, telling_runs
from touchlog.store.connection import Row, Store
from touchlog.store.provenance import outputs_naming
from touchlog.worktrees import find_tree
from touchlog_adapters.diffs import lines_of

_LINE_NUMBER = re.compile(r"^ *\d+(?:[\t→]|[:.|] ?)", re.MULTILINE)


def left_as_they_were(db: Store, change: Row, lines: list[str], ask_git: bool) -> set[int]:
    """The indexes of the lines that the session had read in the file before, or that were committed."""
    outputs = outputs_naming(db, change["session_id"], change["seq"], os.path.basename(change["path"]))
    versions = [_LINE_NUMBER.sub("", output) for output in outputs]
    if ask_git and change["op"] != "create":
        versions.append(_committed(change))
    now = comparable(lines)
    old: set[int] = set()
    for version in versions:
        earlier = comparable(lines_of(version))
        if any(map(is_telling, set(earlier).intersection(now))):
            for run in telling_runs(shared_runs(now, earlier), now):
                old.update(range(run.a, run.a + run.size))
    return old


def _committed(change: Row) -> str:
    """The file as last committed before the change; nothing without git."""
    path = os.path.realpath(change["path"])
    if (tree := find_tree(os.path.dirname(path))) and tree.git_dir:
        name = os.path.relpath(path, tree.real)
        with suppress(git.GitError):
            if commit := git.last_commit(tree.real, "HEAD", name, change["started_at"]):
                blob = git.run(tree.real, "cat-file", "blob", f"{commit[0]}:{name}", seconds=5)
                return blob.decode(errors="replace")
    return ""
