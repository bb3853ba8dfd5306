"""`touchlog import`."""

from contextlib import closing
from pathlib import Path

import click

from touchlog.cli.options import json_option
from touchlog.cli.output import note, print_json
from touchlog.cli.upgrade import steps_shown, upgrade_if_older
from touchlog.ingest.catalog import load_catalog
from touchlog.model import Json
from touchlog.service.locks import through_the_writer
from touchlog.settings import locations
from touchlog.store.connection import explained, set_cache
from touchlog.store.opening import open_for_writing
from touchlog.store.writing.writer import Writer
from touchlog.team.importing import Imported, merge, prepared
from touchlog.text.plain import counted, storable


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--machine", metavar="NAME", help="The machine that recorded it. Default: as FILE says.")
@click.option("--user", metavar="NAME", help="Whose it is. Default: as FILE says.")
@json_option
def import_(file: Path, machine: str | None, user: str | None, as_json: bool) -> None:
    """Merge FILE, which `touchlog backup` wrote on another machine, into this store.

    A session that both hold counts once, and one that was forgotten here stays forgotten.
    """
    upgrade_if_older()
    store, name = locations.store_file(), storable(str(file))
    locations.make_folder(store.parent)

    def merge_here() -> Json:
        with explained(store), closing(open_for_writing(store)) as db:
            set_cache(db, large=True)
            (done,) = merge(Writer(db, load_catalog().policy), copy, name)
            return done._asdict()

    with steps_shown() as progress, prepared(file, store, machine, user, progress) as copy:
        progress("Merging", 0)
        asked = {"copy": str(copy), "name": name}
        answer = through_the_writer("import", asked, merge_here, lambda: note("Waiting for a scan…"))
        progress("Merging", 1)
    done = Imported(**answer)
    if as_json:
        print_json(done)
    news = f"{counted(done.sessions, 'new session')} and {counted(done.touches, 'new touch')}"
    note(f"Imported {news} of {done.user}@{done.machine}.")
    if done.refused:
        note(f"Left out {counted(done.refused, 'session')} that you have forgotten or excluded.")
