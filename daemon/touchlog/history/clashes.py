"""Where sessions' changes to a file meet: in one work tree, or once two work trees are merged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from touchlog.history.family import Family
from touchlog.history.files import Woven
from touchlog.history.merging import WHOLE
from touchlog.history.uncommitted import shares_in
from touchlog.lines.align import is_telling
from touchlog.lines.diffs import is_whole
from touchlog.lines.text import is_text
from touchlog.lines.weave import Hunk, Line, Way, Weave
from touchlog.store.reading.changes import Change

Places = dict[Change, set[int] | None]
"""The indexes at which each change lies in a file now. None if its text is not known."""


class Destruction(NamedTuple):
    lost: Change
    by: Change
    op: str
    is_known: bool
    """The text that it destroyed is known whole, so it can be undone."""


class Side(NamedTuple):
    """One work tree's part in a clash."""

    path: str
    changes: list[Change]
    lines: Mapping[Change, set[int]] | None = None
    """The changes that meet a rival's, with the indexes at which they do. None where there is no weave."""
    destructions: Sequence[Destruction] = ()


def uncommitted_side(path: str, woven: Woven, family: Family) -> Side:
    played = woven.played
    changes = {
        number: played.changes[number]
        for number, share in shares_in(woven).items()
        if number and (share.added or not share.rewritten)
        if number not in played.unplaced or number in played.doubts
    }
    indexes, lines = _indexes(woven.weave), defaultdict[Change, set[int]](set)
    for hunk in woven.weave.hunks_of(changes):
        change = changes[hunk.change]
        for other in (changes[number] for number in _built_on(hunk) if number in changes):
            if family.are_rivals(change.session_id, other.session_id):
                for one in (change, other):
                    lines[one].update(_place_of(hunk, indexes))
    is_known = lines or played.unplaced.keys().isdisjoint(changes)
    return Side(path, list(changes.values()), lines if is_known else None, list(_destructions(woven)))


def places_of(woven: Woven, changes: list[Change]) -> Places:
    indexes = _indexes(woven.weave)
    return {
        change: {n for hunk in woven.weave.hunks_of([change.id]) for n in _place_of(hunk, indexes)}
        if change.id not in woven.played.doubts
        else None
        for change in changes
    }


def colliding_side(path: str, places: Places, spans: Sequence[range]) -> Side:
    """Of some changes, those that lie in or beside the lines which cannot be merged.

    The other lines may have come with a newer commit, which is no session's doing.
    """
    lines = {}
    for change, own in places.items():
        met = [
            span
            for span in spans
            if own is None or span == WHOLE or any(span.start - 1 <= n <= span.stop for n in own)
        ]
        if met:  # lines that were removed have the place of the one above them
            lines[change] = {n for span in met if span != WHOLE for n in span or [max(span.start - 1, 0)]}
    return Side(path, list(lines), lines)


def _built_on(hunk: Hunk) -> set[int]:
    """The changes whose lines it replaced, or in the middle of whose lines it put its own."""
    if hunk.is_rewrite:
        return set()
    found = {line.author for line in hunk.removed}
    if hunk.above and hunk.below and hunk.above.added_by is hunk.below.added_by:
        found.add(hunk.above.author)
    return found


def _indexes(weave: Weave) -> dict[Line, int]:
    """Where each line of text is now. One that is gone has the index of the line that follows."""
    found, count = {}, 0
    for line in (line for line in weave if is_text(line.text)):
        found[line] = count
        count += line.is_present
    return {line: min(index, count - 1) for line, index in found.items()} if count else {}


def _place_of(hunk: Hunk, indexes: dict[Line, int]) -> set[int]:
    return {indexes[line] for line in hunk.added or hunk.removed if line in indexes}


def _destructions(woven: Woven) -> Iterator[Destruction]:
    """An edit that replaces another's lines was made with those in view. A whole new text may not be."""
    played = woven.played
    for hunk in woven.weave.hunks:
        if not (by := played.changes.get(hunk.change)) or hunk.is_rewrite:
            continue
        op = "discard" if hunk.way is Way.DISCARD else "delete" if by.op == "delete" else "overwrite"
        if op == "overwrite" and not is_whole(by.diff):
            continue
        base = played.bases[by.id]
        lines = [
            line for line in hunk.removed if line.removed_by is hunk and base.isdisjoint(line.spellings())
        ]
        for author in {line.author for line in lines if line.author and is_telling(line.text)}:
            yield Destruction(played.changes[author], by, op, by.id not in played.doubts)
