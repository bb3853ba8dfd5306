"""Say what a sync would do, and how far each side is, without changing the server."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

from touchlog.errors import SyncError
from touchlog.settings.config import SyncSettings
from touchlog.store import owners
from touchlog.store.exchange import pulled
from touchlog.team import claiming
from touchlog.team.connection import Address
from touchlog.team.local import Local
from touchlog.team.planning import Batch, Planner
from touchlog.team.pulling import behind
from touchlog.team.server import Server
from touchlog.text.plain import iso_time


class Peer(NamedTuple):
    user: str
    machine: str
    pushed_at: str | None
    sessions: int
    """How many of its sessions have been pulled."""
    has_news: bool


class Progress(NamedTuple):
    server: str
    user: str
    machine: str
    share: str
    repos: list[str]
    pushed_at: str | None
    shared_sessions: int
    """How many of this store's sessions the server has."""
    sessions_to_push: int
    sessions_to_withdraw: int
    machines: list[Peer]


def planned(local: Local, on_no_server: Callable[[SyncError], None]) -> Iterator[Batch]:
    """What a push would send now or, where the server cannot be asked, what it would send to an empty one."""
    address = Address(local.settings.url)
    try:
        connection = address.connect()
    except SyncError as error:
        on_no_server(error)
        yield from Planner(local, None, None).batches(afresh=True)
        return
    with address.explained(), closing(connection):
        row = claiming.own_row(local, server := Server(connection))
        yield from Planner(local, server, row.id if row else None).batches(afresh=True)


def progress_of(local: Local) -> Progress:
    address = Address(local.settings.url)
    with address.explained(), closing(address.connect()) as connection:
        server = Server(connection)
        role, row, stores = server.role(), claiming.own_row(local, server), server.stores()
        shared = len(server.offers(row.id)) if row else 0
        to_push = to_withdraw = 0
        for batch in Planner(local, server, row.id if row else None).batches(afresh=True):
            to_push, to_withdraw = to_push + len(batch.uploads), to_withdraw + len(batch.removed)
    with local.reading() as db:
        known, counts = owners.all_owners(db), pulled.sessions_per_owner(db)
        held = {known[number].store: count for number, count in counts.items()}
        news = {state.id for state in behind(db, local, stores)}
    peers = [
        Peer(one.member, one.machine, iso_time(one.pushed_at), held.get(one.id, 0), one.id in news)
        for one in stores
        if not row or one.id != row.id
    ]
    return Progress(
        *(str(address), role, claiming.machine_name(local), local.settings.share, local.patterns.names),
        *(iso_time(row.pushed_at) if row else None, shared, to_push, to_withdraw, sorted(peers)),
    )


def pushed_sessions_named(local: Local, name: str) -> list[str]:
    """Those that the server has from this store, whether or not the store still has them."""
    address = Address(local.settings.url)
    with address.explained(), closing(address.connect()) as connection:
        row = claiming.own_row(local, server := Server(connection))
        return server.sessions_named(row.id, name) if row else []


def reach(settings: SyncSettings) -> tuple[str, str]:
    """Check the connection and the schema. Return the server's name and this machine's role on it."""
    address = Address(settings.url)
    with address.explained(), closing(address.connect()) as connection:
        return str(address), Server(connection).role()
