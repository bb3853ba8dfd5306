"""The MCP server's tools. Answers are bounded, because they fill a model's context.

A docstring here is the description that the model reads.
"""

import json
from collections.abc import Iterable

from touchlog.errors import InputError
from touchlog.model import Filters, Json, as_json
from touchlog.queries import blame as lines
from touchlog.queries import check as claims
from touchlog.queries import conflicts as clashes
from touchlog.queries import reports, sessions, touches
from touchlog.queries.inputs import LineSpan, absolute, file_lines, filters_of
from touchlog.queries.search import search as find_text
from touchlog.store.connection import Store, reading
from touchlog.store.entries import last_messages
from touchlog.store.selection import is_known_agent
from touchlog.store.turns import own_stretch, prompts_of, stretches_of, with_reply
from touchlog.text import safe_lines, shorten

MAX_ITEMS = 100
MAX_TEXT = 500
MAX_CHARACTERS = 20_000
_DEFAULT_ITEMS = 20
_MAX_SESSIONS = 10
_MAX_NOTICES = 3
_MAX_PROMPTS = 10
_AUTHOR = ("agent", "agent_session_id", "session_id", "at", "prompt", "turn", "in_reply_to", "confidence")
_SESSION = ("id", "agent", "agent_session_id", "title", "cwd", "branch", "model", "started_at", "updated_at")
_ORIGINS = ("parent_id", "forked_from_id", "handoff_from_id")


def who(path: str, limit: int = _DEFAULT_ITEMS, user: str | None = None, machine: str | None = None) -> Json:
    """List the changes that agents made to a file or folder, newest first, each with its prompt.

    Use it to learn why code is as it is, or whether another session has just been working on it.
    `FILE:LINE` gives only the change that wrote that line. `user` and `machine` narrow it; `me` is this one.
    """
    target = file_lines(path)
    with reading() as db:
        filters = filters_of(db, user=user, machine=machine)._replace(limit=_bounded(limit))
        found = (
            lines.changes_behind(db, target.path, target.span, filters)
            if target.span
            else touches.changes_to(db, target.path, filters)
        )
        names = (*_AUTHOR, "path", "op", "from_path", "via", "added", "removed")
        return _listing(db, "changes", [_picked(touch, names) for touch in found.items], found.more)


def blame(path: str, start_line: int = 1, end_line: int | None = None) -> Json:
    """Name the session and prompt that wrote each range of lines in a file as it is now.

    Lines in no range are not known to be an agent's. If `more` is true, ask again from a later line.
    """
    if start_line < 1 or (end_line is not None and end_line < start_line):
        raise InputError("lines count from 1, and end_line must not be before start_line")
    target = file_lines(path)
    first, last = target.span or LineSpan(start_line, end_line)
    with reading() as db:
        found = lines.blame(db, target.path)
        ranges = [
            {"start_line": run.lines[0].line, "end_line": run.lines[-1].line} | _picked(run.lines[0], _AUTHOR)
            for run in lines.runs_of(found[first - 1 : last])
            if run.touch
        ]
        return {"lines": len(found)} | _listing(db, "ranges", ranges)


def conflicts(path: str | None = None, limit: int = _DEFAULT_ITEMS) -> Json:
    """List the files that two recently active sessions have both changed, and not committed.

    `path` narrows it to a file or folder. For a file that you have not changed yet, ask `check`.
    `notices` are other machines' uncommitted work on the same files, which is no conflict.
    """
    with reading() as db:
        filters, paths = Filters(limit=_bounded(limit)), [absolute(path)] if path else []
        found = clashes.conflicts(db, filters, paths)
        names = ("id", "agent", "agent_session_id", "title", "at")
        items = [
            _picked(conflict, ("path", "at"))
            | {"sessions": [_picked(party, names) for party in conflict.sessions[:_MAX_SESSIONS]]}
            | ({"losses": as_json(conflict.losses[:_MAX_SESSIONS])} if conflict.losses else {})
            for conflict in found.items
        ]
        notices = [
            _picked(notice, ("path", "at"))
            | {
                "sessions": [
                    _picked(one, (*names, "user", "machine")) for one in notice.sessions[:_MAX_NOTICES]
                ]
            }
            for notice in clashes.notices(db, filters._replace(limit=_MAX_NOTICES), paths).items
        ]
        others = {"notices": notices} if notices else {}
        return _listing(db, "conflicts", items, found.more, MAX_CHARACTERS - len(json.dumps(others))) | others


