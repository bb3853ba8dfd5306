"""All SQL on the team's server, apart from its schema."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec
from psycopg import errors

from touchlog.settings.config import Share
from touchlog.team.connection import Connection, transaction
from touchlog.team.wire import Head, Record

CHANNEL = "touchlog"
"""A notification holds a store's id and, unless it concerns everybody, a space and the remote with news."""

_LONGEST_NEWS = 1000  # characters; a notification ends at 8,000 bytes
_ROWS_PER_STATEMENT = 1000
_BYTES_PER_STATEMENT = 2**26  # jsonb ends at 256 MB, and takes more room than the text
_REFUSALS = (errors.DataError, errors.IntegrityError, errors.ProgramLimitExceeded, UnicodeEncodeError)
"""They are the fault of a row, so sending it again would not help."""


class Overtaken(Exception):
    """The store's row is not as this client left it."""


class StoreState(NamedTuple):
    """A store's row on the server. schema_1.sql explains the fields."""

    id: str
    member: str
    machine: str
    place: str
    epoch: str
    version: int = 0
    removed: int = 0
    is_complete: bool = False
    remotes: Sequence[str] = ()
    pushed_at: float = 0
    """In milliseconds."""


class Offer(NamedTuple):
    """A session as one store offers it. schema_1.sql explains the fields."""

    id: str
    number: int
    remotes: list[str]
    share: Share
    fingerprint: int
    digest: int
    size: int
    version: int
    rewritten: int


class Upload(NamedTuple):
    """What has changed in one session."""

    offer: Offer
    """Its new state, apart from `number`, `version` and `rewritten`."""
    head: Head
    records: list[Record]
    digests: dict[int, int]
    """Of those records, by their keys."""
    removed: list[int]
    takes_back: bool
    """Something that others may have pulled is no longer shared."""


class Uploaded(NamedTuple):
    version: int
    offers: list[Offer]
    """The new states, without those of the sessions that the server refused."""
    refused_records: int


_STORE = (
    ", ".join(StoreState._fields[:-1])
    + """,
    extract(epoch FROM least(greatest(pushed_at, 'epoch'), '9999-01-01'))::float8 * 1000"""
)
_OFFER = ", ".join(Offer._fields)


