"""A request to bring the store up to date, and what it still waits for."""

from concurrent.futures import Future

from touchlog.ingest.catalog import SourceFile
from touchlog.ingest.problems import Problem
from touchlog.ingest.sources import Source, SourceTable, State
from touchlog.ingest.totals import ScanResult, Start, Totals


class Scan:
    """Waits for the sources that had changed when it was asked for, and not for what changes later."""

    def __init__(self, imports: list[SourceFile] | None) -> None:
        """Without `imports`, it is a scan of all the agents' folders."""
        self.imports = imports
        self.start = Start()
        self.result: Future[ScanResult] = Future()
        self.result.set_running_or_notify_cancel()  # a client that leaves does not call it off
        self._paths = None if imports is None else {file.path for file in imports}
        self._reads_due: dict[str, int] | None = None

    def reopen(self) -> None:
        """It is not complete before `wait_for` has been called again."""
        self._reads_due = None

    def wait_for(self, sources: SourceTable) -> None:
        """A read that is under way may miss the latest lines, so the one after it is waited for too."""
        self._reads_due = {
            source.path: 2 if source.state is State.READING else 1
            for source in sources.unread()
            if self._paths is None or source.path in self._paths
        }

    def has_read(self, source: Source) -> None:
        if self._reads_due and self._reads_due.pop(source.path, 0) > 1 and source.job:
            self._reads_due[source.path] = 1

    def is_complete(self) -> bool:
        return self._reads_due == {}

    def finish(self, totals: Totals, problems: list[Problem]) -> None:
        relevant = [problem for problem in problems if self._paths is None or problem.subject in self._paths]
        self.result.set_result(ScanResult(totals, relevant))
