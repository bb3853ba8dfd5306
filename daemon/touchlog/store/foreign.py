"""Write sessions that another store recorded, and take them out again.

A session is stored once, however many stores hold it. It belongs to this store if that has read its
transcript, failing that to an import, and failing that to the first store from which it was pulled. Other
stores add only the records that it lacks. Each record names the store that gave it: see `sql.OWN`.
"""

from msgspec import Struct
from msgspec.structs import replace

from touchlog.store import credit, facts, gate, owners, records, repositories, scrub
from touchlog.store.batch import TITLES, Fact, SessionRows
from touchlog.store.connection import Store, index_new_records, last_id
from touchlog.store.owners import THIS_STORE, Owner
from touchlog.store.policy import Policy
from touchlog.store.repositories import Placement
from touchlog.store.rows import Result
from touchlog.store.sql import among, listed


class ForeignSession(Struct):
    """All of a session, or some of its records."""

    id: str
    agent: str
    facts: facts.Facts
    rows: SessionRows
    placements: list[Placement]


def write(db: Store, policy: Policy, owner: Owner, given: ForeignSession, changes: credit.Changes) -> bool:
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
        scrub.mark_due(db)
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
    db.execute(f"UPDATE pulled SET version = 0 WHERE session {chosen} AND owner != :owner", values)
    index_new_records(db)
    changes.mark = min(changes.mark, last_id(db, "record"))


def _drop_pulled(db: Store, session: str, changes: credit.Changes) -> None:
    """What was pulled is a masked part of what now arrives whole."""
    for (number,) in db.execute("SELECT owner FROM pulled WHERE session = ?", (session,)).fetchall():
        withdraw(db, number, [session], changes)
    db.execute("UPDATE pulled SET version = 0 WHERE session = ?", (session,))


def _may_add_to(db: Store, owner: Owner, given: ForeignSession) -> bool:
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
    """Only a call that is known not to have ended can still get its result."""
    sql = f"SELECT key, status FROM record WHERE session = ? AND key {among('?')} AND source != ?"
    keys = listed(row.key for rows in (part.messages, part.calls, part.usage) for row in rows)
    held: dict[int, str | None] = dict(db.execute(sql, (session, keys, -number)))
    part.messages = [row for row in part.messages if row.key not in held]
    part.usage = [row for row in part.usage if row.key not in held]
    part.calls = [
        row
        for row in part.calls
        if row.key not in held or (isinstance(row, Result) and row.touches and held[row.key] == "pending")
    ]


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
