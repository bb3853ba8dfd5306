"""The stored texts in which secrets are looked for. What has been read once need not be read again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from touchlog.store.connection import Store, last_id
from touchlog.store.exact import exact_texts
from touchlog.store.order import FIRST_SEQ
from touchlog.store.reading.changes import paths_between
from touchlog.store.reading.selection import with_subagents
from touchlog.store.sql import among, listed

# By their ids, so that reading on costs the same however long the session is.
_NEW = """+r.session = :session AND r.id IN (
    SELECT id FROM record WHERE session = :session AND seq > :seq
    UNION SELECT id FROM record NOT INDEXED WHERE id > :record AND session = :session
    UNION SELECT value FROM json_each(:unfinished))"""


class Progress(NamedTuple):
    """How far a session's records have been read."""

    record: int = 2**63 - 1
    """The last id in the store. At first `seq` covers all, which spares a look at the other sessions."""
    seq: int = FIRST_SEQ
    unfinished: str = "[]"
    """The ids of the calls whose results may yet come, as JSON."""


class Texts(NamedTuple):
    kind: str | None
    text: str | None
    input: str | None
    output: str | None


class FileDiff(NamedTuple):
    path: str
    diff: str


class CallTexts(NamedTuple):
    cwd: str
    input: str
    output: str


def families_of(db: Store, sessions: Iterable[str]) -> list[str]:
    """The sessions, those that they came from, and the subagents of them all."""
    sql = """WITH RECURSIVE earlier (id) AS (
        SELECT value FROM json_each(?) UNION
        SELECT coalesce(s.parent, s.forked_from, s.copy_of, s.handoff_from)
        FROM session s JOIN earlier USING (id))
        SELECT id FROM earlier WHERE id IS NOT NULL"""
    return with_subagents(db, [session for (session,) in db.execute(sql, (listed(sessions),))])


def progress_of(db: Store, session: str, before: Progress) -> Progress:
    sql = f"""SELECT (SELECT coalesce(max(id), 0) FROM record), max(coalesce(max(seq), :seq), :seq),
        json_group_array(id) FILTER (WHERE status IN ('pending', 'unknown')) FROM record r WHERE {_NEW}"""
    return Progress(*db.execute(sql, before._asdict() | {"session": session}).fetchone())


def records_after(db: Store, session: str, after: Progress) -> Iterator[Texts]:
    # A call's summary repeats its input.
    sql = f"""SELECT tool_kind, iif(input IS NULL, text, NULL), input, output FROM record r
        WHERE {_NEW} AND kind != 'usage'"""
    return map(Texts._make, db.execute(sql, after._asdict() | {"session": session}))


def diffs_after(db: Store, session: str, after: Progress) -> Iterator[FileDiff]:
    sql = f"SELECT path, diff FROM record r CROSS JOIN touch t ON t.record = r.id WHERE {_NEW} AND diff != ''"
    return map(FileDiff._make, db.execute(sql, after._asdict() | {"session": session}))


def calls_naming(db: Store, session: str, after: Progress, words: Sequence[str]) -> Iterator[CallTexts]:
    """The calls that read or run something, and whose input holds one of the words."""
    sql = f"""SELECT coalesce(r.cwd, s.cwd, ''), input, coalesce(output, '')
        FROM record r CROSS JOIN session s ON s.id = r.session WHERE {_NEW} AND tool_kind != 'edit'
        AND EXISTS (SELECT 1 FROM json_each(:words) WHERE instr(input, value))"""
    values = after._asdict() | {"session": session, "words": listed(words)}
    return map(CallTexts._make, db.execute(sql, values))


def paths_touched_in(db: Store, session: str, after: Progress) -> set[str]:
    sql = f"SELECT path FROM record r CROSS JOIN touch t ON t.record = r.id WHERE {_NEW}"
    return {path for (path,) in db.execute(sql, after._asdict() | {"session": session})}


def paths_touched_after(db: Store, touch: int) -> tuple[list[str], int]:
    """By any session, and the id of the last touch."""
    newer = "SELECT DISTINCT path FROM touch NOT INDEXED WHERE id > ?"
    paths = (
        [path for (path,) in db.execute(newer, (touch,))] if touch else paths_between(db, "", "\U0010ffff")
    )
    return paths, last_id(db, "touch")


def diffs_of(db: Store, paths: Iterable[str], after_touch: int) -> Iterator[FileDiff]:
    sql = f"SELECT path, diff FROM touch WHERE path {among('?')} AND +id > ? AND diff != ''"
    return map(FileDiff._make, db.execute(sql, (listed(paths), after_touch)))


def versions_of(db: Store, path: str, most: int) -> Iterator[str]:
    """What the latest changes to a file show of it: its text, or else their diffs."""
    sql = "SELECT id, coalesce(diff, '') FROM touch WHERE path = ? ORDER BY position DESC LIMIT ?"
    diffs = dict(db.execute(sql, (path, most)))
    yield from diffs.values()
    for exact in exact_texts(db, diffs).values():
        yield exact.before or exact.after or ""
