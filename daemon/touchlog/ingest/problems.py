"""What is wrong right now. Each problem is told once when it begins, and once when it is over."""

from collections.abc import Callable
from typing import Literal, NamedTuple

Area = Literal["source", "folder", "store", "watcher", "adapter", "erasure"]


class Problem(NamedTuple):
    area: Area
    subject: str
    reason: str
    agent: str | None = None


class Problems:
    def __init__(self, tell: Callable[[Problem, bool], None]) -> None:
        """`tell` gets a problem and whether it is over."""
        self._tell = tell
        self._current: dict[tuple[Area, str], Problem] = {}

    def report(self, area: Area, subject: str, reason: str, agent: str | None = None) -> None:
        problem = Problem(area, subject, reason, agent)
        if self._current.get((area, subject)) != problem:
            self._current[area, subject] = problem
            self._tell(problem, False)

    def clear(self, area: Area, subject: str, quietly: bool = False) -> None:
        if (problem := self._current.pop((area, subject), None)) and not quietly:
            self._tell(problem, True)

    def current(self) -> list[Problem]:
        """Any thread may ask."""
        return list(self._current.copy().values())

    def subjects(self, area: Area) -> set[str]:
        return {problem.subject for problem in self.current() if problem.area == area}
