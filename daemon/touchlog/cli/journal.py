"""`touchlog restore` and `touchlog claim`."""

import os

import click

from touchlog.cli import acting, options
from touchlog.cli.acting import dry_run_option, work_name, yes_option
from touchlog.cli.options import json_option, paths_argument, work_argument
from touchlog.cli.output import Column, note, print_json, print_table
from touchlog.errors import InputError
from touchlog.history.work import WorkInTree
from touchlog.queries import journal, worktree
from touchlog.queries.inputs import absolute, here, moment
from touchlog.queries.times import TIME_FORMS
from touchlog.repos.checkout import Checkout
from touchlog.store.connection import Store
from touchlog.store.journal.acts import Act
from touchlog.store.opening import reading
from touchlog.text.describe import describe_prompt, turn_name
from touchlog.text.plain import counted, exact_time, short_path
from touchlog.worktree.claiming import claims_for, note_claims
from touchlog.worktree.restoring import plan_restore
from touchlog.worktree.writing import act_on, carry_out

_LISTED = 50


@click.command()
@paths_argument
@click.option("--at", metavar="TIME", help=f"As the files were then: a time from the list, or {TIME_FORMS}.")
@dry_run_option
@yes_option
@json_option
def restore(paths: tuple[str, ...], at: str | None, dry_run: bool, yes: bool, as_json: bool) -> int:
    """Put files back as they were at some time, whoever changed them. Without --at, list their versions.

    The daemon keeps versions while an agent works in a git work tree. Files that are newer than TIME
    stay. PATHS are files or folders, by default the current folder.
    """
    targets, then = [absolute(path) for path in paths or ["."]], at and moment(at, "--at")
    options.catch_up()
    with reading() as db:
        checkout = journal.checkout_around(db, targets[0])
        names = worktree.names_under(checkout.root, targets)
        if not then:
            with acting.locked(checkout.root):
                _list_versions(db, checkout, names, as_json)
            return 0
        if not dry_run:
            os.makedirs(checkout.root, exist_ok=True)
        with acting.locked(checkout.root):
            plan, act = plan_restore(db, checkout, names, then), None
            acting.report_refusals(db, plan, are_skipped=True)
            acting.show(checkout, [] if as_json else plan.edits)
            if outdated := [edit for edit in plan.edits if edit.name in plan.outdated]:
                files = acting.files_named(outdated)
                note(f"Nothing was watched then, so this is only the last known text of {files}")
            if plan.edits and not dry_run:
                acting.confirm(f"Restore {counted(len(plan.edits), 'file')} of {short_path(plan.root)}?", yes)
                act = carry_out(db, checkout, plan, Act("restore", 0, checkout.root))
    if not plan.edits:
        note("Nothing differs from what the journal has of that time. Without --at, this lists the versions.")
    else:
        note(f"{'Restored' if act else 'Would restore'} {acting.files_named(plan.edits)}")
    if act:
        note(f"This takes it back: {acting.restoring(plan, act)}")
    if as_json:
        print_json(acting.as_json(plan, plan.edits, act))
    return bool(plan.refusals)


def _list_versions(db: Store, checkout: Checkout, names: list[str], as_json: bool) -> None:
    found = journal.kept_versions(db, checkout.root, names)
    if as_json:
        print_json(found)
    elif not found:
        note("The journal has no version of that. It keeps files while the daemon runs and an agent works.")
    else:
        columns = [Column("AT", "dim"), Column("PATH", "bold", 1, cut_left=True), Column("WHAT")]
        rows = [
            (
                exact_time(one.version.at),
                os.path.relpath(one.path, here()),
                one.description,
                turn_name(one.session.id, one.prompt) if one.session else "",
                describe_prompt(one.prompt),
            )
            for one in found[:_LISTED]
        ]
        print_table([*columns, Column("SESSION", "yellow"), Column("PROMPT", None, 2)], rows)
        hidden = len(found) - _LISTED
        more = f"{hidden} older ones are not shown: name a path, or add --json. " if hidden > 0 else ""
        note(f"{more}`touchlog restore PATH --at AT` brings one back.")


@click.command()
@work_argument
@paths_argument
@click.option("--none", "takes_away", is_flag=True, help="Take this work's credit for the files away.")
@yes_option
def claim(session: str, paths: tuple[str, ...], takes_away: bool, yes: bool) -> None:
    """Give a session or turn the uncommitted changes in PATHS that have no owner.

    It also settles that the files held nothing of anybody else's where that work overwrote them.
    """
    if not paths:
        raise InputError("name the files or folders", "`touchlog dirty` lists them")
    acting.catch_up()
    with reading() as db:
        work, tree, checkout, names = acting.target_of(db, session, paths)
        with acting.locked(checkout.root):
            in_tree, name = WorkInTree(db, tree, checkout, work), work_name(work)
            if not (claims := list(claims_for(db, in_tree, names, takes_away))):
                note(f"{name} has no credit there." if takes_away else "Every change there has an owner.")
                return
            acting.show(checkout, [edit for one in claims if (edit := one.edit).old != edit.new])
            acting.confirm(f"Say that this {'is not' if takes_away else 'is'} the work of {name}?", yes)
            note_claims(db, in_tree, claims, act_on(work, "claim", checkout.root), takes_away)
    files = counted(len(claims), "file")
    note(f"Took {files} from {name}." if takes_away else f"Gave {name} the changes in {files}.")
