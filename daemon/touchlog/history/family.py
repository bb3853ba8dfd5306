"""Who continues whose work."""

import functools
from collections.abc import Callable

from touchlog.store.connection import Store
from touchlog.store.reading.changes import Change
from touchlog.store.reading.sessions import origins_of


class Family:
    """A subagent or a fork is no rival of the sessions that it descends from, and a fork is none of its
    origin's subagents. Siblings are rivals.
    """

    def __init__(self, db: Store) -> None:
        self._origins = functools.cache(functools.partial(origins_of, db))
        self._forked_from = functools.cache(lambda session: self._chain(session, lambda up, fork: fork))
        self.lineage = functools.cache(lambda session: self._chain(session, lambda up, fork: up or fork))
        """The sessions that one descends from, as a subagent, as a fork or after a hand-off."""
        self.parents = functools.cache(lambda session: self._chain(session, lambda up, fork: up))
        """A session has none unless it is a subagent."""

    def are_rivals(self, one: str, other: str) -> bool:
        return not (one == other or self._owns(one, other) or self._owns(other, one))

    def rivals(self, changes: list[Change]) -> list[Change]:
        """The changes of each session that has a rival among the others."""
        sessions = {change.session_id for change in changes}
        rivals = {one for one in sessions if any(self.are_rivals(one, other) for other in sessions)}
        return [change for change in changes if change.session_id in rivals]

    def _owns(self, one: str, other: str) -> bool:
        return one in self.lineage(other) or not self._forked_from(one).isdisjoint(self.parents(other))

    def _chain(self, session: str, step: Callable[[str | None, str | None], str | None]) -> set[str]:
        chain: set[str] = set()
        while (origin := step(*self._origins(session))) and origin not in chain:
            chain.add(session := origin)
        return chain
