"""The three kinds of source: appended lines, a document rewritten whole, and an SQLite database."""

import re
import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec

from touchlog_adapters import jsontext
from touchlog_adapters.parser import Parser, S

_MAX_FRAGMENT_BYTES = 2**20
_MAX_FRAGMENTS = 5000
_BETWEEN_RECORDS = re.compile(rb"\r(?<=\}\r)(?=\{)")
_NOT_JSON = "not valid JSON"


class _Fragments:
    """The lines of one record so far. Each is looked at once, however many follow."""

    def __init__(self, lines: list[bytes]) -> None:
        self.lines, self.size, self._nesting = lines, sum(map(len, lines)), jsontext.Nesting()
        for line in lines:
            self._nesting.ends_in(line)

    def add(self, line: bytes) -> bool:
        """Return whether the record ends with it."""
        self.lines.append(line)
        self.size += len(line)
        return self._nesting.ends_in(line) and line.rstrip().endswith(b"}")


class LineParser(Parser[S]):
    """A file of JSON records, one to a line, that grows at its end. It may be compressed with zstd."""

    _fragments: _Fragments | None = None

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        """Whether one of a file's first records proves that it is in this format."""
        return False

    def decode(self, line: bytes) -> Any:
        """Override it with a typed msgspec decoder, which passes over unwanted fields much faster."""
        return msgspec.json.decode(line, type=dict)

    def handle(self, record: Any) -> None:
        raise NotImplementedError

    def needs(self, head: bytes) -> bool:
        """Whether it is a loss to skip an oversized line that begins like this."""
        return True

    def feed(self, line: bytes) -> None:
        """Take one whole line, whatever is in it."""
        try:
            try:
                record = self.decode(line)
            except RecursionError:
                self.handle(self.decode(jsontext.mend(line)))
            except ValueError as error:
                if isinstance(error, msgspec.ValidationError) and line.startswith(b"{"):
                    raise
                self._feed_damaged(line)
            else:
                if self.unfinished.fragments:
                    self.unfinished.fragments = []
                self.tally.records_since_output += 1
                self.handle(record)
        except Exception as error:
            self.failed(error)

    def feed_last(self, line: bytes) -> bool:
        """Take a last line that has no newline yet, if it is whole. Return whether it was."""
        if not line.rstrip(b"\0 \r").endswith(b"}"):
            return False
        try:  # An editor may have saved the file with carriage returns alone, as one line.
            records = [jsontext.mend(piece) for piece in _BETWEEN_RECORDS.split(line)]
        except ValueError:
            return False
        for record in records:
            self.feed(record)
        return True

    def _feed_damaged(self, line: bytes) -> None:
        if self.unfinished.fragments and self._rejoin(line):
            return
        records, lost = jsontext.salvage(line)
        if lost:
            self.skip(_NOT_JSON)
            begins_record = not records and not self.unfinished.fragments and line.startswith(b"{")
            if begins_record and len(line) < _MAX_FRAGMENT_BYTES:
                self.unfinished.fragments = [line]
        for record in records:
            self.tally.records_since_output += 1
            self.unfinished.fragments = []
            with self.one_record():
                self.handle(self.decode(record))

    def _rejoin(self, line: bytes) -> bool:
        """Some agents write raw newlines inside strings. The pieces count as skipped until they fit."""
        fragments = self.unfinished.fragments
        if not self._fragments or self._fragments.lines is not fragments:
            self._fragments = _Fragments(fragments)
        is_last = self._fragments.add(line)
        if len(fragments) > _MAX_FRAGMENTS or self._fragments.size > _MAX_FRAGMENT_BYTES:
            self.unfinished.fragments, self._fragments = [], None
        elif is_last:
            try:
                record = jsontext.mend(b"".join(fragments))
            except ValueError:
                return False
            self.tally.skipped -= sum(1 for piece in fragments[:-1] if jsontext.salvage(piece)[1])
            self._fragments = None
            self.feed(record)
            return True
        return False


class DocumentParser(Parser[S]):
    """A file that is read whole whenever it changes, each time with a new state."""

    @classmethod
    def recognizes(cls, head: bytes) -> bool:
        """Whether a file's first 64 kB prove that it is in this format."""
        return False

    def read(self, document: bytes) -> None:
        raise NotImplementedError


class DatabaseParser(Parser[S]):
    """Another program's SQLite database. The state says how far it has been read."""

    @classmethod
    def recognizes(cls, tables: set[str]) -> bool:
        return False

    def read(self, db: sqlite3.Connection) -> Iterator[None]:
        """Report what is new, yielding wherever the events so far and the state may be committed.

        Fetch each page whole before yielding: a half-read cursor keeps the owner from trimming its log.
        """
        raise NotImplementedError
