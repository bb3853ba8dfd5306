"""`touchlog status`."""

from typing import Any

import click

from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.describe import describe_conflict
from touchlog.errors import NoDaemonError
from touchlog.model import Conflict
from touchlog.service import client
from touchlog.text import SHORT_ID, ago, byte_size, counted, duration, safe, short_path

_MAX_LINES = 10


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> int:
    """Show what the daemon is doing. Exits with 1 if it is stuck, and with 3 if none runs."""
    try:
        answer = client.request("status")
    except NoDaemonError as error:
        if as_json:
            print_json({"running": False})
        click.echo(f"touchlog: {error}", err=True)
        return 3
    if as_json:
        print_json(answer)
    else:
        _print(answer)
    if answer["stuck"]:
        click.echo(f"touchlog: the daemon is stuck: {safe(answer['stuck'])}", err=True)
    return 1 if answer["stuck"] else 0


def _print(answer: dict[str, Any]) -> None:
    state = paint("catching up", "yellow") if answer["catching_up"] else paint("running", "green")
    state = paint("stuck", "red") if answer["stuck"] else state
    facts = f"up {duration(answer['uptime_seconds'])}, pid {answer['pid']}, {short_path(answer['store'])}"
    click.echo(f"touchlog {safe(answer['version'])} is {state}: {safe(facts)}\n")
    agents = answer["agents"]
    columns = [Column("AGENT", "blue"), *map(Column, ("SESSIONS", "LAST EVENT", "BACKLOG", "SKIPPED"))]
    print_table(
        [*columns, Column("FOLDERS", "dim", 1)],
        [
            (
                *(agent["agent"], f"{agent['sessions']:,}", ago(agent["last_event"])),
                byte_size(max(agent["backlog_bytes"], agent["unread_bytes"])),
                f"{agent['skipped_lines']:,}",
                ", ".join(map(short_path, agent["folders"])) or "none found",
            )
            for agent in agents
        ],
    )
    if live := answer["live_sessions"]:
        click.echo()
        columns = [Column("LIVE", "yellow"), Column("AGENT", "blue"), Column("LAST EVENT", "dim")]
        print_table(
            [*columns, Column("FOLDER", None, 3, cut_left=True), Column("TITLE", None, 1)],
            [
                (s["id"][:SHORT_ID], s["agent"], ago(s["updated_at"]), short_path(s["cwd"]), s["title"])
                for s in live
            ],
        )
    conflicts = [describe_conflict(Conflict.from_json(conflict)) for conflict in answer["conflicts"]]
    warnings = [f"{p['area']} {short_path(p['subject'])}: {p['reason']}" for p in answer["problems"]]
    for agent in agents:
        if unknown := ", ".join(f"{u['type']} ({u['count']})" for u in agent["unknown_records"][:5]):
            warnings.append(f"{agent['agent']}: unknown record types: {unknown}")
        if agent["barren_sources"]:
            warnings.append(
                f"{agent['agent']}: nothing comes of {counted(agent['barren_sources'], 'source')}"
            )
    for lines, colour, command in ((conflicts, "red", "conflicts"), (warnings, "yellow", "doctor")):
        if lines:
            click.echo("\n" + "\n".join(paint(safe(line), colour) for line in lines[:_MAX_LINES]))
            note(f"`touchlog {command}` says more.")
