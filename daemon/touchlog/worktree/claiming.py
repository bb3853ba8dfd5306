"""A person says whose the changes are that have no owner, or that a credit is wrong."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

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
from touchlog.store.reading.calls import TimedCall


class Claim(NamedTuple):
    woven: Woven
    hunks: list[Hunk]
    changes: list[int]
    """The work's own changes that it concerns: those whose text was in doubt, or that lose their credit."""
    by_call: dict[TimedCall, list[Hunk]]
    """The hunks without an owner, by the call that is to get them."""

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
            by_call = {} if takes_away else _unowned_by_call(work, woven)
            doubted = {n for n, doubt in woven.played.doubts.items() if doubt is not Doubt.DISCARDED}
            changes = sorted(own if takes_away else own & doubted)
            hunks = {*chain(*by_call.values()), *weave.hunks_of(changes)}
            if hunks or changes:
                yield Claim(woven, [hunk for hunk in weave.hunks if hunk in hunks], changes, by_call)


def _unowned_by_call(work: WorkInTree, woven: Woven) -> dict[TimedCall, list[Hunk]]:
    """What changed outside its commands is more likely a person's, and takes a claim of its own."""
    hunks, played = unowned_hunks(woven.weave), woven.played
    calls = work.commands if hunks and played.times else ()
    during = {
        call: found for call in calls if (found := played.unowned_during(call.at, call.ended_at or call.at))
    }
    return during or ({work.last_call(): hunks} if hunks else {})


def note_claims(db: Store, work: WorkInTree, claims: list[Claim], act: Act, takes_away: bool) -> None:
    """Each is a version in the journal, so that it stays with just these lines, whatever changes later."""
    with briefly_writing(db):
        for claim in claims:
            woven, now = claim.woven, claim.woven.now
            touches = [number for number in claim.changes if number > 0]
            if takes_away:
                drop_seen_touches(db, touches)
            touches[:0] = [_add_touch(db, work, woven, *pair) for pair in claim.by_call.items()]
            mode = os.lstat(work.checkout.path(woven.name)).st_mode if now else 0
            version = Version(woven.name, act.at, mode, cause="unclaim" if takes_away else "claim")
            rows = [version._replace(touch=touch) for touch in dict.fromkeys(touches)]
            rows += [version._replace(call=-number) for number in claim.changes if number < 0]
            add_versions(db, work.checkout.root, [(row, now and now.data) for row in rows])
        add_act(db, act._replace(files=len(claims)))


def _add_touch(db: Store, work: WorkInTree, woven: Woven, call: TimedCall, hunks: list[Hunk]) -> int:
    root, tops = work.checkout.root, work.folders.own
    touch = SeenTouch(
        path=os.path.join(root if root in tops else tops[0], woven.name),
        op="delete" if not woven.now else "modify" if woven.weave.file(woven.weave.committed) else "create",
        via="shell",
        confidence="confirmed",
        added=sum(is_text(line.text) for hunk in hunks for line in hunk.added),
        removed=sum(is_text(line.text) for hunk in hunks for line in hunk.removed),
    )
    return add_seen_touch(db, call, touch)[0]
