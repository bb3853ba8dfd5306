"""The steps from an empty file to today's format. A step that has been released is never edited."""

from collections.abc import Callable, Sequence

from touchlog.store.connection import APPLICATION_ID, Progress, Store, silently, transaction
from touchlog.store.migrations import format_2, format_3
from touchlog.store.migrations.scripts import run_script

Migration = Callable[[Store, Progress], None]


def to_format_1(db: Store, _: Progress) -> None:
    run_script(db, "0001_initial.sql")


def to_format_2(db: Store, progress: Progress) -> None:
    progress("Converting the store", 0)
    for name in (
        "0002_tables.sql",
        "0002_repositories.sql",
        "0002_tallies.sql",
        "0002_search.sql",
        "0002_team.sql",
        "0002_views.sql",
    ):
        run_script(db, name)
    format_2.name_owner(db)
    format_2.fill_sessions(db, progress)
    # Every transcript that still exists is read again, which fills the other new fields.
    db.execute("UPDATE source SET recipe = 0, signature = 0")


MIGRATIONS: Sequence[Migration] = (to_format_1, to_format_2, format_3.convert)


def migrate(
    db: Store, version: int, steps: Sequence[Migration] = MIGRATIONS, progress: Progress = silently
) -> None:
    """Run the steps after `version` in one transaction, so that a crash leaves the store as it was."""
    with transaction(db):
        for step in steps[version:]:
            step(db, progress)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(steps)}")
