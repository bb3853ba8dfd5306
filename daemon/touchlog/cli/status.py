"""`touchlog status`."""

import click

from touchlog import relay
from touchlog.cli.daemon_status import report_status


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--line", is_flag=True, help="Print one line on this work tree, for a prompt. It exits with 0.")
def status(as_json: bool, line: bool) -> int:
    """Show what the daemon is doing. Exits with 1 if it is stuck, and with 3 if none runs."""
    if line and as_json:
        raise click.UsageError("--line and --json do not go together")
    if line:
        relay.print_status_line()
        return 0
    return report_status(as_json)
