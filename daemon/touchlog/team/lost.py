"""This store's sessions that only the server still has, because the store was restored or made anew.

The server may have the only copy, so one stays until it is forgotten, or holds more than may now be shared.
"""

import posixpath
from collections.abc import Iterator

import msgspec

from touchlog.store.erasing import recalls
from touchlog.store.exchange import outgoing
from touchlog.store.places.repositories import ROOT_KEY
from touchlog.store.places.traces import visits
from touchlog.store.writing.policy import Policy
from touchlog.team import wire
from touchlog.team.local import Local
from touchlog.team.server import Offer, Server
from touchlog.team.wire import Head, Record
from touchlog.trees import ancestors

_REPO_ID = 16  # characters of the root commit


class LostSessions:
    def __init__(self, local: Local, server: Server) -> None:
        self._local, self._server = local, server
        self._heads: dict[str, Head | None] = {}
        """None for a session that the settings withhold."""
        self._judged: object = None

    def due(self, offers: list[Offer]) -> set[str]:
        """Those to withdraw. A subagent goes with its parent."""
        with self._local.reading() as db:
            state = (recalls.state(db), offers)
        if state == self._judged:
            return set()
        self._judged = state
        self._load([offer for offer in offers if offer.id not in self._heads])
        heads = {offer.id: head for offer in offers if (head := self._heads[offer.id])}
        due = {offer.id for offer in offers} - heads.keys()
        parents = {head.parent_id for head in heads.values() if head.parent_id}
        with self._local.reading() as db:
            due |= outgoing.forgotten_among(db, {*heads, *parents})
            due |= {one.session for one in visits(db, parents) if self._local.policy.excludes(one.cwd)}
            due |= {s for s, h in heads.items() if recalls.covers(db, [s, *_names(h)], h.updated_at or 0)}
        while subagents := {s for s, head in heads.items() if head.parent_id in due} - due:
            due |= subagents
        return due.intersection(offer.id for offer in offers)

    def _load(self, offers: list[Offer]) -> None:
        heads = self._server.heads([offer.number for offer in offers]) if offers else {}
        for offer in offers:
            try:
                head = msgspec.json.decode(heads.get(offer.number, ""), type=Head)
                self._heads[offer.id] = head if self._may_stay(offer, head) else None
            except msgspec.DecodeError:
                self._heads[offer.id] = None

    def _may_stay(self, offer: Offer, head: Head) -> bool:
        local, policy = self._local, self._local.policy
        if local.shares_less_than(offer.share) or not all(name in local.patterns for name in offer.remotes):
            return False
        if not policy.withholds:
            return True
        if any(map(policy.excludes, [head.cwd, *(folder.path for folder in head.folders)])):
            return False
        bodies = self._server.records({offer.number: 0})
        return not any(_is_withheld(msgspec.json.decode(body, type=Record), policy) for _, body in bodies)


def _is_withheld(record: Record, policy: Policy) -> bool:
    if not isinstance(record, wire.Call):
        return isinstance(record, wire.Message) and bool(record.text) and not policy.store_text
    made = record.committed
    if made and (policy.excludes(made.folder) or (made.subjects and not policy.store_diffs)):
        return True
    return any(
        policy.excludes(t.path) or policy.excludes(t.from_path) or (t.diff and not policy.store_diffs)
        for t in record.touches
    )


def _names(head: Head) -> Iterator[str]:
    """All by which `forget --repo` may mean the project in which it began."""
    if head.cwd:
        yield from (*ancestors(head.cwd), head.cwd)
    for home in (folder for folder in head.folders if folder.is_home):
        yield from (home.remote, posixpath.basename(home.path))
        yield from (home.remote.split("/", n)[-1] for n in range(1, home.remote.count("/") + 1))
        if home.root_commit:
            yield from (ROOT_KEY + home.root_commit, home.root_commit[:_REPO_ID])
