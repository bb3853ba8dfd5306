"""`touchlog sync`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from touchlog.cli.options import json_option
from touchlog.cli.output import Column, note, paint, print_json, print_table
from touchlog.cli.upgrade import upgrade_if_older
from touchlog.errors import NoDaemonError, TouchlogError
from touchlog.ingest.catalog import load_catalog
from touchlog.model import Json
from touchlog.service import client
from touchlog.service.locks import Lock
from touchlog.settings import locations
from touchlog.settings.config import load_config
from touchlog.store.connection import explained, set_cache
from touchlog.store.erasing import recalls
from touchlog.store.erasing.scrub import finish_erasing
from touchlog.store.opening import open_for_writing, reading
from touchlog.store.places import repositories
from touchlog.store.places.repositories import briefly_writing
from touchlog.store.writing.writer import Writer
from touchlog.team.listing import unmatched_patterns
from touchlog.team.local import Local, settings_of
from touchlog.team.moved import Transfers
from touchlog.text.plain import SHORT_ID, ago, counted, safe, short_path, storable
from touchlog.trees import work_tree_at

if TYPE_CHECKING:
    from touchlog.team.planning import Batch

T = TypeVar("T")


@click.group(invoke_without_command=True)
@click.option("--dry-run", is_flag=True, help="Print every row that would go, and send nothing.")
@json_option
@click.pass_context
def sync(context: click.Context, dry_run: bool, as_json: bool) -> None:
    """Push this machine's history of the listed repositories to the team's server, and pull the others'.

    A running daemon does that all the time. The settings are under `sync` in config.yaml.
    """
    if context.invoked_subcommand:
        if dry_run or as_json:
            raise click.UsageError(f"`sync {context.invoked_subcommand}` takes no option before it")
    elif dry_run:
        _show_plan(as_json)
    else:
        moved = _sync_once()
        _report(moved, as_json)
        if moved == Transfers():
            _note_unmatched_patterns()
        _note_unreadable_work_trees()


@sync.command()
def init() -> None:
    """Create the server's schema, or upgrade it. Run it as the database's owner."""
    settings = settings_of(load_catalog().config)
    from touchlog.team.connection import SCHEMA, Address, initialize

    address = Address(settings.url)
    with address.explained(), closing(address.connect(check_schema=False)) as connection:
        before = initialize(connection)
    did = "already has" if before == SCHEMA else "now has"
    note(f"{address} {did} version {SCHEMA} of touchlog's schema.")
    if not before:
        note("Add a member with `GRANT USAGE ON SCHEMA touchlog TO role`, and run `touchlog sync`.")


@sync.command()
@json_option
def status(as_json: bool) -> None:
    """Say how far this store and the server are, without changing either."""
    with _this_machine() as local:
        from touchlog.team.inspecting import progress_of

        found = progress_of(local)
    if as_json:
        print_json(found)
        return
    due = f"{found.sessions_to_push:,} to push, {found.sessions_to_withdraw:,} to withdraw"
    facts = {
        "server": found.server,
        "as": f"{found.user}@{found.machine}",
        "shares": f"{found.share} of {', '.join(found.repos) or 'no repository'}",
        "sessions": f"{found.shared_sessions:,} on the server, {due}",
        "last push": ago(found.pushed_at),
    }
    click.echo("\n".join(f"{paint(name.ljust(11), 'dim')}{safe(value)}" for name, value in facts.items()))
    if found.machines:
        click.echo()
        print_table(
            [Column("FROM", "cyan"), Column("LAST PUSH", "dim"), Column("SESSIONS HERE"), Column("PULLED")],
            [
                (
                    f"{m.user}@{m.machine}",
                    ago(m.pushed_at),
                    f"{m.sessions:,}",
                    "behind" if m.has_news else "all",
                )
                for m in found.machines
            ],
        )


def forget_on_server(name: str, dry_run: bool, confirms: bool) -> bool:
    """For a session that this store lacks. Return whether it had pushed exactly one of that name."""
    if not load_config().sync or not (name := storable(name.strip())):
        return False
    with _this_machine() as local:
        from touchlog.team.inspecting import pushed_sessions_named

        if len(found := pushed_sessions_named(local, name)) != 1:
            return False
    what = f"session {found[0][:SHORT_ID]}, which only the team's server has"
    if dry_run:
        note(f"Would forget {what}.")
        return True
    if confirms:
        click.confirm(f"Forget {what}?", abort=True, err=True)
    with reading() as db, briefly_writing(db):
        recalls.add_session(db, found[0])
    note(f"Forgot {what}. It leaves there with the next sync.")
    return True


def _sync_once() -> Transfers:
    with _this_machine() as local, closing(Lock("sync")) as lock:
        try:
            return Transfers(**client.request("sync", timeout=None))
        except NoDaemonError:
            from touchlog.team.syncing import Sync
        if not lock.acquire():
            raise TouchlogError("another `touchlog sync` is running", "wait for it, or end it")
        moved = Transfers()
        with closing(Sync(local, moved)) as connected:
            connected.push(moved)
            connected.pull(moved)
        if delay := local.with_writer(lambda writer: finish_erasing(writer.db)):
            note(f"Withdrawn text may still lie in the store's files: {delay}")
        return moved


@contextmanager
def _this_machine() -> Iterator[Local]:
    """The writer's lock is held for one job at a time, so a slow server keeps no daemon from starting."""
    catalog, store = load_catalog(), locations.store_file()
    settings = settings_of(catalog.config)
    upgrade_if_older()
    opened: list[Writer] = []

    def with_writer(job: Callable[[Writer], T]) -> T:
        with closing(Lock("writer")) as lock, explained(store):
            if not lock.acquire_unless("daemon"):
                raise TouchlogError("a daemon has started, and it syncs by itself", "see `touchlog status`")
            lock.sign("sync")
            if not opened:
                opened.append(Writer(open_for_writing(store), catalog.policy))
                set_cache(opened[0].db, large=True)
            return job(opened[0])

    try:
        if not store.exists():
            with_writer(lambda _: None)  # which gives it its id
        yield Local(store, settings, catalog.policy, with_writer)
    finally:
        for writer in opened:
            writer.db.close()


