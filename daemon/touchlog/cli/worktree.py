"""`touchlog dirty`, `stage`, `undo` and `redo`."""

import os
import shlex
import sys

import click

from touchlog.cli import options
from touchlog.cli.diff import coloured
from touchlog.cli.options import json_option, work_argument
from touchlog.cli.output import Column, note, print_json, print_table
from touchlog.describe import describe_lines, describe_prompt, turn_name
from touchlog.errors import InputError, TouchlogError
from touchlog.model import Json, Work
from touchlog.queries import worktree as queries
from touchlog.queries.inputs import absolute
from touchlog.queries.sessions import find_work
from touchlog.store.connection import Store, reading
from touchlog.store.turns import main_prompt_behind
from touchlog.text import SHORT_ID, counted, safe, short_path
from touchlog.worktree import work as acts
from touchlog.worktree.checkout import Checkout, patch_between
from touchlog.worktree.plans import FileEdit
from touchlog.worktree.swap import locked
from touchlog.worktree.work import Action, Plan, Refusal

paths_argument = click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.command()
@paths_argument
@json_option
def dirty(paths: tuple[str, ...], as_json: bool) -> None:
    """List the uncommitted files, with the sessions and turns behind their lines.

    PATHS narrow it to files or folders.
    """
    targets = [absolute(path) for path in paths]
    options.catch_up()
    with reading() as db:
        files = queries.dirty(db, targets[0] if targets else options.here(), targets)
        if not files:
            note("Nothing is uncommitted.")
        elif any(file.unowned_added or not file.owners for file in files) and (
            advice := options.scan_advice(db)
        ):
            click.get_current_context().call_on_close(lambda: note(advice))
    if as_json:
        print_json(files)
    elif files:
        columns = [
            Column("", "red"),
            Column("PATH", "bold", 1, cut_left=True),
            Column("LINES"),
            Column("AGENT", "blue"),
        ]
        print_table(
            [*columns, Column("SESSION", "yellow"), Column("PROMPT", None, 2)],
            [row for file in files for row in _rows(file)],
        )


@click.command()
@work_argument
@paths_argument
@dry_run_option
@json_option
def stage(session: str, paths: tuple[str, ...], dry_run: bool, as_json: bool) -> int:
    """Add one session's or one turn's uncommitted changes to git's index, and nobody else's.

    Its subagents' changes are included. PATHS narrow it to files or folders.
    """
    return _act("stage", session, paths, dry_run, True, as_json)


