"""The options and arguments that commands share, so that they behave alike everywhere."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

import click

from touchlog.cli.output import note
from touchlog.errors import TouchlogError
from touchlog.store.connection import Row, Store, reading
from touchlog.store.selection import Filters, is_known_agent
from touchlog.text import SHORT_ID, safe, storable
from touchlog.times import TIME_FORMS, parse_time

Command = Callable[..., Any]

DEFAULT_LIMIT = 50


class Time(click.ParamType[int, str | int]):
    """Milliseconds since the epoch. With `end`, a whole day counts up to its end."""

    name = "time"

    def __init__(self, end: bool = False, in_minutes: bool = True) -> None:
        self._end = end
        self._in_minutes = in_minutes

    def convert(self, value: str | int, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not self._in_minutes and re.fullmatch(r"[\d. ]+m( ago)?", str(value).strip().lower()):
            self.fail(f"{value!r} could be minutes or months; write `min` or `mo`", param, ctx)
        moment = value if isinstance(value, int) else parse_time(value, self._end)
        if moment is None:
            self.fail(f"{value!r} is not a time; use {TIME_FORMS}", param, ctx)
        return moment


def absolute(path: str) -> str:
    """Relative to the folder as the shell spells it, which is how agents record it."""
    path = os.path.expanduser(path)
    here = os.environ.get("PWD", "")
    if not os.path.isabs(path) and ".." not in path.split("/") and os.path.realpath(here) == os.getcwd():
        path = os.path.join(here, path)
    return "/" + os.path.abspath(path).lstrip("/")


def repository(value: str | None) -> str | None:
    """A folder if it looks like one or is one, else a repository's name."""
    if value and ("/" in value or value.startswith((".", "~")) or os.path.isdir(value)):
        return storable(absolute(value))
    return value and storable(value)


def _agent(_ctx: click.Context, _param: click.Parameter, name: str | None) -> str | None:
    if name is None:
        return None
    with reading() as db:
        if name.isprintable() and is_known_agent(db, name):
            return name
    if name not in (known := _agent_names()):  # only now, because loading the adapters takes time
        raise click.BadParameter(f"unknown agent {name!r}; use one of: {', '.join(known)}")
    return name


def _agent_names() -> list[str]:
    from touchlog.config import load_registry

    return [adapter.id for adapter in load_registry()]


def complete_agent(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    return [name for name in _agent_names() if name.startswith(start)]


def complete_session(_ctx: click.Context, _param: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from touchlog.store.sessions import list_sessions

    try:
        with reading() as db:
            sessions = list_sessions(db, Filters(limit=500))
    except TouchlogError:
        return []
    return [
        CompletionItem(safe(name), help=safe(session["title"]))
        for session in sessions
        for name in (session["id"], session["agent_session_id"])[: 2 if start else 1]
        if name.startswith(start)
    ]


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
temporary_option = click.option(
    "--all", "temporary", is_flag=True, help="Include temporary folders outside the session's project."
)
session_argument = click.argument("session", shell_complete=complete_session)


def list_options(limit: int | None = DEFAULT_LIMIT) -> Callable[[Command], Command]:
    """Add --agent, --repo, --since, --until and --limit, and pass them as one `filters`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_filters(*arguments: Any, **values: Any) -> Any:
            agent, repo, since, until, most = (
                values.pop(n) for n in ("agent", "repo", "since", "until", "limit")
            )
            filters = Filters(agent, repository(repo), since, until, most or None)
            return command(*arguments, filters=filters, **values)

        options = (
            click.option(
                "--agent",
                metavar="ID",
                callback=_agent,
                shell_complete=complete_agent,
                help="Only this agent.",
            ),
            click.option("--repo", metavar="FOLDER", help="Only this repository: its folder or its name."),
            click.option("--since", type=Time(), help=f"From this time on: {TIME_FORMS}."),
            click.option("--until", type=Time(end=True), help="Up to this time, or to the end of this day."),
            click.option(
                "--limit",
                "-n",
                type=click.IntRange(0, 10**12),
                metavar="N",
                default=limit,
                help=f"At most N; 0 for all. Default: {limit or 'all'}.",
            ),
        )
        decorated: Command = with_filters
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def one_more(filters: Filters) -> Filters:
    """Ask for a row more than is wanted, which tells `trimmed` whether there are more."""
    return filters._replace(limit=filters.limit and filters.limit + 1)


def trimmed(found: list[Row], filters: Filters) -> list[Row]:
    if filters.limit and len(found) > filters.limit:
        message = f"There are more than these {filters.limit}; `--limit 0` lists all."
        click.get_current_context().call_on_close(lambda: note(message))
    return found[: filters.limit]


def explain_empty(db: Store, filters: Filters, what: str, advice: str) -> None:
    """Say what to do next when a list is empty."""
    if not is_known_agent(db, None):
        note("The store is empty. Run `touchlog scan` to read your agents' transcripts.")
    elif filters.agent and not is_known_agent(db, filters.agent):
        note(f"There are no sessions of {filters.agent}; `touchlog doctor` says why.")
    elif any(filters[:4]):
        note(f"{what} with these filters. Try without them.")
    else:
        note(f"{what}. {advice}")


def short_id(row: Row, key: str = "session_id") -> str:
    return str(row[key])[:SHORT_ID]
