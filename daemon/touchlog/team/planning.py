"""Work out how the server's copy of this store's sessions differs from what may be shared of them now.

The server is the only record of what has been pushed. A restore on either side, another URL and a push
that was cut off therefore need no care of their own: each is only a difference.
"""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple, get_args

import msgspec

from touchlog.config import Share
from touchlog.repos.placing import place_new
from touchlog.store import outgoing
from touchlog.store.connection import Store
from touchlog.team import sharing
from touchlog.team.listing import Listing
from touchlog.team.local import Local
from touchlog.team.server import Offer, Server, Upload
from touchlog.team.sharing import Folders
from touchlog.team.wire import Folder, Head, Record
from touchlog_adapters.bounded import keep_recent

_LEVELS: tuple[Share, ...] = get_args(Share)
_SESSIONS_PER_BATCH, _RECORDS_PER_BATCH = 100, 5000
_REMEMBERED_SESSIONS = 16
_UNFINISHED = 0
"""The fingerprint of a session that must be looked at again, whether or not it changes."""


class Batch(NamedTuple):
    uploads: list[Upload]
    unchanged: list[Offer]
    """They have only a new fingerprint."""
    removed: list[str]


class _Candidate(NamedTuple):
    session: str
    folders: Folders
    fingerprint: int


class _Scope(msgspec.Struct):
    """The fields of a head that say how much of its session was shared."""

    folders: list[Folder] = []
    withheld: int = 0


class _Sent(NamedTuple):
    scope: _Scope
    digests: dict[int, int]


