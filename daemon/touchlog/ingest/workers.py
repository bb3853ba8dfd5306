"""Processes that read a backlog, so that the daemon stays quick and small. They end with the backlog."""

import gc
import os
import pickle
import signal
import socket
import sys
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection

from touchlog.ingest.catalog import Catalog
from touchlog.ingest.reading import Job, read
from touchlog.store.writing.batch import Batch

STRETCH = 4 * 2**20
"""How much of a backlog goes into one transaction. Live sessions wait for no more than that."""
_MAX_SOURCES = 300  # in one transaction, however small they are
_AHEAD = 4  # stretches that are read while the writer waits for the disk


class Worker:
    """Takes a list of jobs, and answers with lists of batches until the last job's last batch."""

    def __init__(self, catalog: Catalog) -> None:
        self.jobs: list[Job] = []
        """Those that it has not finished, in order."""
        # Sent whole: the files that it was loaded from may have been edited since.
        settings = pickle.dumps(catalog)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._pid = _start(theirs.fileno())
            self.connection = Connection(ours.detach())
        with suppress(OSError):  # if it is dead already, `receive` says so
            self.connection.send_bytes(settings)

    def assign(self, jobs: list[Job]) -> None:
        self.jobs = jobs
        with suppress(OSError):
            self.connection.send(jobs)

    def receive(self) -> list[Batch] | None:
        """Return None if the process has died."""
        try:
            batches: list[Batch] = self.connection.recv()
        except (EOFError, OSError):
            return None
        self.jobs = self.jobs[sum(batch.last for batch in batches) :]
        return batches

    def stop(self) -> None:
        """It holds nothing that could be lost: what it has not delivered is read again."""
        self.connection.close()
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _start(connection: int) -> int:
    """Start a process that has the connection as its standard input, and return its id.

    A fork saves the worker all its imports. It is safe only without other threads, and never on macOS.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        # -P: the folder that touchlog was started in must not be searched for modules.
        command = [sys.executable, "-P", "-m", __name__]
        streams = [(os.POSIX_SPAWN_DUP2, connection, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        return os.posix_spawn(sys.executable, command, os.environ, file_actions=streams)
    if pid := os.fork():
        return pid
    try:
        os.dup2(connection, 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.closerange(3, 1024)  # such as the writer's lock
        _main()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _main() -> None:
    # A terminal sends these to the whole group; the daemon decides what they mean.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.nice(5)
    gc.freeze()
    gc.set_threshold(50_000)
    # Once glibc has freed a block this large, it keeps a stretch's memory for the next one.
    bytes(2 * STRETCH)
    with suppress(EOFError, ConnectionError):  # the daemon is gone
        _serve(Connection(0))


def _serve(connection: Connection) -> None:
    catalog = connection.recv()
    sender = ThreadPoolExecutor(1)
    unsent: deque[Future[None]] = deque()

    def send(batches: list[Batch]) -> None:
        unsent.append(sender.submit(connection.send_bytes, pickle.dumps(batches, pickle.HIGHEST_PROTOCOL)))
        while unsent and (len(unsent) > _AHEAD or unsent[0].done()):
            unsent.popleft().result()

    while True:
        batches: list[Batch] = []
        consumed = 0
        for job in connection.recv():
            for batch in read(job, catalog, STRETCH):
                batches.append(batch)
                consumed += batch.consumed
                if not batch.last or consumed >= STRETCH or len(batches) >= _MAX_SOURCES:
                    send(batches)
                    batches, consumed = [], 0
        if batches:
            send(batches)


if __name__ == "__main__":
    _main()
