"""Upgrade the store for the first command that needs it, and show how far that has got."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from touchlog.cli.output import note
from touchlog.errors import StoreError
from touchlog.service.locks import Lock
from touchlog.settings import locations
from touchlog.store.connection import FORMAT, Progress, older_format
from touchlog.store.opening import open_for_writing
from touchlog.text.plain import short_path

_TIME_TO_STOP = 100  # seconds; systemd kills a daemon that has not stopped after 90


def upgrade_if_older() -> None:
    """Return once the store has today's format, whichever process has converted it."""
    store = locations.store_file()
    if not older_format(store):
        return
    from touchlog.store.upgrade import backup_file, require_convertible

    require_convertible(store)
    # The first lock lets only one command deal with an older daemon.
    with closing(Lock("upgrade")) as turn, closing(Lock("writer")) as writer:
        turn.wait(lambda: note("Waiting for another command to upgrade the store…"))
        if _take_from_older_daemon(store, writer) and (version := older_format(store)):
            writer.sign("upgrade")
            with steps_shown() as progress:
                open_for_writing(store, progress).close()
            backup = short_path(str(backup_file(store, version)))
            note(f"The store now has format {FORMAT}. The old one is kept as {backup}.")


@contextmanager
def steps_shown() -> Iterator[Progress]:
    """A line for each step, which on a terminal also tells how much of it is done."""
    on_terminal, shown = sys.stderr.isatty(), ("", 0)

    def show(step: str, done: float) -> None:
        nonlocal shown
        last, shown = shown, (step, int(done * 100))
        if on_terminal and shown != last:
            start = "\n" if last[0] not in ("", step) else "\r"
            print(f"{start}{step}… {shown[1]}%", end="", file=sys.stderr, flush=True)
        elif step != last[0]:
            note(f"{step}…")

    try:
        yield show
    finally:
        if on_terminal and shown[0]:
            print(file=sys.stderr)


def _take_from_older_daemon(store: Path, writer: Lock) -> bool:
    """Take the writer's lock. Return False if somebody else has upgraded the store meanwhile."""
    give_up_at, is_told = None, False
    while older_format(store):
        if writer.acquire():
            return True
        time.sleep(0.1)  # whoever has just taken the lock has signed it by then
        if writer.acquire():
            return True
        # A daemon of this release signs so only once it has upgraded the store.
        if writer.signature() == "daemon" and older_format(store):
            if give_up_at is None:
                _restart_service(store)
                give_up_at = time.monotonic() + _TIME_TO_STOP
            elif time.monotonic() > give_up_at:
                raise _in_the_way(_daemons_pid())
        elif not is_told:
            note("Waiting for another process that writes to the store…")
            is_told = True
    return False


def _restart_service(store: Path) -> None:
    """Any other daemon is left running, because nothing might start it again."""
    from touchlog.service.install import manager
    from touchlog.store.upgrade import require_room

    service, pid = manager(), _daemons_pid()
    if not service.would_replace(pid):
        raise _in_the_way(pid)
    require_room(store)
    note("Restarting the service, whose daemon is of an older release…")
    service.restart()


def _daemons_pid() -> str:
    with closing(Lock("daemon")) as lock:
        return lock.signature()


def _in_the_way(pid: str) -> StoreError:
    return StoreError(
        f"a daemon of an older release (pid {pid}) is still running, and keeps the store in its old format",
        f"stop it with `kill {pid}` and run this again; if it is the service, run `touchlog service install`",
    )
