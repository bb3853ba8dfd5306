"""Write one session's records and touches: load those that are stored, merge, and save what changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Generic, TypeVar

from msgspec.structs import astuple, replace

from touchlog.store import order
from touchlog.store.connection import Store, last_id
from touchlog.store.sql import among, listed
from touchlog.store.writing.batch import SessionRows
from touchlog.store.writing.credit import Changes, holders_of_keys
from touchlog.store.writing.rows import (
    CallRow,
    MessageRow,
    RecordRow,
    Result,
    TouchRow,
    UsageRow,
    merged_touches,
)

R = TypeVar("R", bound=RecordRow)

_TOUCH_COLUMNS = ", ".join(TouchRow.__struct_fields__)
_TOUCH_VALUES = ", ".join("?" * len(TouchRow.__struct_fields__))


def write_records(db: Store, session: str, source: int, part: SessionRows, changes: Changes) -> None:
    messages = _Records(db, session, MessageRow, part.messages)
    for place, message in enumerate(part.messages):
        if place not in part.amendments or message.key in messages.rows:
            messages.add(message)
    usage = _Records(db, session, UsageRow, part.usage)
    for used in part.usage:
        usage.add(used)
    calls = _Records(db, session, CallRow, part.calls)
    touches = _Touches(db, calls)
    for report in part.calls:
        if isinstance(report, CallRow):
            calls.add(report)
        elif (call := calls.rows.get(report.key)) and call.finish(report):
            touches.add(call, report.touches)
    for records in (messages, calls, usage):
        records.save(source)
        if rivals := holders_of_keys(db, records.retimed()) - {session}:
            changes.reopened |= {session, *rivals}
    touches.save(part.contents)
    changes.grown.add(session)
    if source > 0:  # another store's records are also withdrawn, so all their turns are counted again
        starts = [row.seq for row in (*messages.rows.values(), *messages.stored.values()) if row.starts_turn]
        changes.turns_from[session] = min([changes.turns_from.get(session, order.LAST_SEQ), *starts])


class _Records(Generic[R]):
    """The records of one class that a batch names, by their keys."""

    def __init__(
        self, db: Store, session: str, row_type: type[R], named: Sequence[RecordRow | Result | int]
    ) -> None:
        self.session = session
        self.rows: dict[int, R] = {}
        self.ids: dict[int, int] = {}
        self.stored: dict[int, R] = {}
        """As they were before the batch."""
        self._foreign: set[int] = set()
        self._db = db
        self._columns = ", ".join(row_type.__struct_fields__)
        self._values = ", ".join("?" * len(row_type.__struct_fields__))
        if named and db.execute("SELECT 1 FROM record WHERE session = ? LIMIT 1", (session,)).fetchone():
            keys = listed([name if isinstance(name, int) else name.key for name in named])
            sql = f"""SELECT id, source, {self._columns} FROM record
                WHERE session = ? AND key {among("?")} AND {row_type.CONDITION}"""
            for record, source, *columns in db.execute(sql, (session, keys)):
                row = row_type(*columns)
                if source < 0:
                    self._foreign.add(row.key)
                self.ids[row.key], self.stored[row.key], self.rows[row.key] = record, row, copy(row)

    def add(self, row: R) -> None:
        if known := self.rows.get(row.key):
            known.merge(row)
        else:
            self.rows[row.key] = row

    def save(self, source: int) -> None:
        """A record that another store gave becomes this store's own once a source here has it."""
        adopted = self._foreign if source > 0 else ()
        changed = [
            row for key, before in self.stored.items() if (row := self.rows[key]) != before or key in adopted
        ]
        if changed:
            sql = f"UPDATE record SET (source, {self._columns}) = (?, {self._values}) WHERE id = ?"
            self._db.executemany(sql, [(source, *astuple(row), self.ids[row.key]) for row in changed])
        new = [row for key, row in self.rows.items() if key not in self.stored]
        if new:
            self.ids |= {row.key: n for n, row in enumerate(new, last_id(self._db, "record") + 1)}
            rows = [(self.ids[row.key], self.session, source, *astuple(row)) for row in new]
            columns = f"id, session, source, {self._columns}"
            self._db.executemany(f"INSERT INTO record ({columns}) VALUES (?, ?, ?, {self._values})", rows)

    def retimed(self) -> list[tuple[int | None, int]]:
        """The old and the new time, with the key, of each shared record whose time has changed."""
        times = ((key, before.at, self.rows[key].at) for key, before in self.stored.items() if before.shared)
        return [(at, key) for key, old, new in times if old != new for at in (old, new)]


class _Touches:
    """The touches of some calls, by the calls' keys. A touch that is reported again keeps its id."""

    def __init__(self, db: Store, calls: _Records[CallRow]) -> None:
        self._db = db
        self._calls = calls
        self._stored: dict[int, dict[int, TouchRow]] = defaultdict(dict)
        if keys := {record: key for key, record in calls.ids.items()}:
            sql = f"""SELECT record, id, {_TOUCH_COLUMNS} FROM touch
                WHERE record {among("?")}"""
            for record, touch, *columns in db.execute(sql, (listed(keys),)):
                self._stored[keys[record]][touch] = TouchRow(*columns)
        self._rows = {key: list(stored.values()) for key, stored in self._stored.items()}

    def add(self, call: CallRow, touches: tuple[TouchRow, ...]) -> None:
        if touches or call.key in self._rows:
            timed = tuple(replace(touch, at=call.at) if touch.at is None else touch for touch in touches)
            self._rows[call.key] = merged_touches(self._rows.get(call.key, []), timed)

    def save(self, contents: dict[bytes, bytes]) -> None:
        """The calls have been saved."""
        db, calls = self._db, self._calls
        new: list[tuple[CallRow, TouchRow]] = []
        changed: dict[int, TouchRow] = {}
        stale: list[int] = []
        affected: list[int] = []
        for key, touches in self._rows.items():
            call, stored = calls.rows[key], self._stored[key]
            ids = {(touch.path, touch.op): number for number, touch in stored.items()}
            for touch in touches:
                if (number := ids.pop((touch.path, touch.op), None)) is None:
                    new.append((call, touch))
                elif touch != stored[number]:
                    changed[number] = touch
            stale += ids.values()
            before = calls.stored.get(key, call)
            if set(touches) != set(stored.values()) or before.seq != call.seq if stored else touches:
                affected.append(min(before.seq, call.seq))
        if not affected:
            return
        db.executemany("DELETE FROM touch WHERE id = ?", [(number,) for number in stale])
        sql = f"UPDATE touch SET ({_TOUCH_COLUMNS}) = ({_TOUCH_VALUES}) WHERE id = ?"
        db.executemany(sql, [(*astuple(touch), number) for number, touch in changed.items()])
        sql = f"INSERT INTO touch (record, position, {_TOUCH_COLUMNS}) VALUES (?, ?, {_TOUCH_VALUES})"
        db.executemany(
            sql, [(calls.ids[call.key], order.own_position(call.seq, t.at), *astuple(t)) for call, t in new]
        )
        self._save_contents([*changed.values(), *(touch for _, touch in new)], contents)
        order.place_touches(db, calls.session, min(affected))

    def _save_contents(self, touches: Iterable[TouchRow], contents: dict[bytes, bytes]) -> None:
        """Only those that a stored touch names: the batch also holds those of records that were refused."""
        named = {name: contents[name] for touch in touches for name in touch.hashes if name in contents}
        self._db.executemany("INSERT OR IGNORE INTO content (hash, data) VALUES (?, ?)", named.items())
