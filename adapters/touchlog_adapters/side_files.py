"""The files beside a source. Parsers do no I/O: all that they need of the disk, they ask of this."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

_MAX_BYTES = 16 * 2**20
_BUSY_TIMEOUT = 0.2  # seconds


class SideFiles:
    """Reads only, and leaves nothing behind in the agent's folders."""

    def read(self, path: Path) -> bytes | None:
        """Return the start of a regular file, or None if it is missing or empty."""
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return file.read(_MAX_BYTES) or None

    def names(self, folder: Path) -> list[str]:
        with suppress(OSError):
            return os.listdir(folder)
        return []

    def written_at(self, database: Path) -> int:
        """When a database or its log was last written, or 0. An empty log is a reader's, and says nothing."""
        times = [0]
        for path in (database, f"{database}-wal"):
            with suppress(OSError):
                info = os.stat(path)
                times.append(info.st_mtime_ns // 10**6 if info.st_size else 0)
        return max(times)

    def query(self, database: Path, sql: str, *values: object) -> list[Any]:
        """Return the rows of a query. A database that is missing, busy or of another shape has none."""
        # Without a log nothing is writing it, and a plain read-only open would leave one behind.
        option = "mode=ro" if os.path.exists(f"{database}-wal") else "immutable=1"
        uri = f"{database.absolute().as_uri()}?{option}"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT)) as db:
            return db.execute(sql, values).fetchall()
        return []
