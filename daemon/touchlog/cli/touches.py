"""`touchlog who`, `files` and `tail`."""

import click

from touchlog.cli import lists
from touchlog.cli.options import json_option, list_options, temporary_option, work_argument
from touchlog.model import Filters


@click.command()
@click.argument("path", type=click.Path(), metavar="PATH[:LINE]")
@list_options()
@json_option
def who(path: str, filters: Filters, as_json: bool) -> None:
    """List the changes to a file or folder, newest first, with the session and prompt behind each.

    It follows symlinks, renames and the repository's other work trees and clones. With a line, it lists
    the change that wrote that line.
    """
    lists.who(path, filters, as_json)


@click.command()
@work_argument
@click.option("--subagents", is_flag=True, help="Include what its subagents changed.")
@temporary_option
@list_options(limit=None)
@json_option
def files(session: str, subagents: bool, filters: Filters, as_json: bool) -> None:
    """List the files that a session or a turn changed, in order, with the prompt behind each change."""
    lists.files(session, subagents, filters, as_json)


@click.command()
@temporary_option
@list_options(limit=0)
@json_option
def tail(filters: Filters, as_json: bool) -> None:
    """Follow changes, conflicts, destroyed work and acts as they happen; with --json, one object per line.

    --limit or --since first shows earlier changes.
    """
    from touchlog.cli.tail import follow

    follow(filters, as_json)
