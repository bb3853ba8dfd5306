"""`touchlog notes`."""

import sys

import click

from touchlog.cli.advice import explain_empty, scan_advice
from touchlog.cli.options import catch_up, json_option
from touchlog.cli.output import note, print_json, print_line
from touchlog.history.notes import REF
from touchlog.model import Filters
from touchlog.queries.inputs import repository
from touchlog.queries.notes import NoteOutcome, record_commits
from touchlog.store.opening import reading
from touchlog.text.plain import counted


@click.group()
def notes() -> None:
    """Keep provenance in git notes, in git-ai's format, for `blame`, `commit` and `report` in any clone."""


@notes.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option("--prompts", is_flag=True, help="Also record your prompts, with secrets masked.")
@click.option("--repo", metavar="FOLDER", help="The repository: its folder or its name. Default: this one.")
@json_option
def write(revisions: str | None, prompts: bool, repo: str | None, as_json: bool) -> None:
    """Record which agent, model and session wrote the lines of some commits.

    RANGE is a commit, a range or a branch; the default is the current branch. Nothing is pushed, and
    another tool's note is left alone.
    """
    catch_up()
    with reading() as db:
        outcomes = record_commits(db, revisions, repo and repository(repo), prompts)
        if not outcomes:
            what = f"No agent is known to have written lines of {revisions or 'this branch'}"
            explain_empty(db, Filters(), what, scan_advice(db))
    if as_json:
        print_json(outcomes)
    elif outcomes:
        _print_summary(outcomes)


def _print_summary(outcomes: list[NoteOutcome]) -> None:
    written = [one for one in outcomes if one.status == "written"]
    if written:
        lines, prompts = sum(one.lines for one in written), sum(one.prompts for one in written)
        holding = f"{counted(lines, 'line')} and {counted(prompts, 'prompt') if prompts else 'no prompts'}"
        print_line(f"Wrote {counted(len(written), 'note')} to {REF}, with {holding}.")
    if unchanged := sum(one.status == "unchanged" and one.lines > 0 for one in outcomes):
        print_line(f"Already up to date: {counted(unchanged, 'note')}.")
    if foreign := sum(one.status == "foreign" for one in outcomes):
        note(f"Left alone: {counted(foreign, 'note')} that touchlog did not write, or cannot read.")
    if likely := sum(one.likely_lines for one in outcomes if one.status != "foreign"):
        note(f"Left out: {counted(likely, 'line')} whose author is only likely.")
    if written and sys.stdin.isatty():  # a hook pushes them itself
        note(f"Nothing was pushed; `git push origin {REF}` shares the notes.")