def check(paths: list[str], session: str | None = None) -> Json:
    """List the uncommitted work that live sessions have in these files or folders, with its prompts.

    Ask before you overwrite, reset, stash or clean. Give your own session's id as `session` to leave out
    your own work.
    """
    if not paths:
        raise InputError("`paths` is empty", "give at least one file or folder")
    with reading() as db:
        found = claims.check(db, [absolute(path) for path in paths], session)
        names = (*_AUTHOR, "path", "status", "added", "removed")
        return _listing(db, "claims", [_picked(claim, names) for claim in found[: MAX_ITEMS + 1]])


def search(
    query: str,
    repo: str | None = None,
    limit: int = _DEFAULT_ITEMS,
    any_word: bool = False,
    user: str | None = None,
    machine: str | None = None,
) -> Json:
    """Search all sessions' titles, prompts, replies and tool calls, newest first.

    Every word must occur; put a phrase in double quotes. `repo` is a folder or a repository's name.
    With `any_word`, one word is enough and the most relevant come first; use it for a question in prose.
    """
    with reading() as db:
        filters = filters_of(db, repo=repo, user=user, machine=machine)._replace(limit=_bounded(limit))
        hits = find_text(db, query, filters, any_word).hits
        names = ("agent", "session_id", "agent_session_id", "title", "at", "kind", "turn", "snippet")
        return _listing(db, "hits", [_picked(hit, names) for hit in hits.items], hits.more)


def session(session: str) -> Json:
    """Sum up a session: its last prompts, its last reply, and the files that it and its subagents changed.

    `session` is a session's id, the start of one, or `last`. `SESSION:N` sums up only its Nth turn.
    """
    with reading() as db:
        work = sessions.find_work(db, session)
        prompts = [p for p in prompts_of(db, work.session.id) if not work.turn or p.seq == work.turn.seq]
        replies = last_messages(db, own_stretch(work), ["reply"], 1)
        summary = _picked(work.session, (*_SESSION, *_ORIGINS)) | {
            "subagents": len(stretches_of(db, work)) - 1,
            "prompts": [
                _picked(with_reply(db, p), ("at", "text", "turn", "in_reply_to"))
                for p in prompts[-_MAX_PROMPTS:]
            ],
            "last_reply": _picked(replies[0], ("at", "text")) if replies else None,
        }
        ids = touches.change_ids_in(db, work, Filters(), subagents=True).items
        changed = touches.changed_files(touches.read_touches(ids))
        files = [
            _picked(file, ("path", "op", "added", "removed", "at"))
            | {"changes": file.touches, "observed": file.via == "observed"}
            for file in sorted(changed, key=lambda file: file.at or "", reverse=True)[: MAX_ITEMS + 1]
        ]
        return summary | _listing(db, "files", files, room=MAX_CHARACTERS - len(json.dumps(summary)))


def report(
    revisions: str | None = None,
    by: str | None = None,
    repo: str | None = None,
    since: str | None = None,
    until: str | None = None,
    user: str | None = None,
    machine: str | None = None,
) -> Json:
    """Sum up agents' prompts, files, tokens and cost, in US dollars at list prices.

    `by` is day, repo, branch, agent, model, session, user or machine. `revisions`, such as main..HEAD,
    counts only the turns behind those commits. Times are like 7d, today or 2026-03-02. A missing `cost`
    is unknown.
    """
    with reading() as db:
        filters = filters_of(db, None, repo, since, until, user, machine)._replace(limit=MAX_ITEMS)
        found = reports.report_on(db, revisions, by, filters)
        groups = [_picked(group, group.json_fields()) for group in found.groups.items]
        return {"total": found.total.json_fields()} | _listing(db, "groups", groups, found.groups.more)


def _listing(db: Store, name: str, items: list[Json], more: bool = False, room: int = MAX_CHARACTERS) -> Json:
    kept = []
    for item in items[:MAX_ITEMS]:
        room -= len(json.dumps(item, ensure_ascii=False))
        if room < 0:
            break
        kept.append(item)
    answer = {name: kept, "more": more or len(kept) < len(items)}
    if not items and not is_known_agent(db, None):
        answer["note"] = "The store is empty. `touchlog scan` reads the agents' transcripts."
    return answer


def _picked(item: object, names: Iterable[str]) -> Json:
    """What another machine recorded also says whose it is."""
    fields = as_json(item)
    if fields.get("is_local") is False:
        names = (*names, "user", "machine")
    return {
        name: shorten(safe_lines(value[: 2 * MAX_TEXT]), MAX_TEXT) if isinstance(value, str) else value
        for name in names
        if (value := fields[name]) is not None
    }


def _bounded(limit: int) -> int:
    if limit < 0:
        raise InputError("limit must not be negative", "0 gives as many as an answer can hold")
    return min(limit or MAX_ITEMS, MAX_ITEMS)