class Planner:
    def __init__(
        self, local: Local, server: Server | None, store: str | None, lists_records: bool = True
    ) -> None:
        """Without a server, or a row on it, everything is new. A count needs no masked records."""
        self._lists_records = lists_records
        self._local, self._server = local, server
        self._offers = {offer.id: offer for offer in server.offers(store)} if server and store else {}
        self._seen: dict[str, int] = {}
        """The revisions that have been dealt with."""
        self._sent: dict[str, _Sent] = {}
        with local.reading() as db:
            self._hasher = blake2b(digest_size=8, key=outgoing.digest_key(db))

    def batches(self, afresh: bool) -> Iterator[Batch]:
        """Removals come first. `afresh` also looks at unchanged sessions, whose remotes may have changed."""
        with self._local.reading() as db:
            place_new(db)
            revisions = outgoing.revisions(db)
            changed = {s for s, revision in revisions.items() if afresh or self._seen.get(s) != revision}
            candidates = self._candidates(db, changed, revisions)
            removed = (changed & self._offers.keys()) - candidates.keys() | self._abandoned(db, revisions)
        if removed:
            yield Batch([], [], sorted(removed))
        due = [s for s, one in candidates.items() if not self._is_offered(s, one.fingerprint)]
        while due:
            yield self._next_batch(due, revisions)
        self._seen = revisions

    def note_done(self, batch: Batch, offers: list[Offer]) -> None:
        for session in batch.removed:
            del self._offers[session]
            self._sent.pop(session, None)
        self._offers |= {offer.id: offer for offer in (*offers, *batch.unchanged)}
        for upload in batch.uploads:
            sent = _Sent(_Scope(upload.head.folders, upload.head.withheld), upload.digests)
            keep_recent(self._sent, upload.offer.id, sent, _REMEMBERED_SESSIONS)

    def _is_offered(self, session: str, fingerprint: int) -> bool:
        return session in self._offers and self._offers[session].fingerprint == fingerprint

    def _candidates(self, db: Store, sessions: set[str], revisions: dict[str, int]) -> dict[str, _Candidate]:
        """Those with a listed folder."""
        if not sessions:
            return {}
        local, listing = self._local, Listing(db, self._local.patterns)
        folders: dict[str, Folders] = defaultdict(dict)
        for folder in outgoing.own_folders(db, sessions):
            is_excluded = local.policy.excludes(folder.path)
            folders[folder.session][folder.path] = None if is_excluded else listing.listed(folder)
        settings = (local.settings.share, local.policy)
        return {
            session: _Candidate(session, own, self._digest((revisions.get(session), own, settings)))
            for session, own in folders.items()
            if any(own.values())
        }

    def _abandoned(self, db: Store, revisions: dict[str, int]) -> set[str]:
        """A session that is not here any more goes if it was forgotten, or is more than may now be shared.

        Otherwise this store was restored from a backup, and the server may have the only copy.
        """
        missing = self._offers.keys() - revisions.keys()
        return outgoing.forgotten_among(db, missing) | {
            session
            for session in missing
            if self._is_lowered(self._offers[session])
            or not all(remote in self._local.patterns for remote in self._offers[session].remotes)
        }

    def _is_lowered(self, offer: Offer) -> bool:
        return _LEVELS.index(self._local.settings.share) < _LEVELS.index(offer.share)

    def _next_batch(self, due: list[str], revisions: dict[str, int]) -> Batch:
        """Take sessions from `due`. Each is read with its folders, in one view of the store."""
        local, batch, size = self._local, Batch([], [], []), 0
        found: list[tuple[_Candidate, sharing.Shareable]] = []
        with local.reading() as db:
            unplaced = outgoing.unplaced_sessions(db)
            candidates = self._candidates(db, set(due[-_SESSIONS_PER_BATCH:]), revisions)
            for session in reversed(due[-_SESSIONS_PER_BATCH:]):
                due.pop()
                one = candidates.get(session)
                shared = one and sharing.shareable(
                    db, session, one.folders, local.settings.share, local.policy
                )
                if one and session in unplaced:
                    one, revisions[session] = one._replace(fingerprint=_UNFINISHED), _UNFINISHED
                if one and shared:
                    found.append((one, shared))
                    size += len(shared.records)
                elif session in self._offers:
                    batch.removed.append(session)
                if size >= _RECORDS_PER_BATCH:
                    break
        for one, shared in found:
            self._compare(one, shared.head, shared.records, batch)
        return batch

    def _compare(self, candidate: _Candidate, head: Head, records: list[Record], batch: Batch) -> None:
        share, before = self._local.settings.share, self._offers.get(candidate.session)
        if (policy := self._local.policy).withholds:
            head.withheld = self._digest((policy.store_text, policy.store_diffs, policy.exclude))
        digests = {record.key: self._digest(record) for record in records}
        digest = self._digest((head, share, sum(digests.values())))
        if before and before.digest == digest:
            batch.unchanged.append(before._replace(fingerprint=candidate.fingerprint))
            return
        sent = self._last_sent(before) if before else _Sent(_Scope(), {})
        changed = [one for one in records if sent.digests.get(one.key) != digests[one.key]]
        changed = list(map(sharing.mask, changed)) if self._lists_records else []
        removed = sorted(sent.digests.keys() - digests.keys())
        withholds_more = head.withheld not in (0, sent.scope.withheld)
        is_narrower = withholds_more or not set(sent.scope.folders) <= set(head.folders)
        takes_back = bool(before and (removed or is_narrower or self._is_lowered(before)))
        remotes = sorted({folder.remote for folder in head.folders})
        offer = Offer(candidate.session, 0, remotes, share, candidate.fingerprint, digest, len(records), 0, 0)
        batch.uploads.append(Upload(offer, head, changed, digests, removed, takes_back))

    def _last_sent(self, offer: Offer) -> _Sent:
        if sent := self._sent.get(offer.id):
            return sent
        assert self._server, "an offer comes from a server"
        head = self._server.heads([offer.number]).get(offer.number)
        return _Sent(msgspec.json.decode(head or "{}", type=_Scope), self._server.digests(offer.number))

    def _digest(self, value: object) -> int:
        hasher = self._hasher.copy()
        hasher.update(msgspec.json.encode(value))
        return int.from_bytes(hasher.digest(), signed=True)
