"""`touchlog repos`, `link` and `unlink`."""

import click

from touchlog.cli.advice import explain_empty
from touchlog.cli.options import json_option
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.model import Filters
from touchlog.queries import repositories as queries
from touchlog.queries.inputs import absolute, here
from touchlog.store.opening import reading
from touchlog.text.plain import counted, local_time, safe, short_path


@click.command()
@json_option
def repos(as_json: bool) -> None:
    """List the repositories in which sessions worked, their folders, and why each belongs.

    Run in a repository, it looks there afresh for evidence on the folders that are not placed.
    """
    with reading() as db:
        found = queries.list_repositories(db, here())
        if not found:
            explain_empty(db, Filters(), "No session has recorded a folder", "")
    if as_json:
        print_json(found)
        return
    for repository in found:
        facts = "  ".join([repository.id or "", *repository.remotes])
        click.echo(
            f"{paint(safe(repository.name or 'In no known repository'), 'bold')}  {paint(safe(facts), 'dim')}"
        )
        columns = [Column("FOLDER", None, 1, cut_left=True), Column("SESSIONS"), Column("LAST ACTIVE", "dim")]
        print_table(
            [*columns, Column("WHY", None, 2)],
            [
                (
                    short_path(f.path) + ("" if f.exists else " (gone)"),
                    f.sessions,
                    local_time(f.last_active),
                    f.why,
                )
                for f in repository.folders
            ],
        )
        click.echo()
    if any(not folder.exists for repository in found if not repository.id for folder in repository.folders):
        note("Ask anything in a clone to place its folders, or say `touchlog link OLD NEW`.")


@click.command()
@click.argument("old")
@click.argument("new", type=click.Path())
def link(old: str, new: str) -> None:
    """Say that the recorded folder OLD is the folder NEW, whatever the evidence says."""
    with reading() as db:
        sessions = queries.link(db, absolute(old), absolute(new))
    note(
        f"{short_path(absolute(old))} is now {short_path(absolute(new))}, for {counted(sessions, 'session')}."
    )


@click.command()
@click.argument("old")
def unlink(old: str) -> None:
    """Say that the work recorded in the folder OLD belongs to no repository here. `link` takes it back."""
    with reading() as db:
        sessions = queries.unlink(db, absolute(old))
    note(f"{short_path(absolute(old))} now belongs to no repository, for {counted(sessions, 'session')}.")
