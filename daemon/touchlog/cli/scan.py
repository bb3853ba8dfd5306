"""`touchlog scan`."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from touchlog import locations
from touchlog.cli.output import note, print_json
from touchlog.cli.upgrade import upgrade_if_older
from touchlog.errors import TouchlogError
from touchlog.ingest.totals import ScanResult
from touchlog.model import Json
from touchlog.model import as_json as to_json
from touchlog.queries.repositories import recognize
from touchlog.service import client
from touchlog.service.locks import through_the_writer
from touchlog.service.messages import Status
from touchlog.store.connection import reading
from touchlog.text import byte_size, counted, short_path

if TYPE_CHECKING:
    from touchlog.ingest.engine import Engine

_LISTED_PROBLEMS = 10


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def scan(paths: tuple[str, ...], as_json: bool) -> int:
    """Read what is new in the agents' transcripts, through the daemon if one runs.

    A PATH imports a transcript, or a folder of them, from anywhere; its agent is told from its content.
    """
    upgrade_if_older()
    files = [os.path.realpath(path) for path in paths]
    engines: list[Engine] = []

    def here() -> Json:
        from touchlog.ingest.once import scan_once

        gc.freeze()  # a scan makes many short-lived objects, and each collection would visit all the code
        return dict(to_json(scan_once(locations.store_file(), files, engines.append)))

    def bytes_left() -> int:
        if engines:
            return engines[0].progress().unread.bytes.total()
        return sum(agent.backlog_bytes for agent in Status.from_json(client.request("status")).agents)

    with _progress_bar(bytes_left):
        answer = through_the_writer("scan", {"paths": files}, here, lambda: note("Waiting for another scan…"))
    result = ScanResult.from_json(answer)
    with reading() as db, suppress(FileNotFoundError):  # so that the SQL views know this clone too
        recognize(db, os.getcwd())
    if as_json:
        print_json(answer)
    else:
        _report(result)
    return 1 if paths and result.problems else 0


def _report(result: ScanResult) -> None:
    totals, problems = result
    if totals.bytes or totals.sessions or totals.touches:
        note(
            f"Read {counted(totals.sources, 'source')} ({byte_size(totals.bytes)})"
            f" in {totals.seconds:.1f} s: {counted(totals.sessions, 'new session')},"
            f" {counted(totals.touches, 'new touch')}."
        )
    else:
        note("Nothing new. If you expected sessions, `touchlog doctor` shows where touchlog looks.")
    if totals.skipped:
        note(f"Skipped {counted(totals.skipped, 'line')} that could not be read; see `touchlog doctor`.")
    for problem in problems[:_LISTED_PROBLEMS]:
        where = "" if problem.area == "adapter" else f"{short_path(problem.subject)}: "
        verb = "could not read " if problem.area in ("source", "folder") else ""
        note(f"Warning: {verb}{where}{problem.reason}")
    if len(problems) > _LISTED_PROBLEMS:
        note(f"… and {len(problems) - _LISTED_PROBLEMS} more; see `touchlog doctor`.")


@contextmanager
def _progress_bar(bytes_left: Callable[[], int]) -> Iterator[None]:
    """On a terminal, and only once the scan has taken a moment."""
    done = threading.Event()

    def draw() -> None:
        if done.wait(0.3):
            return
        from rich import progress
        from rich.console import Console

        columns = ("Reading", progress.BarColumn(), progress.DownloadColumn(), progress.TimeElapsedColumn())
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task, total = bar.add_task("", total=None), 0
            while not done.wait(0.1):
                with suppress(TouchlogError):
                    left = bytes_left()
                    total = max(total, left)
                    bar.update(task, total=total or None, completed=total - left)

    thread = threading.Thread(target=draw, daemon=True)
    if sys.stderr.isatty():
        thread.start()
    try:
        yield
    finally:
        done.set()
        if thread.ident:
            thread.join()