@click.command()
@work_argument
@paths_argument
@dry_run_option
@yes_option
@json_option
def undo(session: str, paths: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> int:
    """Take one session's or one turn's changes out of the work tree, and keep everyone else's.

    It shows what it will do and asks, and it saves the files that it overwrites.
    """
    return _act("undo", session, paths, dry_run, yes, as_json)


@click.command()
@work_argument
@paths_argument
@dry_run_option
@yes_option
@json_option
def redo(session: str, paths: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool) -> int:
    """Put one session's or one turn's changes back into the work tree, after `undo` or a reset.

    It shows what it will do and asks, and it saves the files that it overwrites.
    """
    return _act("redo", session, paths, dry_run, yes, as_json)


def print_patch(session: str, path: str | None) -> int:
    """For `diff --patch`. Piped, it is the patch to the byte."""
    options.catch_up()
    with reading() as db:
        work = find_work(db, session)
        tree = queries.tree_of(db, work, options.here(), any_tree=True)
        names = queries.names_in(tree, [absolute(path)] if path else [])
        found = acts.plan(db, tree, Checkout(tree.real), work, names, "patch")
        if _is_refused(db, found, "No patch was made."):
            return 1
    if sys.stdout.isatty():
        _show(found.edits)
    else:
        click.echo(_patch(found.edits), nl=False)
    return 0


def _act(
    action: Action, session: str, paths: tuple[str, ...], dry_run: bool, yes: bool, as_json: bool
) -> int:
    options.catch_up()
    with reading() as db:
        work = find_work(db, session)
        tree = queries.tree_of(db, work, options.here())
        names, checkout = queries.names_in(tree, [absolute(path) for path in paths]), Checkout(tree.real)
        with locked(checkout.root, checkout.git_dir):
            found = acts.plan(db, tree, checkout, work, names, action)
            is_refused, saved = _is_refused(db, found, "Nothing was changed."), None
            if not is_refused and not found.edits:
                note(_nothing_to_do(db, action, work))
            elif not is_refused:
                if not as_json and (dry_run or action != "stage"):
                    _show(found.edits)
                if not dry_run:
                    _confirm(action, found, yes)
                    if action == "stage":
                        acts.stage(checkout, found)
                    else:
                        saved = acts.rewrite(db, checkout, found, action == "undo")
                note(_summary(action, work, found, dry_run))
    if saved:
        restore = f"cp -Rp {shlex.quote(saved)}/. {shlex.quote(found.root)}"
        reverse = shlex.join(["touchlog", "redo" if action == "undo" else "undo", _name(work), *paths])
        note(f"`{reverse}` takes this back. The old files are saved too: {restore}")
    if as_json:
        print_json(_as_json(found, saved, is_done=bool(found.edits) and not (dry_run or is_refused)))
    return int(is_refused)


def _confirm(action: Action, found: Plan, yes: bool) -> None:
    where = f"{counted(len(found.edits), 'file')} of {safe(short_path(found.root))}"
    question = f"{action.capitalize()} this, in {where}?"
    try:
        if not yes and not click.confirm(question, err=True):
            raise TouchlogError("nothing was changed")
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        raise InputError("nothing was changed, because nobody answered", "add --yes") from None


def _is_refused(db: Store, found: Plan, outcome: str) -> bool:
    for one in found.left_out:
        note(f"Left out {short_path(one.name)}: {one.reason}.")
    for one in found.refusals:
        click.echo(f"touchlog: {safe(one.name)}: {safe(one.reason + _culprit(db, one))}", err=True)
    if found.refusals:
        note(f"{outcome} To go on without what is refused, name the other paths.")
    return bool(found.refusals)


def _culprit(db: Store, refusal: Refusal) -> str:
    if not (touch := refusal.touch):
        return ""
    prompt = main_prompt_behind(db, touch.session_id, touch.seq)
    how = ", by a command" if touch.via == "shell" else ""
    return f" ({touch.agent} {turn_name(prompt.session_id or touch.session_id, prompt)}{how})"


def _nothing_to_do(db: Store, action: Action, work: Work) -> str:
    state = {
        "stage": "that is not staged or committed",
        "undo": "that is still there",
        "redo": "that is missing",
    }
    return f"{_name(work)} has no change here {state[action]}. {options.scan_advice(db)}".strip()


def _summary(action: Action, work: Work, found: Plan, dry_run: bool) -> str:
    verb = f"Would {action}" if dry_run else {"stage": "Staged", "undo": "Undid", "redo": "Redid"}[action]
    names = ", ".join(edit.new.name for edit in found.edits[:5]) + (", …" if found.edits[5:] else "")
    return f"{verb} {_name(work)} in {counted(len(found.edits), 'file')}: {names}"


def _name(work: Work) -> str:
    return work.session.id[:SHORT_ID] + (f":{work.turn.number}" if work.turn else "")


def _patch(edits: list[FileEdit]) -> bytes:
    old = {edit.old.name: edit.old.content for edit in edits if edit.old.content}
    return patch_between(old, {edit.new.name: edit.new.content for edit in edits if edit.new.content})


def _show(edits: list[FileEdit]) -> None:
    if edits:
        click.echo("\n".join(coloured(_patch(edits).decode(errors="replace"))))


def _as_json(found: Plan, saved: str | None, is_done: bool) -> Json:
    def op(edit: FileEdit) -> str:
        if not edit.old.content or not edit.new.content:
            return "create" if edit.new.content else "delete"
        return "modify" if edit.old.name == edit.new.name else "rename"

    def listed(refusals: list[Refusal]) -> list[Json]:
        return [
            {"path": one.name, "reason": one.reason, "touch_id": one.touch and one.touch.id}
            for one in refusals
        ]

    files = [
        {"path": e.new.name, "op": op(e), "from_path": e.old.name if op(e) == "rename" else None}
        for e in found.edits
    ]
    return {
        "root": found.root,
        "done": is_done,
        "files": files,
        "refused": listed(found.refusals),
        "left_out": listed(found.left_out),
        "saved": saved,
    }


def _rows(file: queries.DirtyFile) -> list[tuple[str, ...]]:
    """The file's name stands on the first of its rows."""
    shares = [
        (
            describe_lines(owner) + "?" * (owner.confidence == "likely"),
            owner.session.agent,
            turn_name(owner.session.id, owner.prompt),
            describe_prompt(owner.prompt),
        )
        for owner in file.owners
    ]
    if file.unowned_added or file.unowned_removed or not shares:
        counts = (("+", file.unowned_added), ("-", file.unowned_removed))
        shares.append(
            (" ".join(f"{sign}{count}" for sign, count in counts if count), "", "", "no known owner")
        )
    name = os.path.relpath(file.path, options.here())
    first = (file.status.replace(" ", "."), f"{file.from_path} → {name}" if file.from_path else name)
    return [(*(("", "") if n else first), *share) for n, share in enumerate(shares)]
