"""Read the sessions of another store, whose file may be damaged or made up. Every value is checked."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from touchlog.store import exact, owners
from touchlog.store.connection import Store
from touchlog.store.exchange.foreign import ForeignSession
from touchlog.store.owners import StoreOwner
from touchlog.store.places import repositories
from touchlog.store.places.repositories import Placement
from touchlog.store.writing.batch import SessionRows
from touchlog.store.writing.facts import Facts
from touchlog.store.writing.rows import CallRow, MessageRow, RecordRow, Result, TouchRow, UsageRow
from touchlog_adapters.events import TodoUpdate

R = TypeVar("R", bound=RecordRow)

# What that store has pulled is left out: it could never be withdrawn from here.
_KEPT = "r.session = ? AND -r.source NOT IN (SELECT id FROM owner WHERE is_pulled)"


class Held(NamedTuple):
    owner: StoreOwner
    is_its_own: bool
    session: ForeignSession


def sessions_of(other: Store) -> Iterator[Held]:
    """Parents before their subagents. The placements name that store's repositories.

    It raises `ValueError` at a value that no store would hold.
    """
    known = msgspec.convert(owners.all_owners(other), dict[int, StoreOwner])
    sql = f"""SELECT id, agent, owner, {", ".join(Facts.__struct_fields__)} FROM session
        WHERE owner IN (SELECT id FROM owner WHERE NOT is_pulled)
        ORDER BY parent IS NOT NULL, started_at, id"""
    for *names, number, columns in ((*row[:3], row[3:]) for row in other.execute(sql).fetchall()):
        session, agent = msgspec.convert(names, tuple[str, str])
        facts = msgspec.convert(dict(zip(Facts.__struct_fields__, columns, strict=True)), Facts)
        msgspec.json.decode(facts.weights, type=dict[str, list[int]])
        placements = msgspec.convert(repositories.placements_of(other, [session]), list[Placement])
        if (rows := _rows(other, session, facts)).has_records():
            given = ForeignSession(session, agent, facts, rows, placements)
            yield Held(known[number], number == owners.THIS_STORE, given)


def _rows(other: Store, session: str, facts: Facts) -> SessionRows:
    touches: dict[int, list[TouchRow]] = defaultdict(list)
    sql = f"""SELECT r.key, {", ".join(f"t.{name}" for name in TouchRow.__struct_fields__)}
        FROM record r CROSS JOIN touch t ON t.record = r.id WHERE {_KEPT} ORDER BY t.id"""
    for key, *columns in other.execute(sql, (session,)):
        touches[key].append(msgspec.convert(columns, TouchRow))
    part = SessionRows(facts.agent_session_id)
    part.messages, part.usage = _records(other, session, MessageRow), _records(other, session, UsageRow)
    for call in _records(other, session, CallRow):
        if call.todos:
            msgspec.json.decode(call.todos, type=TodoUpdate)
        ending = (call.weight, call.status, call.ended_at, call.commits, call.output, call.todos)
        part.calls += [replace(call), Result(call.key, call.rank, *ending, tuple(touches[call.key]))]
    # A text under another's hash would later pass for the text of a change that was made here.
    names = {name for found in touches.values() for touch in found for name in touch.hashes if name}
    for name in names:
        for (data,) in other.execute("SELECT data FROM content WHERE hash = ?", (name,)):
            if not exact.is_text_of(name, data):
                raise ValueError("a text does not match its hash")
            part.contents[name] = data
    if len(part.contents) < len(names):
        raise ValueError("a change names a text that is missing")
    return part


def _records(other: Store, session: str, row_type: type[R]) -> list[R]:
    sql = f"""SELECT ?2, {row_type.selected()} FROM record r
        WHERE {_KEPT.replace("?", "?1")} AND {row_type.CONDITION} ORDER BY r.id"""
    return [msgspec.convert(row, row_type) for row in other.execute(sql, (session, row_type.__name__))]
