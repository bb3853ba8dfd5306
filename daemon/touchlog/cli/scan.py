"""`touchlog scan`."""

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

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
from touchlog.settings import locations
from touchlog.store.opening import reading
from touchlog.text.plain import byte_size, counted, short_path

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

    def here() -> Json:
        from touchlog.ingest.once import scan_once

        # The bar's thread starts only now, so that the workers could be forked.
        def watch(engine: "Engine") -> None:
            bar.show(lambda: engine.progress().unread.bytes.total())

        gc.freeze()  # a scan makes many short-lived objects, and each collection would visit all the code
        return dict(to_json(scan_once(locations.store_file(), files, watch)))

    with closing(_ProgressBar()) as bar:
        if locations.socket_file().exists():
            bar.show(_daemons_backlog)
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


def _daemons_backlog() -> int:
    return sum(agent.backlog_bytes for agent in Status.from_json(client.request("status")).agents)


class _ProgressBar:
    """It is drawn only on a terminal, and only once the scan has taken a moment."""

    def __init__(self) -> None:
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)

    def show(self, bytes_left: Callable[[], int]) -> None:
        self._bytes_left = bytes_left
        if sys.stderr.isatty() and not self._thread.ident:
            self._thread.start()

    def close(self) -> None:
        self._done.set()
        if self._thread.ident:
            self._thread.join()

    def _draw(self) -> None:
        if self._done.wait(0.3):
            return
        from rich import progress
        from rich.console import Console

        columns = ("Reading", progress.BarColumn(), progress.DownloadColumn(), progress.TimeElapsedColumn())
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task, total = bar.add_task("", total=None), 0
            while not self._done.wait(0.1):
                with suppress(TouchlogError):
                    left = self._bytes_left()
                    total = max(total, left)
                    bar.update(task, total=total or None, completed=total - left)
