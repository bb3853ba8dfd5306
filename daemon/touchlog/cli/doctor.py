"""`touchlog doctor`."""

import click

from touchlog.cli.options import json_option
from touchlog.cli.output import paint, print_json
from touchlog.service.doctor import condensed, examine
from touchlog.text.plain import safe

_COLOURS = {"ok": "green", "info": "dim", "warning": "yellow", "error": "red"}


@click.command()
@click.option("--all", "is_all", is_flag=True, help="Say where each agent that is not found was looked for.")
@json_option
def doctor(is_all: bool, as_json: bool) -> int:
    """Check the config, the store, the service, the agents' folders and their formats.

    Each finding comes with its remedy. Exits with 1 if one is an error.
    """
    findings = examine() if is_all or as_json else condensed(examine())
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        width = max(len(finding.area) for finding in findings)
        for area, level, message, remedy in findings:
            click.echo(
                f"{paint(level.ljust(7), _COLOURS[level])}  {safe(area).ljust(width)}  {safe(message)}"
            )
            if remedy:
                click.echo(" " * (width + 11) + paint(f"→ {safe(remedy)}", "dim"))
    return int(any(finding.level == "error" for finding in findings))
