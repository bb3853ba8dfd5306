"""`touchlog conflicts`."""

import click

from touchlog.cli import options
from touchlog.cli.options import json_option, list_options
from touchlog.cli.output import Column, paint, print_json, print_table
from touchlog.describe import describe_loss
from touchlog.model import Filters
from touchlog.queries import conflicts as queries
from touchlog.queries.inputs import absolute
from touchlog.store.connection import reading
from touchlog.text import SHORT_ID, counted, local_time, safe, short_path


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option(
    "--window",
    type=click.IntRange(1, 10**7),
    metavar="MINUTES",
    help="How lately a session must have been active. Default: conflicts.window_minutes in config.yaml.",
)
@list_options()
@json_option
def conflicts(paths: tuple[str, ...], window: int | None, filters: Filters, as_json: bool) -> None:
    """List files in which two recently active sessions have uncommitted changes.

    Where one destroyed the other's, it gives the command that restores them.
    PATHS narrow it to files or folders.
    """
    window = queries.window_minutes(window)
    with reading() as db:
        found = options.shown(queries.conflicts(db, filters, [absolute(path) for path in paths], window))
        if not found:
            advice = (
                f"Sessions count for {counted(window, 'minute')} after their last activity; see `--window`."
            )
            options.explain_empty(db, filters, "No conflicts", advice)
    if as_json:
        print_json(found)
    elif found:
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
