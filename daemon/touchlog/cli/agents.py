"""`touchlog agents` and `trust`."""

import os
import shlex
from pathlib import Path

import click

from touchlog.cli.options import complete_agent, json_option
from touchlog.cli.output import Column, note, print_json, print_table
from touchlog.cli.prompts import visible, workspace_here
from touchlog.errors import TouchlogError
from touchlog.launch import trust as trusting
from touchlog.launch.active import choose_agent, is_installed
from touchlog.launch.choice import save_choice
from touchlog.launch.project import FOLDER, Project
from touchlog.launch.workspace import open_workspace
from touchlog.settings import locations
from touchlog.store.opening import reading
from touchlog.store.reading.sessions import sessions_per_agent
from touchlog.text.plain import safe, short_path
from touchlog_adapters import Registry, UnknownAgentError

_DETAILS = ("command", "instructions_file", "skills_folder", "mcp_config_path", "mcp_config_format")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def agents(ctx: click.Context, as_json: bool) -> None:
    """List the agents: which are installed, which one `launch` starts, and how many sessions each has."""
    if ctx.invoked_subcommand:
        return
    workspace = workspace_here()
    try:
        active = choose_agent(workspace)
    except UnknownAgentError as error:
        active = None
        note(f"No agent is active: {error}")
    with reading() as db:
        seen = sessions_per_agent(db)
    found = [
        {
            "agent": adapter.id,
            "display_name": adapter.display_name,
            "installed": is_installed(adapter),
            "active": adapter is active,
            "sessions": seen.get(adapter.id, 0),
        }
        | {key: getattr(adapter.spec, key) for key in _DETAILS}
        for adapter in workspace.registry
    ]
    if as_json:
        print_json(found)
        return
    columns = [Column("AGENT", "blue"), Column("NAME", None, 1), Column("INSTALLED")]
    columns += [Column("ACTIVE", "green"), Column("SESSIONS"), Column("COMMAND", "dim", 2)]
    print_table(
        columns,
        [
            (
                *(row["agent"], row["display_name"], "yes" if row["installed"] else "no"),
                *("active" if row["active"] else "", row["sessions"], row["command"]),
            )
            for row in found
        ],
    )


@agents.command()
@click.argument("name", shell_complete=complete_agent)
@click.option(
    "--project", "for_project", is_flag=True, help=f"Set it in this project's {FOLDER}/config.yaml."
)
@click.option("--user", "for_user", is_flag=True, help="Set it in your own config.yaml.")
def use(name: str, for_project: bool, for_user: bool) -> None:
    """Make NAME the active agent: in the project's config.yaml if there is one, else in yours.

    An agent that only the project defines is always set in the project.
    """
    if for_project and for_user:
        raise click.UsageError("give --project or --user, not both")
    workspace = workspace_here()
    project = workspace.project
    try:
        adapter = workspace.registry.get(name)
    except UnknownAgentError as error:
        raise click.BadParameter(str(error), param_hint="'NAME'") from None
    path = project.config_file or locations.config_file()
    if for_user:
        path = locations.config_file()
    elif for_project:
        path = project.root / FOLDER / "config.yaml"
    if project.agents_file and all(known.id != adapter.id for known in Registry([locations.agents_file()])):
        if for_user:
            problem = f"only {project.agents_file} defines {adapter.id!r}"
            raise click.UsageError(f"{problem}; leave out --user, or add it to {locations.agents_file()}")
        # A config further up also counts in folders that do not know this agent.
        if path == locations.config_file() or not path.is_relative_to(project.agents_file.parents[1]):
            path = project.agents_file.with_name("config.yaml")
    # A cloned project could otherwise have any YAML file of the person's rewritten.
    if path != locations.config_file() and not Path(os.path.realpath(path)).is_relative_to(path.parents[1]):
        raise TouchlogError(f"{path} links out of the project", "edit it yourself, or use --user")
    save_choice(path, adapter.id)
    note(f"Set `cli: {adapter.id}` in {short_path(str(path))}.")
    if for_user and project.config.cli not in (None, adapter.id):
        note(f"In this folder {project.config_file} still chooses {project.config.cli}.")
    if not is_installed(adapter):
        note(f"{adapter.display_name} is not on your PATH.")


@click.command()
@click.option("--revoke", is_flag=True, help="Take the trust back.")
def trust(revoke: bool) -> None:
    """Let this project's .touchlog/agents.yaml and MCP servers start programs, until they change.

    It prints what it has trusted. Shell commands in prompt commands still need approval.
    """
    project = open_workspace(Path.cwd()).project
    if revoke:
        for path in (paths := trusting.revoke(project)):
            note(f"{path} is no longer trusted.")
        if not paths:
            note("Nothing here was trusted.")
        return
    for path in (paths := trusting.grant(project)):
        click.echo(f"Trusted {safe(path)}:")
        for line in _contents(project, path):
            click.echo(f"  {visible(line)}".rstrip())
    if not paths:
        note(f"Nothing here needs trust: no {FOLDER}/ has an agents.yaml or `mcp_servers`.")


def _contents(project: Project, path: Path) -> list[str]:
    if path == project.agents_file:
        return path.read_text("utf-8", errors="replace").splitlines()
    return [
        f"{name}: {shlex.join([*map('='.join, server.env.items()), server.command, *server.args])}"
        + (f" (in {server.cwd})" if server.cwd else "")
        for name, server in project.config.mcp_servers.items()
    ]
