"""Work out how the server's copy of this store's sessions differs from what may be shared of them now.

The server is the only record of what has been pushed. A restore on either side, another URL and a push
that was cut off therefore need no care of their own: each is only a difference.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from touchlog.repos.identity import normalized_remote, present_checkouts
from touchlog.repos.ignored import Ignored
from touchlog.repos.placing import place_new
from touchlog.repos.sighting import note_stays
from touchlog.repos.vouching import vouch
from touchlog.store.connection import Store
from touchlog.store.exchange import outgoing
from touchlog.store.places import repositories, stays
from touchlog.store.places.repositories import KnownCheckout
from touchlog.store.places.stays import Stay
from touchlog.team import wire
from touchlog.team.listing import Listing, Place
from touchlog.team.local import Local
from touchlog.team.lost import LostSessions
from touchlog.team.reading import Bookmark, Reader, Reading
from touchlog.team.server import Offer, Server, Upload
from touchlog.team.wire import Folder, Record
from touchlog.text.masking import MASK
from touchlog_adapters.bounded import keep_recent

_SESSIONS_PER_BATCH, _RECORDS_PER_BATCH = 100, 5000
_REMEMBERED_SESSIONS = 16
_RULES = b"2"
"""Part of every digest. Raise it when less may leave than before: all is then sent and pulled anew."""
_ODD_VALUE = (ValueError, TypeError, LookupError, OverflowError, RecursionError)
"""What one row can cause, unlike a fault of the store or the disk. It must not hold up other sessions."""
_UNFINISHED = 0
"""The fingerprint of a session that must be looked at again, whether or not it changes."""


class Batch(NamedTuple):
    uploads: list[Upload]
    unchanged: list[Offer]
    """They have only a new fingerprint."""
    removed: list[str]
    refused: list[str]
    """They cannot be read, or the server would not take their heads. Their earlier forms must go."""

    def without_refused(self, accepted: list[Offer]) -> "Batch":
        ids = {offer.id for offer in accepted}
        refused = self.refused + [upload.offer.id for upload in self.uploads if upload.offer.id not in ids]
        return self._replace(uploads=[one for one in self.uploads if one.offer.id in ids], refused=refused)


class _Candidate(NamedTuple):
    session: str
    places: list[Place]
    """The innermost first."""
    fingerprint: int


class _Scope(msgspec.Struct):
    """The fields of a head that say how much of its session was shared."""

    folders: list[Folder] = []
    withheld: int = 0
    started_at: int | None = None
    updated_at: int | None = None


@dataclass
class _Sent:
    """What the server has of a session."""

    head: _Scope
    digests: dict[int, int]
    total: int = 0
    """Their sum."""
    bookmark: Bookmark | None = None

    def replace(self, keys: list[int] | None, digests: dict[int, int]) -> dict[int, int]:
        """Put these digests in the place of those with the keys, or of all. Return the replaced ones."""
        if keys is None:
            replaced, self.digests, self.total = self.digests, dict(digests), sum(digests.values())
            return replaced
        replaced = {key: self.digests.pop(key) for key in (*keys, *digests) if key in self.digests}
        self.digests |= digests
        self.total += sum(digests.values()) - sum(replaced.values())
        return replaced


class Planner:
    def __init__(self, local: Local, server: Server | None, store: str | None) -> None:
        """Without a server, or a row on it, everything is new."""
        self._reader = Reader(local)
        self._local, self._server = local, server
        self._offers = {offer.id: offer for offer in server.offers(store)} if server and store else {}
        self._seen: dict[str, int] = {}
        """The revisions that have been dealt with."""
        self._sent: dict[str, _Sent] = {}
        """It runs ahead of the server, so a planner is of no more use once a batch has failed."""
        self._lost = LostSessions(local, server) if server else None
        with local.reading() as db:
            self._hasher = blake2b(digest_size=8, key=outgoing.digest_key(db), person=_RULES)
        policy = local.policy
        self._withheld = self._digest((policy.store_text, policy.store_diffs, policy.exclude))

    def batches(self, afresh: bool) -> Iterator[Batch]:
        """Removals come first. `afresh` also looks at unchanged sessions, whose remotes may have changed."""
        with self._local.reading() as db:
            place_new(db)
            revisions = outgoing.revisions(db)
            changed = {s for s, revision in revisions.items() if afresh or self._seen.get(s) != revision}
            self._gather_evidence(db, changed, afresh)
            candidates, ignored = self._candidates(db, changed, revisions), Ignored(db)
        removed = (changed & self._offers.keys()) - candidates.keys()
        if self._lost and (missing := self._offers.keys() - revisions.keys()):
            removed |= self._lost.due([self._offers[session] for session in missing])
        if removed:
            yield Batch([], [], sorted(removed), [])
        due = [s for s, one in candidates.items() if not self._is_offered(s, one.fingerprint)]
        while due:
            yield self._next_batch(due, revisions, ignored)
        self._seen = revisions

    def note_done(self, batch: Batch, offers: list[Offer]) -> None:
        for session in (*batch.removed, *batch.refused):
            self._offers.pop(session, None)
            self._sent.pop(session, None)
        self._offers |= {offer.id: offer for offer in (*offers, *batch.unchanged)}

    def _gather_evidence(self, db: Store, sessions: set[str], afresh: bool) -> None:
        if afresh:
            present_checkouts(db, repositories.checkouts(db))
        if sessions:
            note_stays(db, sessions)
            vouch(db, sessions, self._is_listed)

    def _is_listed(self, checkout: KnownCheckout) -> bool:
        return (normalized_remote(checkout.remote) or "") in self._local.patterns

    def _is_offered(self, session: str, fingerprint: int) -> bool:
        return session in self._offers and self._offers[session].fingerprint == fingerprint

    def _candidates(self, db: Store, sessions: set[str], revisions: dict[str, int]) -> dict[str, _Candidate]:
        """Those with a listed folder."""
        if not sessions:
            return {}
        local, listing = self._local, Listing(db, self._local.patterns)
        stays_in: dict[tuple[str, str], list[Stay]] = defaultdict(list)
        for stay in stays.stays_of(db, sessions):
            stays_in[stay.session, stay.folder].append(stay)
        places: dict[str, list[Place]] = defaultdict(list)
        for folder in outgoing.own_folders(db, sessions):
            if local.policy.excludes(folder.path):
                place = Place(folder.path, [])
            else:
                is_shared = folder.session in self._offers
                place = listing.place(folder, stays_in[folder.session, folder.path], is_shared)
            places[folder.session].append(place)
        settings = (local.settings.share, local.policy)
        return {
            session: _Candidate(session, own, self._digest((revisions.get(session), own, settings)))
            for session, own in places.items()
            if any(place.spans for place in own)
        }

    def _next_batch(self, due: list[str], revisions: dict[str, int], ignored: Ignored) -> Batch:
        """Take sessions from `due`. Each is read with its folders, in one view of the store."""
        batch, size = Batch([], [], [], []), 0
        found: list[tuple[_Candidate, Reading, _Sent | None]] = []
        with self._local.reading() as db:
            unplaced = outgoing.unplaced_sessions(db)
            candidates = self._candidates(db, set(due[-_SESSIONS_PER_BATCH:]), revisions)
            for session in reversed(due[-_SESSIONS_PER_BATCH:]):
                due.pop()
                one, sent = candidates.get(session), self._sent.get(session)
                bookmark = sent.bookmark if sent else None
                try:
                    reading = self._reader.read(db, session, one.places, ignored, bookmark) if one else None
                except _ODD_VALUE:
                    batch.refused.append(session)
                    continue
                if session in unplaced:
                    revisions[session] = _UNFINISHED
                if one and reading:
                    if session in unplaced or not reading.bookmark:
                        one = one._replace(fingerprint=_UNFINISHED)
                    found.append((one, reading, sent))
                    size += len(reading.records)
                elif session in self._offers:
                    batch.removed.append(session)
                if size >= _RECORDS_PER_BATCH:
                    break
            ignored.save(db)
        for candidate, reading, sent in found:
            self._compare(candidate, reading, sent, batch)
        return batch

    def _compare(self, candidate: _Candidate, reading: Reading, sent: _Sent | None, batch: Batch) -> None:
        head, records, keys, bookmark = reading
        local, before = self._local, self._offers.get(candidate.session)
        head.withheld = self._withheld
        times = [record.at for record in records]
        if sent and keys is not None:
            times += [sent.head.started_at, sent.head.updated_at]
        if known_times := [time for time in times if time is not None]:
            head.started_at, head.updated_at = min(known_times), max(known_times)

        is_remembered, sent = sent is not None, sent or _Sent(_Scope(), {})
        digests = {record.key: self._digest(record) for record in records}
        old_head, old_digests = sent.head, sent.replace(keys, digests)
        sent.head = _Scope(head.folders, head.withheld, head.started_at, head.updated_at)
        sent.bookmark = bookmark
        keep_recent(self._sent, candidate.session, sent, _REMEMBERED_SESSIONS)
        digest = self._digest((head, local.settings.share, sent.total))
        if before and before.digest == digest:
            batch.unchanged.append(before._replace(fingerprint=candidate.fingerprint))
            return
        if before and not is_remembered:
            old_head, old_digests = self._on_server(before)

        changed = [one for one in records if old_digests.get(one.key) != digests[one.key]]
        removed = sorted(old_digests.keys() - digests.keys())
        is_narrower = head.withheld != old_head.withheld or not set(old_head.folders) <= set(head.folders)
        is_redacted = keys is None and any(one.key in old_digests and _is_redacted(one) for one in changed)
        is_lowered = before is not None and local.shares_less_than(before.share)
        takes_back = before is not None and (bool(removed) or is_narrower or is_redacted or is_lowered)
        remotes = sorted({folder.remote for folder in head.folders})
        state = (local.settings.share, candidate.fingerprint, digest, len(sent.digests))
        offer = Offer(candidate.session, 0, remotes, *state, 0, 0)
        batch.uploads.append(Upload(offer, head, changed, digests, removed, takes_back))

    def _on_server(self, offer: Offer) -> tuple[_Scope, dict[int, int]]:
        assert self._server, "an offer comes from a server"
        head = self._server.heads([offer.number]).get(offer.number)
        try:
            scope = msgspec.json.decode(head or "{}", type=_Scope)
        except msgspec.DecodeError:  # it is about to be replaced
            scope = _Scope()
        return scope, self._server.digests(offer.number)

    def _digest(self, value: object) -> int:
        hasher = self._hasher.copy()
        hasher.update(msgspec.json.encode(value))
        return int.from_bytes(hasher.digest(), signed=True)


def _is_redacted(record: Record) -> bool:
    """Whether its earlier form may have had text that it lacks. Those who pulled that must then erase it."""
    if isinstance(record, wire.Usage):
        return False
    if isinstance(record, wire.Message):
        return not record.text or MASK in record.text
    subjects = record.committed.subjects if record.committed else []
    return any(not text or MASK in text for text in (*subjects, *(touch.diff for touch in record.touches)))
