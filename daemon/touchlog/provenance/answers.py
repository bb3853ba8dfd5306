"""The MCP server's tools. Answers are bounded, because they fill a model's context.

A docstring here is the description that the model reads.
"""

import json
import os
from itertools import groupby

from touchlog.config import load_config
from touchlog.errors import TouchlogError
from touchlog.provenance.blame import blame_file
from touchlog.provenance.conflicts import find_conflicts
from touchlog.store import provenance as queries
from touchlog.store.connection import Row, Store, reading
from touchlog.store.search import search as search_store
from touchlog.store.selection import Filters, find_session, is_known_agent, with_subagents
from touchlog.store.touches import touches_at
from touchlog.text import safe_lines, shorten, storable

MAX_ITEMS = 100
MAX_TEXT = 500
MAX_CHARACTERS = 20_000
_DEFAULT_ITEMS = 20
_MAX_SESSIONS = 10
_AUTHOR = ("agent", "session_id", "at", "prompt")
_SESSION = ("id", "agent", "agent_session_id", "title", "cwd", "branch", "model", "started_at", "updated_at")


def who(path: str, limit: int = _DEFAULT_ITEMS) -> Row:
    """List the changes that agents made to a file or folder, newest first, each with its prompt.

    Use it to learn why code is as it is, or whether another session has just been working on it.
    """
    limit = _bounded(limit)
    with reading() as db:
        touches = touches_at(db, _absolute(path), Filters(limit=limit + 1))
        names = (
            *_AUTHOR,
            "agent_session_id",
            "path",
            "op",
            "from_path",
            "via",
            "confidence",
            "added",
            "removed",
        )
        return _listing(db, "changes", [_picked(touch, names) for touch in touches], limit)


def blame(path: str, start_line: int = 1, end_line: int | None = None) -> Row:
    """Name the session and prompt that wrote each range of lines in a file as it is now.

    Lines in no range are not known to be an agent's. If `more` is true, ask again from a later line.
    """
    if start_line < 1 or (end_line is not None and end_line < start_line):
        raise TouchlogError("lines count from 1, and end_line must not be before start_line")
    with reading() as db:
        lines = blame_file(db, _absolute(path))
        ranges = []
        for touch, group in groupby(lines[start_line - 1 : end_line], key=lambda line: line["touch_id"]):
            if touch is not None:
                run = list(group)
                place = {"start_line": run[0]["line"], "end_line": run[-1]["line"]}
                ranges.append(place | _picked(run[0], (*_AUTHOR, "agent_session_id", "confidence")))
        return {"lines": len(lines)} | _listing(db, "ranges", ranges, MAX_ITEMS)


def conflicts(path: str | None = None, limit: int = _DEFAULT_ITEMS) -> Row:
    """List the files that two recently active sessions have both changed, with no commit between.

    `path` narrows it to a file or folder. For a file that you have not changed yet, ask `who`.
    """
    limit, window = _bounded(limit), load_config().conflicts.window_minutes
    with reading() as db:
        found = find_conflicts(db, window, Filters(limit=limit + 1), [_absolute(path)] if path else None)
        names = ("id", "agent", "agent_session_id", "title", "at")
        items = [
            _picked(conflict, ("path", "at"))
            | {"sessions": [_picked(row, names) for row in conflict["sessions"][:_MAX_SESSIONS]]}
            for conflict in found
        ]
        return _listing(db, "conflicts", items, limit)


def search(query: str, repo: str | None = None, limit: int = _DEFAULT_ITEMS) -> Row:
    """Search all sessions' prompts, replies and tool calls, newest first.

    Every word must occur; put a phrase in double quotes. `repo` is a folder or a repository's name.
    """
    limit = _bounded(limit)
    with reading() as db:
        hits = search_store(db, query, Filters(repo=repo and _repository(repo), limit=limit + 1))
        names = ("agent", "session_id", "agent_session_id", "title", "at", "kind", "snippet")
        return _listing(db, "hits", [_picked(hit, names) for hit in hits], limit)


def session(session: str) -> Row:
    """Sum up a session: its last prompts, its last reply, and the files that it and its subagents changed.

    `session` is a session's id, or the start of one.
    """
    with reading() as db:
        found = find_session(db, session)
        family = with_subagents(db, [found["id"]])
        prompts = queries.last_messages(db, found["id"], ("prompt", "command"), _DEFAULT_ITEMS // 2)
        replies = queries.last_messages(db, found["id"], ("reply",), 1)
        summary = _picked(found, (*_SESSION, "parent_id", "forked_from_id")) | {
            "subagents": len(family) - 1,
            "prompts": [_picked(prompt, ("at", "text")) for prompt in prompts],
            "last_reply": _picked(replies[0], ("at", "text")) if replies else None,
        }
        files = [_picked(row, tuple(row)) for row in queries.files_changed_by(db, family, MAX_ITEMS + 1)]
        return summary | _listing(db, "files", files, MAX_ITEMS, MAX_CHARACTERS - len(json.dumps(summary)))


def _listing(db: Store, name: str, items: list[Row], limit: int, room: int = MAX_CHARACTERS) -> Row:
    kept = []
    for item in items[:limit]:
        room -= len(json.dumps(item, ensure_ascii=False))
        if room < 0:
            break
        kept.append(item)
    answer = {name: kept, "more": len(kept) < len(items)}
    if not items and not is_known_agent(db, None):
        answer["note"] = "The store is empty. `touchlog scan` reads the agents' transcripts."
    return answer


def _picked(row: Row, names: tuple[str, ...]) -> Row:
    return {
        name: shorten(safe_lines(value[: 2 * MAX_TEXT]), MAX_TEXT) if isinstance(value, str) else value
        for name in names
        if (value := row[name]) is not None
    }


def _bounded(limit: int) -> int:
    if limit < 0:
        raise TouchlogError("limit must not be negative", "0 gives as many as an answer can hold")
    return min(limit or MAX_ITEMS, MAX_ITEMS)


def _repository(value: str) -> str:
    """As `--repo` reads it: a folder if it looks like one or is one, else a repository's name."""
    folder = _absolute(value)
    return (
        folder if "/" in value or value.startswith((".", "~")) or os.path.isdir(folder) else storable(value)
    )


def _absolute(path: str) -> str:
    if "\0" in path:
        raise TouchlogError("a path cannot hold a NUL character", "check the path")
    return os.path.abspath(os.path.expanduser(storable(path)))
