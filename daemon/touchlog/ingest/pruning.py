"""Apply the settings to the journal."""

from touchlog.settings.config import Config
from touchlog.store.connection import Store
from touchlog.store.erasing import scrub
from touchlog.store.journal import pruning


def prune_journal(db: Store, config: Config) -> None:
    days = min(config.journal.days, config.retention_days or config.journal.days)
    with scrub.overwriting(db):
        pruning.prune(db, days, config.journal.max_mb * 10**6)
