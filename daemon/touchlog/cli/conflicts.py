"""`touchlog conflicts`."""

import click

from touchlog.cli import options
from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option, list_options
from touchlog.cli.output import Column, paint, print_json, print_table
from touchlog.model import Filters
from touchlog.queries import conflicts as queries
from touchlog.queries.inputs import absolute
from touchlog.store.connection import reading
from touchlog.text.describe import describe_loss, describe_notice
from touchlog.text.plain import SHORT_ID, counted, local_time, safe, short_path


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

    Where one destroyed the other's, it gives the command that restores them. Another machine's work
    on the same file is only a notice. PATHS narrow it to files or folders.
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
        columns = [Column("PATH", "bold", 1, cut_left=True), Column("WHEN", "dim"), Column("AGENT", "blue")]
        print_table(
            [*columns, Column("SESSION", "yellow"), Column("CHANGE"), Column("TITLE", None, 2)],
            [
                (short_path(conflict.path), local_time(s.at), s.agent, s.id[:SHORT_ID], s.op, s.title)
                for conflict in found
                for s in conflict.sessions
            ],
        )
        for conflict in found:
            for loss in conflict.losses:
                click.echo(paint(safe(f"{short_path(conflict.path)}: {describe_loss(loss)}."), "red"))
    for notice in remote:
        click.echo(paint(safe(describe_notice(notice)), "cyan"))
