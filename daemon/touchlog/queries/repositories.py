"""Repositories and their folders."""

from touchlog.store.connection import Store


def recognize(db: Store, path: str) -> None:
    """Find out which repository holds a path, and which recorded folders belong to it."""
