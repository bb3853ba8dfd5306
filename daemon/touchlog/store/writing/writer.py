"""The one writer. Writing a batch a second time changes nothing."""

import sqlite3
from collections.abc import Sequence

from msgspec import Struct

from touchlog.store.connection import Store, index_new_records, last_id, transaction
from touchlog.store.erasing.erase import erase_records
from touchlog.store.exchange import foreign
from touchlog.store.reading.selection import with_subagents
from touchlog.store.reading.touches import count_touches_after
from touchlog.store.writing import credit, facts, gate, records, sources
from touchlog.store.writing.batch import Batch, SessionRows, clean
from touchlog.store.writing.policy import Policy
from touchlog.store.writing.rows import Result

# Without an adapter, `sqlite3` searches in vain for one each time that it binds None. This one gives None.
sqlite3.register_adapter(type(None), dict[None, None]().get)


class Additions(Struct):
    """What a transaction added."""

    new_sessions: list[str] = []
    touches_after: int = 0
    """The new touches are those with a higher id."""
    new_touches: int = 0
    ended_calls: list[tuple[str, int]] = []
    """The session and key of each call that got a result."""


class Writer:
    def __init__(self, db: Store, policy: Policy) -> None:
        self.db = db
        self.cursors = sources.Cursors(db)
        self.apply(policy)

    def apply(self, policy: Policy) -> None:
        self.policy = policy
        # What is stored before its session is known to be excluded must leave nothing in freed pages.
        self.db.execute(f"PRAGMA secure_delete = {int(policy.withholds)}")

    def write(self, batches: Sequence[Batch]) -> Additions:
        """Commit the batches' rows together with their cursors. A crash leaves both or neither.

        The batches are used up: their rows are merged in place.
        """
        db = self.db
        with transaction(db):
            added = Additions(touches_after=last_id(db, "touch"))
            changes = credit.Changes(mark=last_id(db, "record"))
            withheld = [self._write(batch, changes, added) for batch in batches]
            added.new_sessions = credit.settle(db, changes)
            added.new_touches = count_touches_after(self.db, added.touches_after)
        for batch, is_withheld in zip(batches, withheld, strict=True):
            self.cursors.committed(batch, is_withheld)
        return added

    def _write(self, batch: Batch, changes: credit.Changes, added: Additions) -> bool:
        """Return whether the cursor was withheld."""
        db = self.db
        source = sources.source_id(db, batch)
        verdicts = set()
        for session, part in batch.sessions.items():
            verdict = gate.drop_forgotten(db, session, part)
            if verdict != "refused" and part.has_records():
                foreign.take_over(db, session, changes)
            if verdict != "refused" and not self._write_facts(session, batch, part, changes):
                verdict = "refused"
            verdicts.add(verdict)
            if verdict != "refused" and part.has_records():
                records.write_records(db, session, source, part, changes)
                ended = {report.key: 0 for report in part.calls if type(report) is Result and report.weight}
                added.ended_calls += [(session, key) for key in ended]
                if batch.is_transcript:
                    db.execute("INSERT OR IGNORE INTO session_source VALUES (?, ?)", (session, source))
        if "refused" not in verdicts:
            trees = [tuple(map(clean, tree)) for tree in batch.trees if not self.policy.excludes(tree.root)]
            db.executemany(
                "INSERT OR REPLACE INTO tree (root, real, repo, git_dir) VALUES (?, ?, ?, ?)", trees
            )
        if verdicts - {"untouched"}:
            sources.restrict(db, source)
        return sources.save(db, source, batch, self.policy)

    def _write_facts(self, session: str, batch: Batch, part: SessionRows, changes: credit.Changes) -> bool:
        """Return False if the session is excluded."""
        db = self.db
        stored = facts.load(db, session)
        before = stored or facts.Facts(part.agent_session_id)
        after = facts.merged(before, part, batch)
        if excluded := gate.is_excluded(db, self.policy, after):
            after.title, after.custom_title, after.branch = before.title, before.custom_title, before.branch
        if after != stored:
            facts.save(db, session, batch.agent, after)
        if stored and after.bears_on_credit(stored):
            changes.unsettled.add(session)
        if excluded and before.cwd is None:  # some of it may have been stored before its folder was known
            changes.reopened |= erase_records(db, with_subagents(db, [session]))
            index_new_records(db)
            changes.mark = min(changes.mark, last_id(db, "record"))
        return not excluded
