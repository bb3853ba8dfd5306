"""`touchlog who`, `files` and `tail`."""

import click

from touchlog.cli import lists
from touchlog.cli.options import json_option, list_options, temporary_option, work_argument
from touchlog.cli.output import ORIGIN, note, paint, print_json
from touchlog.errors import TouchlogError
from touchlog.model import Conflict, Destroyed, Filters, Json, Touch
from touchlog.queries.inputs import here
from touchlog.queries.paging import DEFAULT_LIMIT
from touchlog.queries.touches import latest_changes
from touchlog.store.connection import reading
from touchlog.store.reading.selection import sessions_matching
from touchlog.store.reading.touches import last_touch_id, touches_after
from touchlog.text.describe import (
    describe_conflict,
    describe_destroyed,
    describe_lines,
    describe_op,
    describe_origin,
    describe_path,
)
from touchlog.text.plain import SHORT_ID, counted, local_time, safe

_OP_COLOURS = {"create": "green", "delete": "red", "rename": "magenta"}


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
    """Follow changes and conflicts as the daemon records them; with --json, one object per line.

    --limit or --since first shows earlier changes.
    """
    from touchlog.service import client

    with reading() as db:
        last = last_touch_id(db)
        earlier = latest_changes(db, filters).items[::-1] if filters.limit or filters.since else []
    is_following = False
    for event in client.subscribe():
        if event["event"] == "subscribed" and is_following:
            note("This command fell behind. The changes follow; `touchlog conflicts` lists any conflicts.")
        elif event["event"] == "subscribed":
            is_following = True
            note("Following changes; Ctrl-C stops.")
            _print_events(earlier, as_json)
        elif event["event"] == "conflict":
            _print_conflict(Conflict.from_json(event), filters, as_json)
        elif event["event"] == "destroyed":
            _print_destroyed(event, as_json)
        # Events only wake it. Read from the store, touches are filtered as in any list, and none is missed.
        if event["event"] in ("subscribed", "caught_up", "pulled") or (
            event["event"] == "touch" and event["id"] > last
        ):
            with reading() as db:
                touches = touches_after(db, last, filters._replace(limit=None))
                last = last_touch_id(db)
            if event["event"] in ("caught_up", "pulled") and len(touches) > DEFAULT_LIMIT:
                note(f"Caught up on {counted(len(touches), 'earlier change')}.")
            else:
                _print_events(touches, as_json)
    raise TouchlogError("the daemon stopped", "start it again with `touchlog run`")


def _print_events(touches: list[Touch], as_json: bool) -> None:
    for touch in touches:
        if as_json:
            print_json({"event": "touch"} | touch.json_fields(), compact=True)
            continue
        parts = (
            paint(local_time(touch.at, seconds=True), "dim"),
            paint(safe(touch.agent).ljust(11), "blue"),
            paint(touch.session_id[:SHORT_ID], "yellow"),
            paint(safe(describe_op(touch)).ljust(6), _OP_COLOURS.get(touch.op)),
            paint(safe(describe_path(touch, here())), "bold"),
            paint(describe_lines(touch), "dim"),
            paint(safe(describe_origin(touch)), ORIGIN.colour),
        )
        click.echo("  ".join(parts).rstrip())


def _print_destroyed(event: Json, as_json: bool) -> None:
    if as_json:
        print_json(event, compact=True)
    else:
        destroyed = Destroyed._make(event[name] for name in Destroyed._fields)
        click.echo(paint(safe(describe_destroyed(destroyed)), "red"))


def _print_conflict(conflict: Conflict, filters: Filters, as_json: bool) -> None:
    with reading() as db:
        if not sessions_matching(db, [party.id for party in conflict.sessions], filters):
            return
    if as_json:
        print_json({"event": "conflict"} | conflict._asdict(), compact=True)
    else:
        click.echo(paint(safe(describe_conflict(conflict, here())), "red"))
