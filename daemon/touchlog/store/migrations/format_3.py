"""From format 2 to format 3: each topic's SQL file, then the views, then the steps that need Python."""

from collections.abc import Callable, Sequence

from touchlog.store.connection import Progress, Store
from touchlog.store.migrations.scripts import FOLDER, run_script

_VIEWS = "0003_views.sql"
_STEPS: Sequence[Callable[[Store, Progress], None]] = ()
"""Each fills in what follows from the rows of format 2. They also run on a new, empty store."""


def convert(db: Store, progress: Progress) -> None:
    progress("Converting the store", 0)
    topics = sorted(file.name for file in FOLDER.glob("0003_*.sql") if file.name != _VIEWS)
    for name in (*topics, _VIEWS):
        run_script(db, name)
    for step in _STEPS:
        step(db, progress)
    progress("Converting the store", 1)
