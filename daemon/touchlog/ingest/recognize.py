"""Tell a file's format from its content, for transcripts that lie outside their agent's folder."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress

import zstandard

from touchlog.ingest import readers
from touchlog.model import Json
from touchlog_adapters import DatabaseParser, DocumentParser, LineParser, jsontext

_LINES = 50
_LONGEST_LINE = 2**22
_HEAD = 2**16


def recognize(path: str, parsers: list[type]) -> type | None:
    if not os.path.isfile(path):
        return None
    with readers.open_file(path) as file:
        head = file.read(_HEAD)
    if head.startswith(b"SQLite format 3\0"):
        tables = _tables(path)
        return next((p for p in parsers if issubclass(p, DatabaseParser) and p.recognizes(tables)), None)
    # Documents go first: one that is written on a single line can pass for a log's first record.
    head = jsontext.decoded(head).encode()
    for parser in parsers:
        if issubclass(parser, DocumentParser) and parser.recognizes(head):
            return parser
    for record in _first_records(path):
        for parser in parsers:
            if issubclass(parser, LineParser) and parser.recognizes(record):
                return parser
    return None


def _tables(path: str) -> set[str]:
    with suppress(sqlite3.Error), closing(readers.open_database(path)) as db:
        return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    return set()


def _first_records(path: str) -> Iterator[Json]:
    """One at a time, because the first nearly always tells, and lines can be long."""
    with readers.open_file(path) as file, suppress(zstandard.ZstdError):
        lines = readers.decompressed(file) if path.endswith(".zst") else file
        for _ in range(_LINES):
            with suppress(RecursionError, ValueError):
                yield from map(jsontext.loads, jsontext.salvage(lines.readline(_LONGEST_LINE))[0])
