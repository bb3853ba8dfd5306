"""What the engine tells the outside as it happens."""

from typing import NamedTuple

from touchlog.ingest.problems import Problem
from touchlog.ingest.totals import Totals
from touchlog.store.writing.batch import Batch
from touchlog.store.writing.writer import Additions


class Transaction(NamedTuple):
    """One transaction of the engine."""

    batches: list[Batch]
    added: Additions
    live_since: int | None
    """Its records from this time on are live work, and the others history. It is 0 if all are live,
    None if none is, and otherwise in milliseconds since the epoch."""


class Listener:
    """Its methods are called in the engine's thread."""

    def committed(self, commit: Transaction) -> None:
        pass

    def caught_up(self, totals: Totals) -> None:
        pass

    def problem(self, problem: Problem, is_over: bool) -> None:
        pass

    def roots_changed(self, roots: list[str]) -> None:
        """These are now the agents' folders. Only an engine that follows them says so."""
