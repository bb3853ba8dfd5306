"""An overwrite records only the new text. Find out from elsewhere which of its lines were there before."""

import os
import re
from contextlib import suppress

from touchlog.provenance import git
from touchlog.provenance.hunks import comparable
from touchlog.provenance.matching import moved_runs, shared_runs, telling_runs
from touchlog.store.connection import Row, Store
from touchlog.store.provenance import outputs_naming
from touchlog.text import CUT
from touchlog.worktrees import find_tree
from touchlog_adapters.diffs import lines_of

_LINE_NUMBER = re.compile(r"^ *\d+(?:[\t→]|[:.|] ?)", re.MULTILINE)
_CUT = re.compile(CUT)


def earlier_texts(db: Store, change: Row, ask_git: bool) -> list[str]:
    """What the session was shown of the file before the change, and the file as it was committed then."""
    outputs = outputs_naming(db, change["session_id"], change["seq"], os.path.basename(change["path"]))
    texts = [_LINE_NUMBER.sub("", output) for output in outputs]
    if ask_git and change["op"] != "create" and (committed := _committed(change)) is not None:
        texts.append(committed)
    return texts


def is_complete(text: str) -> bool:
    """Of a long output the store keeps only the head and the tail."""
    return _CUT.search(text) is None


def lines_within(lines: list[str], texts: list[str]) -> set[int]:
    """The indexes of the lines that one of the texts has too."""
    now = comparable(lines) if texts else []
    found: set[int] = set()
    for text in texts:
        earlier = comparable(lines_of(text))
        runs = telling_runs(shared_runs(now, earlier), now)
        for run in runs + moved_runs(now, earlier, runs):
            found.update(range(run.a, run.a + run.size))
    return found


def _committed(change: Row) -> str | None:
    path = os.path.realpath(change["path"])
    if (tree := find_tree(os.path.dirname(path))) and tree.git_dir:
        name = os.path.relpath(path, tree.real)
        with suppress(git.GitError):
            if commit := git.last_commit(tree.real, "HEAD", name, change["started_at"]):
                blob = git.run(tree.real, "cat-file", "blob", f"{commit[0]}:{name}", seconds=5)
                return blob.decode(errors="replace")
    return None
