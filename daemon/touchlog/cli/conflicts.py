"""`touchlog conflicts`."""

import click

from touchlog.cli import options
from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option, list_options
from touchlog.cli.output import Column, paint, print_json, print_table
from touchlog.model import Conflict, Filters, Party
from touchlog.queries import conflicts as queries
from touchlog.queries.inputs import absolute
from touchlog.store.opening import reading
from touchlog.text.describe import describe_loss, describe_meeting, describe_notice
from touchlog.text.plain import SHORT_ID, counted, local_time, safe, short_path

_COLUMNS = [
    Column("PATH", "bold", 1, cut_left=True),
    Column("WHERE", if_filled=True),
    Column("WHEN", "dim"),
    Column("AGENT", "blue"),
    Column("SESSION", "yellow"),
    Column("CHANGE"),
    Column("TITLE", None, 2),
]


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option(
    "--window",
    type=click.IntRange(1, 10**7),
    metavar="MINUTES",
    help="How lately a session must have been active. Default: conflicts.window_minutes in config.yaml.",
)
@click.option("--notices", is_flag=True, help="List only other machines' work on the same files.")
@list_options()
@json_option
def conflicts(
    paths: tuple[str, ...], window: int | None, notices: bool, filters: Filters, as_json: bool
) -> None:
    """List files in which two recently active sessions have uncommitted changes.

    Those whose lines overlap come first. Two work trees with changes that will not merge, committed or
    not, are a coming conflict. Where one session destroyed another's work, it gives the command that
    restores it. Another machine's work on the same file is only a notice. PATHS narrow it to files or
    folders.
    """
    window = queries.window_minutes(window)
    named = [absolute(path) for path in paths]
    with reading() as db:
        found = [] if notices else options.shown(queries.conflicts(db, filters, named, window))
        remote = options.shown(queries.notices(db, filters, named, window)) if notices or not as_json else []
        if not found and not (notices and remote):
            advice = (
                f"Sessions count for {counted(window, 'minute')} after their last activity; see `--window`."
            )
            explain_empty(db, filters, "No notices" if notices else "No conflicts", advice)
    if as_json:
        print_json(remote if notices else found)
        return
    if found:
        print_table(_COLUMNS, [_row(conflict, party) for conflict in found for party in conflict.sessions])
        for conflict in (conflict for conflict in found if conflict.is_coming):
            first, second = dict.fromkeys(short_path(party.path) for party in conflict.sessions)
            click.echo(paint(safe(f"Coming conflict: {first} will not merge with {second}."), "yellow"))
        for conflict in found:
            for loss in conflict.losses:
                click.echo(paint(safe(f"{short_path(conflict.path)}: {describe_loss(loss)}."), "red"))
    for notice in remote:
        click.echo(paint(safe(describe_notice(notice)), "cyan"))


def _row(conflict: Conflict, party: Party) -> tuple[str | None, ...]:
    where = short_path(party.path), describe_meeting(conflict, party)
    return *where, local_time(party.at), party.agent, party.id[:SHORT_ID], party.op, party.title
