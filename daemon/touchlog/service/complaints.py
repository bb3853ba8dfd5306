"""Work that goes on beside the recording, and must never stop it."""

from collections.abc import Iterator
from contextlib import contextmanager

from touchlog.errors import TouchlogError
from touchlog.service.logs import log
from touchlog_adapters.bounded import keep_recent

_MAX_REMEMBERED = 5000


class Complaints:
    """Each reason for a failure is logged once."""

    def __init__(self) -> None:
        self._reasons: dict[str, None] = {}

    @contextmanager
    def about(self, event: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.add(event, reason_of(error))

    def add(self, event: str, reason: str) -> None:
        if reason not in self._reasons:
            keep_recent(self._reasons, reason, None, _MAX_REMEMBERED)
            log.warning(event, reason=reason)


def reason_of(error: Exception) -> str:
    """An unforeseen error is only named, because its message may quote a transcript."""
    return str(error) if isinstance(error, TouchlogError | OSError) else type(error).__name__
