"""What to tell someone whose question found nothing."""

from contextlib import suppress

from touchlog.cli.output import note
from touchlog.errors import TouchlogError
from touchlog.model import Filters
from touchlog.store.connection import Store
from touchlog.store.reading.selection import is_known_agent


def explain_empty(db: Store, filters: Filters, what: str, advice: str) -> None:
    """Say what to do next when a list is empty."""
    if not is_known_agent(db, None):
        note("The store is empty. Run `touchlog scan`; if that finds nothing, `touchlog doctor` says why.")
    elif filters.agent and not is_known_agent(db, filters.agent):
        note(f"There are no sessions of {filters.agent}; `touchlog doctor` says why.")
    elif filters.narrows:
        note(f"{what} with these filters. Try without them.")
    else:
        note(f"{what}. {advice}".strip())


def scan_advice(db: Store) -> str:
    """Only if a scan would help: no daemon runs, and a transcript has changed since the last one."""
    from touchlog.ingest.unread import has_unread_sources
    from touchlog.service import client

    with suppress(TouchlogError):
        if not client.is_running() and has_unread_sources(db):
            return "Some transcripts have not been read yet; run `touchlog scan`."
    return ""
