"""`touchlog blame`."""

import os

import click

from touchlog.cli.authors import AUTHOR, PROMPT, Author, explain_unknown, shown_author
from touchlog.cli.options import json_option
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.history.blame import BlameLine
from touchlog.history.notes import NotedLine
from touchlog.model import Filters
from touchlog.queries import blame as queries
from touchlog.queries.inputs import LineSpan, file_lines, here, line_span
from touchlog.store.opening import reading
from touchlog.text.plain import counted, iso_time, local_time, safe, safe_lines, short_path


@click.command()
@click.argument("file", type=click.Path(), metavar="FILE[:LINE]")
@click.option("-L", "span", metavar="A,B", help="Only lines A to B; also A, or A,+COUNT.")
@json_option
def blame(file: str, span: str | None, as_json: bool) -> None:
    """Name the session and prompt behind each line of a file as it is now.

    It needs no git. A line without a name is a person's, or came from a change that left no diff.
    A `?` marks a line that may be older than the change named. Where the store knows no author, git's
    notes are asked.
    """
    path, wanted = file_lines(file)
    wanted = wanted if span is None else line_span(span)
    with reading() as db:
        lines = queries.within(queries.blame(db, path), wanted or LineSpan())
        noted = queries.from_notes(db, path, lines)
        is_known = noted.lines or any(line.touch for line in lines)
        if not is_known:
            what = f"No agent is known to have written {'these lines' if wanted else 'a line'} of"
            advice = f"`touchlog who {short_path(path, here())}` also lists changes that left no diff."
            explain_unknown(db, os.path.dirname(path), Filters(), f"{what} {short_path(path)}", advice)
    if as_json:
        print_json([noted.json_of(line) for line in lines])
    elif is_known:
        _print_blame(lines, noted.lines)
        if noted.lines:
            note(f"From git notes, not from this machine's store: {counted(len(noted.lines), 'line')}.")
    for gap in noted.gaps:
        note(gap)


def _print_blame(lines: list[BlameLine], noted: dict[int, NotedLine]) -> None:
    """Each line refers by a number to its prompt, which is listed below."""
    numbers: dict[object, int] = {}
    rows: list[tuple[str, Author]] = []
    labels = []
    for line in lines:
        touch, mark = line.touch, noted.get(line.line)
        key = (
            (touch.session_id, touch.prompt) if touch else mark and (mark.author.session, mark.author.prompt)
        )
        if key and key not in numbers:
            numbers[key] = len(rows)
            if touch:
                rows.append((local_time(touch.at), shown_author(touch, touch.prompt)))
            elif mark:
                when = local_time(iso_time(mark.committed_at))
                rows.append((when, shown_author(mark.author.session, mark.author.prompt)))
        doubt = "?" if line.confidence == "likely" else ""
        labels.append(f"[{numbers[key] + 1}]{doubt} {safe(rows[numbers[key]][1].agent)}" if key else "")
    width, digits = max(map(len, labels)), len(str(lines[-1].line))
    for label, line in zip(labels, lines, strict=True):
        number_shown = paint(str(line.line).rjust(digits), "dim")
        click.echo(f"{paint(label.ljust(width), 'blue')}  {number_shown}  {safe_lines(line.text)}")
    click.echo()
    print_table(
        [Column("#"), Column("WHEN", "dim"), *AUTHOR, PROMPT],
        [(f"[{number}]", when, *author) for number, (when, author) in enumerate(rows, 1)],
    )
