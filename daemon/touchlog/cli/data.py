"""`touchlog forget` and `touchlog backup`."""

import re
import sys
from contextlib import closing
from pathlib import Path

import click

from touchlog import locations
from touchlog.cli import options
from touchlog.cli.options import json_option
from touchlog.cli.output import note, print_json
from touchlog.cli.sessions import print_sessions
from touchlog.errors import InputError, TouchlogError
from touchlog.model import as_json as to_json
from touchlog.queries.inputs import filters_of, moment
from touchlog.queries.sessions import find_session
from touchlog.service.locks import through_the_writer
from touchlog.store.backup import back_up
from touchlog.store.connection import Row, explained, open_for_writing, reading
from touchlog.store.forgettable import choose_to_forget
from touchlog.text import byte_size, counted, iso_time, local_time


def _age(_ctx: click.Context, _param: click.Parameter, value: str | None) -> int | None:
    if value and re.fullmatch(r"[\d. ]+m( ago)?", value.strip().lower()):
        raise InputError(f"{value!r} could be minutes or months", "write `min` or `mo`")
    return None if value is None else moment(value, "--before")


@click.command()
@click.argument("session", required=False, shell_complete=options.complete_session)
@click.option(
    "--repo", "--project", metavar="FOLDER", help="The sessions of a project: its folder or its name."
)
@click.option(
    "--before",
    "--older-than",
    metavar="TIME",
    callback=_age,
    help="The sessions last active before: 90d, or 2026-03-02.",
)
@click.option("--dry-run", is_flag=True, help="List what would be removed.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even at a terminal.")
@json_option
def forget(
    session: str | None, repo: str | None, before: int | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove sessions from the store for good. No rescan brings them back; transcripts stay as they are.

    Given several conditions, it removes the sessions that meet all of them.
    """
    if not session and not repo and before is None:
        raise click.UsageError("name a SESSION, or give --repo or --before")
    with reading() as db:
        project, session = filters_of(db, repo=repo).repo, session and find_session(db, session).id
        chosen = choose_to_forget(db, session, project, before)
    result = to_json(chosen)
    what = f"{counted(len(result['sessions']), 'session')} with {counted(result['touches'], 'touch')}"
    if before is not None:
        what += f" from before {local_time(iso_time(before))}"
    asks = sys.stdin.isatty() and sys.stderr.isatty() and not yes and not dry_run
    if result["sessions"] and not as_json and (dry_run or asks):
        print_sessions(chosen.sessions)
    if result["sessions"] and asks:
        click.confirm(f"Forget {what} for good?", abort=True, err=True)
    if not dry_run:
        asked = {"session": session, "project": project, "before": before}
        result = through_the_writer(
            "forget",
            asked,
            lambda: _forget_here(session, project, before),
            lambda: note("Waiting for a scan…"),
        )
    if as_json:
        print_json(result["sessions"])
    if not result["sessions"]:
        note("No session matches; `touchlog sessions` lists them.")
    else:
        note(f"Would forget {what}." if dry_run else f"Forgot {what}.")
    if not dry_run and not result["erased"]:
        raise TouchlogError(
            "a program that is reading the store keeps the old text in its files",
            "close it, and the daemon or the next `touchlog scan` erases the text",
        )


def _forget_here(session: str | None, project: str | None, before: int | None) -> Row:
    from touchlog.store.forget import forget

    store = locations.store_file()
    with explained(store), closing(open_for_writing(store)) as db:
        return forget(db, session, project, before)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Copy the store to FILE, consistently even while the daemon writes.

    To restore it, stop the daemon, remove the store with its -wal and -shm files, and put FILE in its
    place.
    """
    back_up(locations.store_file(), file.absolute(), force)
    note(f"Wrote {file} ({byte_size(file.stat().st_size)}).")
