"""Processes that read a backlog, so that the daemon stays quick and small. They end with the backlog."""

import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection

from touchlog.ingest.catalog import Catalog
from touchlog.ingest.reading import Job, read
from touchlog.store.batch import Batch

STRETCH = 4 * 2**20
"""How much of a backlog goes into one transaction. Live sessions wait for no more than that."""
_MAX_SOURCES = 300  # in one transaction, however small they are
# Otherwise glibc gives a stretch's memory back to the system, and the next one faults it in page by page.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(4 * STRETCH), "MALLOC_MMAP_THRESHOLD_": str(2 * STRETCH)}


class Worker:
    """Takes a list of jobs, and answers with lists of batches until the last job's last batch."""

    def __init__(self, catalog: Catalog) -> None:
        # Sent whole: the files that it was loaded from may have been edited since.
        settings = pickle.dumps(catalog)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # -P: the folder that touchlog was started in must not be searched for modules.
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self._process = subprocess.Popen(
                command,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=_KEEP_MEMORY | os.environ,
            )
            self.connection = Connection(ours.detach())
        self.jobs: list[Job] = []
        """Those that it has not finished, in order."""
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
        self._process.kill()
        self._process.wait()


def _serve(connection: Connection) -> None:
    catalog = connection.recv()
    gc.freeze()
    gc.set_threshold(50_000)
    # The next stretch is read while the last one waits for the writer, which may be waiting for the disk.
    sender = ThreadPoolExecutor(1)
    sent = sender.submit(lambda: None)

    def send(batches: list[Batch]) -> None:
        nonlocal sent
        message = pickle.dumps(batches, pickle.HIGHEST_PROTOCOL)
        sent.result()
        sent = sender.submit(connection.send_bytes, message)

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
    # A terminal sends these to the whole group; the daemon decides what they mean.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.nice(5)
    with suppress(EOFError, ConnectionError):  # the daemon is gone
        _serve(Connection(int(sys.argv[1])))
