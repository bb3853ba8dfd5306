"""Fill in what format 2 adds, as far as it follows from the rows of format 1."""

import functools
import getpass
import os
import re
import uuid

from touchlog.store import order
from touchlog.store.connection import Progress, Store, last_id
from touchlog.store.writing import credit
from touchlog.store.writing.batch import todos_as_json
from touchlog.text.plain import storable
from touchlog_adapters import Adapter, Registry, todos

# Format 1 kept only a tool's icon. The other icons have the names of their kinds.
_KINDS_OF_ICONS = {"file": "read", "terminal": "shell", "default": "other"}


def name_owner(db: Store) -> None:
    identity = (uuid.uuid4().hex, storable(os.uname().nodename), storable(_user_name()))
    db.execute("INSERT INTO owner (id, store, machine, user) VALUES (1, ?, ?, ?)", identity)


def fill_sessions(db: Store, progress: Progress) -> None:
    sessions = db.execute("SELECT id, agent FROM session").fetchall()
    if not sessions:
        return
    registry, mark = Registry(), last_id(db, "record")

    @functools.cache
    def kind_of(agent: str, tool: str, icon: str) -> str:
        """The user may have changed a known tool's icon, or given an icon to a tool of their own."""
        known = registry.get(agent).tool_kind(tool) if agent in registry else "other"
        return _KINDS_OF_ICONS.get(icon, icon) if known == "other" else known

    rivals = {session for (session,) in db.execute("SELECT id FROM session WHERE precedence != ''")}
    credit.settle(db, credit.Changes(mark, reopened=rivals))
    for done, (session, agent) in enumerate(sessions, 1):
        sql = "SELECT id, tool, icon FROM record WHERE session = ? AND kind = 'call'"
        kinds = [(kind_of(agent, tool or "", icon), call) for call, tool, icon in db.execute(sql, (session,))]
        db.executemany("UPDATE record SET tool_kind = ? WHERE id = ?", kinds)
        for call in (call for kind, call in kinds if kind == "todo"):
            _fill_todos(db, call)
        if agent in registry:
            _demote_injected_prompts(db, session, registry.get(agent))
        credit.settle(db, credit.Changes(mark, unsettled={session}))
        order.place_touches(db, session)
        progress("Converting the store", done / len(sessions))


def _demote_injected_prompts(db: Store, session: str, agent: Adapter) -> None:
    """Format 1 took some of a program's own messages for prompts, at times with a tag left around them.

    Reading again would not correct those that today's adapter passes over, and the transcript may be gone.
    """
    sql = "SELECT id, text FROM record WHERE session = ? AND kind = 'prompt' AND text IS NOT NULL"
    injected = [
        (record,)
        for record, text in db.execute(sql, (session,))
        if agent.is_injected(text) or agent.is_injected(re.sub(r"\A<\w+>", "", text))
    ]
    db.executemany("UPDATE record SET kind = 'notice', starts_turn = 0 WHERE id = ?", injected)


def _fill_todos(db: Store, call: int) -> None:
    given, output = db.execute("SELECT input, output FROM record WHERE id = ?", (call,)).fetchone()
    update = todos.numbered(given, output or "") or todos.update_of(given)
    db.execute("UPDATE record SET todos = ? WHERE id = ?", (todos_as_json(update), call))


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container can run as a user who has only a number
        return str(os.getuid())
