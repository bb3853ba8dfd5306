"""`touchlog commit`."""

import click

from touchlog.cli.advice import scan_advice
from touchlog.cli.authors import AUTHOR, PROMPT, explain_unknown, shown_author
from touchlog.cli.options import json_option, list_options
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.history.agent_trace import trace_record
from touchlog.history.commits import Credit
from touchlog.history.notes import damaged_notes
from touchlog.model import Filters
from touchlog.queries.commits import credited_commits
from touchlog.store.opening import reading
from touchlog.text.plain import counted, safe


@click.command()
@click.argument("revision", default="HEAD")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "agent-trace"]),
    default="table",
    help="agent-trace: an Agent Trace record per commit, one on each line.",
)
@list_options(limit=None)
@json_option
def commit(revision: str, form: str, filters: Filters, as_json: bool) -> None:
    """Name the sessions and prompts behind a commit, or behind a range such as main..topic.

    It needs git. --repo names the repository's folder, and --limit counts commits. Where the store knows
    no author, git's notes are asked.
    """
    with reading() as db:
        commits, more = credited_commits(db, revision, filters)
        if more:
            note(f"There are more than these {counted(len(commits), 'commit')}; `--limit 0` lists all.")
        is_merge = len(commits) == 1 and len(commits[0].commit.parents) > 1
        if not is_merge and not any(one.credits for one in commits):
            what = f"No agent is known to be behind {revision}" if commits else f"{revision} holds no commits"
            advice = scan_advice(db) if commits else ""
            explain_unknown(db, filters.repo, filters._replace(repo=None), what, advice)
    if form == "agent-trace":
        records = [trace_record(found.commit, found.credits) for found in commits]
        for item in [records] if as_json else records:
            print_json(item, compact=not as_json)
    elif as_json:
        print_json([credit for found in commits for credit in found.credits])
    else:
        for found, credits, _ in commits:
            click.echo(f"{paint(found.sha[:10], 'yellow')}  {paint(safe(found.subject), 'bold')}")
            if credits or len(found.parents) < 2:
                _print_credits(credits)
            if len(found.parents) > 1:
                merged = f"{found.parents[0][:10]}..{found.sha[:10]}"
                click.echo(
                    paint(f"A merge adds no lines; `touchlog commit {merged}` lists what it brought.", "dim")
                )
            click.echo()
        if noted := sum(credit.lines for one in commits for credit in one.credits if credit.from_notes):
            note(f"From git notes, not from this machine's store: {counted(noted, 'line')}.")
    if damaged := sum(found.has_damaged_note for found in commits):
        note(damaged_notes(damaged))


def _print_credits(credits: list[Credit]) -> None:
    if not credits:
        click.echo(paint("no agent known", "dim"))
        return
    rows = []
    for credit in credits:
        author = shown_author(credit.session, credit.prompt)
        rows.append((author.agent, author.origin, author.turn, _part(credit), author.prompt))
    print_table([*AUTHOR, Column("PART"), PROMPT], rows)


def _part(credit: Credit) -> str:
    added_to = sum(bool(file.ranges) for file in credit.files)
    others = len(credit.files) - added_to
    doubt = f" ({credit.likely_lines:,} only likely)" if credit.likely_lines else ""
    parts = {
        f"{counted(credit.lines, 'line')} in {counted(added_to, 'file')}{doubt}": added_to,
        f"changed {counted(others, 'other file' if added_to else 'file')}": others,
        "committed": credit.committed,
    }
    return ", ".join(words for words, applies in parts.items() if applies)
