"""The answer to `status`. `quick.py` calls it too, so this does not import click."""

import sys

from touchlog.cli.output import Column, note, paint, print_json, print_line, print_table
from touchlog.errors import NoDaemonError
from touchlog.model import Json
from touchlog.service import client
from touchlog.service.messages import AgentStatus, Status, is_of_another_release
from touchlog.text.describe import describe_conflict, describe_destroyed
from touchlog.text.plain import SHORT_ID, ago, byte_size, counted, duration, safe, short_path

_MAX_LINES = 10
_TIME_TO_START = 10  # seconds


def report_status(as_json: bool) -> int:
    """Return the exit code."""
    try:
        answer = _ask()
    except NoDaemonError as error:
        if as_json:
            print_json({"running": False})
        print(f"touchlog: {error}", file=sys.stderr)
        return 3
    state = Status.from_json(answer)
    if as_json:
        print_json(answer)
    else:
        _print(state)
    if state.stuck:
        print(f"touchlog: the daemon is stuck: {safe(state.stuck)}", file=sys.stderr)
    return 1 if state.stuck else 0


def _ask() -> Json:
    answer = client.request("status")
    if not is_of_another_release(answer):
        return answer
    from touchlog.cli.upgrade import upgrade_if_older

    upgrade_if_older()  # which restarts the service, or says what to stop
    client.wait_until_running(_TIME_TO_START)
    return client.request("status")


def _print(state: Status) -> None:
    word, colour = ("catching up", "yellow") if state.catching_up else ("running", "green")
    word, colour = ("stuck", "red") if state.stuck else (word, colour)
    word = paint(word, colour if sys.stdout.isatty() else None)
    facts = f"up {duration(state.uptime_seconds)}, pid {state.pid}, {short_path(state.store)}"
    print(f"touchlog {safe(state.version)} is {word}: {safe(facts)}\n")
    _print_agents(state.agents)
    if sync := state.sync:
        where = f"{sync.state} with {sync.server or 'the server'}, last {ago(sync.synced_at)}"
        skipped = f", {counted(sync.skipped_records, 'record')} skipped" if sync.skipped_records else ""
        print_line(f"Sync: {where}{skipped}", "yellow" if sync.cause else None)
    if live := state.live_sessions:
        print_line()
        columns = [Column("LIVE", "yellow"), Column("AGENT", "blue"), Column("LAST EVENT", "dim")]
        print_table(
            [*columns, Column("FOLDER", None, 3, cut_left=True), Column("TITLE", None, 1)],
            [(s.id[:SHORT_ID], s.agent, ago(s.updated_at), short_path(s.cwd), s.title) for s in live],
        )
    for line in ["", *map(describe_destroyed, state.destroyed[:_MAX_LINES])] if state.destroyed else ():
        print_line(line, "red")
    conflicts = [describe_conflict(conflict) for conflict in state.conflicts]
    for lines, colour, command in ((conflicts, "red", "conflicts"), (_warnings(state), "yellow", "doctor")):
        if lines:
            for line in ["", *lines[:_MAX_LINES]]:
                print_line(line, colour)
            note(f"`touchlog {command}` says more.")


def _print_agents(agents: list[AgentStatus]) -> None:
    """Those of which there is no trace are left to `doctor`."""
    columns = [Column("AGENT", "blue"), *map(Column, ("SESSIONS", "LAST EVENT", "BACKLOG", "SKIPPED"))]
    found = [one for one in agents if one.folders or one.health.sessions or one.backlog]
    rows = [
        (
            *(one.agent, f"{one.health.sessions:,}", ago(one.health.last_event)),
            byte_size(max(one.backlog_bytes, one.health.unread_bytes)),
            f"{one.health.skipped_lines:,}",
            ", ".join(map(short_path, one.folders)) or "none found",
        )
        for one in found
    ]
    if rows:
        print_table([*columns, Column("FOLDERS", "dim", 1)], rows)
    else:
        print_line("No agent was found; `touchlog doctor --all` says where each was looked for.", "dim")


def _warnings(state: Status) -> list[str]:
    warnings = [f"{one.area} {short_path(one.subject)}: {one.reason}" for one in state.problems]
    if state.sync and state.sync.cause:
        warnings.append(f"sync: {state.sync.cause}")
    for one in state.agents:
        if unknown := ", ".join(f"{kind.type} ({kind.count})" for kind in one.health.unknown_records[:5]):
            warnings.append(f"{one.agent}: unknown record types: {unknown}")
        if one.health.silent_sources:
            warnings.append(f"{one.agent}: nothing comes of {counted(one.health.silent_sources, 'source')}")
    return warnings
