"""`touchlog blame`."""

import click

from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option
from touchlog.cli.output import ORIGIN, Column, paint, print_json, print_table
from touchlog.history.blame import BlameLine
from touchlog.model import Filters, Prompt, Touch
from touchlog.queries import blame as queries
from touchlog.queries.inputs import LineSpan, file_lines, here, line_span
from touchlog.store.connection import reading
from touchlog.text.describe import describe_origin, describe_prompt, turn_name
from touchlog.text.plain import local_time, safe, safe_lines, short_path


@click.command()
@click.argument("file", type=click.Path(), metavar="FILE[:LINE]")
@click.option("-L", "span", metavar="A,B", help="Only lines A to B; also A, or A,+COUNT.")
@json_option
def blame(file: str, span: str | None, as_json: bool) -> None:
    """Name the session and prompt behind each line of a file as it is now.

    It needs no git. A line without a name is a person's, or came from a change that left no diff.
    A `?` marks a line that may be older than the change named.
    """
    path, wanted = file_lines(file)
    wanted = wanted if span is None else line_span(span)
    with reading() as db:
        lines = queries.within(queries.blame(db, path), wanted or LineSpan())
        is_known = any(line.touch for line in lines)
        if not is_known:
            what = f"No agent is known to have written {'these lines' if wanted else 'a line'} of"
            advice = f"`touchlog who {short_path(path, here())}` also lists changes that left no diff."
            explain_empty(db, Filters(), f"{what} {short_path(path)}", advice)
    if as_json:
        print_json(lines)
    elif is_known:
        _print_blame(lines)


def _print_blame(lines: list[BlameLine]) -> None:
    """Each line refers by a number to its prompt, which is listed below."""
    firsts: dict[tuple[str, Prompt], tuple[int, Touch]] = {}
    labels = []
    for line in lines:
        label = ""
        if touch := line.touch:
            number, _ = firsts.setdefault((touch.session_id, touch.prompt), (len(firsts) + 1, touch))
            label = f"[{number}]{'?' if line.confidence == 'likely' else ''} {safe(touch.agent)}"
        labels.append(label)
    width, digits = max(map(len, labels)), len(str(lines[-1].line))
    for label, line in zip(labels, lines, strict=True):
        number_shown = paint(str(line.line).rjust(digits), "dim")
        click.echo(f"{paint(label.ljust(width), 'blue')}  {number_shown}  {safe_lines(line.text)}")
    click.echo()
    columns = [
        Column("#"),
        Column("WHEN", "dim"),
        Column("AGENT", "blue"),
        ORIGIN,
        Column("SESSION", "yellow"),
    ]
    print_table(
        [*columns, Column("PROMPT", None, 1)],
        [
            (
                f"[{n}]",
                local_time(t.at),
                t.agent,
                describe_origin(t),
                turn_name(t.session_id, t.prompt),
                describe_prompt(t.prompt),
            )
            for n, t in firsts.values()
        ],
    )
