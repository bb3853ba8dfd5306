"""How much was read. Quick commands import this, so it imports nothing that reads."""

from typing import NamedTuple

from touchlog.ingest.problems import Problem
from touchlog.model import Json


class Totals(NamedTuple):
    sources: int = 0
    bytes: int = 0
    sessions: int = 0
    touches: int = 0
    skipped: int = 0
    seconds: float = 0

    def plus(self, other: "Totals") -> "Totals":
        return Totals._make(mine + theirs for mine, theirs in zip(self, other, strict=True))

    def since(self, before: "Totals") -> "Totals":
        return Totals._make(round(now - then, 2) for now, then in zip(self, before, strict=True))


class Start(NamedTuple):
    """How things stood when a reading began.

    What is new is counted from the store when it ends. A sum over its transactions would also have the
    copies that were read before their originals, and so depend on the order of reading.
    """

    totals: Totals = Totals()
    last_touch: int = 0


class ScanResult(NamedTuple):
    totals: Totals
    problems: list[Problem]

    def json_fields(self) -> Json:
        return self.totals._asdict() | {"problems": self.problems}

    @classmethod
    def from_json(cls, fields: Json) -> "ScanResult":
        totals = Totals._make(fields[name] for name in Totals._fields)
        return cls(totals, [Problem.from_json(problem) for problem in fields["problems"]])
