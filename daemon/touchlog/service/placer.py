"""Place new sessions' folders in their repositories, in a thread of its own: asking git can take a while."""

import signal
import subprocess
import sys
import threading
import time

from touchlog.errors import TouchlogError
from touchlog.repos.placing import place_all, place_new
from touchlog.service import access
from touchlog.service.complaints import Complaints, reason_of
from touchlog.store.opening import reading

_PAUSE = 0.25  # seconds in which further changes may arrive, to be placed in one go
_ACCESS_EVERY = 60  # seconds
_WORTH_A_PROCESS = 30  # sessions


class Placer:
    def __init__(self) -> None:
        self._woken, self._closed = threading.Event(), threading.Event()
        self._backlog: int | None = None
        """How many sessions of history have been read since the last round, if any history has."""
        self._process: subprocess.Popen[str] | None = None
        self._complaints = Complaints()
        self._thread = threading.Thread(target=self._work, name="placer", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def caught_up(self, sessions: int) -> None:
        """After history, the known work trees are also searched for evidence on folders that are gone."""
        self._backlog = (self._backlog or 0) + sessions
        self.wake()

    def close(self) -> None:
        self._closed.set()
        self._woken.set()
        if self._process:
            self._process.kill()
        self._thread.join(1)

    def _work(self) -> None:
        next_check = 0.0
        while self._woken.wait() and not self._closed.wait(_PAUSE):
            self._woken.clear()
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + _ACCESS_EVERY
                with self._complaints.about("access not checked"), reading() as db:
                    access.check_projects(db)
            backlog, self._backlog = self._backlog, None
            # After a failure, the next change or the next query tries again.
            with self._complaints.about("folders not placed"):
                if backlog and backlog >= _WORTH_A_PROCESS:
                    self._place_in_a_process()
                else:
                    with reading() as db:
                        (place_new if backlog is None else place_all)(db)

    def _place_in_a_process(self) -> None:
        """The evidence on many sessions takes megabytes, which Python would not give back to the system."""
        process = self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
        )
        reason = process.communicate()[0].strip()
        if process.returncode and not self._closed.is_set():
            raise TouchlogError(reason or f"its process ended with {process.returncode}")


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with reading() as store:
            place_all(store)
    except Exception as error:
        print(reason_of(error))
        sys.exit(1)