class Server:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._run = connection.execute

    def role(self) -> str:
        return str(self._run("SELECT current_user").fetchall()[0][0])

    def is_behind_pooler(self) -> bool:
        """A pooler makes up the process id that it tells its clients."""
        return bool(self._run("SELECT pg_backend_pid()").fetchall()[0][0] != self.connection.info.backend_pid)

    def stores(self, only: Iterable[str] | None = None) -> list[StoreState]:
        sql = f"SELECT {_STORE} FROM touchlog.store"
        rows = self._run(sql) if only is None else self._run(f"{sql} WHERE id = ANY (%s)", (list(only),))
        return sorted(StoreState(*row) for row in rows)

    def store(self, store: str) -> StoreState | None:
        return next(iter(self.stores([store])), None)

    def offers(self, store: str, after: int = 0, like: Sequence[str] = ("%",)) -> list[Offer]:
        """Those that changed after a version, in repositories whose remotes fit a pattern."""
        sql = f"""SELECT {_OFFER} FROM touchlog.session WHERE store = %s AND version > %s
            AND EXISTS (SELECT FROM unnest(remotes) remote WHERE remote LIKE ANY (%s)) ORDER BY number"""
        return [Offer(*row) for row in self._run(sql, (store, after, list(like)))]

    def heads(self, sessions: list[int]) -> dict[int, str]:
        sql = "SELECT number, head::text FROM touchlog.session WHERE number = ANY (%s)"
        return dict(self._run(sql, (sessions,)))

    def sessions_named(self, store: str, beginning: str) -> list[str]:
        """The ids of those of a store whose id of either kind begins so."""
        sql = """SELECT id FROM touchlog.session WHERE store = %(store)s
            AND (starts_with(id, %(name)s) OR starts_with(head->>'agent_session_id', %(name)s))"""
        return [session for (session,) in self._run(sql, {"store": store, "name": beginning})]

    def digests(self, session: int) -> dict[int, int]:
        return dict(self._run("SELECT key, digest FROM touchlog.record WHERE session = %s", (session,)))

    def records(self, after: dict[int, int]) -> list[tuple[int, str]]:
        """For each session's number, the records that changed after a version, as JSON."""
        # OFFSET keeps the planner to the index, even before the table has been analyzed.
        sql = """SELECT r.session, r.body::text FROM unnest(%s::bigint[], %s::bigint[]) w (session, version),
            LATERAL (SELECT * FROM touchlog.record WHERE session = w.session AND version > w.version
                OFFSET 0) r"""
        return self._run(sql, (list(after), list(after.values()))).fetchall()

    @contextmanager
    def one_view(self) -> Iterator[None]:
        with transaction(self.connection):
            self._run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield

    def claim(self, state: StoreState, before: StoreState | None) -> int:
        """Add the store's row or replace it, and return its version, which is above that of `state`."""
        sql = """INSERT INTO touchlog.store AS s (id, machine, place, epoch, is_complete, version)
            VALUES (%s, %s, %s, %s, %s, touchlog.next_version(%s))
            ON CONFLICT (id) DO UPDATE SET (machine, place, epoch, is_complete, version)
                = (excluded.machine, excluded.place, excluded.epoch, excluded.is_complete, excluded.version)
            WHERE s.version = %s AND s.member = current_user RETURNING version"""
        values = (state.id, state.machine, state.place, state.epoch, state.is_complete, state.version)
        with transaction(self.connection):
            return _version(self._run(sql, (*values, before and before.version)).fetchall())

    def upload(self, store: str, last: int, uploads: list[Upload]) -> Uploaded:
        """`last` is the store's version. What the server refuses is left out, and holds up nothing else."""
        with transaction(self.connection):
            version = self._advance(store, last)
            offers, refused = self._save_sessions(store, version, uploads), 0
            rows = []
            for upload in uploads:
                if offer := offers.get(upload.offer.id):
                    rows += [(offer.number, upload.digests[record.key], record) for record in upload.records]
                    self._delete_records(offer.number, upload.removed)
            for start in range(0, len(rows), _ROWS_PER_STATEMENT):
                refused += self._save_records(version, rows[start : start + _ROWS_PER_STATEMENT])
            takes_back = any(upload.takes_back for upload in uploads)
            remotes = sorted({remote for offer in offers.values() for remote in offer.remotes})
            sql = """UPDATE touchlog.store SET remotes = touchlog.remotes_of(id)
                WHERE id = %s AND (%s OR NOT remotes @> %s)"""
            self._run(sql, (store, takes_back, remotes))
            concerns_all = takes_back or any(len(remote) > _LONGEST_NEWS for remote in remotes)
            self._notify([store] if concerns_all else [f"{store} {remote}" for remote in remotes])
        return Uploaded(version, list(offers.values()), refused)

    def note_unchanged(self, offers: list[Offer]) -> None:
        """Save new fingerprints. Nobody needs to pull them."""
        sql = """UPDATE touchlog.session s SET fingerprint = n.fingerprint
            FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[]) n (number, fingerprint, digest)
            WHERE s.number = n.number AND s.digest = n.digest"""
        columns = zip(*((offer.number, offer.fingerprint, offer.digest) for offer in offers), strict=True)
        self._run(sql, [list(column) for column in columns])

    def remove(self, store: str, last: int, sessions: list[str]) -> int:
        with transaction(self.connection):
            self._advance(store, last)
            self._run("DELETE FROM touchlog.session WHERE store = %s AND id = ANY (%s)", (store, sessions))
            return _version(
                self._run("SELECT version FROM touchlog.store WHERE id = %s", (store,)).fetchall()
            )

    def mark_complete(self, store: str, last: int) -> int:
        with transaction(self.connection):
            version = self._advance(store, last)
            self._run(
                "UPDATE touchlog.store SET is_complete = true, removed = version WHERE id = %s", (store,)
            )
            self._notify([store])
        return version

    def _advance(self, store: str, last: int) -> int:
        sql = """UPDATE touchlog.store SET version = touchlog.next_version(version), pushed_at = now()
            WHERE id = %s AND version = %s RETURNING version"""
        return _version(self._run(sql, (store, last)).fetchall())

    def _save_sessions(self, store: str, version: int, uploads: list[Upload]) -> dict[str, Offer]:
        try:
            with self.connection.transaction():
                return {upload.offer.id: self._save_session(store, version, upload) for upload in uploads}
        except _REFUSALS:
            if not (half := len(uploads) // 2):
                return {}
        first, second = uploads[:half], uploads[half:]
        return self._save_sessions(store, version, first) | self._save_sessions(store, version, second)

    def _save_session(self, store: str, version: int, upload: Upload) -> Offer:
        sql = f"""INSERT INTO touchlog.session AS s
                (store, id, remotes, share, fingerprint, digest, size, version, rewritten, head)
            VALUES (%(store)s, %(id)s, %(remotes)s, %(share)s, %(fingerprint)s, %(digest)s, %(size)s,
                %(version)s, %(version)s, %(head)s::jsonb)
            ON CONFLICT (store, id) DO UPDATE SET remotes = excluded.remotes, share = excluded.share,
                fingerprint = excluded.fingerprint, digest = excluded.digest, size = excluded.size,
                version = excluded.version, head = excluded.head,
                rewritten = CASE WHEN %(takes_back)s THEN excluded.version ELSE s.rewritten END
            RETURNING {_OFFER}"""
        head = msgspec.json.encode(upload.head).decode()
        values = {"store": store, "version": version, "head": head, "takes_back": upload.takes_back}
        return Offer(*self._run(sql, upload.offer._asdict() | values).fetchall()[0])

    def _save_records(self, version: int, rows: list[tuple[int, int, Record]]) -> int:
        """Return how many were refused. They go as one value: COPY does not work with row-level security."""
        sql = """INSERT INTO touchlog.record (session, key, version, digest, body)
            SELECT (r->0)::bigint, (r->2->'key')::bigint, %s, (r->1)::bigint, r->2
            FROM jsonb_array_elements(%s::jsonb) r
            ON CONFLICT (session, key) DO UPDATE
            SET (version, digest, body) = (excluded.version, excluded.digest, excluded.body)"""
        with suppress(*_REFUSALS):
            if len(encoded := msgspec.json.encode(rows)) <= _BYTES_PER_STATEMENT:
                with self.connection.transaction():
                    self._run(sql, (version, encoded.decode()))
                return 0
        if half := len(rows) // 2:
            return self._save_records(version, rows[:half]) + self._save_records(version, rows[half:])
        session, _, record = rows[0]
        self._delete_records(session, [record.key])  # its earlier form may hold what is now withheld
        return 1

    def _delete_records(self, session: int, keys: list[int]) -> None:
        if keys:
            self._run("DELETE FROM touchlog.record WHERE session = %s AND key = ANY (%s)", (session, keys))

    def _notify(self, news: list[str]) -> None:
        self._run("SELECT pg_notify(%s, news) FROM unnest(%s::text[]) news", (CHANNEL, news))


def _version(rows: list[tuple[int, ...]]) -> int:
    if not rows:
        raise Overtaken
    return rows[0][0]
