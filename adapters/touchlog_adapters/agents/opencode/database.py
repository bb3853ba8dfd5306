"""Follow opencode's database, at a cost that depends on what changed.

Rows are updated in place and no index has their times. So new rows are found by rowid, and the few
that are still to change are remembered and asked after: open messages, and the latest sessions.
The same file holds the person's logins. Those tables are never read.
"""

import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct, field

from touchlog_adapters.agents.opencode import eventlog
from touchlog_adapters.agents.opencode.bookmark import Bookmark
from touchlog_adapters.agents.opencode.records import Message, Session
from touchlog_adapters.agents.opencode.reporter import Reporter
from touchlog_adapters.agents.opencode.tables import Tables, TablesV1
from touchlog_adapters.agents.opencode.tables_v2 import TablesV2
from touchlog_adapters.errors import UnsupportedFormatError
from touchlog_adapters.formats import DatabaseParser
from touchlog_adapters.schema import has_columns, table_names

_PAGE_BYTES = 2**20
_PAGE_ROWS = 200
_PAGE_EVENTS = 5000
_MAX_OPEN = 64  # a crash leaves a message open for ever
_MAX_RECENT = 16
_LATE_WRITE = 5000  # ms; a row this fresh may change again and keep its time
_UNUSED_TABLE = "session_part"
_ANY_ROW = f"SELECT 1 FROM {_UNUSED_TABLE} LIMIT 1"
_LATER_GENERATION = re.compile(r"session_v(?!2$)\d+")


class Progress(Struct):
    """How far one generation of tables was read."""

    messages: Bookmark = field(default_factory=Bookmark)
    open: dict[str, tuple[int, str]] = {}
    """Messages that are still to change, each with the time of its last change and its session."""
    recent: list[str] = []
    """Sessions that may yet get a title."""
    newest: int = 0


class State(Struct):
    v1: Progress = field(default_factory=Progress)
    v2: Progress = field(default_factory=Progress)
    parts: Bookmark = field(default_factory=Bookmark)
    log: Bookmark = field(default_factory=Bookmark)


class Database(Reporter[State], DatabaseParser[State]):
    state_type = State
    rank = 2

    @classmethod
    def recognizes(cls, tables: set[str]) -> bool:
        return any(generation.columns.keys() <= tables for generation in (TablesV1, TablesV2))

    def read(self, db: sqlite3.Connection) -> Iterator[None]:
        present = table_names(db)
        followers = [
            _Follower(self, generation(db, present), progress)
            for generation, progress in ((TablesV1, self.state.v1), (TablesV2, self.state.v2))
            if _has(db, generation.columns)
        ]
        for follower in followers:
            for read_page in follower.steps():
                while follower.in_snapshot(read_page):
                    yield
        # 2.x creates this table but keeps parts in their messages. A release that fills it has moved them.
        is_reported = any(name.endswith(_UNUSED_TABLE) for name in self.tally.unknown)
        if _UNUSED_TABLE in present and not is_reported and db.execute(_ANY_ROW).fetchall():
            self.unknown(f"table/{_UNUSED_TABLE}")
        unread_v2 = "session_v2" in present and not _has(db, TablesV2.columns)
        if (present and not followers) or unread_v2 or any(map(_LATER_GENERATION.fullmatch, present)):
            if followers:
                yield  # what could be read is kept
            raise UnsupportedFormatError("its tables are not those of opencode 1 or 2", "update touchlog")


