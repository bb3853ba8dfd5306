"""What reading either of Cursor's databases takes."""

import sqlite3
from collections.abc import Iterator, Mapping

from touchlog_adapters.errors import UnsupportedFormatError
from touchlog_adapters.schema import has_columns, table_names

_PAGE_BYTES = 2 * 2**20
_ROW_COST = 4096
"""Even the smallest row takes about as long as this many bytes."""


class Pace:
    """Cuts a read into pages of bounded cost."""

    def __init__(self) -> None:
        self._spent = 0

    def count(self, size: int) -> None:
        self._spent += size + _ROW_COST

    def pause(self) -> Iterator[None]:
        """Yield once if a page is full."""
        if self._spent >= _PAGE_BYTES:
            self._spent = 0
            yield


def has_tables(db: sqlite3.Connection, columns: Mapping[str, set[str]]) -> bool:
    """Return False for a database that is still being created, and raise for one of another schema."""
    if not table_names(db):
        return False
    for table, needed in columns.items():
        if not has_columns(db, table, needed):
            raise UnsupportedFormatError(f"unknown schema: no table {table}({', '.join(sorted(needed))})")
    return True
