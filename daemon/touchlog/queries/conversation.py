"""Read a conversation a piece at a time, because one can be larger than memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from touchlog.model import Call, ChangedFile, Filters, Item, Json, Message, Session, Touch, Work
from touchlog.queries import paging
from touchlog.queries.touches import changed_files, read_touches
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.store.reading.entries import calls_of, entries_of, messages_of, pieces_of, usage_of
from touchlog.store.reading.sessions import children_of, sessions_by_id
from touchlog.store.reading.touches import touch_ids_in, touches_in
from touchlog.store.reading.turns import Stretch, own_stretch, stretches_of, turn_numbers


class Piece(NamedTuple):
    entries: list[Message | Call]
    touches: list[Touch]


class Conversation:
    """A session, or one turn of it, up to the record that was its last when this was made.

    Each piece is read in a transaction of its own. One that stayed open while a pager waits would keep
    the store's log from being trimmed.
    """

    def __init__(self, db: Store, work: Work, temporary: bool = False) -> None:
        stretch = own_stretch(work)
        self.session = work.session
        self.usage = usage_of(db, stretch)
        self.subagents = _subagents_of(db, work)
        self.turns = turn_numbers(db, stretch)
        self._filters = Filters(temporary=temporary)
        self._stretches = pieces_of(db, stretch, paging.ROWS_AT_ONCE)
        self._touch_ids = touch_ids_in(db, [stretch], self._filters)
        self._family = stretches_of(db, work)

    def pieces(self) -> Iterator[Piece]:
        for stretch in self._stretches:
            with reading() as db:
                piece = Piece(entries_of(db, stretch), touches_in(db, [stretch], self._filters))
            yield piece

    def touches(self) -> Iterator[Touch]:
        return read_touches(self._touch_ids)

    def files(self) -> list[ChangedFile]:
        """Those that its subagents changed too."""
        with reading() as db:
            ids = touch_ids_in(db, self._family, self._filters)
        return changed_files(read_touches(ids))

    def document(self, outer: frozenset[str] = frozenset()) -> Json:
        """What `show --json` prints. Its long lists are iterators, which `json_parts` can write.

        `outer` holds the sessions that it is nested in, since imported ones could be each other's parents.
        """
        outer |= {self.session.id}
        return self.session._asdict() | {
            "messages": self._each(messages_of),
            "tool_calls": self._each(calls_of),
            "touches": self.touches(),
            "usage": self.usage,
            "subagents": (self._of(one).document(outer) for one in self.subagents if one.id not in outer),
        }

    def _of(self, subagent: Session) -> "Conversation":
        with reading() as db:
            return Conversation(db, Work(subagent), self._filters.temporary)

    def _each(self, query: Callable[[Store, Stretch], list[Item]]) -> Iterator[Item]:
        for stretch in self._stretches:
            with reading() as db:
                found = query(db, stretch)
            yield from found


def subagents_conversations(db: Store, work: Work, temporary: bool = False) -> list[Conversation]:
    """Of the subagents that the work started, and of theirs, in the order in which they began."""
    subagents = sessions_by_id(db, [stretch.session for stretch in stretches_of(db, work)[1:]])
    subagents.sort(key=lambda session: session.started_at or "")
    return [Conversation(db, Work(session), temporary) for session in subagents]


def _subagents_of(db: Store, work: Work) -> list[Session]:
    """Those that the work itself started."""
    started = {other.session for other in stretches_of(db, work)}
    return [child for child in children_of(db, work.session.id) if child.id in started]
