"""What `forget` was told. A store that was restored lacks sessions that its team's server still has.

A name is kept as a keyed hash, so that it does not say what was forgotten.
"""

import os
from collections.abc import Iterable
from hashlib import blake2b

from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.exchange.outgoing import digest_key
from touchlog.store.places import repositories
from touchlog.store.sql import among, listed
from touchlog.text.plain import storable
from touchlog.trees import is_absolute

_ANY_PROJECT = ""
_NEVER = 2**62


def add_session(db: Store, session: str) -> None:
    _add(db, [session], 0, _NEVER)


def add_project(db: Store, project: str | None, since: int | None, before: int | None) -> None:
    """For its sessions, or any project's, that were last active in that time. It ends now at the latest."""
    names = _names_of(db, project) if project else [_ANY_PROJECT]
    _add(db, names, since or 0, min(_NEVER if before is None else before, now_ms()))


def state(db: Store) -> tuple[int, ...]:
    """It changes whenever something is forgotten."""
    sql = "SELECT count(*), total(before % 1000000007), (SELECT count(*) FROM forgotten_session) FROM recall"
    return tuple(db.execute(sql).fetchone())


def covers(db: Store, names: Iterable[str], active_at: int) -> bool:
    sql = f"SELECT 1 FROM recall WHERE hex(name) {among('?1')} AND since <= ?2 AND ?2 < before"
    hashes = listed(name.hex().upper() for name in _hashed(db, {_ANY_PROJECT, *names}))
    return db.execute(sql, (hashes, active_at)).fetchone() is not None


def _add(db: Store, names: list[str], since: int, before: int) -> None:
    sql = "INSERT INTO recall VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET before = max(before, ?3)"
    db.executemany(sql, [(name, since, before) for name in _hashed(db, names)])


def _names_of(db: Store, project: str) -> list[str]:
    """A repository's top folder stands for all its folders, as it does in a filter."""
    if not is_absolute(project):
        return [project]
    real = storable(os.path.realpath(project)) if project.startswith("/") else project
    sql = "SELECT repo FROM checkout WHERE root = ?"
    repos = db.execute(sql, (real,)).fetchall()
    sql = "SELECT DISTINCT repo FROM placement WHERE folder = ? AND repo IS NOT NULL"
    repos = repos or db.execute(sql, (project,)).fetchall()
    return [project, real, *(key for (repo,) in repos for key in repositories.keys_of(db, repo))]


def _hashed(db: Store, names: Iterable[str]) -> list[bytes]:
    key = digest_key(db)
    return [blake2b(name.encode(errors="replace"), digest_size=16, key=key).digest() for name in names]
