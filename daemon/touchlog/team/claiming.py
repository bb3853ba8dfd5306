"""Under which id this store pushes, and whether the server still has what it pushed."""

import os
import uuid
from hashlib import sha256
from pathlib import Path

from touchlog.store import owners
from touchlog.store.owners import THIS_STORE, StoreOwner
from touchlog.team.local import Local
from touchlog.team.server import Server, StoreState
from touchlog.text.plain import storable

_MACHINE_ID = Path("/etc/machine-id")
_LONGEST_NAME = 255


def own_row(local: Local, server: Server) -> StoreState | None:
    """This store's row on the server. None if there is none, or if another store has taken its id.

    It is taken if a copy of this store has pushed from another place since this one last did. A new host
    name or path alone changes nothing. A store that was made anew takes over the row of the one that lay
    in its place, which nobody could otherwise withdraw.
    """
    with local.reading() as db:
        saved, known = owners.this_store(db), {owner.store for owner in owners.all_owners(db).values()}
    row, role = server.store(saved.store), server.role()
    if not row:
        here = (role, _place(local))
        return next(
            (one for one in server.stores() if (one.member, one.place) == here and one.id not in known), None
        )
    if row.member != role:
        return None
    return row if row.place == _place(local) or row.version <= saved.version else None


def claim(local: Local, server: Server) -> StoreState:
    """Make this store's row on the server, or take it up again.

    Whenever the server's version is not the one that was saved here, either side may have been restored
    or have crashed. A new epoch then makes the other machines compare everything.
    """
    with local.reading() as db:
        saved = owners.this_store(db)
    row, role = own_row(local, server), server.role()
    if not row and server.store(saved.store):
        saved = saved._replace(store=uuid.uuid4().hex)
        remember(local, saved)  # first, or a crash would leave a row on the server that nobody owns
    state = StoreState(
        row.id if row else saved.store, role, machine_name(local), _place(local), uuid.uuid4().hex
    )
    if row and (row.epoch, row.version) == (saved.epoch, saved.version):
        state = row._replace(machine=state.machine, place=state.place)
    if state != row:
        above = max(saved.version, row.version if row else 0)
        state = state._replace(version=server.claim(state._replace(version=above), row))
    if (own := as_owner(state)) != saved:
        remember(local, own)
    return state


def as_owner(state: StoreState) -> StoreOwner:
    return StoreOwner(state.id, state.machine, state.member, 0, state.epoch, state.version)


def remember(local: Local, own: StoreOwner) -> None:
    local.write(lambda db: owners.save_owner(db, THIS_STORE, own))


def machine_name(local: Local) -> str:
    return storable(local.settings.machine or os.uname().nodename)[:_LONGEST_NAME]


def _place(local: Local) -> str:
    machine_id = _MACHINE_ID.read_bytes() if os.access(_MACHINE_ID, os.R_OK) else b""
    return sha256(b"\0".join((machine_id, machine_name(local).encode(), bytes(local.store)))).hexdigest()[:32]
