"""A person says whose the changes are that have no owner, or that a credit is wrong."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from touchlog.errors import NotFoundError
from touchlog.history.files import Histories, Woven
from touchlog.history.played import Doubt, unowned_hunks
from touchlog.history.work import FileEdit, WorkInTree
from touchlog.lines import choosing
from touchlog.lines.text import is_text
from touchlog.lines.weave import Hunk
from touchlog.repos.checkout import UnusableFileError
from touchlog.store.connection import Store
from touchlog.store.journal.acts import Act, add_act
from touchlog.store.journal.seen import SeenTouch, add_seen_touch, drop_seen_touches
from touchlog.store.journal.versions import Version, add_versions
from touchlog.store.places.repositories import briefly_writing
from touchlog.store.reading.calls import TimedCall, calls_by_id


class Claim(NamedTuple):
    woven: Woven
    hunks: list[Hunk]
    changes: list[int]
    """The work's own changes that it concerns: those whose text was in doubt, or that lose their credit."""
    calls: Sequence[TimedCall] = ()
    """Those during which its hunks were made."""

    @property
    def edit(self) -> FileEdit:
        """From the file without these hunks to the file with them."""
        weave = self.woven.weave
        try:
            old = weave.file(choosing.without(weave, weave.present, self.hunks))
        except choosing.BlockedError:
            old = weave.file(weave.committed)
        return FileEdit(old and old._replace(name=old.name or self.woven.name), self.woven.now)


def claims_for(db: Store, work: WorkInTree, names: Sequence[str], takes_away: bool) -> Iterator[Claim]:
    dirty = work.checkout.status_of(names)
    histories = Histories(db, work.checkout, work.folders, {*dirty, *filter(None, names)})
    for file in (file for file in histories.files if not {*dirty, *names}.isdisjoint(file.names)):
        with suppress(UnusableFileError):
            woven = histories.woven(file, work.is_own)
            own, weave = work.changes_in(woven), woven.weave
            if takes_away:
                claim = Claim(woven, weave.hunks_of(own), sorted(own))
            else:
                doubts = woven.played.doubts
                doubted = [number for number in own if doubts.get(number) not in (None, Doubt.DISCARDED)]
                # What changed at other times is more likely a person's, and takes a claim of its own.
                during = {
                    call: found
                    for call in (work.commands if woven.played.times else ())
                    if (found := woven.played.unowned_during(call.at, call.ended_at or call.at))
                }
                hunks = {
                    *(chain(*during.values()) if during else unowned_hunks(weave)),
                    *weave.hunks_of(doubted),
                }
                claim = Claim(woven, [hunk for hunk in weave.hunks if hunk in hunks], doubted, list(during))
            if claim.hunks or claim.changes:
                yield claim


def note_claims(db: Store, work: WorkInTree, claims: list[Claim], act: Act, takes_away: bool) -> None:
    """Each is a version in the journal, so that it stays with just these lines, whatever changes later."""
    with briefly_writing(db):
        for claim in claims:
            woven, now = claim.woven, claim.woven.now
            touches = [number for number in claim.changes if number > 0]
            if takes_away:
                drop_seen_touches(db, touches)
            elif any(not hunk.change for hunk in claim.hunks):
                calls = claim.calls or [_last_call(db, work)]
                touches[:0] = [_add_touch(db, work, claim, call) for call in calls]
            mode = os.lstat(work.checkout.path(woven.name)).st_mode if now else 0
            version = Version(woven.name, act.at, mode, cause="unclaim" if takes_away else "claim")
            rows = [version._replace(touch=touch) for touch in dict.fromkeys(touches)]
            rows += [version._replace(call=-number) for number in claim.changes if number < 0]
            add_versions(db, work.checkout.root, [(row, now and now.data) for row in rows])
        add_act(db, act._replace(files=len(claims)))


def _add_touch(db: Store, work: WorkInTree, claim: Claim, call: TimedCall) -> int:
    weave, now = claim.woven.weave, claim.woven.now
    hunks = claim.woven.played.unowned_during(call.at, call.ended_at or call.at) or unowned_hunks(weave)
    touch = SeenTouch(
        path=os.path.join(
            work.folders.own[0] if work.checkout.root not in work.folders.own else work.checkout.root,
            claim.woven.name,
        ),
        op="delete" if not now else "modify" if weave.file(weave.committed) else "create",
        via="shell",
        confidence="confirmed",
        added=sum(is_text(line.text) for hunk in hunks for line in hunk.added),
        removed=sum(is_text(line.text) for hunk in hunks for line in hunk.removed),
    )
    return add_seen_touch(db, call, touch)[0]


def _last_call(db: Store, work: WorkInTree) -> TimedCall:
    for call in work.commands[-1:] or calls_by_id(db, work.last_call()):
        return call
    raise NotFoundError("that work made no tool call, so it can have changed no file", "name another turn")
