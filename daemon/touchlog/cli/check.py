"""`touchlog check`."""

import click

from touchlog.cli import options
from touchlog.cli.advice import scan_advice
from touchlog.cli.options import json_option
from touchlog.cli.output import Column, note, print_json, print_table
from touchlog.queries import check as queries
from touchlog.queries.inputs import absolute, here
from touchlog.store.opening import reading
from touchlog.text.describe import describe_lines, describe_prompt, turn_name
from touchlog.text.plain import ago, short_path

_FOUND = 4


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(), metavar="PATH...")
@click.option(
    "--as",
    "asker",
    metavar="SESSION",
    shell_complete=options.complete_session,
    help="Leave out the work of this session, its subagents and its forks.",
)
@click.option(
    "--window",
    type=click.IntRange(1, 10**7),
    metavar="MINUTES",
    help="How lately a session must have been active. Default: conflicts.window_minutes in config.yaml.",
)
@json_option
def check(paths: tuple[str, ...], asker: str | None, window: int | None, as_json: bool) -> int:
    """Say whether a live session has uncommitted work in these files or folders. If so, it exits with 4."""
    options.catch_up()
    with reading() as db:
        claims = queries.check(db, [absolute(path) for path in paths], asker, window)
        if not claims:
            who = "No other live session" if asker else "No live session"
            note(f"{who} has uncommitted work there. {scan_advice(db)}".strip())
    if as_json:
        print_json(claims)
    elif claims:
        columns = [Column("PATH", "bold", 1, cut_left=True), Column("LINES"), Column("WHEN", "dim")]
        print_table(
            [*columns, Column("AGENT", "blue"), Column("SESSION", "yellow"), Column("PROMPT", None, 2)],
            [
                (
                    *(short_path(file.path, here()), describe_lines(owner), ago(owner.at)),
                    *(owner.session.agent, turn_name(owner.session.id, owner.prompt)),
                    describe_prompt(owner.prompt),
                )
                for _, file, owner in claims
            ],
        )
    return _FOUND if claims else 0
