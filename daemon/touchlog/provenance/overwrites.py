"""An overwrite records only the new text. Find out from elsewhere which of its lines were there before."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable

from touchlog.provenance.committed import EarlierTexts
from touchlog.provenance.history import is_whole
from touchlog.provenance.hunks import hunks_in, lines_within, loose
from touchlog.provenance.likeness import survives_in
from touchlog.provenance.unwinding import Claim
from touchlog.store.calls import outputs_naming
from touchlog.store.changes import Change
from touchlog.store.connection import Store
from touchlog.text import CUT
from touchlog_adapters.diffs import lines_of

_LINE_NUMBER = re.compile(r"^ *\d+(?:[\t→]|[:.|] ?)", re.MULTILINE)
_CUT = re.compile(CUT)


def not_the_overwriters(
    db: Store, lines: list[str], history: list[Change], claims: dict[int, Claim], earlier: EarlierTexts
) -> set[int]:
    """The lines that an overwrite left as they were; all of its lines, if what it replaced is unknown."""
    overwritten: dict[int, set[int]] = defaultdict(set)
    for n, claim in claims.items():
        if claim.overwrote:
            overwritten[claim.change.id].add(n)
    names = {path for change in history for path in (change.path, change.from_path) if path}
    refused: set[int] = set()
    text_was_known = False
    previous: Change | None = None
    for change in reversed(history):
        if own := overwritten.get(change.id):
            shown = _texts_shown(db, change, names)
            is_known = (
                text_was_known or earlier.texts_before(change) or any(not _CUT.search(text) for text in shown)
            )
            if _replaces(change, previous) and not is_known:
                refused |= own
            else:
                moved = [*_texts_shown(db, change, change.sources), *earlier.sources_before(change)]
                shown += [text for text in moved if _lives_on(text, change)]
                refused |= own & _shown_lines(lines, shown) | {
                    n for n in own if earlier.held(change, n, loosely=True)
                }
        text_was_known, previous = text_was_known or is_whole(change), change
    return refused


def _replaces(change: Change, previous: Change | None) -> bool:
    """Whether the file is known to have existed. To remove it and write it again is to overwrite it."""
    if change.op == "modify" or not previous or previous.path != change.path:
        return change.op == "modify"
    return previous.session_id == change.session_id if previous.op == "delete" else change.op == "write"


def _texts_shown(db: Store, change: Change, paths: Iterable[str]) -> list[str]:
    """What the session was shown of these files before the change."""
    return [
        _LINE_NUMBER.sub("", shown.output)
        for path in paths
        for shown in outputs_naming(db, change.session_id, change.seq, os.path.basename(path))
        if _names(shown.input, path)
    ]


def _names(call_input: str, path: str) -> bool:
    """Whether a call may mean this file, and not one of the same name in another folder."""
    words = re.findall(rf"""[^\s"'=<]*{re.escape(os.path.basename(path))}""", call_input.replace("\\\\", "/"))
    return any(
        path.endswith("/" + re.sub(r"^(?:[.~]*/|\$\w+/)+", "", word)) or word == path for word in words
    )


def _lives_on(text: str, change: Change) -> bool:
    written = [line for hunk in hunks_in(change.diff) for line in hunk.after]
    return survives_in(loose(lines_of(_CUT.sub("", text))), written, least=0.5)


def _shown_lines(lines: list[str], texts: list[str]) -> set[int]:
    """Of a long output the store keeps only the head and the tail. What lies between them is as old."""
    found = lines_within(lines, texts)
    for head, *_, tail in (parts for text in texts if len(parts := _CUT.split(text)) > 1):
        if (above := lines_within(lines, [head])) and (below := lines_within(lines, [tail])):
            found.update(range(max(above), min(below)))
    return found
