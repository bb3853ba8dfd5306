"""The three readers. Each owns its position, and notices when it no longer holds.

`read` yields wherever the parser's events so far may be committed with `position`.
"""

import io
import os
import sqlite3
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import zstandard
from msgspec import Struct

from touchlog_adapters import DatabaseParser, DocumentParser, LineParser, UnsupportedFormatError

MAX_LINE = 64 * 2**20
MAX_DOCUMENT = 256 * 2**20
_HEAD = 2**16
_TAIL = 2**12
_BUFFER = 2**18


class Position(Struct, array_like=True):
    inode: int = 0
    size: int = 0
    changed: int = 0
    offset: int = 0
    head: int = 0
    """The checksum of the first bytes."""
    tail: int = 0
    """The checksum of the `tail_length` bytes before the offset."""
    tail_length: int = 0
    in_long_line: bool = False
    cut: bool = False


class Reader:
    def __init__(self, path: str, saved: bytes | None) -> None:
        self.path = path
        self.position = msgspec.json.decode(saved, type=Position) if saved else Position()
        self.unread = 0

    def resumes(self) -> bool:
        """Whether what was read before is still there, so that the parser's state still holds."""
        return False

    def restart(self) -> None:
        self.position = Position()

    def read(self, parser: Any, stretch: int) -> Iterator[None]:
        raise NotImplementedError

    def close(self) -> None:
        pass


class LineReader(Reader):
    def __init__(self, path: str, saved: bytes | None) -> None:
        super().__init__(path, saved)
        self._file = open_file(path)
        self._info = os.fstat(self._file.fileno())
        self._compressed = path.endswith(".zst")
        self._padding = 0  # NULs that a crash left at the end: not taken, yet nothing is missing

    def close(self) -> None:
        self._file.close()

    def resumes(self) -> bool:
        old = self.position
        if self._info.st_size == old.size and self._info.st_ctime_ns != old.changed:
            # An append sets the time just before the size, and must not pass for a rewrite.
            if abs(time.time_ns() - self._info.st_ctime_ns) < 10**8:
                time.sleep(0.01)
            self._info = os.fstat(self._file.fileno())
        info = self._info
        if info.st_ino != old.inode or info.st_size < old.size:
            return False
        if info.st_size == old.size and info.st_ctime_ns != old.changed:
            return False
        if self._compressed:
            return info.st_size == old.size
        tail = os.pread(self._file.fileno(), old.tail_length, old.offset - old.tail_length)
        head = os.pread(self._file.fileno(), min(old.offset, _HEAD), 0)
        return zlib.crc32(tail) == old.tail and zlib.crc32(head) == old.head

    def read(self, parser: LineParser[Any], stretch: int) -> Iterator[None]:
        position, info = self.position, self._info
        position.inode, position.size, position.changed = info.st_ino, info.st_size, info.st_ctime_ns
        # Taken before the lines are, so that a rewrite in mid-read shows as a mismatch later.
        head = b"" if position.offset >= _HEAD else os.pread(self._file.fileno(), _HEAD, 0)
        lines = self._stream_from(position.offset)
        end = 2**63 if self._compressed else info.st_size
        more = True
        while more:
            recent: deque[bytes] = deque(maxlen=4)
            more = self._feed(parser, lines, min(end, position.offset + stretch), recent)
            more = more and position.offset < end
            if recent:
                tail = b"".join(line[-_TAIL:] for line in recent)[-_TAIL:]
                position.tail, position.tail_length = zlib.crc32(tail), len(tail)
            if head:
                position.head = zlib.crc32(head[: position.offset])
            done = self._file.tell() if self._compressed else position.offset + self._padding
            self.unread = max(0, info.st_size - done)
            if more:
                yield

    def _feed(self, parser: LineParser[Any], lines: BinaryIO, until: int, recent: deque[bytes]) -> bool:
        """Feed whole lines up to an offset. Return False at the end of what can be taken."""
        position = self.position
        while position.offset < until:
            line = lines.readline(_BUFFER if position.in_long_line else MAX_LINE + 1)
            whole = line.endswith(b"\n")
            if position.in_long_line or (not whole and len(line) > MAX_LINE):
                if not line:
                    return False
                if not position.in_long_line and parser.needs(line[:4096]):
                    parser.skip(f"a line is longer than {MAX_LINE // 2**20} MB")
                position.in_long_line = not whole
            elif whole:
                parser.feed(line)
            elif not parser.feed_last(line):
                # An archive gets no more bytes. Cut short, it ends in mid-line or gives nothing at all.
                if self._compressed and (line.strip() or not position.offset) and not position.cut:
                    parser.skip("the compressed file is cut short")
                    position.cut = True
                self._padding = 0 if line.strip(b"\0 \r") else len(line)
                return False
            position.offset += len(line)
            recent.append(line if len(line) < _BUFFER else line[-_TAIL:])
        return True

    def _stream_from(self, offset: int) -> BinaryIO:
        if not self._compressed:
            self._file.seek(offset)
            return self._file
        stream = decompressed(self._file)
        while offset and (skipped := len(stream.read(min(offset, _BUFFER)))):
            offset -= skipped
        return stream


class DocumentReader(Reader):
    def read(self, parser: DocumentParser[Any], stretch: int) -> Iterator[None]:
        with open_file(self.path) as file:
            if os.fstat(file.fileno()).st_size > MAX_DOCUMENT:
                raise UnsupportedFormatError(f"the file is larger than {MAX_DOCUMENT // 2**20} MB")
            document = file.read()
        self.position.offset = len(document)
        parser.tally.records_since_output = (
            len(document) // 500
        )  # about as many records as it would hold in lines
        try:
            if document.strip(b"\0 \t\r\n"):
                parser.read(document)
        except UnsupportedFormatError:
            raise
        except Exception as error:
            parser.failed(error)  # often it is half written, and its next change is read whole again
        yield from ()


class DatabaseReader(Reader):
    """It only ever stats the file: closing a descriptor of our own would drop SQLite's locks on it."""

    def resumes(self) -> bool:
        return os.stat(self.path).st_ino == self.position.inode

    def read(self, parser: DatabaseParser[Any], stretch: int) -> Iterator[None]:
        self.position.inode = os.stat(self.path).st_ino
        with closing(open_database(self.path)) as db:
            yield from parser.read(db)


def reader_for(parser: type) -> type[Reader]:
    if issubclass(parser, LineParser):
        return LineReader
    return DatabaseReader if issubclass(parser, DatabaseParser) else DocumentReader


def open_file(path: str) -> BinaryIO:
    """Without blocking, in case a pipe has taken the file's place since it was looked at."""
    return open(path, "rb", _BUFFER, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def decompressed(file: BinaryIO) -> BinaryIO:
    stream: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    return io.BufferedReader(stream, _BUFFER)


def open_database(path: str) -> sqlite3.Connection:
    """Open another program's database for reading only."""
    try:
        return _connect(path, "mode=ro")
    except sqlite3.OperationalError as error:
        # Apple's SQLite, and any in a read-only folder, cannot open a WAL database that has no log.
        cannot_open = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
        if not cannot_open or os.path.exists(f"{path}-wal"):
            raise
        return _connect(path, "immutable=1")


def _connect(path: str, option: str) -> sqlite3.Connection:
    db = sqlite3.connect(f"{Path(path).as_uri()}?{option}", uri=True, timeout=0.2, isolation_level=None)
    try:
        db.text_factory = lambda data: data.decode(errors="replace")
        db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    except sqlite3.Error:
        db.close()
        raise
    return db
