"""`touchlog lsp`."""

import sys

import click

from touchlog.errors import TouchlogError, how_to_add_extra


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # many editors add it
def lsp() -> None:
    """Show in an editor who wrote each line, as a language server on stdin and stdout.

    An editor starts it, not you. A hover gives the line's agent, turn, time and prompt, and an inlay hint
    marks where each turn's lines begin.
    """
    try:
        from touchlog.lsp.server import build_server
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("pygls", "lsprotocol"):
            raise
        raise TouchlogError("this needs pygls", how_to_add_extra("lsp")) from None
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:  # pygls closes what it is given
        build_server().start_io(stdout=output)
