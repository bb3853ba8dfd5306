"""`touchlog diff`, `blame`, `commit` and `conflicts`. Each imports what only it needs, to start quickly."""

import functools
import re
from itertools import groupby

import click

from touchlog.cli import options
from touchlog.cli.options import json_option, list_options, session_argument, short_id, temporary_option
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.describe import describe_change
from touchlog.store.connection import Row, reading
from touchlog.store.selection import Filters, find_session
from touchlog.text import SHORT_ID, counted, local_time, safe, safe_lines, short_path, shorten

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_PROMPT_LINES = 10


@click.command()
@session_argument
@click.argument("path", type=click.Path(), required=False)
@temporary_option
@list_options(limit=None)
@json_option
def diff(session: str, path: str | None, temporary: bool, filters: Filters, as_json: bool) -> None:
    """Show what a session and its subagents changed, in order, under each prompt.

    PATH narrows it to a file or folder.
    """
    from touchlog.provenance.changes import session_changes

    target = None if path is None else options.absolute(path)
    with reading() as db:
        found = find_session(db, session)
        touches = session_changes(db, found["id"], target, options.one_more(filters), temporary)
        touches = options.trimmed(touches, filters)
        if not touches:
            what = (
                f"This session did not change {short_path(target)}"
                if target
                else "This session changed no files"
            )
            options.explain_empty(
                db, filters, what, f"`touchlog show {short_id(found, 'id')}` shows what it did."
            )
    if as_json:
        print_json(touches)
        return
    for _, group in groupby(touches, key=lambda touch: (touch["prompt_session_id"], touch["prompt_seq"])):
        changes = list(group)
        lines = _prompt_heading(changes[0], found["id"])
        for touch in changes:
            lines += ["", *_change(touch, found["cwd"])]
        click.echo("\n".join(lines) + "\n")


def _prompt_heading(touch: Row, session: str) -> list[str]:
    subagent = f", subagent {short_id(touch)}" if touch["session_id"] != session else ""
    text = safe_lines(touch["prompt"] or "(no prompt recorded)").split("\n")
    shown = text[:_PROMPT_LINES] + (["…"] if len(text) > _PROMPT_LINES else [])
    return [
        paint(f"{local_time(touch['at'])}  {safe(touch['agent'])}{subagent}".strip(), "dim"),
        *(paint(f"> {shorten(line, 1000)}".rstrip(), "bold") for line in shown),
    ]


def _change(touch: Row, cwd: str | None) -> list[str]:
    heading = paint(safe(describe_change(touch, cwd)).strip(), "yellow")
    if not touch["diff"]:
        return [
            heading,
            paint("(no diff recorded)" if touch["diff"] is None else "(the text stayed the same)", "dim"),
        ]
    lines = safe_lines(touch["diff"]).removesuffix("\n").split("\n")
    return [heading, *(paint(line, _DIFF_COLOURS.get(line[:1])) for line in lines)]


def _line_range(_ctx: click.Context, _param: click.Parameter, value: str | None) -> tuple[int, int | None]:
    if value is None:
        return 1, None
    if match := re.fullmatch(r"(\d{0,9})(?:(,)(\+?)(\d{0,9}))?", value, re.ASCII):
        first, comma, plus, last = match.groups()
        start = int(first or 1)
        end = int(last) + (start - 1 if plus else 0) if last else None if comma else start
        if (first or last) and start >= 1 and (end is None or end >= start):
            return start, end
    raise click.BadParameter(f"{value!r} is not a range of lines; use 12, 12,40 or 12,+5")


@click.command()
@click.argument("file", type=click.Path())
@click.option(
    "-L", "span", metavar="A,B", callback=_line_range, help="Only lines A to B; also A, or A,+COUNT."
)
@json_option
def blame(file: str, span: tuple[int, int | None], as_json: bool) -> None:
    """Name the session and prompt behind each line of a file as it is now.

    It needs no git. A line without a name is a person's, or came from a change that left no diff.
    A `?` marks a line that may be older than the change named.
    """
    from touchlog.provenance.blame import blame_file

    path, (start, end) = options.absolute(file), span
    with reading() as db:
        lines = blame_file(db, path)
        if start > max(len(lines), 1):
            raise click.BadParameter(f"the file has only {counted(len(lines), 'line')}", param_hint="-L")
        lines = lines[start - 1 : end]
        is_known = any(line["agent"] for line in lines)
        if not is_known:
            what = "a line of" if span == (1, None) else "these lines of"
            advice = f"`touchlog who {file}` also lists changes that left no diff."
            options.explain_empty(
                db, Filters(), f"No agent is known to have written {what} {short_path(path)}", advice
            )
    if as_json:
        print_json(lines)
    elif is_known:
        _print_blame(lines)