def _report(moved: Transfers, as_json: bool) -> None:
    if as_json:
        print_json(asdict(moved))
    pushed = f"{counted(moved.pushed_sessions, 'session')} with {counted(moved.pushed_touches, 'touch')}"
    pulled = f"{counted(moved.pulled_sessions, 'session')} with {counted(moved.pulled_touches, 'new touch')}"
    note(f"Pushed {pushed}, and pulled {pulled}." if moved != Transfers() else "Everything is up to date.")
    if moved.withdrawn_sessions:
        note(f"Withdrew {counted(moved.withdrawn_sessions, 'session')} from the server.")
    if moved.removed_sessions:
        note(f"Removed {counted(moved.removed_sessions, 'session')} that this machine is no longer to hold.")
    if moved.skipped_records:
        note(f"Skipped {counted(moved.skipped_records, 'record')} that the server or this store cannot hold.")


def _note_unmatched_patterns() -> None:
    """A mistyped pattern would otherwise look like a sync that has nothing to do."""
    with reading() as db:
        for pattern in unmatched_patterns(db, settings_of(load_config()).repos):
            note(f"No known repository matches {pattern!r}; `touchlog repos` lists their remotes.")


def _note_unreadable_work_trees() -> None:
    with reading() as db:
        for root in (one.root for one in repositories.checkouts(db) if not one.is_current):
            if work_tree_at(root):
                note(f"git fails in {short_path(root)}, so new work there waits. Try `git status` there.")


def _show_plan(as_json: bool) -> None:
    with _this_machine() as local:
        from touchlog.team.inspecting import planned

        batches = planned(local, lambda error: note(f"Comparing with an empty server: {error.cause}."))
        changes = [change for batch in batches for change in _changes(batch)]
    if as_json:
        print_json(changes)
    for change in () if as_json else changes:
        click.echo(paint(f"{change['action']} {change['session_id'][:SHORT_ID]}", "yellow"))
        for row in [change["session"], *change["records"]] if change["session"] else ():
            print_json(row, compact=True)
    sent = [change for change in changes if change["action"] == "push"]
    records = counted(sum(len(change["records"]) for change in sent), "record")
    withdrawn = len(changes) - len(sent)
    note(f"Would push {counted(len(sent), 'session')} with {records}, and withdraw {withdrawn:,}.")


def _changes(batch: "Batch") -> Iterator[Json]:
    nothing: Json = {"session": None, "records": [], "removed_records": 0}
    for session in batch.removed:
        yield {"action": "withdraw", "session_id": session} | nothing
    for upload in batch.uploads:
        head, records = msgspec.to_builtins(upload.head), msgspec.to_builtins(upload.records)
        rows = {"session": head, "records": records, "removed_records": len(upload.removed)}
        yield {"action": "push", "session_id": upload.offer.id} | rows
