"""`touchlog web` and `touchlog export`."""

import gc

import click

from touchlog.cli.options import temporary_option, work_argument
from touchlog.cli.output import note, print_utf8
from touchlog.store.opening import reading


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Listen on this port; 0 for any. Default: 8473, or any if that is taken.",
)
@click.option("--no-open", is_flag=True, help="Print the address, but start no browser.")
def web(port: int | None, no_open: bool) -> None:
    """Serve the viewer and its HTTP API to this machine alone, until Ctrl-C.

    The printed address holds a token that is new for each run. Whoever has it can read your transcripts.
    """
    from touchlog.prices import load_list_prices
    from touchlog.web.server import Viewer

    with reading():  # a store that cannot be read fails here, not on every page
        viewer = Viewer(port)
    click.echo(viewer.url)
    note("The viewer is running; Ctrl-C stops it.")
    if not no_open:
        viewer.open_browser()
    load_list_prices()
    gc.freeze()  # or every large page would pay for the collector's walks through the price tables
    viewer.run()


@click.command()
@work_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "markdown", "html"]),
    default="markdown",
    show_default=True,
    help="html is one self-contained file.",
)
@click.option("--no-mask", is_flag=True, help="Keep secrets, and the text of ignored files.")
@temporary_option
def export(session: str, form: str, no_mask: bool, temporary: bool) -> None:
    """Write a session or a turn, with its calls, diffs and subagents, to stdout.

    Secrets are masked where they can be recognized. That is best effort, so read an export before you
    share it.
    """
    from touchlog.queries.sessions import find_work
    from touchlog.web.export import export_session

    with reading() as db:
        blocks = export_session(db, find_work(db, session), form, temporary, mask=not no_mask)
    print_utf8(blocks)
