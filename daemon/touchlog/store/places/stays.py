"""Which work tree a folder was, for each stretch of a session's records. `sync` goes by these.

A placement gives one answer for a whole session, and may be a guess. A stay holds only what was seen or
proved, and for which records.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from touchlog.store.clock import BEFORE_ANY_AGENT
from touchlog.store.connection import Store
from touchlog.store.order import SEQ_PER_MILLISECOND
from touchlog.store.places.repositories import KnownCheckout
from touchlog.store.sql import among, listed

Standing = Literal["seen", "presumed", "unproven", "proved"]
"""A work tree that is older than the records is `seen` if it was known to lie there then. Otherwise it is
`presumed`, until its files have been compared with theirs. Any other stay is `unproven` until the session's
own text, commits or remote have `proved` it.
"""


class Stay(NamedTuple):
    session: str
    folder: str
    first_seq: int
    last_seq: int
    standing: Standing = "unproven"
    repo: str | None = None
    copy: str = ""
    """The key of the work tree's `.git`."""
    remote: str = ""
    """Its URL when the stay began, if it had one."""
    last_remote: str | None = None
    """The last one that was seen in that copy: empty if it had none, and None if that is not known."""
    weighed: str = ""
    """The state of the work trees in which evidence was last looked for."""

    def in_checkout(self, checkout: KnownCheckout, standing: Standing) -> "Stay":
        return self._replace(
            standing=standing,
            repo=checkout.repo,
            copy=checkout.copy,
            remote=self.remote or checkout.remote or "",
            last_remote=checkout.remote,
        )


class Gap(NamedTuple):
    """The records of a session that came after its latest stay in a folder."""

    stay: Stay
    """It is unproven, and covers them all."""
    latest: Stay | None
    first_timed_seq: int | None
    """That of the first one with a time that can be believed."""


_COLUMNS = ", ".join(f"y.{name}" for name in Stay._fields)


def gaps_of(db: Store, sessions: Iterable[str]) -> list[Gap]:
    seqs = "FROM record WHERE session = p.session"
    same = "session = p.session AND folder = p.folder"
    sql = f"""SELECT p.session, p.folder,
            (SELECT min(seq) {seqs} AND seq > coalesce(y.last_seq, -1)) AS first, (SELECT max(seq) {seqs}),
            (SELECT min(seq) {seqs} AND seq > max(coalesce(y.last_seq, -1), ?2)), {_COLUMNS}
        FROM placement p LEFT JOIN stay y ON y.session = p.session AND y.folder = p.folder
            AND y.first_seq = (SELECT max(first_seq) FROM stay WHERE {same})
        WHERE p.session {among("?1")} AND p.reason NOT IN ('unknown', 'told', 'link', 'unlinked')
        AND first IS NOT NULL"""
    rows = db.execute(sql, (listed(sessions), BEFORE_ANY_AGENT * SEQ_PER_MILLISECOND))
    return [Gap(Stay(*row[:4]), Stay(*row[5:]) if row[5] else None, row[4]) for row in rows]


def transcripts_of(db: Store, session: str) -> list[bytes]:
    sql = "SELECT path FROM source JOIN session_source ON source = id WHERE session = ?"
    return [path for (path,) in db.execute(sql, (session,))]


def stays_of(db: Store, sessions: Iterable[str]) -> list[Stay]:
    sql = f"SELECT {_COLUMNS} FROM stay y WHERE session {among('?')} ORDER BY session, folder, first_seq"
    return [Stay(*row) for row in db.execute(sql, (listed(sessions),))]


def doubtful(db: Store, sessions: Iterable[str]) -> list[Stay]:
    """The oldest first. An unproven one has the repository in which its folder is placed."""
    columns = _COLUMNS.replace("y.repo", "coalesce(y.repo, p.repo)")
    sql = f"""SELECT {columns} FROM stay y JOIN placement p USING (session, folder)
        WHERE y.standing IN ('presumed', 'unproven') AND y.session {among("?")}
        AND coalesce(y.repo, p.repo) IS NOT NULL ORDER BY y.first_seq"""
    return [Stay(*row) for row in db.execute(sql, (listed(sessions),))]


def add(db: Store, stays: Iterable[Stay]) -> None:
    """One that is there already is only made longer, since another process may have weighed it meanwhile."""
    sql = f"""INSERT INTO stay SELECT {", ".join("?" * len(Stay._fields))} FROM session WHERE id = ?1
        ON CONFLICT DO UPDATE SET last_seq = max(last_seq, excluded.last_seq), weighed = ''"""
    db.executemany(sql, stays)


def settle(db: Store, stays: Iterable[Stay]) -> None:
    sql = """UPDATE stay SET (standing, repo, copy, remote, last_remote, weighed)
        = (?5, iif(?5 = 'unproven', NULL, ?6), ?7, ?8, ?9, iif(last_seq = ?4, ?10, ''))
        WHERE session = ?1 AND folder = ?2 AND first_seq = ?3"""
    db.executemany(sql, stays)


def note_remote(db: Store, checkout: KnownCheckout) -> None:
    sql = "UPDATE stay SET last_remote = ?2 WHERE copy = ?1 AND last_remote IS NOT ?2"
    db.execute(sql, (checkout.copy, checkout.remote))


def start_of_quiet_turn(db: Store, session: str, seq: int) -> int:
    """The seq of the prompt before this one, if its turn has changed no file up to there; else this one."""
    sql = """SELECT p.seq FROM (SELECT max(seq) AS seq FROM record
            WHERE session = ?1 AND starts_turn AND NOT hidden AND seq < ?2) p
        WHERE NOT EXISTS (SELECT 1 FROM record r CROSS JOIN touch t ON t.record = r.id
            WHERE r.session = ?1 AND r.seq >= p.seq AND r.seq < ?2)
        AND (SELECT starts_turn FROM record WHERE session = ?1 AND seq >= ?2 ORDER BY seq LIMIT 1) IS NOT 1"""
    return next((start for (start,) in db.execute(sql, (session, seq)) if start is not None), seq)
