"""Merge another store's backup into this one. All of the file is checked before any of it is written."""

import math
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from touchlog.errors import InputError, StoreError
from touchlog.store import disk, owners
from touchlog.store.connection import (
    FORMAT,
    Progress,
    Store,
    format_of,
    integrity_fault,
    last_id,
    open_any_format,
    side_files,
    silently,
    transaction,
)
from touchlog.store.erasing import scrub
from touchlog.store.exchange import foreign, other_store
from touchlog.store.exchange.foreign import ForeignSession
from touchlog.store.migrations import migrate
from touchlog.store.places import repositories
from touchlog.store.places.repositories import COPY_KEY, Placement
from touchlog.store.reading.touches import count_touches_after
from touchlog.store.writing import credit
from touchlog.store.writing.rows import Result
from touchlog.store.writing.writer import Writer
from touchlog.text.plain import storable
from touchlog_adapters.nesting import is_under

# The copy, its upgrade, the new rows, and the log that holds them until they are committed.
_ROOM_NEEDED = 4


class Imported(NamedTuple):
    machine: str
    user: str
    sessions: int
    touches: int
    """Both count what is new here."""
    refused: int
    """The sessions that were forgotten here, or are excluded."""


@contextmanager
def prepared(
    file: Path, store: Path, machine: str | None, user: str | None, progress: Progress = silently
) -> Iterator[Path]:
    """A checked copy in today's format, beside the store. The file itself is only read."""
    if store.exists() and file.samefile(store):
        raise InputError(f"{file} is this store itself", "name another store's backup")
    with scrub.folder_for_import(store) as folder:
        disk.require_room(folder.parent, file.stat().st_size * _ROOM_NEEDED, "the import")
        path = folder / "copy.db"
        with _blaming(file), closing(sqlite3.connect(path, isolation_level=None)) as copy:
            progress("Checking the file", 0)
            version = _copy(file, copy)
            progress("Checking the file", 1)
            if version < FORMAT:
                migrate(copy, version, progress=progress)
            own = owners.this_store(copy)
            if version == 1:  # which does not say whose it is
                own = own._replace(store="", machine=storable(file.stem))
            own = own._replace(machine=storable(machine or own.machine), user=storable(user or own.user))
            owners.save_owner(copy, owners.THIS_STORE, own)
            progress("Checking its sessions", 0)
            for _ in other_store.sessions_of(copy):
                pass
            progress("Checking its sessions", 1)
        yield path


def merge(writer: Writer, copy: Path, name: str, records_at_a_time: float = math.inf) -> Iterator[Imported]:
    """Write whole sessions, and after each transaction yield what has been imported so far.

    `copy` comes from `prepared`, and `name` is what the user calls it.
    """
    db, sessions, touches, refused = writer.db, 0, 0, 0
    with closing(open_any_format(copy)) as other:
        own, waiting, has_more = owners.this_store(other), _checked(other, name), True
        while has_more:
            with transaction(db):
                changes, last_touch = credit.Changes(mark=last_id(db, "record")), last_id(db, "touch")
                records = 0
                while records < records_at_a_time and (held := next(waiting, None)):
                    rows = held.session.rows
                    records += len(rows.messages) + len(rows.calls) + len(rows.usage)
                    held.session.placements = list(_placements(db, other, held.session))
                    refused += not foreign.write(db, writer.policy, _owner_here(held), held.session, changes)
                sessions += len(credit.settle(db, changes))
                touches += count_touches_after(db, last_touch)
                if not (has_more := records >= records_at_a_time):
                    repositories.drop_unused(db)
            if not has_more:
                disk.empty_log(db)
            yield Imported(own.machine, own.user, sessions, touches, refused)


def _owner_here(held: other_store.Held) -> owners.StoreOwner:
    """A copy of this store has its id, so the other store's own sessions are also told by their machine."""
    owner = held.owner
    return (
        owners.StoreOwner(f"{owner.store}@{owner.machine}", owner.machine, owner.user)
        if held.is_its_own
        else owner
    )


def _copy(file: Path, copy: Store) -> int:
    """Return its format."""
    # A backup is one file, which may lie on read-only media. A store that is in use has a log as well.
    mode = "mode=ro" if any(side.exists() for side in side_files(file.resolve())) else "immutable=1"
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as source:
        try:
            version = format_of(source, file)
        except StoreError:
            version = 0
        if not version:
            raise StoreError(f"{file} is not a touchlog store", "make one with `touchlog backup FILE`")
        if version > FORMAT:
            cause = f"{file} has format {version}, from a newer release (this one reads up to {FORMAT})"
            raise StoreError(cause, "upgrade touchlog")
        source.backup(copy)
    copy.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
    if fault := integrity_fault(copy, thorough=True):
        raise ValueError(fault)
    return version


def _checked(other: Store, name: str) -> Iterator[other_store.Held]:
    with _blaming(name):
        yield from other_store.sessions_of(other)


@contextmanager
def _blaming(file: Path | str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, ValueError, TypeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN):
            raise StoreError(f"cannot copy {file}: {error}", "check its permissions and the disk") from None
        remedy = "nothing was imported; make a new one with `touchlog backup FILE`"
        raise StoreError(f"{file} is damaged, or is not a touchlog store ({error})", remedy) from None


def _placements(db: Store, other: Store, session: ForeignSession) -> Iterator[Placement]:
    """A folder that the other store could not place is left open, for evidence on this machine to place."""
    placed = []
    for one in session.placements:
        keys = [key for key in repositories.keys_of(other, one.repo or "") if not key.startswith(COPY_KEY)]
        if keys:
            yield one._replace(repo=repositories.register(db, keys), reason="told")
        elif one.reason in ("replaced", "unlinked"):
            yield Placement(one.session, one.folder, None, "unknown")
        else:
            continue
        placed.append(one.folder)
    cwd, links = session.facts.cwd, repositories.links(db)
    results = (row for row in session.rows.calls if isinstance(row, Result))
    folders = {cwd, *(os.path.dirname(touch.path) for row in results for touch in row.touches)}
    for folder in {cwd if cwd and is_under(one, cwd) else one for one in folders if one}:
        if any(is_under(folder, top) for top in placed):
            continue
        if link := next((link for link in links if is_under(folder, link.folder)), None):
            yield link.placing(session.id)
        else:
            yield Placement(session.id, folder, None, "unknown")
