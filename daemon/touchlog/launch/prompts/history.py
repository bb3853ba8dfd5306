"""All that prompt commands read from the store. It is masked here, whole, before anything cuts it."""

from collections import defaultdict
from typing import NamedTuple

from touchlog.model import Filters, Page, Prompt, Session, Todo, Touch
from touchlog.queries.commits import quotable_sessions
from touchlog.queries.sessions import find_work
from touchlog.queries.touches import changes_in, changes_to
from touchlog.repos.ignored import LEFT_OUT, Ignored
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.store.reading.entries import last_messages
from touchlog.store.reading.masker import masker_for
from touchlog.store.reading.sessions import sessions_by_id
from touchlog.store.reading.todos import open_todos
from touchlog.store.reading.turns import own_stretch
from touchlog.trees import nearest_folder, work_tree_at

_LAST_REPLIES = 3
_MOST_CHANGES = 40
_WITHHELD = "(left out: the session began in another project or an excluded folder)"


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
        touches = _without_ignored_text(db, touches) if with_diffs else touches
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
    """The latest changes, the newest first. A session that began in another project says nothing."""
    with reading() as db:
        changes = changes_to(db, path, Filters(limit=_MOST_CHANGES))
        quotable = sessions = {touch.session_id for touch in changes.items}
        if tree := work_tree_at(nearest_folder(path)):
            quotable = quotable_sessions(db, tree, sessions_by_id(db, sessions))
        touches = [
            touch if touch.session_id in quotable else touch._replace(prompt=Prompt(text=_WITHHELD))
            for touch in _without_ignored_text(db, changes.items)
        ]
        masked: Page[Touch] = masker_for(db, sessions).data(changes._replace(items=touches))
    return masked


def _without_ignored_text(db: Store, touches: list[Touch]) -> list[Touch]:
    paths: dict[str, set[str | None]] = defaultdict(set)
    for touch in touches:
        paths[touch.session_id] |= {touch.path, touch.from_path}
    ignored = Ignored(db)
    withheld = {path for session, own in paths.items() for path in ignored.among(db, session, own)}
    return [t if withheld.isdisjoint((t.path, t.from_path)) else t._replace(diff=LEFT_OUT) for t in touches]
