"""How other threads hand work to the engine's, and wake it."""

import select
import socket
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection


class Mailbox:
    def __init__(self) -> None:
        self._tasks: deque[Callable[[], None]] = deque()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)

    def put(self, task: Callable[[], None]) -> None:
        self._tasks.append(task)
        self.ring()

    def ring(self) -> None:
        with suppress(OSError):  # full, so it is ringing already; or closed
            self._ringer.send(b"\0")

    def run_tasks(self) -> None:
        while self._tasks:
            self._tasks.popleft()()

    def wait(self, timeout: float, connections: Iterable[Connection] = ()) -> list[Connection]:
        """Sleep until the bell rings, the time is up or connections have data, and return those."""
        readers: list[socket.socket | Connection] = [self._bell, *connections]
        ready = select.select(readers, [], [], max(timeout, 0))[0]
        if self._bell in ready:
            self._bell.recv(4096)
        return [one for one in ready if isinstance(one, Connection)]

    def close(self) -> None:
        self._bell.close()
        self._ringer.close()
