"""Read what may be shared of a session, masked. One that was read lately is read only where it changed."""

import copy
from typing import NamedTuple

from touchlog.repos.ignored import Ignored
from touchlog.store.connection import Store
from touchlog.store.exchange import outgoing
from touchlog.store.exchange.outgoing import Mark, Selection
from touchlog.store.reading.masker import StoreMasker
from touchlog.store.writing import facts, gate
from touchlog.team import sharing
from touchlog.team.listing import Place
from touchlog.team.local import Local
from touchlog.team.places import Places
from touchlog.team.wire import Head, Record
from touchlog_adapters.bounded import keep_recent

_REMEMBERED_FAMILIES = 16


class Bookmark(NamedTuple):
    """From where a session's next reading can go on, so that an append costs the same at any length."""

    mark: Mark
    covered_seq: int
    """The listed folders' stays reached this far."""
    layout: object
    """All else that decides which records go, and how they are masked."""


class Reading(NamedTuple):
    head: Head
    records: list[Record]
    keys: list[int] | None
    """If only the records with these were read."""
    bookmark: Bookmark | None
    """None if git failed, so that it must be read again."""


class Reader:
    def __init__(self, local: Local) -> None:
        self._share, self._policy = local.settings.share, local.policy
        self._secret_files = StoreMasker()
        """Each session gets a copy, so that its masks do not depend on which others were read."""
        self._maskers: dict[str, StoreMasker] = {}
        """A session's subagents know the same secrets, and share its masker."""

    def read(
        self, db: Store, session: str, folders: list[Place], ignored: Ignored, last: Bookmark | None
    ) -> Reading | None:
        """None if nothing of it may go."""
        if not (known := facts.load(db, session)) or gate.is_excluded(db, self._policy, known):
            return None
        masker = self._masker(db, known.parent or session, session)
        layout = (known.cwd, [place.layout() for place in folders], masker.learnt())
        last = last if last and last.layout == layout else None
        keys = outgoing.changed_since(db, session, last.mark, last.covered_seq) if last else None
        places = Places(db, session, known.cwd, folders, self._policy)
        if not (shared := sharing.shareable(db, Selection(session, keys), places, self._share, self._policy)):
            return None
        sharing.withhold(db, shared, session, ignored)
        sharing.mask(shared, masker)
        mark = outgoing.mark_of(db, session, last.mark if last and keys is not None else None)
        covered_seq = min(place.spans[-1].last_seq for place in folders if place.spans)
        bookmark = None if session in ignored.unanswered else Bookmark(mark, covered_seq, layout)
        return Reading(*shared, keys, bookmark)

    def _masker(self, db: Store, family: str, session: str) -> StoreMasker:
        """At `paths`, the only text is the branch's name."""
        if self._share == "paths":
            return self._secret_files
        if not (masker := self._maskers.get(family)):
            self._secret_files.study(db, [])
            masker = copy.deepcopy(self._secret_files)
        keep_recent(self._maskers, family, masker, _REMEMBERED_FAMILIES)
        masker.study(db, [session])
        return masker
