"""How `blame`, `commit` and `report` name an author, whom the store or a note may know."""

from contextlib import suppress
from typing import NamedTuple

from touchlog.cli.advice import explain_empty
from touchlog.cli.output import ORIGIN, Column, note
from touchlog.errors import TouchlogError
from touchlog.history.noted import NotedSession
from touchlog.history.notes import FETCHED, REF, Notes
from touchlog.model import Filters, Prompt, Session, Touch
from touchlog.queries.inputs import absolute
from touchlog.repos import git
from touchlog.store.connection import Store
from touchlog.store.reading.selection import is_known_agent
from touchlog.text.describe import describe_origin, describe_prompt, turn_name
from touchlog.text.plain import shorten

AUTHOR = (Column("AGENT", "blue"), ORIGIN, Column("SESSION", "yellow"))
PROMPT = Column("PROMPT", None, 1)
_MAX_AGENT = 24  # a note can call it anything


class Author(NamedTuple):
    """The cells of those columns."""

    agent: str
    origin: str
    turn: str
    prompt: str


def shown_author(who: Session | Touch | NotedSession, prompt: Prompt) -> Author:
    if isinstance(who, NotedSession):
        turn = turn_name(who.agent_session_id, prompt._replace(session_id=who.agent_session_id))
        return Author(shorten(who.agent, _MAX_AGENT), "notes", turn, describe_prompt(prompt))
    turn = turn_name(who.session_id if isinstance(who, Touch) else who.id, prompt)
    return Author(who.agent, describe_origin(who), turn, describe_prompt(prompt))


def explain_unknown(db: Store, folder: str | None, filters: Filters, what: str, advice: str) -> None:
    """A clone has no store, and no notes either until they are fetched."""
    from touchlog.queries.commits import work_tree

    if not is_known_agent(db, None):
        with suppress(TouchlogError):
            tree = work_tree(db, folder or absolute("."))
            if Notes(tree.real).tips:
                note(f"{what}: the store is empty, and no readable note names one.")
                return
            if git.run(tree.real, "remote"):
                fetch = f"git fetch origin +{REF}:{FETCHED}/origin"
                note(f"This clone has no notes; `{fetch}` gets them, if any were pushed.")
    explain_empty(db, filters, what, advice)