def _print_blame(lines: list[Row]) -> None:
    """Each line refers by a number to its prompt, which is listed below."""
    prompts: dict[tuple[str, int | None], tuple[int, Row]] = {}
    labels = []
    for line in lines:
        label = ""
        if line["agent"]:
            number, _ = prompts.setdefault((line["session_id"], line["prompt_seq"]), (len(prompts) + 1, line))
            label = f"[{number}]{'?' if line['confidence'] == 'likely' else ''} {safe(line['agent'])}"
        labels.append(label)
    width, digits = max(map(len, labels)), len(str(lines[-1]["line"]))
    for label, line in zip(labels, lines, strict=True):
        number_shown = paint(str(line["line"]).rjust(digits), "dim")
        click.echo(f"{paint(label.ljust(width), 'blue')}  {number_shown}  {safe_lines(line['text'])}")
    click.echo()
    print_table(
        [
            Column("#"),
            Column("WHEN", "dim"),
            Column("AGENT", "blue"),
            Column("SESSION", "yellow"),
            Column("PROMPT", None, 1),
        ],
        [
            (
                f"[{number}]",
                local_time(line["at"]),
                line["agent"],
                short_id(line),
                (line["prompt"] or "")[:1000],
            )
            for number, line in prompts.values()
        ],
    )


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

    It needs git. --repo names the repository's folder, and --limit counts commits.
    """
    from touchlog.config import load_registry
    from touchlog.provenance.agent_trace import trace_record
    from touchlog.provenance.commits import behind
    from touchlog.provenance.revisions import commits_named, work_tree

    registry = functools.cache(load_registry)
    with reading() as db:
        tree = work_tree(db, filters.repo or options.absolute("."))
        commits = commits_named(tree, revision, filters)
        if filters.limit and len(commits) > filters.limit:
            note(f"There are more than these {counted(filters.limit, 'commit')}; `--limit 0` lists all.")
        credits = [
            (
                found,
                [row for row in behind(db, tree, found, registry) if filters.agent in (None, row["agent"])],
            )
            for found in commits[: filters.limit]
        ]
        if not any(rows for _, rows in credits):
            what = f"No agent is known to be behind {revision}" if commits else f"{revision} holds no commits"
            options.explain_empty(
                db, filters._replace(repo=None), what, "If one just worked, run `touchlog scan`."
            )
    if form == "agent-trace":
        records = [trace_record(found, rows) for found, rows in credits]
        for item in [records] if as_json else records:
            print_json(item, compact=not as_json)
    elif as_json:
        print_json([row for _, rows in credits for row in rows])
    else:
        for found, rows in credits:
            click.echo(f"{paint(found.sha[:10], 'yellow')}  {paint(safe(found.subject), 'bold')}")
            _print_credits(rows)
            click.echo()


def _print_credits(rows: list[Row]) -> None:
    def part(row: Row) -> str:
        files = counted(len(row["files"]), "file")
        changed = f"{counted(row['lines'], 'line')} in {files}" if row["lines"] else f"changed {files}"
        changed += f" ({row['likely_lines']:,} only likely)" if row["likely_lines"] else ""
        return ", ".join([changed] * bool(row["files"]) + ["committed"] * row["committed"])

    if not rows:
        click.echo(paint("no agent known", "dim"))
        return
    print_table(
        [Column("AGENT", "blue"), Column("SESSION", "yellow"), Column("PART"), Column("PROMPT", None, 1)],
        [(row["agent"], short_id(row), part(row), (row["prompt"] or "")[:1000]) for row in rows],
    )


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option(
    "--window",
    type=click.IntRange(1, 10**7),
    metavar="MINUTES",
    help="How lately a session must have been active. Default: conflicts.window_minutes in config.yaml.",
)
@list_options()
@json_option
def conflicts(paths: tuple[str, ...], window: int | None, filters: Filters, as_json: bool) -> None:
    """List files that two recently active sessions have both changed, with no commit of the file between.

    PATHS narrow it to files or folders.
    """
    from touchlog.config import load_config
    from touchlog.provenance.conflicts import find_conflicts

    window = window or load_config().conflicts.window_minutes
    targets = [options.absolute(path) for path in paths] or None
    with reading() as db:
        found = options.trimmed(find_conflicts(db, window, options.one_more(filters), targets), filters)
        if not found:
            advice = (
                f"Sessions count for {counted(window, 'minute')} after their last activity; see `--window`."
            )
            options.explain_empty(db, filters, "No conflicts", advice)
    if as_json:
        print_json(found)
    elif found:
        columns = [Column("PATH", "bold", 1, cut_left=True), Column("WHEN", "dim"), Column("AGENT", "blue")]
        print_table(
            [*columns, Column("SESSION", "yellow"), Column("CHANGE"), Column("TITLE", None, 2)],
            [
                (
                    short_path(c["path"]),
                    local_time(s["at"]),
                    s["agent"],
                    s["id"][:SHORT_ID],
                    s["op"],
                    s["title"],
                )
                for c in found
                for s in c["sessions"]
            ],
        )
