"""Open the store for one request."""

from collections.abc import Iterator
from contextlib import contextmanager

from touchlog.queries.repositories import recognize_here
from touchlog.store import opening
from touchlog.store.connection import Store, set_cache

_PATIENCE = 200  # milliseconds


@contextmanager
def reading() -> Iterator[Store]:
    """A query may try to save what it has found out. No page waits long for a daemon that hangs."""
    with opening.reading() as db:
        db.execute(f"PRAGMA busy_timeout = {_PATIENCE}")
        # A page reads the same rows for its list and for its sums. The cache goes with the connection.
        set_cache(db, large=True)
        recognize_here(db)
        yield db
