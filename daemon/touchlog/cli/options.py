"""The options and arguments that commands share, so that they behave alike everywhere."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from touchlog.cli.output import note_more
from touchlog.errors import TouchlogError
from touchlog.model import Filters, Item, Page
from touchlog.queries.inputs import FILTER_NAMES, agent_names, filters_of
from touchlog.queries.paging import DEFAULT_LIMIT
from touchlog.queries.times import TIME_FORMS
from touchlog.store.opening import reading
from touchlog.text.plain import safe

Command = Callable[..., Any]


def complete_agent(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    return [name for name in agent_names() if name.startswith(start)]


def complete_session(_ctx: click.Context, _param: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from touchlog.store.reading.sessions import recent_sessions

    try:
        with reading() as db:
            sessions = recent_sessions(db, Filters(limit=500))
    except TouchlogError:
        return []
    return [
        CompletionItem(safe(name), help=safe(session.title))
        for session in sessions
        for name in (session.id, session.agent_session_id)[: 2 if start else 1]
        if name.startswith(start)
    ]


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
temporary_option = click.option(
    "--all", "temporary", is_flag=True, help="Include temporary folders outside the session's project."
)
session_argument = click.argument("session", shell_complete=complete_session)
work_argument = click.argument("session", metavar="SESSION[:N]", shell_complete=complete_session)


def list_options(limit: int | None = DEFAULT_LIMIT) -> Callable[[Command], Command]:
    """Add the options that filter a list, and --limit, and pass them and --all as one `filters`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_filters(*arguments: Any, **values: Any) -> Any:
            with reading() as db:
                filters = filters_of(db, *(values.pop(name) for name in FILTER_NAMES))
            filters = filters._replace(
                limit=values.pop("limit") or None, temporary=values.pop("temporary", False)
            )
            return command(*arguments, filters=filters, **values)

        options = (
            click.option(
                "--agent",
                metavar="ID",
                shell_complete=complete_agent,
                help="Only this agent.",
            ),
            click.option("--repo", metavar="FOLDER", help="Only this repository: its folder or its name."),
            click.option("--user", metavar="NAME", help="Only this person's sessions; `me` for your own."),
            click.option(
                "--machine", metavar="NAME", help="Only this machine's sessions; `me` for this one."
            ),
            click.option("--since", metavar="TIME", help=f"From this time on: {TIME_FORMS}."),
            click.option("--until", metavar="TIME", help="Up to this time, or to the end of this day."),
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


def shown(page: Page[Item]) -> list[Item]:
    """The page's items. If there are more, a note will follow them."""
    if page.more:
        click.get_current_context().call_on_close(lambda: note_more(len(page.items)))
    return page.items


paths_argument = click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")


def catch_up() -> None:
    """Let a running daemon read what is new, if it can in a moment."""
    from touchlog.service import client

    with suppress(TouchlogError):
        client.request("catch_up", timeout=5)
