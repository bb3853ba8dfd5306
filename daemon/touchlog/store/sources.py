"""The sources that have been read, with their cursors."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from touchlog.store.batch import Batch, Cursor, call_key, clean, session_id
from touchlog.store.connection import Store, transaction
from touchlog.store.policy import Policy
from touchlog_adapters.parser import Unfinished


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


def cursor_of(db: Store, path: str) -> Cursor | None:
    sql = "SELECT recipe, position, state, unfinished FROM source WHERE path = ? AND state IS NOT NULL"
    row = db.execute(sql, (os.fsencode(path),)).fetchone()
    return Cursor(*row) if row else None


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


def save(db: Store, source: int, batch: Batch, policy: Policy) -> None:
    cursor = batch.cursor
    if cursor is None:
        sql = "UPDATE source SET fault = ?, signature = 0, gone = 0 WHERE id = ?"
        db.execute(sql, (clean(batch.fault), source))
        return
    db.execute(
        """UPDATE source SET agent = ?, parser = ?, recipe = ?, signature = ?, is_transcript = ?, rank = ?,
            gone = 0, size = ?, unread = ?, yields_nothing = ?, skipped = ?, skip_reason = ?, unknown = ?,
            awaited = ?, fault = ?, position = ?, state = ?, unfinished = ? WHERE id = ?""",
        (
            *(batch.agent, batch.parser, cursor.recipe, batch.signature, batch.is_transcript, batch.rank),
            *(batch.size, batch.unread, batch.yields_nothing, batch.skipped, clean(batch.skip_reason)),
            json.dumps(batch.unknown) if batch.unknown else None,
            json.dumps(batch.awaited) if batch.awaited else None,
            *(clean(batch.fault), cursor.position, cursor.state),
            _keepable(db, source, cursor.unfinished, policy),
            source,
        ),
    )


def restrict(db: Store, source: int) -> None:
    """Note that a source holds records which the store must not, and drop what was kept of them."""
    sql = "UPDATE source SET restricted = 1 WHERE id = ? RETURNING unfinished"
    ((saved,),) = db.execute(sql, (source,)).fetchall()
    db.execute(
        "UPDATE source SET unfinished = ? WHERE id = ?", (_keepable(db, source, saved, Policy()), source)
    )


def _keepable(db: Store, source: int, saved: bytes | None, policy: Policy) -> bytes | None:
    """Open calls and early results hold transcript text, which the rules for rows apply to as well."""
    agent, restricted = db.execute("SELECT agent, restricted FROM source WHERE id = ?", (source,)).fetchone()
    if not saved or not (restricted or policy.withholds):
        return saved
    unfinished = msgspec.json.decode(saved, type=Unfinished)
    if restricted:
        sql = "SELECT 1 FROM record WHERE key = ? AND session = ?"
        unfinished = Unfinished(
            {
                name: call
                for name, call in unfinished.calls.items()
                if db.execute(sql, (call_key(agent, call), session_id(agent, call.session))).fetchone()
            }
        )
    if policy.withholds:
        for call in unfinished.calls.values():
            call.output = ""
        for result in unfinished.results.values():
            result.output, result.details = "", None
            result.touches = result.touches and [replace(touch, exact=None) for touch in result.touches]
    return msgspec.json.encode(unfinished)
