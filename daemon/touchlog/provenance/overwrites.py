"""An overwrite records only the new text. Find out from elsewhere which of its lines were there before."""

import os
import re

from touchlog.provenance.hunks import comparable
from touchlog.provenance.matching import moved_runs, shared_runs, telling_runs
from touchlog.store.calls import outputs_naming
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.text import CUT
from touchlog_adapters.diffs import lines_of

_LINE_NUMBER = re.compile(r"^ *\d+(?:[\t→]|[:.|] ?)", re.MULTILINE)
_CUT = re.compile(CUT)


def texts_shown(db: Store, change: Change) -> list[str]:
    """What the session was shown of the file before the change."""
    outputs = outputs_naming(db, change.session_id, change.seq, os.path.basename(change.path))
    return [_LINE_NUMBER.sub("", output) for output in outputs]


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
