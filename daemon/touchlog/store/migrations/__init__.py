"""The steps from an empty file to today's format. A step that has been released is never edited."""

import getpass
import os
import sqlite3
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from touchlog.store import credit, order
from touchlog.store.connection import APPLICATION_ID, Store, last_id, transaction
from touchlog.text import storable

Migration = Callable[[Store], None]


def to_format_1(db: Store) -> None:
    _run_file(db, "0001_initial.sql")


def to_format_2(db: Store) -> None:
    for name in ("0002_tables.sql", "0002_repositories.sql", "0002_views.sql"):
        _run_file(db, name)
    identity = (uuid.uuid4().hex, storable(os.uname().nodename), storable(_user_name()))
    db.execute("INSERT INTO owner (id, store, machine, user) VALUES (1, ?, ?, ?)", identity)
    rivals = {session for (session,) in db.execute("SELECT id FROM session WHERE precedence != ''")}
    credit.settle(db, credit.Changes(mark=last_id(db, "record"), reopened=rivals))
    for (session,) in db.execute("SELECT id FROM session").fetchall():
        order.number_turns(db, session)
        order.place_touches(db, session)
    # Every transcript that still exists is read again, which fills the new fields.
    db.execute("UPDATE source SET recipe = 0, signature = 0")


MIGRATIONS: Sequence[Migration] = (to_format_1, to_format_2)


def migrate(db: Store, version: int, steps: Sequence[Migration] = MIGRATIONS) -> None:
    """Run the steps after `version` in one transaction, so that a crash leaves the store as it was."""
    with transaction(db):
        for step in steps[version:]:
            step(db)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(steps)}")


def _run_file(db: Store, name: str) -> None:
    """Run the statements one by one, because `executescript` would commit the open transaction."""
    statement = ""
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container can run as a user who has only a number
        return str(os.getuid())
