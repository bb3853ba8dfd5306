"""What is wrong right now. Each problem is told once when it begins, and once when it is over."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from touchlog.errors import TouchlogError
from touchlog.model import Json

Area = Literal["source", "folder", "store", "watcher", "adapter", "erasure", "job", "access"]

_MAX_TOLD = 40  # per area, because one cause can fail thousands of sources


class Problem(NamedTuple):
    area: Area
    subject: str
    cause: str
    remedy: str | None = None
    agent: str | None = None

    @property
    def reason(self) -> str:
        return str(TouchlogError(self.cause, self.remedy))

    @classmethod
    def of(cls, area: Area, subject: str, error: BaseException) -> "Problem":
        """Of an error that nobody expected only the type is kept: its message may quote a transcript."""
        if isinstance(error, TouchlogError):
            return cls(area, subject, error.cause, error.remedy)
        if isinstance(error, OSError):
            return cls(area, subject, str(error))
        return cls(area, subject, f"an unexpected {type(error).__name__}", "please report this")

    def json_fields(self) -> Json:
        return self._asdict() | {"reason": self.reason}

    @classmethod
    def from_json(cls, fields: Json) -> "Problem":
        return cls._make(fields[name] for name in cls._fields)


class Problems:
    def __init__(self, tell: Callable[[Problem, bool], None]) -> None:
        """`tell` gets a problem and whether it is over."""
        self._tell = tell
        self._current: dict[tuple[Area, str], Problem] = {}
        self._told: dict[Area, set[str]] = {}

    def report(self, problem: Problem) -> None:
        is_new = (problem.area, problem.subject) not in self._current
        self._current[problem.area, problem.subject] = problem
        if is_new and len(told := self._told.setdefault(problem.area, set())) < _MAX_TOLD:
            told.add(problem.subject)
            self._tell(problem, False)

    def clear(self, area: Area, subject: str, quietly: bool = False) -> None:
        if (problem := self._current.pop((area, subject), None)) and subject in self._told[area]:
            self._told[area].remove(subject)
            if not quietly:
                self._tell(problem, True)

    def current(self) -> list[Problem]:
        """Any thread may ask."""
        return list(self._current.copy().values())

    def subjects(self, area: Area) -> set[str]:
        return {problem.subject for problem in self.current() if problem.area == area}
