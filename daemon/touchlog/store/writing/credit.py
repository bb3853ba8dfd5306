"""Decide which session is credited with a record that several hold, and hide the other copies.

The outcome is a function of the stored rows alone, so the order of reading cannot change it. Among the
records that are the same, all but one have `is_copy` set. A new copy is compared only with that one, the
holder, so a fork costs the same however many others there are.
"""

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from touchlog.store import order
from touchlog.store.connection import Store
from touchlog.store.sql import among, listed
from touchlog.store.writing import facts
from touchlog.store.writing.summary import summarize

SAME = "o.shared AND o.at IS r.at AND o.key = r.key"
"""A record `o` that is the same as the record `r`."""
# Not EXISTS, which recent releases of SQLite turn into a join that visits every copy.
_HAS_TWIN = f"r.shared AND (SELECT 1 FROM record o WHERE {SAME} AND o.id != r.id LIMIT 1)"

_AMONG = among(":sessions")
_HIDDEN = "is_copy OR rank < :rank OR coalesce(at <= :copied_until AND seq <= :copied_seq, 0)"
_NEVER = 10**15 - 1


class Changes(Struct):
    """What a transaction did, as far as it bears on credit."""

    mark: int
    """The new records are those with a higher id."""
    grown: set[str] = set()
    """The sessions that got records."""
    unsettled: set[str] = set()
    """Those that got facts which bear on their older records."""
    reopened: set[str] = set()
    """Those that held some of the same records as a session that has been erased or has changed them."""
    turns_from: dict[str, int] = {}
    """For a session that only grew, the seq before which its turns have stayed as they were."""


class _Claim(NamedTuple):
    """A session's claim to a record. The lowest wins."""

    precedence: str
    record: int
    session: str
    is_copy: int


def settle(db: Store, changes: Changes) -> list[str]:
    """Bring up to date all that follows from the changes. Return the sessions that have become visible."""
    sessions = changes.grown | changes.unsettled | changes.reopened
    rivals = _rivals(db, changes.mark) | changes.reopened
    reranked = {s for s in sessions | rivals if _update_precedence(db, s, has_rival=s in rivals)}
    recredited = _award(db, changes, reranked) if rivals or reranked else set()
    unsettled = changes.unsettled | changes.reopened | recredited
    for session in sessions | unsettled:
        _hide(db, session, 0 if session in unsettled else changes.mark)
        changed_from = (
            order.FIRST_SEQ if session in unsettled else changes.turns_from.get(session, order.FIRST_SEQ)
        )
        order.number_turns(db, session, changed_from)
    if unsettled:
        _name_origins(db, unsettled)
    return [session for session in sorted(sessions | unsettled) if summarize(db, session)]


def holders_of_keys(db: Store, moved: list[tuple[int | None, int]]) -> set[str]:
    """The sessions that hold a shared record, given as its time and key."""
    sql = "SELECT session FROM record WHERE shared AND at IS ? AND key = ?"
    return {session for place in moved for (session,) in db.execute(sql, place)}


def _rivals(db: Store, mark: int) -> set[str]:
    """The sessions whose new records others hold too, and the holders of those records."""
    sql = f"""SELECT DISTINCT r.session,
            (SELECT o.session FROM record o WHERE {SAME} AND o.is_copy = 0 AND o.id <= :mark)
        FROM record r NOT INDEXED WHERE r.id > :mark AND {_HAS_TWIN}"""
    return {session for pair in db.execute(sql, {"mark": mark}) for session in pair if session}


