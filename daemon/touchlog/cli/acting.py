"""What the commands that change a work tree share: catching up, showing a plan, asking, reporting."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import click

from touchlog.cli.output import coloured, note
from touchlog.errors import InputError, NoDaemonError, TouchlogError
from touchlog.history.work import FileEdit
from touchlog.model import Json, Work
from touchlog.queries.inputs import absolute, here
from touchlog.queries.sessions import find_work
from touchlog.queries.worktree import names_in, tree_of
from touchlog.repos.checkout import Checkout
from touchlog.service import client
from touchlog.settings import locations
from touchlog.store.connection import Store
from touchlog.store.journal.acts import Act
from touchlog.store.opening import reading
from touchlog.store.reading.sessions import main_session_of
from touchlog.store.reading.turns import main_prompt_behind
from touchlog.text.describe import turn_name
from touchlog.text.plain import SHORT_ID, counted, iso_time, safe, short_path, shorten
from touchlog.trees import Tree, commit_note, interruption
from touchlog.worktree import swap
from touchlog.worktree.index import patch_of
from touchlog.worktree.plans import Plan, Refusal

dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")

_PATIENCE = 10  # seconds
_REMEDIES = {
    "undo it first": "Undo that first: touchlog undo {culprit}",
    "stage it first": "Stage that first: touchlog stage {culprit}",
    "stage both": "Commit one after the other: touchlog stage {work} {culprit} --commit",
    "redo it": "To bring it back too: touchlog redo {culprit}",
    "claim": "If that is this work's: touchlog claim {work} {path}",
    "git add": "To take the file as it is now, use `git add`.",
    "git add -p": "Stage that with `git add -p`.",
    "by hand": "Change this file by hand.",
}


class Manner(NamedTuple):
    dry_run: bool
    yes: bool
    skip_refused: bool
    as_json: bool


def catch_up() -> None:
    """Read all that agents have recorded, or raise an error. An act must not rest on a stale history."""
    with reading():  # which upgrades an older store
        pass
    try:
        client.request("catch_up", timeout=_PATIENCE)
        click.get_current_context().call_on_close(_tell_daemon)
    except NoDaemonError:
        from touchlog.ingest.once import scan_once
        from touchlog.service.locks import through_the_writer

        def here() -> Json:
            scan_once(locations.store_file(), [], lambda _: None)
            return {}

        through_the_writer("catch_up", {}, here, lambda: note("Waiting for a scan…"))
    except TouchlogError as error:
        cause = f"nothing was changed, because the daemon has not caught up ({error.cause})"
        raise TouchlogError(cause, "see `touchlog status`, and try again") from None


def target_of(
    db: Store, session: str, paths: Sequence[str], any_tree: bool = False
) -> tuple[Work, Tree, Checkout, list[str]]:
    """The work, where it was done, and the names that the paths have there."""
    tree = tree_of(db, work := find_work(db, session), here(), any_tree)
    return work, tree, Checkout(tree.real), names_in(tree, [absolute(path) for path in paths])


@contextmanager
def locked(root: str) -> Iterator[None]:
    with swap.locked(root):
        if halfway := interruption(root):
            note(": ".join(halfway))
            os.remove(commit_note(root))
        yield


def _tell_daemon() -> None:
    """So that its log and `tail` show the act."""
    with suppress(TouchlogError):
        client.request("acted", timeout=1)


def work_name(work: Work) -> str:
    return work.session.id[:SHORT_ID] + (f":{work.turn.number}" if work.turn else "")


def show(checkout: Checkout, edits: Sequence[FileEdit]) -> None:
    if edits:
        click.echo("\n".join(coloured(patch_of(checkout, edits).decode(errors="replace"))))


def confirm(question: str, yes: bool) -> None:
    try:
        if not yes and not click.confirm(safe(question), err=True):
            raise TouchlogError("nothing was changed")
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        raise InputError("nothing was changed, because nobody answered", "add --yes") from None


def report_refusals(db: Store, plan: Plan, work: str = "", are_skipped: bool = False) -> None:
    changed = {edit.name for edit in (*plan.edits, *plan.index_edits)}
    for one in [*plan.left_out, *(plan.refusals if are_skipped else ())]:
        part = "a part of " if one.name in changed else ""
        note(f"Left out {part}{explained(db, one, plan.root, work)}")
    for one in () if are_skipped else plan.refusals:
        click.echo(safe(f"touchlog: {explained(db, one, plan.root, work)}"), err=True)


def explained(db: Store, refusal: Refusal, root: str, work: str) -> str:
    place = short_path(refusal.name) + (f":{refusal.line}" if refusal.line else "")
    details, culprit = [f"`{shorten(refusal.text, 60)}`"] if refusal.text else [], ""
    if change := refusal.culprit:
        session = main_session_of(db, change.session_id)
        culprit = turn_name(session.id, main_prompt_behind(db, change.session_id, change.seq))
        details.append(f"{session.agent} {culprit}" + (", by a command" if change.via == "shell" else ""))
    elif refusal.line:
        details.append("no known owner")
    remedy = _REMEDIES[refusal.remedy] if refusal.remedy else ""
    if not culprit and "{culprit}" in remedy:
        remedy = _REMEDIES["git add -p" if refusal.remedy == "stage it first" else "by hand"]
    remedy = remedy.format(culprit=culprit, work=work, path=shlex.quote(path_from_here(root, refusal.name)))
    return f"{place}: {refusal.reason}{' (' + '; '.join(details) + ')' if details else ''}. {remedy}".strip()


def path_from_here(root: str, name: str) -> str:
    """As a command takes it."""
    path = os.path.relpath(os.path.join(root, name))
    return f"./{path}" if path.startswith("-") else path


def files_named(edits: Sequence[FileEdit]) -> str:
    return f"{counted(len(edits), 'file')}: {names_listed([edit.name for edit in edits])}"


def names_listed(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (", …" if names[5:] else "")


def restoring(plan: Plan, act: Act) -> str:
    """The command that brings back the files as they were just before an act."""
    names = sorted({file.name for edit in plan.edits for file in edit if file})
    return restore_command(plan.root, act.at - 1, names)


def restore_command(root: str, at: int, names: Sequence[str]) -> str:
    paths = [path_from_here(root, name) for name in names]
    return shlex.join(["touchlog", "restore", "--at", iso_time(at) or "", *paths])


def as_json(plan: Plan, edits: Sequence[FileEdit], act: Act | None) -> Json:
    def described(edit: FileEdit) -> Json:
        old = edit.old
        return {
            "path": edit.name,
            "op": edit.op,
            "from_path": old.name if old and edit.op == "rename" else None,
        }

    def listed(refusals: list[Refusal]) -> list[Json]:
        return [
            {
                "path": one.name,
                "reason": one.reason,
                "touch_id": one.culprit.id if one.culprit and one.culprit.id > 0 else None,
                "line": one.line,
            }
            for one in refusals
        ]

    return {
        "root": plan.root,
        "done": act is not None,
        "files": list(map(described, edits)),
        "refused": listed(plan.refusals),
        "left_out": listed(plan.left_out),
        "saved": iso_time(act.at - 1) if act and plan.edits else None,
    }
