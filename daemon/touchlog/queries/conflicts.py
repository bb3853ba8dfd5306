"""Files that two recently active sessions have both changed."""

from collections.abc import Sequence

from touchlog.history.conflicts import find_conflicts
from touchlog.history.notices import find_notices
from touchlog.model import Conflict, Filters, Notice, Page
from touchlog.queries.paging import paged
from touchlog.settings.config import load_config
from touchlog.store.connection import Store


def window_minutes(given: int | None = None) -> int:
    """For how long after its last record a session counts as active."""
    return given or load_config().conflicts.window_minutes


def conflicts(
    db: Store, filters: Filters, paths: Sequence[str] = (), window: int | None = None
) -> Page[Conflict]:
    """Those whose lines overlap first, then the latest. `paths` narrow them to files or folders."""
    minutes = window_minutes(window)
    return paged(filters, lambda some: find_conflicts(db, minutes, some, paths or None))


def notices(
    db: Store, filters: Filters, paths: Sequence[str] = (), window: int | None = None
) -> Page[Notice]:
    """Other machines' uncommitted work on the files that are being changed here, or that `paths` name."""
    minutes = window_minutes(window)
    return paged(filters, lambda some: find_notices(db, minutes, some, paths))
