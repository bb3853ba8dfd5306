"""`touchlog hook`."""

import click

from touchlog import relay
from touchlog.cli.options import complete_agent, json_option
from touchlog.cli.output import Column, note, print_json, print_table
from touchlog.errors import InputError, NotFoundError
from touchlog.guard import install as hooks
from touchlog.service import client
from touchlog.settings.config import load_config, load_registry
from touchlog.text.plain import short_path
from touchlog_adapters import Adapter, UnknownAgentError

agents_argument = click.argument("names", nargs=-1, metavar="[AGENT]...", shell_complete=complete_agent)


@click.group()
def hook() -> None:
    """Stop an agent, once, before it changes or discards another live session's uncommitted work.

    The guard is optional, and recording never needs it.
    """


@hook.command()
@agents_argument
def install(names: tuple[str, ...]) -> None:
    """Add the guard to these agents' settings, or to those of every agent that is found here."""
    agents = [agent for agent in _agents(names) if names or hooks.is_present(agent)]
    if not agents:
        raise NotFoundError("found no agent that has hooks", "name one, as in `touchlog hook status`")
    changed = hooks.install(agents)
    for agent in agents:
        name, file = agent.display_name, short_path(hooks.file_of(agent))
        if agent in changed:
            advice = hooks.hook_of(agent).after_install or ""
            note(f"Installed the guard for {name} in {file}. {advice}".strip())
        else:
            note(f"The guard for {name} was already in {file}.")
    if changed:
        note("Sessions that are open now may need a restart.")
    _remind_of_daemon()


@hook.command()
@agents_argument
def uninstall(names: tuple[str, ...]) -> None:
    """Take the guard out of these agents' settings, or out of all."""
    changed = hooks.uninstall(_agents(names))
    for agent in changed:
        note(f"Removed the guard for {agent.display_name} from {short_path(hooks.file_of(agent))}.")
    if not changed:
        note("It was not installed.")


@hook.command()
@agents_argument
@json_option
def status(names: tuple[str, ...], as_json: bool) -> None:
    """Say for which agents the guard is installed."""
    found = [hooks.status_of(agent) for agent in _agents(names)]
    if as_json:
        print_json(found)
    else:
        columns = [Column("AGENT", "blue"), Column("GUARD"), Column("FILE", "dim", 1, cut_left=True)]
        print_table(columns, [(one.agent, one.state, short_path(one.path)) for one in found])
    for problem in filter(None, (one.problem for one in found)):
        note(problem)
    if any(one.installed for one in found):
        _remind_of_daemon()


@hook.command()
@click.argument("agent", shell_complete=complete_agent)
def run(agent: str) -> None:
    """Take an agent's event on stdin, and answer in its form. The agent runs this; it always exits with 0."""
    relay.run_hook(agent)


def _agents(names: tuple[str, ...]) -> list[Adapter]:
    """Without names, all that have hooks."""
    registry = load_registry(load_config())
    try:
        named = [registry.get(name) for name in dict.fromkeys(names)]
    except UnknownAgentError as error:
        raise InputError(error.cause, error.remedy) from None
    return named or [agent for agent in registry if agent.spec.hook]


def _remind_of_daemon() -> None:
    if not client.is_running():
        note("The daemon is not running, so every call passes. `touchlog service install` starts it.")
