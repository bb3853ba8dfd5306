"""Find sessions and turns by the names that users give them."""

import os
import re

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters, Page, Session, Work
from touchlog.queries.paging import paged
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.reading.selection import find_session_id, sessions_named
from touchlog.store.reading.sessions import main_session_of, recent_sessions, sessions_by_id
from touchlog.store.reading.turns import count_turns, nth_turn
from touchlog.text.plain import SHORT_ID, counted, short_path, storable
from touchlog.trees import find_tree

_MAX_RECENT = 200


def list_sessions(db: Store, filters: Filters) -> Page[Session]:
    """The most recently active first."""
    return paged(filters, lambda some: recent_sessions(db, some))


def find_session(db: Store, name: str) -> Session:
    """`name` is `last`, or the beginning of touchlog's id or of the agent's own."""
    if turn := _split_turn(db, name):
        raise InputError(f"{name!r} names a turn, but this takes a whole session", f"give {turn[1]!r}")
    return _last_here(db) if name.strip() == "last" else sessions_by_id(db, [find_session_id(db, name)])[0]


def find_work(db: Store, name: str) -> Work:
    """`SESSION`, or `SESSION:N` for its Nth turn."""
    if not (match := _split_turn(db, name)):
        return Work(find_session(db, name))
    session = find_session(db, match[1])
    total = count_turns(db, session.id)
    if not (turn := nth_turn(db, session.id, total if match[2] == "last" else int(match[2]))):
        short = session.id[:SHORT_ID]
        cause = f"session {short} has {counted(total, 'turn')}, and none is number {match[2]}"
        raise NotFoundError(cause, f"`touchlog show {short}` numbers them, from 1")
    return Work(session, turn)


def _split_turn(db: Store, name: str) -> re.Match[str] | None:
    """An agent's own id may end like the name of a turn."""
    match = re.fullmatch(r"(.+):(\d{1,9}|last)", storable(name.strip()), re.ASCII)
    return None if match and sessions_named(db, match[0], 1) else match


def _last_here(db: Store) -> Session:
    """A subagent's activity is its parent's. Other work trees, and then other machines, count only where
    this one has no session.
    """
    tree = find_tree(os.getcwd())
    top = storable(tree.real if tree else os.getcwd())
    recognize(db, top)
    anyones = Filters(repo=top, limit=_MAX_RECENT)
    local = recent_sessions(db, anyones._replace(is_local=True))
    ours = [
        one for one in local if (theirs := find_tree(one.cwd or "")) and tree and theirs.real == tree.real
    ]
    for session in ours or local or recent_sessions(db, anyones):
        return main_session_of(db, session.id)
    raise NotFoundError(f"no session has worked in {short_path(top)}", "`touchlog sessions` lists all")
