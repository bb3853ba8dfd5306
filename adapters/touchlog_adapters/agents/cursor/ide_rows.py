"""Find the rows of the IDE's key-value table that have changed, without looking at the others.

A row that is new or replaced gets a rowid above all others. That misses two things: rowids are used again
after the highest rows are deleted or the file is vacuumed, and an update in place keeps its rowid.
"""

import sqlite3
import zlib
from collections.abc import Iterator

from msgspec import Struct

from touchlog_adapters.agents.cursor.sqlite import Pace
from touchlog_adapters.bounded import keep_recent

_PAGE_ROWS = 500
_MAX_RECENT = 48
_MAX_UNSETTLED = 32


class Progress(Struct):
    landmarks: list[tuple[int, int]] = []
    """Rowids that were read, each with its row's checksum: close together at the top, sparse below."""
    recent: dict[str, int] = {}
    """The checksums of the rows that were read last, by key."""
    unsettled: dict[str, int] = {}
    """The same for rows that are expected to change, such as a running command's."""


class Rows:
    def __init__(self, db: sqlite3.Connection, progress: Progress) -> None:
        self.db = db
        self.pace = Pace()
        self._progress = progress

    def get(self, key: str) -> bytes | None:
        row = self.db.execute("SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
        value: bytes | None = row[0] if row else None
        self.pace.count(len(value or b""))
        return value

    def under(self, prefix: str) -> dict[str, int]:
        """Return the keys below a prefix that ends in a colon, in order, with their rowids."""
        sql = "SELECT key, rowid FROM cursorDiskKV WHERE key >= ? AND key < ? ORDER BY key"
        return dict(self.db.execute(sql, (prefix, f"{prefix[:-1]};")).fetchall())

    def watch(self, key: str, value: bytes | None, unsettled: bool = False) -> None:
        """Look out for an update in place of a row that was just read."""
        progress, checksum = self._progress, zlib.crc32(value or b"")
        if unsettled:
            progress.recent.pop(key, None)
            keep_recent(progress.unsettled, key, checksum, _MAX_UNSETTLED)
        else:
            progress.unsettled.pop(key, None)
            keep_recent(progress.recent, key, checksum, _MAX_RECENT)

    def updated(self) -> list[str]:
        """Return the keys of the watched rows that are no longer as they were read."""
        watched = self._progress.recent | self._progress.unsettled
        return [key for key, checksum in watched.items() if zlib.crc32(self.get(key) or b"") != checksum]

    def added(self) -> Iterator[list[str]]:
        """Yield the keys of new rows by the page. A page counts as read when the next is asked for."""
        landmarks = self._progress.landmarks
        while landmarks and self._checksum(landmarks[-1][0]) != landmarks[-1][1]:
            landmarks.pop()
        sql = "SELECT rowid, CAST(key AS TEXT) FROM cursorDiskKV WHERE rowid > ? ORDER BY rowid LIMIT ?"
        after = landmarks[-1][0] if landmarks else 0
        while page := self.db.execute(sql, (after, _PAGE_ROWS)).fetchall():
            after = page[-1][0]
            # Taken before the rows are read, so that a change meanwhile shows as a mismatch later.
            rowids = [page[-(2**n)][0] for n in reversed(range(len(page).bit_length()))]
            passed = [
                (rowid, checksum) for rowid in rowids if (checksum := self._checksum(rowid)) is not None
            ]
            self.pace.count(_PAGE_ROWS * 256)
            yield [key for _, key in page if key]
            landmarks[:] = _thinned(landmarks + passed)

    def _checksum(self, rowid: int) -> int | None:
        sql = "SELECT CAST(key AS BLOB), CAST(value AS BLOB) FROM cursorDiskKV WHERE rowid = ?"
        if row := self.db.execute(sql, (rowid,)).fetchone():
            return zlib.crc32(row[1] or b"", zlib.crc32(row[0] or b""))
        return None


def _thinned(landmarks: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Keep two for each power of two below the top, so that few rows are read twice after a deletion."""
    bands: dict[int, list[tuple[int, int]]] = {}
    for landmark in landmarks:
        bands.setdefault((landmarks[-1][0] - landmark[0]).bit_length(), []).append(landmark)
    return sorted({landmark for band in bands.values() for landmark in (band[0], band[-1])})
