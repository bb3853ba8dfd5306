"""A conversation's database, which has what its log lacks: the folder, and each request's tokens.

Its rows are protobuf without a published schema. The field numbers are those that other readers found.
"""

import sqlite3
from collections.abc import Iterator

from msgspec import Struct

from touchlog_adapters import protobuf
from touchlog_adapters.formats import DatabaseParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.schema import table_names
from touchlog_adapters.values import as_time

_TABLES = {"gen_metadata", "trajectory_metadata_blob"}
_PAGE_ROWS = 50
_WORKSPACE_URL = (1, 1)
_REQUEST = 1
_MODEL = 19
_STARTED_SECONDS = (9, 4, 1)
_USAGE = 4
_TOKENS = (2, 3, 5, 4)  # uncached input, output, read from the cache, written to it
_RESPONSE_ID = 11


class State(Struct):
    index: int = 0
    """Of the last request that was read."""
    key: str | None = None


class Database(DatabaseParser[State]):
    state_type = State
    is_transcript = False

    @classmethod
    def recognizes(cls, tables: set[str]) -> bool:
        return tables >= _TABLES

    def read(self, db: sqlite3.Connection) -> Iterator[None]:
        if not self.recognizes(table_names(db)):
            return
        for (about,) in db.execute("SELECT CAST(data AS BLOB) FROM trajectory_metadata_blob").fetchall():
            self.facts(self.path.stem, cwd=absolute(protobuf.text(about or b"", *_WORKSPACE_URL)))
        # Going back in a conversation removes requests, and later ones take their numbers.
        state = self.state
        if [_key(*row) for row in _requests(db, state.index - 1, 1)] != [state.key]:
            state.index = 0
        after = state.index - 1
        while rows := _requests(db, after, _PAGE_ROWS):
            for index, request in rows:
                state.index, state.key, after = index, _key(index, request), index
                self._usage(state.key, request)
            yield
        (unnumbered,) = db.execute(
            "SELECT count(*) FROM gen_metadata WHERE typeof(idx) != 'integer'"
        ).fetchone()
        while self.tally.skipped < unnumbered:
            self.skip("a request has no number")

    def _usage(self, key: str, request: bytes) -> None:
        fresh, output, read, written = (protobuf.number(request, _USAGE, field) for field in _TOKENS)
        at = as_time(protobuf.number(request, *_STARTED_SECONDS) * 1000)
        self.usage(self.path.stem, key, at, protobuf.text(request, _MODEL), (fresh, output, read, written))


def _requests(db: sqlite3.Connection, after: int, limit: int) -> list[tuple[int, bytes]]:
    sql = """SELECT idx, CAST(data AS BLOB) FROM gen_metadata
        WHERE idx > ? AND typeof(idx) = 'integer' ORDER BY idx LIMIT ?"""
    rows = db.execute(sql, (after, limit)).fetchall()
    return [(index, protobuf.message(data or b"", _REQUEST)) for index, data in rows]


def _key(index: int, request: bytes) -> str:
    return protobuf.text(request, _USAGE, _RESPONSE_ID) or f"request/{index}"
