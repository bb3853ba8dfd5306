"""`touchlog report`."""

from typing import TYPE_CHECKING

import click

from touchlog.cli import options
from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option, list_options, temporary_option
from touchlog.cli.output import Column, note, print_json, print_line, print_table
from touchlog.model import Filters
from touchlog.queries.reports import GROUPINGS, Report, report_on
from touchlog.queries.sums import Sums
from touchlog.store.opening import reading
from touchlog.text.describe import compact, describe_cost, describe_lines, describe_pricing, group_label

if TYPE_CHECKING:
    from touchlog.queries.range_report import RangeWork


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option("--by", type=click.Choice(GROUPINGS), help="Default: day, or session for a RANGE.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "markdown"]),
    default="table",
    help="markdown is for a pull request, and has secrets masked.",
)
@list_options(limit=None)
@temporary_option
@json_option
def report(revisions: str | None, by: str | None, form: str, filters: Filters, as_json: bool) -> None:
    """Sum up prompts, files, tokens and cost.

    With a RANGE of commits, such as main..HEAD, or the name of a branch, it says what share of their added
    lines agents wrote, and on which prompts; git's notes fill in what the store does not know. Costs are in
    US dollars at the list prices of each request's date; a subscription costs something else.
    """
    if as_json and form == "markdown":
        raise click.UsageError("--json and --format markdown do not go together")
    with reading() as db:
        found = report_on(db, revisions, by, filters)
        groups, work = options.shown(found.groups), found.work
        if work and not work.turns and not work.cut_off:
            from touchlog.cli.authors import explain_unknown

            explain_unknown(db, filters.repo, filters, f"No agent is known to have worked on {revisions}", "")
        elif not work and not groups:
            explain_empty(db, filters, "Nothing to report", "")
    if as_json:
        noted = work.noted_sessions() if work and found.by == "session" and not found.groups.more else []
        print_json([*groups, *noted][: filters.limit])
        if work and (work.commits or work.cut_off):
            note(" ".join(work.summary(work.revisions)))
    elif form == "markdown":
        from touchlog.queries.report_markdown import as_markdown

        click.echo(as_markdown(found).encode(), nl=False)
    else:
        if work and (work.commits or work.cut_off):
            _print_work(work)
        if groups:
            _print_report(found)


def _print_work(work: "RangeWork") -> None:
    from touchlog.cli.authors import AUTHOR, PROMPT, shown_author

    print_line(" ".join(work.summary(work.revisions)))
    if not work.turns:
        return
    print_line()
    rows = []
    for turn in work.turns:
        author = shown_author(turn.session, turn.prompt)
        rows.append((author.agent, author.origin, author.turn, f"{turn.lines.total():,}", author.prompt))
    print_table([*AUTHOR, Column("LINES", right=True), PROMPT], rows)
    if work.entries:
        print_line()


def _print_report(found: Report) -> None:
    def row(name: str, sums: Sums) -> list[str]:
        counts = [f"{count:,}" for count in (sums.sessions, sums.prompts, sums.files)]
        tokens = map(compact, (sums.input_tokens, sums.output_tokens, sums.cached_tokens))
        return [name, *counts, describe_lines(sums), *tokens, describe_cost(sums)]

    rows = [row(group_label(group.names), group.sums) for group in found.groups.items]
    rows += [row("Total", found.total)] if len(rows) > 1 or found.groups.more else []
    titles = ("SESSIONS", "PROMPTS", "FILES", "LINES", "IN", "OUT", "CACHED", "COST")
    print_table(
        [Column(found.by.upper(), "yellow", 1), *(Column(title, right=True) for title in titles)], rows
    )
    note(describe_pricing(found.total))
