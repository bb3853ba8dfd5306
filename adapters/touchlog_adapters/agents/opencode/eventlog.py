"""The `event` table of 1.x, which holds every version of every object, and so the undone turns too.

Not every release fills it and imported sessions bypass it, so it only adds to the other tables.
"""

from collections.abc import Callable, Iterator
from typing import Any

from touchlog_adapters.agents.opencode.records import Message, Part, Session, message_from
from touchlog_adapters.agents.opencode.tables import Tables
from touchlog_adapters.values import as_time

COLUMNS = {"id", "aggregate_id", "seq", "type", "data"}
SESSION_UPDATED = "session.updated.1"
REMOVALS = ("message.removed.1", "message.part.removed.1")

_MESSAGE_UPDATED = "message.updated.1"
_PART_UPDATED = "message.part.updated.1"
_KNOWN = {
    "session.created.1",
    "session.deleted.1",
    SESSION_UPDATED,
    _MESSAGE_UPDATED,
    _PART_UPDATED,
    *REMOVALS,
}
_PAGE = 50


def is_known(event_type: str) -> bool:
    """`session.next.*` previews opencode 2, and repeats what the others say."""
    return event_type in _KNOWN or event_type.startswith("session.next.")


def removed_messages(
    tables: Tables, session: Session, last: int, names: set[str], failed: Callable[[Exception], None]
) -> list[Message]:
    """Put messages together as they last were, reading back from event `last` only as far as they go."""
    messages: dict[str, Message] = {}
    parts: dict[str, dict[str, Part]] = {name: {} for name in names}
    for event_type, data in _backwards(tables, session.id, last):
        try:
            event = tables.decode(data)
            if event_type == _MESSAGE_UPDATED:
                name = event["info"]["id"]
                if name in names and name not in messages:
                    messages[name] = message_from(name, session.id, event["info"])
                continue
            part, at = event["part"], as_time(event.get("time"))
            if part["messageID"] in names:
                parts[part["messageID"]].setdefault(part["id"], part)
            elif at and len(messages) == len(names) and all(at < m.created for m in messages.values()):
                break
        except Exception as error:
            failed(error)
    for name, message in messages.items():
        message.parts = [part for _, part in sorted(parts[name].items())]
    return list(messages.values())


def _backwards(tables: Tables, session: str, before: int) -> Iterator[tuple[str, Any]]:
    sql = f"""SELECT seq, type, data FROM event WHERE aggregate_id = ? AND seq < ? AND +type IN (?, ?)
        ORDER BY seq DESC LIMIT {_PAGE}"""
    while page := tables.rows(sql, session, before, _MESSAGE_UPDATED, _PART_UPDATED):
        before = page[-1][0]
        yield from ((event_type, data) for _, event_type, data in page)
