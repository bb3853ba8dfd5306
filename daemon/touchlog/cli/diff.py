"""`touchlog diff`."""

from itertools import groupby

import click

from touchlog.cli import options
from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option, list_options, temporary_option, work_argument
from touchlog.cli.output import coloured, paint, print_json
from touchlog.model import Filters, Touch
from touchlog.queries.inputs import absolute
from touchlog.queries.journal import with_journal_diffs
from touchlog.queries.sessions import find_work
from touchlog.queries.touches import change_ids_in, read_touches
from touchlog.store.opening import reading
from touchlog.text.describe import describe_change, turn_name
from touchlog.text.plain import SHORT_ID, local_time, safe, safe_lines, short_path, shorten

_PROMPT_LINES = 10


@click.command()
@work_argument
@click.argument("path", type=click.Path(), required=False)
@list_options(limit=None)
@temporary_option
@click.option("--patch", is_flag=True, help="Print one patch that `git apply` takes.")
@json_option
def diff(session: str, path: str | None, filters: Filters, patch: bool, as_json: bool) -> int:
    """Show what a session and its subagents changed, in order, under each prompt.

    SESSION:N narrows it to a turn, and PATH to a file or folder.
    """
    if patch:
        from touchlog.cli.worktree import print_patch

        if as_json or filters.narrows or filters.limit:
            raise click.UsageError("--patch takes neither --json nor filters")
        return print_patch(session, path)
    target = None if path is None else absolute(path)
    with reading() as db:
        work = find_work(db, session)
        ids = options.shown(change_ids_in(db, work, filters, subagents=True, path=target))
        if not ids:
            what = f"did not change {short_path(target)}" if target else "changed no files"
            advice = f"`touchlog show {work.session.id[:SHORT_ID]}` shows what it did."
            explain_empty(db, filters, f"This {'turn' if work.turn else 'session'} {what}", advice)
    touches = read_touches(ids, read=with_journal_diffs)
    if as_json:
        print_json(touch._replace(prompt_seq=touch.prompt.seq) for touch in touches)
        return 0
    for _, changes in groupby(touches, key=lambda touch: touch.prompt):
        for n, touch in enumerate(changes):
            heading = [] if n else [*_prompt_heading(touch, work.session.id), ""]
            click.echo("\n".join([*heading, *_change(touch, work.session.cwd), ""]))
    return 0


def _prompt_heading(touch: Touch, session: str) -> list[str]:
    prompt, role = touch.prompt, " (subagent)  " if touch.session_id != session else "  "
    text = safe_lines(prompt.text or "(no prompt recorded)").split("\n")
    shown = text[:_PROMPT_LINES] + (["…"] if len(text) > _PROMPT_LINES else [])
    heading = f"{local_time(touch.at)}  {safe(touch.agent)}{role}{turn_name(touch.session_id, prompt)}"
    return [
        paint(heading.strip(), "dim"),
        *([paint(f"In reply to: {safe(prompt.in_reply_to)}", "dim")] if prompt.in_reply_to else []),
        *(paint(f"> {shorten(line, 1000)}".rstrip(), "bold") for line in shown),
    ]


def _change(touch: Touch, cwd: str | None) -> list[str]:
    heading = paint(safe(describe_change(touch, cwd)).strip(), "yellow")
    if touch.diff:
        return [heading, *coloured(touch.diff)]
    return [
        heading,
        paint("(no diff recorded)" if touch.diff is None else "(the text stayed the same)", "dim"),
    ]
