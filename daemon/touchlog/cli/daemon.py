"""`touchlog run` and `touchlog service`."""

from contextlib import suppress
from typing import Literal

import click

from touchlog.cli.options import json_option
from touchlog.cli.output import note, print_json
from touchlog.errors import NoDaemonError, TouchlogError
from touchlog.service import client
from touchlog.text.plain import safe, short_path


@click.command()
@click.option(
    "--log-format", type=click.Choice(["text", "json"]), help="Overrides log.format in config.yaml."
)
@click.option(
    "--log-level", type=click.Choice(["debug", "info", "warning", "error"]), help="Overrides log.level."
)
def run(
    log_format: Literal["text", "json"] | None, log_level: Literal["debug", "info", "warning", "error"] | None
) -> None:
    """Run the daemon in the foreground: catch up on history, then follow the agents' transcripts.

    SIGTERM or Ctrl-C stops it; SIGHUP reloads config.yaml and agents.yaml.
    """
    from touchlog.service import daemon

    daemon.run(daemon.LogOverrides(log_format, log_level))


@click.group()
def service() -> None:
    """Keep the daemon running as a user service, under systemd or launchd."""


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Print the unit or plist, and change nothing.")
def install(only_print: bool) -> None:
    """Install and start the service, with this shell's folders, store and socket."""
    from touchlog.service.install import manager

    system = manager()
    if only_print:
        click.echo(system.render(), nl=False)
        return
    with suppress(NoDaemonError):
        pid = client.request("status")["pid"]
        if system.state() != "running":
            raise TouchlogError(
                f"a daemon that the service did not start is running (pid {pid})", "stop it first"
            )
    system.install()
    note(f"Installed {short_path(str(system.path))} and started it. Try `touchlog status`.")


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Print the file to be removed, and change nothing.")
def uninstall(only_print: bool) -> None:
    """Stop and remove the service. The store stays."""
    from touchlog.service.install import manager

    if only_print:
        click.echo(safe(manager().path))
    else:
        note("Removed the service; the store stays." if manager().uninstall() else "It was not installed.")


@service.command()
@click.option("--print", "only_print", is_flag=True, help="Print the installed unit or plist.")
@json_option
def status(only_print: bool, as_json: bool) -> int:
    """Say whether the service is installed and running. Exits with 3 unless it runs."""
    from touchlog.service.install import manager

    system = manager()
    installed = system.path.exists()
    state = system.state() if installed else "not installed"
    if as_json:
        print_json({"manager": system.name, "path": str(system.path), "installed": installed, "state": state})
    elif only_print and installed:
        click.echo(system.path.read_bytes(), nl=False)
    else:
        click.echo(safe(f"{system.name} service: {state} ({short_path(str(system.path))})"))
    if state != "running":
        note("`touchlog service install` installs and starts it.")
    return 0 if state == "running" else 3