def _update_precedence(db: Store, session: str, has_rival: bool) -> bool:
    """Return whether the session's precedence changed. One that never had a rival needs none.

    A subagent yields to a main session, a marked fork to its origin, and a background copy to an unmarked
    one. Then a session that ends inside another is the original, and last of all the id decides. Before
    all that, a session that was pulled yields to one that was not, so that no teammate can hide a record.
    """
    ends = f"""SELECT iif({_HAS_TWIN}, coalesce(r.at, 0), NULL) FROM record r
        WHERE r.session = :id AND r.kind NOT IN ('command', 'notice')
        ORDER BY r.seq DESC, r.kind, r.key LIMIT 1"""
    precedence = f"""printf('%s%d %015d %d %015d %s',
        (SELECT iif(is_pulled, 'pulled ', '') FROM owner WHERE id = session.owner),
        parent IS NOT NULL, copied_until, may_be_copy, coalesce(({ends}), {_NEVER}), id)"""
    sql = f"""UPDATE session SET precedence = {precedence}
        WHERE id = :id AND (:has_rival OR precedence != '') AND precedence != {precedence}"""
    return db.execute(sql, {"id": session, "has_rival": has_rival}).rowcount > 0


def _award(db: Store, changes: Changes, reranked: set[str]) -> set[str]:
    """Find the holder of each record that is in dispute. Return the sessions that won or lost one."""
    claims: dict[tuple[int | None, int], set[_Claim]] = defaultdict(set)

    def collect(claimants: str, sessions: set[str]) -> None:
        sql = f"""SELECT o.at, o.key, (SELECT precedence FROM session WHERE id = o.session),
            o.id, o.session, o.is_copy FROM {claimants}"""
        for at, key, *claim in db.execute(sql, {"mark": changes.mark, "sessions": listed(sessions)}):
            claims[at, key].add(_Claim(*claim))

    def holders_of(records: str) -> str:
        return f"(SELECT DISTINCT at, key FROM {records}) r CROSS JOIN record o ON {SAME}"

    # A new record counts as a holder until it has lost.
    new = f"record r NOT INDEXED WHERE r.id > :mark AND {_HAS_TWIN}"
    collect(f"{holders_of(new)} AND o.is_copy = 0", set())
    # Where a session's precedence has changed, its copies may now win, and what it holds is open to all.
    copies = f"record WHERE session {_AMONG} AND is_copy"
    collect(f"record o WHERE session {_AMONG} AND is_copy", reranked)
    collect(f"{holders_of(copies)} AND o.is_copy = 0", reranked)
    held = f"record r WHERE session {_AMONG} AND id <= :mark AND NOT is_copy AND {_HAS_TWIN}"
    collect(holders_of(held), reranked)
    collect(holders_of(f"record WHERE session {_AMONG} AND shared"), changes.reopened)

    overturned = []
    for contenders in claims.values():
        winner = min(contenders)
        overturned += [claim for claim in contenders if bool(claim.is_copy) == (claim is winner)]
    db.executemany("UPDATE record SET is_copy = NOT is_copy WHERE id = ?", [(c.record,) for c in overturned])
    return {claim.session for claim in overturned}


def _hide(db: Store, session: str, mark: int) -> None:
    """Hide what another session is credited with, what is marked as copied, and what has a lower rank."""
    known = facts.load(db, session)
    if not known or (mark and not known.copied_until and not known.rank):
        return
    # New records are found by their ids, so that an append costs the same however long the session is.
    which = "id > :mark AND +session = :id" if mark else "session = :id"
    sql = f"UPDATE record SET hidden = NOT hidden WHERE {which} AND hidden != ({_HIDDEN})"
    db.execute(sql, asdict(known) | {"id": session, "mark": mark})


def _name_origins(db: Store, sessions: set[str]) -> None:
    """A session is a copy of the one that is credited with the last of its copies."""
    origin = f"""SELECT (SELECT o.session FROM record o WHERE {SAME} AND o.is_copy = 0) FROM record r
        WHERE r.session = session.id AND r.is_copy ORDER BY r.seq DESC, r.key LIMIT 1"""
    db.execute(
        f"""UPDATE session SET copy_of = iif(parent IS NULL, ({origin}), NULL)
        WHERE id {_AMONG} OR copy_of {_AMONG}""",
        {"sessions": listed(sessions)},
    )
