"""One scan without a daemon."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from touchlog.ingest.catalog import load_catalog
from touchlog.ingest.engine import Engine
from touchlog.ingest.listener import Listener, Transaction
from touchlog.ingest.pruning import prune_journal
from touchlog.ingest.totals import ScanResult
from touchlog.repos.placing import place_all
from touchlog.store.clock import note_time
from touchlog.store.connection import explained
from touchlog.store.erasing.forget import apply_retention
from touchlog.store.erasing.scrub import finish_erasing
from touchlog.store.opening import open_for_writing
from touchlog.store.writing.tallies import tally_ahead


def scan_once(store: Path, paths: list[str], watch: Callable[[Engine], None] = lambda _: None) -> ScanResult:
    """Read what is new, or import the given paths. The caller holds the writer's lock.

    `watch` is called after each transaction.
    """

    class Watching(Listener):
        def committed(self, commit: Transaction) -> None:
            watch(engine)

    catalog = load_catalog()
    imports = [source for path in paths for source in catalog.identify(path)] if paths else None
    db = open_for_writing(store)
    with explained(store), closing(Engine(db, catalog, Watching())) as engine:
        scan = engine.scan(imports)
        engine.run(until=scan)
        note_time(db)
        if days := catalog.config.retention_days:
            apply_retention(db, days)
        prune_journal(db, catalog.config)
        finish_erasing(db)
        place_all(db)
        tally_ahead(db)
        return scan.result()
