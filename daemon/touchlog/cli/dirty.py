"""`touchlog dirty`."""

import os
from collections import Counter, defaultdict

import click

from touchlog.cli import options
from touchlog.cli.advice import scan_advice
from touchlog.cli.options import json_option, paths_argument
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.model import Session
from touchlog.queries import worktree as queries
from touchlog.queries.inputs import absolute, here
from touchlog.queries.worktree import DirtyFile, Owner
from touchlog.store.opening import reading
from touchlog.text.describe import describe_lines, describe_prompt, turn_name
from touchlog.text.plain import SHORT_ID, counted, safe, short_path, shorten
from touchlog.trees import interruption, siblings_of

_PATH = Column("PATH", "bold", 1, cut_left=True)
_AGENT, _SESSION = Column("AGENT", "blue"), Column("SESSION", "yellow")
_COLUMNS = [Column("", "red"), _PATH, Column("LINES"), _AGENT, _SESSION, Column("PROMPT", None, 2)]
_SUM_COLUMNS = [_SESSION, _AGENT, Column("IN ALL"), Column("TITLE", None, 2)]


@click.command()
@paths_argument
@click.option("--all-worktrees", is_flag=True, help="List those of every work tree of the repository.")
@json_option
def dirty(paths: tuple[str, ...], all_worktrees: bool, as_json: bool) -> None:
    """List the uncommitted files, with the sessions and turns behind their lines.

    PATHS narrow it to files or folders.
    """
    targets = [absolute(path) for path in paths]
    with reading() as db:
        folder = targets[0] if targets else here()
        tree = queries.tree_around(db, folder)
        names = queries.names_in(tree, targets)
        listed = {
            root: queries.listed_in(db, root, [os.path.join(root, name) for name in names])
            for root in [tree.root, *(siblings_of(tree) if all_worktrees else ())]
        }
    if any(one.codes for one in listed.values()):
        options.catch_up()
    with reading() as db:
        by_root = {root: queries.dirty_among(db, *one) for root, one in listed.items()}
        files = [file for own in by_root.values() for file in own]
        advice = scan_advice(db) if any(file.unowned_added or not file.owners for file in files) else ""
    if as_json:
        print_json(files)
    elif files and all_worktrees:
        _print_trees(by_root)
    elif files:
        print_table(_COLUMNS, [row for file in files for row in _rows(file, here())])
        _sum_up(files)
    if not files:
        note("Nothing is uncommitted.")
    if any(file.candidates for file in files) and not as_json:
        note("If such a change is that turn's, say so with `touchlog claim SESSION:N PATH`.")
    for halfway in filter(None, map(interruption, by_root)):
        note(": ".join(halfway))
    if advice:
        note(advice)


def _print_trees(by_root: dict[str, list[DirtyFile]]) -> None:
    for number, (root, files) in enumerate(by_root.items()):
        if number:
            click.echo()
        click.echo(paint(safe(short_path(root)), "cyan"))
        if files:
            print_table(_COLUMNS, [row for file in files for row in _rows(file, root)])
        else:
            click.echo("Nothing is uncommitted.")
    _sum_up([file for files in by_root.values() for file in files])


def _rows(file: DirtyFile, base: str) -> list[tuple[str, ...]]:
    """The file's name stands on the first of its rows."""
    shares = [
        (
            _lines(owner),
            owner.session.agent,
            turn_name(owner.session.id, owner.prompt),
            describe_prompt(owner.prompt),
        )
        for owner in file.owners
    ]
    if file.unowned_added or file.unowned_removed or not shares:
        counts = (("+", file.unowned_added), ("-", file.unowned_removed))
        lines = " ".join(f"{sign}{count}" for sign, count in counts if count)
        shares.append((lines, "", "", _why_unowned(file)))
    name = os.path.relpath(file.path, base)
    first = (file.status.replace(" ", "."), f"{file.from_path} → {name}" if file.from_path else name)
    return [(*(("", "") if n else first), *share) for n, share in enumerate(shares)]


def _lines(owner: Owner) -> str:
    counts = f"{describe_lines(owner)} {f'~{owner.rewritten}' if owner.rewritten else ''}".strip()
    return f"{counts}?" if owner.confidence == "likely" else counts


def _why_unowned(file: DirtyFile) -> str:
    if file.candidates:
        ran = (
            f"{turn_name(one.session.id, one.prompt)} ran `{shorten(one.command, 40)}`"
            for one in file.candidates
        )
        return f"no known owner; the file changed while {' and '.join(ran)}"
    return "no known owner; no agent was at work" if file.was_watched else "no known owner"


def _sum_up(files: list[DirtyFile]) -> None:
    """One line for each session, where the table does not already say as much."""
    sums: dict[Session, Counter[str]] = defaultdict(Counter)
    for file in files:
        for owner in file.owners:
            sums[owner.session].update({"+": owner.added, "-": owner.removed})
        for session in {owner.session for owner in file.owners}:
            sums[session]["files"] += 1
    if sum(len(file.owners) for file in files) > len(sums):
        click.echo()
        rows = [
            (one.id[:SHORT_ID], one.agent, f"+{n['+']} -{n['-']} in {counted(n['files'], 'file')}", one.title)
            for one, n in sums.items()
        ]
        print_table(_SUM_COLUMNS, rows)
