"""Which session is calling a tool. MCP has no field for that, and one server may outlive a session."""

import json
import time
from collections.abc import Iterator

from touchlog.errors import TouchlogError
from touchlog.service import client
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.store.reading.scope import sessions_identified_by, waiting_calls
from touchlog.store.reading.sessions import main_session_of

_LONGEST_WAIT = 600_000  # milliseconds, for which a call may wait for the user's permission
_CATCH_UP_SECONDS = 2
_WRITE_SECONDS = 1.0


def catch_up() -> bool:
    """Let a running daemon read what is new. Return whether it has."""
    try:
        client.request("scan", timeout=_CATCH_UP_SECONDS)
    except TouchlogError:
        return False
    return True


def await_caller(meta: object, tool: str, words: list[str]) -> str | None:
    """An agent may write a call to its transcript only just after it has made it."""
    deadline = time.monotonic() + _WRITE_SECONDS
    while time.monotonic() < deadline and catch_up():
        with reading() as db:
            if caller := find_caller(db, meta, tool, words):
                return caller
        time.sleep(_WRITE_SECONDS / 10)
    return None


def find_caller(db: Store, meta: object, tool: str, words: list[str]) -> str | None:
    """By an id of its session or its call among the request's `_meta`, under any key.

    Failing that, it is the session whose transcript shows that it waits for this tool, with these words
    in its input. Where several fit it is none, because a wrong guess would hide a rival's work.
    """
    since = now_ms() - _LONGEST_WAIT
    fitting = sessions_identified_by(db, _strings(meta), since) or {
        session
        for session, name, text in waiting_calls(db, since)
        if (name.endswith(tool) or f'"{tool}"' in text)
        and all(json.dumps(word, ensure_ascii=False) in text for word in words)
    }
    families = {main_session_of(db, session).id for session in fitting}
    return families.pop() if len(families) == 1 else None


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for item in value.values():
            yield from _strings(item)
    elif isinstance(value, str) and value.isprintable():
        yield value