class _Follower:
    """One pass over one generation of tables. Each step reads a page, and returns whether there is more."""

    def __init__(self, parser: Database, tables: Tables, progress: Progress) -> None:
        self._parser = parser
        self._tables = tables
        self._progress = progress
        self._sessions: dict[str, Session | None] = {}
        self._fresh: set[str] = set()
        """The messages that were read in the present snapshot."""

    def steps(self) -> list[Callable[[], bool]]:
        steps: list[Callable[[], bool]] = [partial(self._open_messages, list(self._progress.open))]
        if isinstance(self._tables, TablesV1):
            steps.append(self._late_parts)
        steps += [self._new_messages, self._recent_sessions]
        if isinstance(self._tables, TablesV1) and has_columns(self._tables.db, "event", eventlog.COLUMNS):
            steps.append(self._log)
        return steps

    def in_snapshot(self, read_page: Callable[[], bool]) -> bool:
        """Run a step in a transaction of its own, so that a bookmark marks the rows that were read."""
        self._sessions.clear()
        self._fresh.clear()
        self._tables.db.execute("BEGIN")
        try:
            more = read_page()
        finally:
            self._tables.db.rollback()
        if more:
            self._tables.bytes_read = 0
        return more

    @property
    def _page_is_full(self) -> bool:
        return self._tables.bytes_read >= _PAGE_BYTES

    def _open_messages(self, names: list[str]) -> bool:
        progress = self._progress
        settled = progress.newest - _LATE_WRITE
        while names and not self._page_is_full:
            name = names.pop()
            seen_at, session = progress.open[name]
            if seen_at > settled or self._tables.changed_at(name) != seen_at:
                self._read_message(name, session)
        return bool(names)

    def _late_parts(self) -> bool:
        """Parts that came after their message was read. The others are read with their message."""
        db, bookmark = self._tables.db, self._parser.state.parts
        if not (read_until := self._progress.messages.place(db, "message")):
            bookmark.move_to_end(db, "part")
            return False
        rows = self._tables.rows(
            f"""SELECT p.rowid, m.id, m.session_id FROM part p
            LEFT JOIN message m ON m.id = p.message_id AND m.rowid <= ?
            WHERE p.rowid > ? ORDER BY p.rowid LIMIT {_PAGE_ROWS}""",
            *(read_until, bookmark.place(db, "part")),
        )
        return self._read_page(rows, bookmark, "part")

    def _new_messages(self) -> bool:
        table, bookmark = self._tables.messages, self._progress.messages
        sql = f"SELECT rowid, id, session_id FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE_ROWS}"
        return self._read_page(
            self._tables.rows(sql, bookmark.place(self._tables.db, table)), bookmark, table
        )

    def _read_page(self, rows: list[tuple[int, str | None, str]], bookmark: Bookmark, table: str) -> bool:
        done = 0
        while done < len(rows) and not self._page_is_full:
            _, name, session = rows[done]
            if name and name not in self._fresh:
                self._read_message(name, session)
            done += 1
        if done:
            bookmark.move(self._tables.db, table, rows[done - 1][0])
        return done < len(rows) or done == _PAGE_ROWS

    def _recent_sessions(self) -> bool:
        for name in self._progress.recent:
            with self._parser.one_record():
                self._session(name)
        return False

    def _log(self) -> bool:
        """Take from the log what the other tables cannot show: removed messages, and any session's title."""
        tables, bookmark = self._tables, self._parser.state.log
        sql = "SELECT rowid, aggregate_id, seq, type FROM event WHERE rowid > ? ORDER BY rowid LIMIT ?"
        rows = tables.rows(sql, bookmark.place(tables.db, "event"), _PAGE_EVENTS)
        removed: dict[str, dict[str, int]] = {}
        done = 0
        # Putting undone turns together is the costly part, so a page has those of one session.
        while done < len(rows) and not (removed and rows[done][3] not in eventlog.REMOVALS):
            rowid, name, seq, event_type = rows[done]
            done += 1
            with self._parser.one_record():
                if event_type in eventlog.REMOVALS:
                    ((data,),) = tables.rows("SELECT data FROM event WHERE rowid = ?", rowid)
                    removed.setdefault(name, {})[tables.decode(data)["messageID"]] = seq
                elif event_type == eventlog.SESSION_UPDATED:
                    self._session(name)
                elif not eventlog.is_known(event_type) and "session_v2" not in tables.present:
                    self._parser.unknown(f"event/{event_type}")
        for name, messages in removed.items():
            self._read_removed(name, messages)
        if done:
            bookmark.move(tables.db, "event", rows[done - 1][0])
        return done < len(rows) or done == _PAGE_EVENTS

    def _read_removed(self, session_id: str, removed_at: dict[str, int]) -> None:
        with self._parser.one_record():
            if session := self._session(session_id):
                last, failed = max(removed_at.values()), self._parser.failed
                for message in eventlog.removed_messages(self._tables, session, last, {*removed_at}, failed):
                    with self._parser.one_record():
                        self._report(message, session)

    def _read_message(self, name: str, session_id: str, is_abandoned: bool = False) -> None:
        progress = self._progress
        progress.open.pop(name, None)
        self._fresh.add(name)
        with self._parser.one_record():
            if not (session := self._session(session_id)):
                if self._tables.changed_at(name) is not None:  # or it was deleted with its session
                    self._parser.skip("a message has no session")
                return
            progress.recent = [session_id, *(other for other in progress.recent if other != session_id)]
            del progress.recent[_MAX_RECENT:]
            if not (message := self._tables.message(name, session)):
                return
            message.is_abandoned = is_abandoned
            progress.newest = max(progress.newest, message.created)
            if message.is_open and not message.is_copy_in(session):
                progress.open[message.id] = (self._tables.changed_at(message.id) or 0, session_id)
                if len(progress.open) > _MAX_OPEN:
                    del progress.open[min(progress.open, key=progress.open.__getitem__)]
            self._report(message, session)
            if message.model and message.role == "assistant" and not is_abandoned:
                self._abandon_steps_before(message)

    def _abandon_steps_before(self, step: Message) -> None:
        """A session takes one step at a time, so an open one that has not changed since is over."""
        for name, (changed_at, session) in list(self._progress.open.items()):
            if session == step.session and changed_at < step.created - _LATE_WRITE:
                self._read_message(name, session, is_abandoned=True)

    def _report(self, message: Message, session: Session) -> None:
        parser = self._parser
        if message.is_copy_in(session):
            # The last copy decides, so a fork of a fork names the nearer one.
            parser.facts(session.id, message.created, forked_from=self._tables.origin(message))
            return
        message.cwd = message.cwd or session.directory
        parser.tally.records_since_output += not message.is_open
        parser.report_message(message, self._tables.concurrent)

    def _session(self, name: str) -> Session | None:
        if name not in self._sessions:
            self._sessions[name] = self._tables.session(name)
            if fresh := self._sessions[name]:
                self._parser.report_session(fresh)
        if session := self._sessions[name]:
            self._parser.agent_version = session.version
        return session


def _has(db: sqlite3.Connection, wanted: dict[str, set[str]]) -> bool:
    return all(has_columns(db, table, columns) for table, columns in wanted.items())
