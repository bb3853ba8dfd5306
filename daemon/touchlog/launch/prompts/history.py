"""All that prompt commands read from the store. It is masked here, whole, before anything cuts it."""

from typing import NamedTuple

from touchlog.model import Filters, Page, Prompt, Session, Todo, Touch
from touchlog.queries.sessions import find_work
from touchlog.queries.touches import changes_in, changes_to
from touchlog.store.connection import reading
from touchlog.store.reading.entries import last_messages
from touchlog.store.reading.masker import masker_for
from touchlog.store.reading.todos import open_todos
from touchlog.store.reading.turns import own_stretch

_LAST_REPLIES = 3
_MOST_CHANGES = 40


class History(NamedTuple):
    session: Session
    prompts: list[str | None]
    replies: list[str | None]
    """In both, None where text is not stored."""
    touches: list[Touch]
    todos: list[Todo]
    folder: str | None = None
    """Where an agent should start. It is not masked, and no part of a prompt."""


def session_history(name: str, with_diffs: bool) -> History:
    with reading() as db:
        work = find_work(db, name)
        session, stretch = work.session, own_stretch(work)
        touches = changes_in(db, work, Filters(), subagents=True).items
        history = History(
            session,
            prompts=[message.text for message in last_messages(db, stretch, ["prompt"])],
            replies=[message.text for message in last_messages(db, stretch, ["reply"], _LAST_REPLIES)],
            touches=[t._replace(diff=t.diff if with_diffs else None, prompt=Prompt()) for t in touches],
            todos=open_todos(db, session.id),
        )
        masked: History = masker_for(db, [session.id]).data(history)
    # Another store's word must not choose the folder in which an agent starts.
    return masked._replace(folder=session.cwd if session.is_local else None)


def file_history(path: str) -> Page[Touch]:
    """The latest changes, the newest first."""
    with reading() as db:
        changes = changes_to(db, path, Filters(limit=_MOST_CHANGES))
        masked: Page[Touch] = masker_for(db, {touch.session_id for touch in changes.items}).data(changes)
    return masked
