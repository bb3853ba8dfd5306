"""From format 2 to format 3: each topic's SQL file, and then the views."""

from touchlog.store.connection import Progress, Store
from touchlog.store.migrations.scripts import FOLDER, run_script

_VIEWS = "0003_views.sql"


def convert(db: Store, progress: Progress) -> None:
    progress("Converting the store", 0)
    topics = sorted(file.name for file in FOLDER.glob("0003_*.sql") if file.name != _VIEWS)
    for name in (*topics, _VIEWS):
        run_script(db, name)
    progress("Converting the store", 1)
