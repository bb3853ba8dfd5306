"""Write sessions that another store recorded, and take them out again.

A session is stored once, however many stores hold it. It belongs to this store if that has read its
transcript, failing that to an import, and failing that to the first store from which it was pulled. Other
stores add only the records that it lacks. Each record names the store that gave it: see `sql.OWN`.
"""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from touchlog.store import owners
from touchlog.store.connection import Store, index_new_records, last_id
from touchlog.store.erasing import scrub
from touchlog.store.owners import THIS_STORE, StoreOwner
from touchlog.store.places import repositories
from touchlog.store.places.repositories import Placement
from touchlog.store.sql import among, listed
from touchlog.store.writing import credit, facts, gate, records
from touchlog.store.writing.batch import TITLES, Fact, SessionRows
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.rows import RecordRow, Result


class ForeignSession(Struct):
    """All of a session, or some of its records."""

    id: str
    agent: str
    facts: facts.Facts
    rows: SessionRows
    placements: list[Placement]


class _Held(NamedTuple):
    kind: str
    is_theirs: bool
    is_pending: bool


def write(
    db: Store, policy: Policy, owner: StoreOwner, given: ForeignSession, changes: credit.Changes
) -> bool:
    """Return False if the session is refused: forgotten here, excluded, or somebody else's."""
    session, part = given.id, given.rows
    holder = owners.owner_of(db, session)
    if owner.is_pulled and not _may_add_to(db, owner, given):
        return False
    links = (("parent", given.facts.parent), ("forked_from", given.facts.forked_from))
    part.facts = [Fact(name, value, 0) for name, value in links if value]
    verdict = gate.drop_forgotten(db, session, part)
    if verdict == "refused" or gate.is_excluded(db, policy, given.facts):
        return False
    if holder and holder[1].is_pulled and not owner.is_pulled:
        _drop_pulled(db, session, changes)
        holder = owners.owner_of(db, session)
    number = owners.number_of(db, owner)
    if not holder or holder[0] == number:
        hides_titles = verdict == "thinned" or not policy.store_text
        known = replace(given.facts, **dict.fromkeys(TITLES if hides_titles else ()))
        _save_facts(db, number, replace(given, facts=known), changes, replaces=bool(owner.is_pulled))
    gate.withhold(policy, part)
    if holder:
        _drop_what_others_gave(db, session, number, part)
    if part.has_records():
        records.write_records(db, session, -number, part, changes)
    _save_placements(db, given, replaces=bool(holder and holder[0] == number and owner.is_pulled))
    return True


def take_over(db: Store, session: str, changes: credit.Changes) -> None:
    """Make a session this store's own, because its transcript is being read."""
    holder = owners.owner_of(db, session)
    if not holder or holder[0] == THIS_STORE:
        return
    if holder[1].is_pulled:
        _drop_pulled(db, session, changes)
    db.execute("UPDATE session SET owner = ? WHERE id = ?", (THIS_STORE, session))
    db.execute("UPDATE placement SET reason = 'remote' WHERE session = ? AND reason = 'told'", (session,))


def withdraw(db: Store, number: int, sessions: list[str], changes: credit.Changes) -> None:
    """Delete what one store gave of these sessions. Others that offer them are then asked again."""
    values = {"sessions": listed(sessions), "owner": number}
    chosen = among(":sessions")
    theirs = f"FROM record WHERE session {chosen} AND source = -:owner"
    has_text = (
        "text IS NOT NULL OR EXISTS (SELECT 1 FROM touch WHERE record = record.id AND diff IS NOT NULL)"
    )
    if db.execute(f"SELECT 1 {theirs} AND ({has_text}) LIMIT 1", values).fetchone():
        scrub.mark_withdrawn(db)
    twins = f"SELECT DISTINCT o.session FROM (SELECT at, key {theirs} AND shared) r CROSS JOIN record o"
    changes.reopened |= {*sessions, *(other for (other,) in db.execute(f"{twins} ON {credit.SAME}", values))}
    with scrub.overwriting(db):
        db.execute(f"DELETE {theirs}", values)
        next_owner = "(SELECT -max(source) FROM record WHERE session = session.id)"
        held = f"id {chosen} AND owner = :owner"
        db.execute(f"DELETE FROM session WHERE {held} AND {next_owner} IS NULL", values)
        db.execute(
            f"UPDATE session SET owner = {next_owner}, title = NULL, custom_title = NULL WHERE {held}", values
        )
        unused = "NOT EXISTS (SELECT 1 FROM record WHERE session = placement.session AND source < 0)"
        db.execute(f"DELETE FROM placement WHERE session {chosen} AND reason = 'told' AND {unused}", values)
    db.execute(f"UPDATE pulled SET version = 0 WHERE session {chosen} AND owner != :owner", values)
    index_new_records(db)
    changes.mark = min(changes.mark, last_id(db, "record"))


def _drop_pulled(db: Store, session: str, changes: credit.Changes) -> None:
    """What was pulled is a masked part of what now arrives whole."""
    for (number,) in db.execute("SELECT owner FROM pulled WHERE session = ?", (session,)).fetchall():
        withdraw(db, number, [session], changes)
    db.execute("UPDATE pulled SET version = 0 WHERE session = ?", (session,))


def _may_add_to(db: Store, owner: StoreOwner, given: ForeignSession) -> bool:
    """Nobody can put records or subagents into another person's session."""
    holders = (owners.owner_of(db, session) for session in (given.id, given.facts.parent) if session)
    return all(holder[1].is_one_person_with(owner) for holder in holders if holder)


def _save_facts(
    db: Store, number: int, given: ForeignSession, changes: credit.Changes, replaces: bool
) -> None:
    stored = facts.load(db, given.id)
    after = given.facts if replaces or not stored else facts.combined(stored, given.facts)
    if after != stored:
        facts.save(db, given.id, given.agent, after, number)
    if stored and after.bears_on_credit(stored):
        changes.unsettled.add(given.id)


def _drop_what_others_gave(db: Store, session: str, number: int, part: SessionRows) -> None:
    """Of another store's records, only a call that has not ended can still get its result. A key that is
    taken by another kind of record is dropped too, whoever gave that.
    """
    sql = f"""SELECT key, iif(kind IN ('call', 'usage'), kind, 'message'), source = ?, status = 'pending'
        FROM record WHERE session = ? AND key {among("?")}"""
    keys = listed(row.key for rows in (part.messages, part.calls, part.usage) for row in rows)
    held = {key: _Held(*rest) for key, *rest in db.execute(sql, (-number, session, keys))}

    def is_free(row: RecordRow | Result, kind: str) -> bool:
        if not (known := held.get(row.key)):
            return True
        ends_it = known.is_pending and isinstance(row, Result) and bool(row.touches)
        return known.kind == kind and (known.is_theirs or ends_it)

    part.messages = [row for row in part.messages if is_free(row, "message")]
    part.calls = [row for row in part.calls if is_free(row, "call")]
    part.usage = [row for row in part.usage if is_free(row, "usage")]


def _save_placements(db: Store, given: ForeignSession, replaces: bool) -> None:
    """What was found out or said here about a folder stands."""
    stored = repositories.placements_of(db, [given.id])
    if replaces and (
        stale := [one for one in stored if one.reason == "told" and one not in given.placements]
    ):
        db.executemany("DELETE FROM placement WHERE session = ? AND folder = ?", [one[:2] for one in stale])
        stored = repositories.placements_of(db, [given.id])
    settled = {one.folder for one in stored if one.reason != "unknown"}
    if new := [one for one in given.placements if one.folder not in settled and one not in stored]:
        repositories.place(db, new)
