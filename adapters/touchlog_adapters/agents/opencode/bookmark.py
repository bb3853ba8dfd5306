"""A place in a table that grows at its end.

A rowid alone is not enough. SQLite hands out the rowids of deleted last rows again (as after an undo),
VACUUM renumbers them, and a restored backup takes them back. So a bookmark holds the ids of some rows,
ever further apart, and falls back to the last one that is still where it was.
"""

import sqlite3

from msgspec import Struct

_SPREAD = 4


class Bookmark(Struct, array_like=True):
    marks: list[tuple[int, str]] = []

    def place(self, db: sqlite3.Connection, table: str) -> int:
        """The rowid up to which nothing is new."""
        while self.marks:
            rowid, name = self.marks[0]
            if db.execute(f"SELECT 1 FROM {table} WHERE rowid = ? AND id = ?", (rowid, name)).fetchall():
                return rowid
            del self.marks[0]
        return 0

    def move(self, db: sqlite3.Connection, table: str, rowid: int) -> None:
        """Call it in the transaction that read the rows up to there."""
        sql = f"""SELECT rowid, id FROM {table} WHERE rowid <= ? AND typeof(id) = 'text'
            ORDER BY rowid DESC LIMIT 1"""
        self.marks, step = [], 1
        while found := db.execute(sql, (rowid,)).fetchall():
            self.marks += found
            rowid, step = found[0][0] - step, step * _SPREAD

    def move_to_end(self, db: sqlite3.Connection, table: str) -> None:
        self.move(db, table, 2**63 - 1)
