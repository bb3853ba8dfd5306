"""The sources that have been read, with their cursors."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from touchlog.store.connection import Store, transaction
from touchlog.store.writing.batch import Batch, Cursor, clean
from touchlog.store.writing.policy import Policy
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.parser import Unfinished

_NOTHING_OPEN = msgspec.json.encode(Unfinished())
_MOST_IN_MEMORY = 256


class KnownSource(NamedTuple):
    path: str
    agent: str
    parser: str
    recipe: int
    signature: int
    gone: bool
    faulty: bool
    awaited: list[str]


def known_sources(db: Store) -> Iterator[KnownSource]:
    sql = "SELECT path, agent, parser, recipe, signature, gone, fault IS NOT NULL, awaited FROM source"
    for path, agent, parser, recipe, signature, gone, faulty, awaited in db.execute(sql):
        files = json.loads(awaited) if awaited else []
        yield KnownSource(os.fsdecode(path), agent, parser, recipe, signature, gone, faulty, files)


class Cursors:
    """A parser's state holds transcript text. Where the store must not, the cursor is kept in memory.

    The store then has only the position. Without the rest, as after a restart, the source is read from its
    start, which gives the same rows.
    """

    def __init__(self, db: Store) -> None:
        self._db = db
        self._withheld: dict[str, Cursor] = {}

    def of(self, path: str) -> Cursor | None:
        sql = "SELECT recipe, position, state, unfinished FROM source WHERE path = ?"
        row = self._db.execute(sql, (os.fsencode(path),)).fetchone()
        if not row:
            return None
        stored, withheld = Cursor(*row), self._withheld.get(path)
        if stored.state is not None:
            return stored
        return withheld if withheld and withheld.position == stored.position else None

    def committed(self, batch: Batch, is_withheld: bool) -> None:
        if batch.cursor:
            self._withheld.pop(batch.path, None)
            if is_withheld:
                keep_recent(self._withheld, batch.path, batch.cursor, _MOST_IN_MEMORY)


def mark_gone(db: Store, paths: Iterable[str]) -> None:
    """The rows stay. The cursor goes: whatever appears under that name is read from its start."""
    with transaction(db):
        db.executemany(
            "UPDATE source SET gone = 1, signature = 0, position = NULL, state = NULL, unfinished = NULL"
            " WHERE path = ?",
            [(os.fsencode(path),) for path in paths],
        )


def source_id(db: Store, batch: Batch) -> int:
    path = os.fsencode(batch.path)
    row = db.execute("SELECT id FROM source WHERE path = ?", (path,)).fetchone()
    if row:
        return int(row[0])
    sql = "INSERT INTO source (path, name, agent, parser) VALUES (?, ?, ?, ?)"
    return db.execute(sql, (path, clean(batch.path), batch.agent, batch.parser)).lastrowid or 0


def save(db: Store, source: int, batch: Batch, policy: Policy) -> bool:
    """Return whether the cursor was withheld; see `Cursors`."""
    cursor = batch.cursor
    if cursor is None:
        sql = "UPDATE source SET fault = ?, signature = 0, gone = 0 WHERE id = ?"
        db.execute(sql, (clean(batch.fault), source))
        return False
    has_text = cursor.unfinished != _NOTHING_OPEN
    is_withheld = (has_text and policy.withholds) or _is_restricted(db, source)
    db.execute(
        """UPDATE source SET agent = ?, parser = ?, recipe = ?, signature = ?, is_transcript = ?, rank = ?,
            gone = 0, size = ?, unread = ?, yields_nothing = ?, skipped = ?, skip_reason = ?, unknown = ?,
            awaited = ?, fault = ?, position = ?, state = ?, unfinished = ? WHERE id = ?""",
        (
            *(batch.agent, batch.parser, cursor.recipe, batch.signature, batch.is_transcript, batch.rank),
            *(batch.size, batch.unread, batch.yields_nothing, batch.skipped, clean(batch.skip_reason)),
            json.dumps(batch.unknown) if batch.unknown else None,
            json.dumps(batch.awaited) if batch.awaited else None,
            *(clean(batch.fault), cursor.position),
            *((None, None) if is_withheld else (cursor.state, cursor.unfinished)),
            source,
        ),
    )
    return is_withheld


def restrict(db: Store, source: int) -> None:
    """Note that a source holds records which the store must not, and drop what was kept of them."""
    db.execute("UPDATE source SET restricted = 1, state = NULL, unfinished = NULL WHERE id = ?", (source,))


def _is_restricted(db: Store, source: int) -> bool:
    return bool(db.execute("SELECT restricted FROM source WHERE id = ?", (source,)).fetchone()[0])
