"""Bring the other stores' sessions here, and take out those that they have withdrawn.

Each store's versions commit in order, so one cursor for each store misses nothing. A session's rows and
the state in which it was pulled share a transaction, so a pull that is cut off goes on where it stopped.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from touchlog.store import owners
from touchlog.store.connection import Store, last_id
from touchlog.store.exchange import foreign, pulled
from touchlog.store.exchange.pulled import Pulled
from touchlog.store.owners import THIS_STORE, StoreOwner
from touchlog.store.places import repositories
from touchlog.store.reading.touches import count_touches_after
from touchlog.store.writing import credit
from touchlog.team.local import Local
from touchlog.team.moved import Transfers
from touchlog.team.receiving import Received, placement_of, receive
from touchlog.team.server import Offer, Server, StoreState

_RECORDS_PER_TRANSACTION = 20_000  # each transaction writes the pages of the indexes again
_RECORDS_IN_A_DAEMON = 1000  # which records nothing while it writes them


class _Wanted(NamedTuple):
    offer: Offer
    state: Pulled
    after: int
    """Only the records that changed after this version are fetched."""
    replaces: bool


class Puller:
    def __init__(
        self, local: Local, server: Server, moved: Transfers, on_progress: Callable[[], None]
    ) -> None:
        self._local, self._server, self._moved, self._on_progress = local, server, moved, on_progress

    def pull(self, only: set[str] | None) -> None:
        """A second round fetches what other stores hold of the sessions that the first took out."""
        for chosen in (only, None):
            stores = self._server.stores(chosen)
            with self._local.reading() as db:
                due = [state.id for state in behind(db, self._local, stores)]
            for store in due:
                self._pull_store(store)
            with self._local.reading() as db:
                if not pulled.owners_with_stale_sessions(db):
                    return

    def _pull_store(self, store: str) -> None:
        local = self._local
        with local.reading() as db:
            number, cursor = next(
                (o for o in owners.all_owners(db).items() if o[1].store == store), (0, None)
            )
            held = pulled.pulled_from(db, number)
        with self._server.one_view():
            state = self._server.store(store)
            if not state or _is_outdated(state, cursor):
                return
            owner = StoreOwner(store, state.machine, state.member, 1, _epoch(local, state), state.version)
            since = cursor.version if cursor and cursor.epoch == owner.epoch else 0
            lists_all = not since or state.removed > since or not all(one.version for one in held.values())
            offers = self._server.offers(store, 0 if lists_all else since, local.patterns.for_like())
            gone = sorted(held.keys() - {offer.id for offer in offers}) if lists_all else []
            if gone:
                local.write(lambda db: _remove(db, number, gone))
                self._moved.removed_sessions += len(gone)
            wanted = [one for o in offers if (one := self._wanted(o, held.get(o.id), same_epoch=bool(since)))]
            most = _RECORDS_IN_A_DAEMON if local.is_recording else _RECORDS_PER_TRANSACTION
            for portion in _portions(wanted, most):
                self._fetch(owner, portion)
        local.write(lambda db: owners.save_owner(db, owners.number_of(db, owner), owner))

    def _wanted(self, offer: Offer, held: Pulled | None, same_epoch: bool) -> _Wanted | None:
        """What to fetch of a session: all of it, only its newer records, or nothing."""
        remotes = "\n".join(remote for remote in offer.remotes if remote in self._local.patterns)
        state = Pulled(offer.version, offer.digest, remotes)
        if not held:
            return _Wanted(offer, state, 0, replaces=False)
        if held == state:
            return None
        if (held.digest, held.remotes) == (state.digest, state.remotes):
            return _Wanted(offer, state, offer.version if held.version else 0, replaces=False)
        if same_epoch and offer.rewritten <= held.version:
            return _Wanted(offer, state, held.version, replaces=False)
        return _Wanted(offer, state, 0, replaces=True)

    def _fetch(self, owner: StoreOwner, wanted: list[_Wanted]) -> None:
        heads = self._server.heads([one.offer.number for one in wanted])
        bodies: dict[int, list[str]] = defaultdict(list)
        for session, body in self._server.records({one.offer.number: one.after for one in wanted}):
            bodies[session].append(body)
        received = [
            receive(offer.id, heads[offer.number], bodies[offer.number], self._local.patterns)
            for offer in (one.offer for one in wanted)
        ]
        self._local.write(lambda db: self._save(db, owner, wanted, received))
        self._moved.skipped_records += sum(one.skipped for one in received)
        self._on_progress()

    def _save(self, db: Store, owner: StoreOwner, wanted: list[_Wanted], received: list[Received]) -> None:
        number, changes = owners.number_of(db, owner), credit.Changes(mark=last_id(db, "record"))
        if replaced := [one.offer.id for one in wanted if one.replaces]:
            foreign.withdraw(db, number, replaced, changes)
        last_touch = last_id(db, "touch")
        for one, (session, folders, _) in zip(wanted, received, strict=True):
            # The transcript may have been read here meanwhile, which took out what the new records add to.
            if one.after and not pulled.is_current(db, number, one.offer.id):
                continue
            if session:
                session.placements = [placement_of(db, session.id, folder) for folder in folders]
                foreign.write(db, self._local.policy, owner, session, changes)
            pulled.save(db, number, one.offer.id, one.state)
        credit.settle(db, changes)
        self._moved.pulled_sessions += len(changes.grown)
        self._moved.pulled_touches += count_touches_after(db, last_touch)


def behind(db: Store, local: Local, stores: list[StoreState]) -> Iterator[StoreState]:
    """The other stores that have news, apart from those that have never had a listed repository."""
    known, stale = owners.all_owners(db), pulled.owners_with_stale_sessions(db)
    cursors = {owner.store: owner for owner in known.values()}
    unfinished = {known[number].store for number in stale}
    for state in stores:
        cursor = cursors.get(state.id)
        if state.id == known[THIS_STORE].store or _is_outdated(state, cursor):
            continue
        if not cursor and not any(remote in local.patterns for remote in state.remotes):
            continue
        is_current = cursor and (cursor.epoch, cursor.version) == (_epoch(local, state), state.version)
        if not is_current or state.id in unfinished:
            yield state


def drop_unlisted(local: Local, moved: Transfers) -> None:
    """Take out the sessions of repositories that are no longer listed. It needs no server."""
    unlisted: dict[int, list[str]] = defaultdict(list)
    with local.reading() as db:
        for number in pulled.sessions_per_owner(db):
            for session, state in pulled.pulled_from(db, number).items():
                if not all(remote in local.patterns for remote in state.remotes.split("\n")):
                    unlisted[number].append(session)

    def drop(db: Store) -> None:
        for number, owner in owners.all_owners(db).items():
            if number in unlisted:
                _remove(db, number, unlisted[number])
                owners.save_owner(db, number, owner._replace(epoch=""))

    if unlisted:
        local.write(drop)
        moved.removed_sessions += sum(map(len, unlisted.values()))


def _remove(db: Store, owner: int, sessions: list[str]) -> None:
    changes = credit.Changes(mark=last_id(db, "record"))
    foreign.withdraw(db, owner, sessions, changes)
    pulled.drop(db, owner, sessions)
    credit.settle(db, changes)
    repositories.drop_unused(db)


def _is_outdated(state: StoreState, cursor: StoreOwner | None) -> bool:
    """A server that was restored has less than this store, until the owner has pushed everything again."""
    if not cursor or not cursor.version:
        return False
    is_refilling = not state.is_complete and not cursor.epoch.startswith(f"{state.epoch} ")
    return state.version < cursor.version or is_refilling


def _epoch(local: Local, state: StoreState) -> str:
    """A cursor holds only for the repositories that were listed when it was saved."""
    return " ".join([state.epoch, *local.patterns.names]) + " "


def _portions(wanted: list[_Wanted], most_records: int) -> Iterator[list[_Wanted]]:
    start = size = 0
    for end, one in enumerate(wanted, 1):
        size += 10 + (0 if one.after else max(one.offer.size, 0))
        if size >= most_records or end == len(wanted):
            yield wanted[start:end]
            start, size = end, 0
