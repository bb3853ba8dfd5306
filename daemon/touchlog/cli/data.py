"""`touchlog forget` and `touchlog backup`."""

import re
import shlex
import sys
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import click

from touchlog.cli import options
from touchlog.cli.lists import print_sessions
from touchlog.cli.options import json_option
from touchlog.cli.output import note, print_json
from touchlog.errors import InputError, NotFoundError, TouchlogError
from touchlog.launch.start import remove_prompts
from touchlog.model import Json
from touchlog.model import as_json as to_json
from touchlog.queries.inputs import filters_of, moment
from touchlog.queries.sessions import find_session
from touchlog.queries.worktree import saved_copies
from touchlog.service.locks import through_the_writer
from touchlog.settings import locations
from touchlog.store.backup import back_up
from touchlog.store.connection import explained
from touchlog.store.erasing.forgettable import Chosen, Criteria, choose_to_forget
from touchlog.store.erasing.quotes import count_quotes, find_quotes
from touchlog.store.opening import open_for_writing, reading
from touchlog.store.owners import this_store
from touchlog.store.reading.selection import sessions_named
from touchlog.text.plain import SHORT_ID, byte_size, counted, iso_time, local_time, short_path, storable

_NO_MATCH = "No session matches; `touchlog sessions` lists them."
_MOST_NAMED = 5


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
@click.option("--quotes", is_flag=True, help="Clear other sessions' calls that hold lines of forgotten ones.")
@click.option("--dry-run", is_flag=True, help="List what would be removed.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even at a terminal.")
@json_option
def forget(
    session: str | None,
    repo: str | None,
    before: int | None,
    quotes: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Remove sessions from the store for good. No rescan brings them back; transcripts stay as they are.

    Given several conditions, it removes the sessions that meet all of them. --quotes also works alone,
    after the sessions have been forgotten.
    """
    has_conditions = bool(session or repo or before is not None)
    if not has_conditions and not quotes:
        raise click.UsageError("name a SESSION, or give --repo or --before")
    confirms = sys.stdin.isatty() and sys.stderr.isatty() and not yes and not dry_run
    try:
        with reading() as db:
            named = find_session(db, session).id if session else None
    except NotFoundError:
        if repo or before is not None or not _forget_unknown(session or "", dry_run, confirms):
            raise
        if as_json:
            print_json([])
        return
    with reading() as db:
        criteria = Criteria(named, filters_of(db, repo=repo).repo, before)
        chosen = choose_to_forget(db, criteria) if has_conditions else Chosen([], [], 0)
        has_pushed, copies = bool(this_store(db).version), saved_copies(db, chosen.ids)
        found = find_quotes(db, chosen.ids) if dry_run or (confirms and quotes) else []
        to_clear = count_quotes(db, found) if quotes else 0
    what = _described(len(chosen.sessions), chosen.touches, before, to_clear)
    if chosen.sessions and not as_json and (dry_run or confirms):
        print_sessions(chosen.sessions)
    nothing = _NO_MATCH if has_conditions else "No call is known to hold lines of a forgotten session."
    if dry_run:
        if as_json:
            print_json(to_json(chosen.sessions))
        note(f"Would forget {what}." if what else nothing)
        if found and not quotes:
            _tell_of_quotes({one.session for one in found}, {one.path for one in found}, "add --quotes")
        return
    if what and confirms:
        click.confirm(f"Forget {what} for good?", abort=True, err=True)
    asked = {"session": criteria.session, "project": criteria.project, "before": before, "quotes": quotes}
    answer = through_the_writer(
        "forget", asked, lambda: _forget_here(criteria, quotes), lambda: note("Waiting for a scan…")
    )
    if answer["sessions"]:
        remove_prompts()
    if as_json:
        print_json(answer["sessions"])
    what = _described(len(answer["sessions"]), answer["touches"], before, answer["cleared_quotes"])
    note(f"Forgot {what}." if what else nothing)
    if answer["quoted_by"] and not quotes:
        _tell_of_quotes(answer["quoted_by"], answer["quoted_files"], "run `touchlog forget --quotes`")
    for file in answer["removed_backups"]:
        note(f"Removed {file}, a backup from the upgrade, which held the same text.")
    for folder in copies:
        note(f"Their lines may remain in files that `undo` saved. To remove all: rm -r {shlex.quote(folder)}")
    if has_pushed:
        note("What you had shared leaves the team's server with the next sync; a daemon syncs at once.")
    if delay := answer["delay"]:
        raise TouchlogError(delay["cause"], delay["remedy"])


def _forget_unknown(name: str, dry_run: bool, confirms: bool) -> bool:
    """The team's server may hold a session that this store no longer has. Return whether it does."""
    from touchlog.cli.sync import forget_on_server

    with reading() as db:
        is_ambiguous = bool(sessions_named(db, storable(name).strip(), 1))
    return not is_ambiguous and forget_on_server(name, dry_run, confirms)


def _tell_of_quotes(sessions: Collection[str], paths: Collection[str], how: str) -> None:
    others = f"{counted(len(sessions), 'other session')}: {_some([one[:SHORT_ID] for one in sessions])}"
    files = _some([short_path(path) for path in paths])
    note(f"Their lines remain in what is stored of {files} for {others}.")
    note(f"To remove the text of those calls, {how}. `blame`, `stage` and `undo` then lack it.")


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(sorted(names)[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _described(sessions: int, touches: int, before: int | None, quotes: int) -> str:
    age = "" if before is None else f" from before {local_time(iso_time(before))}"
    parts = [f"{counted(sessions, 'session')} with {counted(touches, 'touch')}{age}"] if sessions else []
    if quotes:
        parts.append(f"the text of {counted(quotes, 'call')} in other sessions")
    return ", and ".join(parts)


def _forget_here(criteria: Criteria, quotes: bool) -> Json:
    from touchlog.store.erasing.forget import forget

    store = locations.store_file()
    with explained(store), closing(open_for_writing(store)) as db:
        return forget(db, criteria, quotes).json_fields()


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
    note("It holds transcripts and the journal's versions of your files, unmasked. Keep it to yourself.")
