"""In which state each session was pulled from each store."""

from typing import NamedTuple

from touchlog.store.connection import Store


class Pulled(NamedTuple):
    version: int
    """0 if its records must all be fetched again, because others that stood for them have gone."""
    digest: int
    remotes: str
    """Those of its repositories that were listed here, with a line for each."""


def pulled_from(db: Store, owner: int) -> dict[str, Pulled]:
    sql = "SELECT session, version, digest, remotes FROM pulled WHERE owner = ?"
    return {session: Pulled(*state) for session, *state in db.execute(sql, (owner,))}


def owners_with_stale_sessions(db: Store) -> set[int]:
    return {owner for (owner,) in db.execute("SELECT DISTINCT owner FROM pulled WHERE version = 0")}


def sessions_per_owner(db: Store) -> dict[int, int]:
    return dict(db.execute("SELECT owner, count(*) FROM pulled GROUP BY owner"))


def save(db: Store, owner: int, session: str, state: Pulled) -> None:
    db.execute("INSERT OR REPLACE INTO pulled VALUES (?, ?, ?, ?, ?)", (owner, session, *state))


def drop(db: Store, owner: int, sessions: list[str]) -> None:
    db.executemany("DELETE FROM pulled WHERE owner = ? AND session = ?", [(owner, one) for one in sessions])


def is_current(db: Store, owner: int, session: str) -> bool:
    """Whether newer records can be added to what is here of the session."""
    sql = "SELECT 1 FROM pulled WHERE owner = ? AND session = ? AND version"
    return db.execute(sql, (owner, session)).fetchone() is not None
