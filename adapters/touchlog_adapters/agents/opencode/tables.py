"""The tables of opencode 1.x: `session` > `message` > `part`. Every query here goes by an index."""

import sqlite3
from collections.abc import Iterator
from typing import Any, ClassVar

from touchlog_adapters import jsontext
from touchlog_adapters.agents.opencode import ids
from touchlog_adapters.agents.opencode.records import Message, Session, message_from, required_time
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_text, as_time

SESSION_COLUMNS = {"id", "project_id", "parent_id", "directory", "title", "version"}
TIMES = {"time_created", "time_updated"}

_NEIGHBOURS = 100
_ID_LAG = 10_000  # ms between the making of a message's id and its recorded time

_CONCURRENT = f"""SELECT m.id FROM (
        SELECT id FROM (SELECT id FROM message WHERE id < :id ORDER BY id DESC LIMIT {_NEIGHBOURS})
        UNION ALL SELECT id FROM (SELECT id FROM message WHERE id > :id ORDER BY id LIMIT {_NEIGHBOURS})
    ) near CROSS JOIN message m ON m.id = near.id CROSS JOIN session s ON s.id = m.session_id
    WHERE m.session_id != :session AND m.time_created BETWEEN s.time_created AND :end
    AND CASE WHEN json_valid(m.data) THEN json_extract(m.data, '$.role') = 'assistant'
        AND coalesce(json_extract(m.data, '$.time.completed') >= :start, 1) END"""


class Tables:
    """What the two generations of tables have in common."""

    sessions: ClassVar[str]
    messages: ClassVar[str]
    columns: ClassVar[dict[str, set[str]]]
    """All that is read of each table."""
    fork_column: ClassVar[str] = "NULL"

    def __init__(self, db: sqlite3.Connection, present: set[str]) -> None:
        self.db = db
        self.present = present
        self.bytes_read = 0

    def session(self, name: str) -> Session | None:
        has_projects = "project" in self.present
        worktree = "(SELECT worktree FROM project p WHERE p.id = project_id)" if has_projects else "NULL"
        found = self.rows(
            f"""SELECT time_created, time_updated, directory, {worktree},
            title, version, parent_id, {self.fork_column} FROM {self.sessions} WHERE id = ?""",
            name,
        )
        if not found:
            return None
        created, updated, directory, root, *texts = found[0]
        title, version, parent, origin = map(as_text, texts)
        times = required_time(created), as_time(updated) or 0
        return Session(name, *times, absolute(directory), title, version, parent, origin, absolute(root))

    def message(self, name: str, session: Session) -> Message | None:
        """A message with its parts, or None if it is gone or has nothing to report."""
        raise NotImplementedError

    def changed_at(self, name: str) -> int | None:
        """When a message last changed, without reading it; None if it is gone."""
        raise NotImplementedError

    def origin(self, copy: Message) -> str | None:
        """The session from which a fork has a message, where the fork's own row does not say."""
        return None

    def concurrent(self, message: Message) -> Iterator[Message]:
        """The steps of other sessions that overlap a step in time."""
        return iter(())

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.db.execute(sql, values).fetchall()

    def decode(self, data: str | bytes) -> Any:
        self.bytes_read += len(data)
        return jsontext.loads(data)


class TablesV1(Tables):
    sessions, messages = "session", "message"
    columns = {
        "session": SESSION_COLUMNS | TIMES,
        "message": {"id", "session_id", "data"} | TIMES,
        "part": {"id", "message_id", "time_updated", "data"},
    }

    def message(self, name: str, session: Session) -> Message | None:
        if not (found := self.rows("SELECT data FROM message WHERE id = ?", name)):
            return None
        message = message_from(name, session.id, self.decode(found[0][0]))
        if not message.is_copy_in(session):
            self._add_parts(message)
        return message

    def changed_at(self, name: str) -> int | None:
        parts = "SELECT max(time_updated) FROM part WHERE message_id = ?1"
        found = self.rows(
            f"SELECT max(time_updated, coalesce(({parts}), 0)) FROM message WHERE id = ?1", name
        )
        return (as_time(found[0][0]) or 0) if found else None

    def origin(self, copy: Message) -> str | None:
        found = self.rows(
            """SELECT DISTINCT m.session_id FROM message m CROSS JOIN session s ON s.id = m.session_id
            WHERE m.id BETWEEN ? AND ? AND m.time_created = ? AND m.time_created >= s.time_created""",
            ids.first_message_id(copy.created - _ID_LAG),
            ids.first_message_id(copy.created + _ID_LAG),
            copy.created,
        )
        return as_text(found[0][0]) if len(found) == 1 else None

    def concurrent(self, message: Message) -> Iterator[Message]:
        """No index has the times, but ids sort by them, so only a step's neighbours are looked at."""
        span = {"start": message.created, "end": message.completed}
        values = span | {"id": message.id, "session": message.session}
        for (name,) in self.db.execute(_CONCURRENT, values).fetchall():
            ((session, data),) = self.rows("SELECT session_id, data FROM message WHERE id = ?", name)
            other = message_from(name, session, self.decode(data))
            self._add_parts(other)
            yield other

    def _add_parts(self, message: Message) -> None:
        for name, data in self.rows("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", message.id):
            try:
                message.parts.append(self.decode(data) | {"id": name})
            except (ValueError, TypeError) as error:
                message.damage.append(error)
