"""Upgrade the store before a command writes to it, and show how far that has got."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count

import click

from touchlog import locations
from touchlog.cli.output import note
from touchlog.errors import StoreError
from touchlog.service.locks import Lock
from touchlog.store.connection import FORMAT, Progress, older_format, open_for_writing
from touchlog.text import short_path

_TRIES_BEFORE_ASKING_WHO = 5  # whoever has just taken the lock has signed it by then


def upgrade_if_older() -> None:
    store = locations.store_file()
    if not older_format(store):
        return
    with closing(Lock("writer")) as lock:
        for tries in count():
            if lock.acquire():
                break
            if not older_format(store):
                return
            if tries >= _TRIES_BEFORE_ASKING_WHO and lock.signature() == "daemon":
                raise _old_daemon()
            if tries == _TRIES_BEFORE_ASKING_WHO:
                note("Waiting for another command that writes to the store…")
            time.sleep(0.1)
        lock.sign("upgrade")
        if version := older_format(store):
            from touchlog.store.upgrade import backup_file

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
            click.echo(f"{start}{step}… {shown[1]}%", nl=False, err=True)
        elif step != last[0]:
            note(f"{step}…")

    try:
        yield show
    finally:
        if on_terminal and shown[0]:
            click.echo(err=True)


def _old_daemon() -> StoreError:
    """It is not stopped from here, because nothing might start it again."""
    with closing(Lock("daemon")) as lock:
        pid = lock.signature()
    return StoreError(
        f"a daemon of an older release (pid {pid}) is still running, and keeps the store in its old format",
        f"restart it with `touchlog service install`, or stop it with `kill {pid}` and run this again",
    )
