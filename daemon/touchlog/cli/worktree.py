"""`touchlog stage`, `undo`, `redo` and `diff --patch`."""

import os
import re
import shlex
import sys

import click

from touchlog.cli import acting, options
from touchlog.cli.acting import Manner, dry_run_option, work_name, yes_option
from touchlog.cli.options import json_option, paths_argument, work_argument
from touchlog.cli.output import note, print_json
from touchlog.errors import InputError
from touchlog.history.work import WorkInTree
from touchlog.model import Work
from touchlog.repos.checkout import Checkout
from touchlog.store.journal.acts import Act
from touchlog.store.opening import reading
from touchlog.text.plain import counted, short_path
from touchlog.worktree import plans
from touchlog.worktree.index import patch_of
from touchlog.worktree.plans import Plan, PlanRequest
from touchlog.worktree.writing import act_on, carry_out

skip_option = click.option("--skip-refused", is_flag=True, help="Go on without the files that it refuses.")

_FEW_FILES = 8
_SESSION_NAME = re.compile(r"(?:[0-9a-f]{6,}|last)(?::\w+)?")
_DONE = {"stage": "Staged", "undo": "Undid", "redo": "Redid"}
_NOTHING = {
    "stage": "that is not staged or committed",
    "undo": "that is still there",
    "redo": "that is missing",
}


@click.command()
@work_argument
@paths_argument
@click.option("--commit", is_flag=True, help="Commit each of the sessions or turns alone.")
@click.option("--message", "-m", metavar="TEXT", help="With --commit, the message in place of the title.")
@dry_run_option
@skip_option
@json_option
def stage(session: str, paths: tuple[str, ...], commit: bool, message: str | None, **manner: bool) -> int:
    """Add one session's or one turn's uncommitted changes to git's index, and nobody else's.

    Its subagents' changes are included. PATHS narrow it to files or folders.

    `stage A B --commit` makes one commit for each, in an order that applies, through your own `git commit`.
    What else is staged stays staged.
    """
    if commit:
        from touchlog.cli.committing import commit_each

        return commit_each([session, *paths], message, Manner(yes=True, **manner))
    if message is not None:
        raise InputError("--message is the message of a commit", "add --commit")
    for path in (path for path in paths if _SESSION_NAME.fullmatch(path) and not os.path.lexists(path)):
        raise InputError(f"there is no file {path}", "stage one session at a time, or add --commit")
    return _act(PlanRequest("stage", paths), session, Manner(yes=True, **manner))


@click.command()
@work_argument
@paths_argument
@click.option("--uncommitted", is_flag=True, help="Leave its committed lines alone.")
@dry_run_option
@yes_option
@skip_option
@json_option
def undo(session: str, paths: tuple[str, ...], uncommitted: bool, **manner: bool) -> int:
    """Take one session's or one turn's changes out of the work tree, and keep everyone else's.

    It shows what it will do and asks, and it saves the files that it overwrites.
    """
    return _act(PlanRequest("undo", paths, only_uncommitted=uncommitted), session, Manner(**manner))


@click.command()
@work_argument
@paths_argument
@dry_run_option
@yes_option
@skip_option
@json_option
def redo(session: str, paths: tuple[str, ...], **manner: bool) -> int:
    """Put one session's or one turn's changes back into the work tree, after `undo` or a reset.

    It shows what it will do and asks, and it saves the files that it overwrites.
    """
    return _act(PlanRequest("redo", paths), session, Manner(**manner))


def print_patch(session: str, path: str | None) -> int:
    """Piped, it is the patch to the byte."""
    options.catch_up()
    with reading() as db:
        work, tree, checkout, names = acting.target_of(db, session, [path] if path else [], any_tree=True)
        plan = plans.plan(WorkInTree(db, tree, checkout, work), PlanRequest("patch", names))
        acting.report_refusals(db, plan, work_name(work))
    if plan.refusals:
        note("No patch was made. To go on without what is refused, name another path.")
    elif sys.stdout.isatty():
        acting.show(checkout, plan.edits)
    else:
        click.echo(patch_of(checkout, plan.edits), nl=False)
    return bool(plan.refusals)


def _act(asked: PlanRequest, session: str, manner: Manner) -> int:
    acting.catch_up()
    with reading() as db:
        work, tree, checkout, names = acting.target_of(db, session, asked.paths)
        with acting.locked(checkout.root):
            request = asked._replace(paths=names, is_turn=bool(work.turn))
            plan, act = plans.plan(WorkInTree(db, tree, checkout, work), request), None
            edits = plan.edits or plan.index_edits
            acting.report_refusals(db, plan, work_name(work), manner.skip_refused)
            if is_refused := bool(plan.refusals) and not manner.skip_refused:
                note("Nothing was changed. To go on without what is refused, add --skip-refused.")
            elif not edits:
                note(f"{work_name(work)} has no change here {_NOTHING[asked.action]}.")
                if asked.action == "stage" and not all(map(os.path.lexists, asked.paths)):
                    note("It takes one session, and then paths. To name several sessions, add --commit.")
            elif _is_wanted(checkout, plan, request, manner):
                assert asked.action != "patch"
                act = carry_out(db, checkout, plan, act_on(work, asked.action, checkout.root))
    if edits and not is_refused:
        verb = _DONE[asked.action] if act else f"Would {asked.action}"
        note(f"{verb} {work_name(work)} in {acting.files_named(edits)}")
    if act:
        _tell_more(checkout, plan, act, work, asked)
    if manner.as_json:
        print_json(acting.as_json(plan, edits, act))
    return int(is_refused)


def _is_wanted(checkout: Checkout, plan: Plan, request: PlanRequest, manner: Manner) -> bool:
    edits = plan.edits or plan.index_edits
    if not manner.as_json and (manner.dry_run or request.action != "stage"):
        acting.show(checkout, edits)
    if plan.committed_lines:
        count = counted(plan.committed_lines, "committed line")
        note(f"This takes out {count}. To leave those alone, add --uncommitted.")
    if not manner.dry_run:
        where = f"{counted(len(edits), 'file')} of {short_path(plan.root)}"
        acting.confirm(f"{request.action.capitalize()} this, in {where}?", manner.yes)
    return not manner.dry_run


def _tell_more(checkout: Checkout, plan: Plan, act: Act, work: Work, asked: PlanRequest) -> None:
    if act.kind == "stage":
        own = {file.name for edit in plan.index_edits for file in edit if file}
        staged = [name for name, code in checkout.status.items() if code[0] not in " ?"]
        if others := [name for name in staged if name not in own or name in plan.staged_before]:
            names = acting.names_listed(others)
            note(f"Other changes were already staged, and `git commit` would take them too: {names}")
        return
    if plan.edits and plan.index_edits:
        note(f"It did the same in git's index, in {acting.files_named(plan.index_edits)}")
    reverse = ["touchlog", "redo" if act.kind == "undo" else "undo", work_name(work), *asked.paths]
    other_way = f" So does: {acting.restoring(plan, act)}" if 0 < len(plan.edits) <= _FEW_FILES else ""
    note(f"`{shlex.join(reverse)}` takes this back.{other_way}")
