"""What tables and columns another program's SQLite database has."""

import sqlite3


def table_names(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def has_columns(db: sqlite3.Connection, table: str, needed: set[str]) -> bool:
    return needed <= {column[1] for column in db.execute(f"PRAGMA table_info({table})")}
