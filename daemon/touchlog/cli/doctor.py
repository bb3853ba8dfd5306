"""`touchlog doctor`."""

import click

from touchlog.cli.options import json_option
from touchlog.cli.output import paint, print_json
from touchlog.service.doctor import examine
from touchlog.text import safe

_COLOURS = {"ok": "green", "info": "dim", "warning": "yellow", "error": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Check the config, the store, the service, the agents' folders and their formats.

    Each finding comes with its remedy. Exits with 1 if one is an error.
    """
    findings = examine()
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
