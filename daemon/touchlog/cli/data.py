"""`touchlog forget` and `touchlog backup`."""

import re
import shlex
import sys
from contextlib import closing
from pathlib import Path

import click

from touchlog import locations
from touchlog.cli import options
from touchlog.cli.lists import print_sessions
from touchlog.cli.options import json_option
from touchlog.cli.output import note, print_json
from touchlog.errors import InputError, NotFoundError, TouchlogError
from touchlog.model import Json
from touchlog.model import as_json as to_json
from touchlog.queries.inputs import filters_of, moment
from touchlog.queries.sessions import find_session
from touchlog.queries.worktree import saved_copies
from touchlog.service.locks import through_the_writer
from touchlog.store.backup import back_up
from touchlog.store.connection import explained, open_for_writing, reading
from touchlog.store.forgettable import Criteria, choose_to_forget
from touchlog.store.owners import this_store
from touchlog.store.selection import sessions_named
from touchlog.text import byte_size, counted, iso_time, local_time, storable

_NO_MATCH = "No session matches; `touchlog sessions` lists them."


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
    confirms = sys.stdin.isatty() and sys.stderr.isatty() and not yes and not dry_run
    try:
        with reading() as db:
            named = session and find_session(db, session).id
    except NotFoundError:
        from touchlog.cli.sync import forget_on_server

        with reading() as db:
            is_ambiguous = bool(sessions_named(db, storable(session or "").strip(), 1))
        if (
            is_ambiguous
            or repo
            or before is not None
            or not forget_on_server(session or "", dry_run, confirms)
        ):
            raise
        if as_json:
            print_json([])
        return
    with reading() as db:
        criteria = Criteria(named, filters_of(db, repo=repo).repo, before)
        chosen = choose_to_forget(db, criteria)
        has_pushed, copies = bool(this_store(db).version), saved_copies(db, chosen.ids)
    what = _described(len(chosen.sessions), chosen.touches, before)
    if chosen.sessions and not as_json and (dry_run or confirms):
        print_sessions(chosen.sessions)
    if dry_run:
        if as_json:
            print_json(to_json(chosen.sessions))
        note(f"Would forget {what}." if chosen.sessions else _NO_MATCH)
        return
    if chosen.sessions and confirms:
        click.confirm(f"Forget {what} for good?", abort=True, err=True)
    asked = {"session": criteria.session, "project": criteria.project, "before": before}
    answer = through_the_writer(
        "forget", asked, lambda: _forget_here(criteria), lambda: note("Waiting for a scan…")
    )
    if as_json:
        print_json(answer["sessions"])
    what = _described(len(answer["sessions"]), answer["touches"], before)
    note(f"Forgot {what}." if answer["sessions"] else _NO_MATCH)
    for file in answer["removed_backups"]:
        note(f"Removed {file}, a backup from the upgrade, which held the same text.")
    for folder in copies:
        note(f"Their lines may remain in files that `undo` saved. To remove all: rm -r {shlex.quote(folder)}")
    if has_pushed:
        note("What you had shared leaves the team's server with the next sync; a daemon syncs at once.")
    if delay := answer["delay"]:
        raise TouchlogError(delay["cause"], delay["remedy"])


def _described(sessions: int, touches: int, before: int | None) -> str:
    age = "" if before is None else f" from before {local_time(iso_time(before))}"
    return f"{counted(sessions, 'session')} with {counted(touches, 'touch')}{age}"


def _forget_here(criteria: Criteria) -> Json:
    from touchlog.store.forget import forget

    store = locations.store_file()
    with explained(store), closing(open_for_writing(store)) as db:
        return forget(db, criteria).json_fields()


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Copy the store to FILE, consistently even while the daemon writes, and check the copy.

    To restore it, stop the daemon, remove the store with its -wal and -shm files, and put FILE in its
    place.
    """
    back_up(locations.store_file(), file.absolute(), force)
    note(f"Wrote {file} ({byte_size(file.stat().st_size)}).")
