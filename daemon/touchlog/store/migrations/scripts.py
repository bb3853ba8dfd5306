"""Run the SQL files that lie in this folder."""

import sqlite3
from pathlib import Path

from touchlog.store.connection import Store

FOLDER = Path(__file__).parent


def run_script(db: Store, name: str) -> None:
    """Run the statements one by one, because `executescript` would commit the open transaction."""
    statement = ""
    for line in (FOLDER / name).read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
