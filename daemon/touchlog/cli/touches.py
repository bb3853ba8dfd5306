"""`touchlog who`, `files` and `tail`."""

import os

import click

from touchlog.cli import options
from touchlog.cli.options import json_option, list_options, session_argument, short_id, temporary_option
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.describe import describe_conflict, describe_lines, describe_op, describe_path
from touchlog.errors import TouchlogError
from touchlog.service import client
from touchlog.store.connection import Row, reading
from touchlog.store.selection import Filters, find_session, with_subagents
from touchlog.store.touches import last_touch_id, recent_touches, touches_after, touches_at, touches_of
from touchlog.text import counted, local_time, safe, short_path

_OP_COLOURS = {"create": "green", "delete": "red", "rename": "magenta"}


@click.command()
@click.argument("path", type=click.Path())
@list_options()
@json_option
def who(path: str, filters: Filters, as_json: bool) -> None:
    """List the changes to a file or folder, newest first, with the session and prompt behind each.

    It follows symlinks, renames and the repository's other work trees.
    """
    target = options.absolute(path)
    with reading() as db:
        touches = options.trimmed(touches_at(db, target, options.one_more(filters)), filters)
        if not touches:
            advice = "If one just did, run `touchlog scan`." if os.path.lexists(target) else "Check the path."
            options.explain_empty(
                db, filters, f"No agent is known to have changed {short_path(target)}", advice
            )
    if as_json:
        print_json(touches)
    elif touches:
        one_file = all(touch["path"] == target and not touch["from_path"] for touch in touches)
        _print_touches(touches, None if one_file else _here(), with_session=True)


@click.command()
@session_argument
@click.option("--subagents", is_flag=True, help="Include what its subagents changed.")
@temporary_option
@list_options(limit=None)
@json_option
def files(session: str, subagents: bool, temporary: bool, filters: Filters, as_json: bool) -> None:
    """List the files that a session changed, in order, with the prompt behind each change."""
    with reading() as db:
        found = find_session(db, session)
        family = with_subagents(db, [found["id"]])
        touches = touches_of(db, family if subagents else family[:1], options.one_more(filters), temporary)
        touches = options.trimmed(touches, filters)
        if not touches:
            advice = f"`touchlog show {short_id(found, 'id')}` shows what it did."
            advice += "" if temporary else " `--all` includes temporary files."
            options.explain_empty(db, filters, "This session changed no files", advice)
        delegated = 0 if subagents else len(touches_of(db, family[1:], temporary=temporary))
    if as_json:
        print_json(touches)
    elif touches:
        _print_touches(touches, found["cwd"] or "/", with_session=subagents)
    if delegated:
        note(f"Its subagents made {counted(delegated, 'change')} more; add `--subagents`.")


@click.command()
@temporary_option
@list_options(limit=0)
@json_option
def tail(temporary: bool, filters: Filters, as_json: bool) -> None:
    """Follow changes and conflicts as the daemon records them; with --json, one object per line.

    --limit or --since first shows earlier changes.
    """
    with reading() as db:
        last = last_touch_id(db)
        earlier = recent_touches(db, filters, temporary)[::-1] if filters.limit or filters.since else []
    for event in client.subscribe():
        if event["event"] == "subscribed":
            note("Following changes; Ctrl-C stops.")
            _print_events([{"event": "touch"} | touch for touch in earlier], as_json)
        elif event["event"] == "conflict" and _concerns(event, filters):
            _print_events([event], as_json)
        # Events only wake it. Read from the store, touches are filtered as in any list, and none is missed.
        if event["event"] in ("subscribed", "caught_up") or (
            event["event"] == "touch" and event["id"] > last
        ):
            with reading() as db:
                touches = touches_after(db, last, filters._replace(limit=None), temporary)
                last = last_touch_id(db)
            if event["event"] == "caught_up" and len(touches) > options.DEFAULT_LIMIT:
                note(f"Caught up on {counted(len(touches), 'earlier change')}.")
            else:
                _print_events([{"event": "touch"} | touch for touch in touches], as_json)
    raise TouchlogError("the daemon stopped", "start it again with `touchlog run`")


def _print_touches(touches: list[Row], base: str | None, with_session: bool) -> None:
    """Without a `base` to make them relative to, the paths are left out."""
    columns = {
        Column("WHEN", "dim"): [local_time(touch["at"]) for touch in touches],
        Column("AGENT", "blue"): with_session and [touch["agent"] for touch in touches],
        Column("SESSION", "yellow"): with_session and [short_id(touch) for touch in touches],
        Column("CHANGE"): [f"{describe_op(touch)} {describe_lines(touch)}".strip() for touch in touches],
        Column("PATH", "bold", 1, cut_left=True): base and [describe_path(touch, base) for touch in touches],
        Column("PROMPT", None, 2): [(touch["prompt"] or "")[:1000] for touch in touches],
    }
    shown = {column: cells for column, cells in columns.items() if isinstance(cells, list)}
    print_table(list(shown), list(zip(*shown.values(), strict=True)))


def _print_events(events: list[Row], as_json: bool) -> None:
    for event in events:
        if as_json:
            print_json(event, compact=True)
        elif event["event"] == "conflict":
            click.echo(paint(safe(describe_conflict(event, _here())), "red"))
        else:
            parts = (
                paint(local_time(event["at"], seconds=True), "dim"),
                paint(safe(event["agent"]).ljust(11), "blue"),
                paint(short_id(event), "yellow"),
                paint(safe(describe_op(event)).ljust(6), _OP_COLOURS.get(event["op"])),
                paint(safe(describe_path(event, _here())), "bold"),
                paint(describe_lines(event), "dim"),
            )
            click.echo("  ".join(parts).rstrip())


def _concerns(conflict: Row, filters: Filters) -> bool:
    from touchlog.store.provenance import sessions_matching

    with reading() as db:
        return bool(sessions_matching(db, [session["id"] for session in conflict["sessions"]], filters))


def _here() -> str:
    try:
        return options.absolute(".")
    except FileNotFoundError:  # the working folder has been removed
        return "/"
