"""Place new sessions' folders in their repositories, in a thread of its own: asking git can take a while."""

import threading

from touchlog.repos.placing import place_all, place_new
from touchlog.service.complaints import Complaints
from touchlog.service.housekeeping import give_back_memory
from touchlog.store.connection import reading

_PAUSE = 0.25  # seconds in which further changes may arrive, to be placed in one go


class Placer:
    def __init__(self) -> None:
        self._woken, self._closed = threading.Event(), threading.Event()
        self._everything = False
        self._complaints = Complaints()
        self._thread = threading.Thread(target=self._work, name="placer", daemon=True)
        self._thread.start()

    def wake(self, everything: bool = False) -> None:
        """With `everything`, the known work trees are also searched for evidence on folders that are gone."""
        self._everything |= everything
        self._woken.set()

    def close(self) -> None:
        self._closed.set()
        self._woken.set()
        self._thread.join(1)

    def _work(self) -> None:
        while self._woken.wait() and not self._closed.wait(_PAUSE):
            self._woken.clear()
            place, self._everything = place_all if self._everything else place_new, False
            # After a failure, the next change or the next query tries again.
            with self._complaints.about("folders not placed"), reading() as db:
                place(db)
            if place is place_all:
                give_back_memory()
