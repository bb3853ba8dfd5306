"""One daemon and one writer per store. The kernel frees the locks however their holder ends."""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import closing

from touchlog.errors import NoDaemonError, TouchlogError
from touchlog.model import Json
from touchlog.service import client
from touchlog.settings import locations


class Lock:
    def __init__(self, name: str) -> None:
        locations.make_folder(locations.run_folder())
        path = locations.run_folder() / f"{name}.lock"
        try:
            self._descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
        except OSError as error:
            raise TouchlogError(f"cannot open {path}: {error.strerror}", "check its permissions") from None

    def acquire(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def wait(self, waiting: Callable[[], None]) -> None:
        """Take it as soon as it is free. `waiting` is called if that is not at once."""
        if not self.acquire():
            waiting()
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def acquire_unless(self, holder: str) -> bool:
        """Wait for it, but give up on a holder who has signed it with that word."""
        while not self.acquire():
            time.sleep(0.1)  # whoever has just taken it has signed it by then
            if self.signature() == holder:
                return self.acquire()
        return True

    def sign(self, text: str) -> None:
        """Leave a word for whoever finds the lock taken."""
        try:
            os.ftruncate(self._descriptor, 0)
            os.pwrite(self._descriptor, text.encode(), 0)
        except OSError:
            return  # a full disk must not keep the daemon from starting

    def signature(self) -> str:
        return os.pread(self._descriptor, 200, 0).decode(errors="replace")

    def close(self) -> None:
        os.close(self._descriptor)


def through_the_writer(
    method: str, parameters: Json, here: Callable[[], Json], waiting: Callable[[], None]
) -> Json:
    """Have the daemon do something that writes, or, if none runs, do it here under the writer's lock."""
    with closing(Lock("writer")) as lock:
        tries = 0
        while not lock.acquire():
            try:
                return client.request(method, timeout=None, **parameters)
            except NoDaemonError:  # another command holds the lock, or the daemon is just starting
                tries += 1
                if tries > 100 and lock.signature() == "daemon":
                    where = locations.socket_file()
                    raise TouchlogError(
                        f"a daemon holds the store but does not listen at {where}", "use its TOUCHLOG_SOCKET"
                    ) from None
                if tries == 10:
                    waiting()
                time.sleep(0.1)
        lock.sign(method)
        return here()
