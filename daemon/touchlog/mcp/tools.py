"""The MCP server's tools. They give whole texts, which the gate confines to the project, masks and cuts.

A docstring here is the description that the model reads.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from touchlog.errors import InputError
from touchlog.history.blame import BlameLine
from touchlog.mcp.caller import await_caller, find_caller
from touchlog.mcp.scope import Scope
from touchlog.model import Filters, Hit, Json, as_json
from touchlog.queries import blame as lines
from touchlog.queries import check as claims
from touchlog.queries import conflicts as clashes
from touchlog.queries import reports, sessions, touches
from touchlog.queries.inputs import LineSpan, absolute, file_lines, filters_of
from touchlog.queries.search import with_snippet
from touchlog.store.connection import Store
from touchlog.store.opening import reading
from touchlog.store.reading import search as index
from touchlog.store.reading.entries import last_messages
from touchlog.store.reading.masker import StoreMasker
from touchlog.store.reading.selection import is_known_agent
from touchlog.store.reading.turns import own_stretch, prompts_of, stretches_of, with_reply
from touchlog.text.plain import counted
from touchlog.text.terms import spans_in, terms_of

MAX_ITEMS = 100
_MAX_CANDIDATES = 2000
_DEFAULT_ITEMS = 20
_MAX_SESSIONS = 10
_MAX_NOTICES = 3
_MAX_PROMPTS = 10
_AUTHOR = ("agent", "agent_session_id", "session_id", "at", "prompt", "turn", "in_reply_to", "confidence")
_SESSION = ("id", "agent", "agent_session_id", "title", "cwd", "branch", "model", "started_at", "updated_at")
_ORIGINS = ("parent_id", "forked_from_id", "handoff_from_id")
_UNKNOWN_CALLER = "Some of this may be your own work. Give your session's id as `session` to leave that out."


class Request(NamedTuple):
    db: Store
    scope: Scope
    masker: StoreMasker
    meta: object
    """What the client sent beside the arguments."""

    def filters(self, repo: str | None, **others: str | None) -> Filters:
        return filters_of(self.db, repo=repo or self.scope.repo_filter, **others)


def who(
    request: Request,
    path: str,
    limit: int = _DEFAULT_ITEMS,
    user: str | None = None,
    machine: str | None = None,
) -> Json:
    """List the changes that agents made to a file or folder, newest first, each with its prompt.

    Use it to learn why code is as it is, or whether another session has just been working on it.
    `FILE:LINE` gives only the change that wrote that line. `user` and `machine` narrow it; `me` is this one.
    """
    target = file_lines(path)
    db = request.db
    filters = filters_of(db, user=user, machine=machine)._replace(limit=_bounded(limit))
    found = (
        lines.changes_behind(db, target.path, target.span, filters)
        if target.span
        else touches.changes_to(db, target.path, filters)
    )
    names = (*_AUTHOR, "path", "op", "from_path", "via", "added", "removed")
    return _listing(db, "changes", [_picked(touch, names) for touch in found.items], found.more)


def blame(request: Request, path: str, start_line: int = 1, end_line: int | None = None) -> Json:
    """Name the session and prompt that wrote each range of lines in a file as it is now.

    Lines in no range are not known to be an agent's. If `more` is true, ask again from a later line.
    """
    if start_line < 1 or (end_line is not None and end_line < start_line):
        raise InputError("lines count from 1, and end_line must not be before start_line")
    target = file_lines(path)
    first, last = target.span or LineSpan(start_line, end_line)
    db = request.db
    found = lines.blame(db, target.path)
    ranges = [
        {"start_line": run.lines[0].line, "end_line": run.lines[-1].line} | _picked(run.lines[0], _AUTHOR)
        for run in lines.runs_of(found[first - 1 : last])
        if run.touch
    ]
    why = {} if ranges else {"note": _why_nobody(db, target.path, found, first)}
    return {"path": target.path, "lines": len(found)} | why | _listing(db, "ranges", ranges[: MAX_ITEMS + 1])


def conflicts(request: Request, path: str | None = None, limit: int = _DEFAULT_ITEMS) -> Json:
    """List the files that two recently active sessions have both changed, and not committed.

    `path` narrows it to a file or folder. For a file that you have not changed yet, ask `check`.
    `is_coming` marks lines in two work trees that will not merge.
    `notices` are other machines' uncommitted work on the same files, which is no conflict.
    """
    db = request.db
    filters, paths = Filters(limit=_bounded(limit)), [absolute(path)] if path else []
    found = clashes.conflicts(db, filters._replace(limit=None), paths)
    here = [conflict for conflict in found.items if request.scope.has_path(conflict.path)]
    names = ("id", "agent", "agent_session_id", "title", "at")
    items = [
        _picked(conflict, ("path", "at", "overlaps", "is_coming"))
        | {
            "sessions": [
                _picked(party, (*names, "path", "lines")) for party in conflict.sessions[:_MAX_SESSIONS]
            ]
        }
        | ({"losses": as_json(conflict.losses[:_MAX_SESSIONS])} if conflict.losses else {})
        for conflict in here[: filters.limit]
    ]
    notices = [
        _picked(notice, ("path", "at"))
        | {"sessions": [_picked(one, (*names, "user", "machine")) for one in notice.sessions[:_MAX_NOTICES]]}
        for notice in clashes.notices(db, Filters(), paths).items
        if request.scope.has_path(notice.path)
    ][:_MAX_NOTICES]
    others = {"notices": notices} if notices else {}
    return others | _listing(db, "conflicts", items, len(here) > len(items))


def check(request: Request, paths: list[str], session: str | None = None) -> Json:
    """List the uncommitted work that live sessions have in these files or folders, with its prompts.

    Ask before you overwrite, reset, stash or clean. Your own work is left out. `session` says who you
    are, and is needed only if an answer asks for it.
    """
    if not paths:
        raise InputError("`paths` is empty", "give at least one file or folder")
    db, targets = request.db, [absolute(path) for path in paths]
    caller = session or find_caller(db, request.meta, "check", paths)
    found = claims.check(db, targets, caller)
    if found and not caller and (caller := await_caller(request.meta, "check", paths)):
        with reading() as later:
            found = claims.check(later, targets, caller)
    names = (*_AUTHOR, "path", "status", "added", "removed")
    answer = _listing(db, "claims", [_picked(claim, names) for claim in found[: MAX_ITEMS + 1]])
    return answer | ({"note": _UNKNOWN_CALLER} if found and not caller else {})


def search(
    request: Request,
    query: str,
    repo: str | None = None,
    limit: int = _DEFAULT_ITEMS,
    any_word: bool = False,
    user: str | None = None,
    machine: str | None = None,
) -> Json:
    """Search the sessions' titles, prompts, replies and tool calls, newest first.

    Every word must occur; put a phrase in double quotes. `repo` is a folder or a repository's name.
    With `any_word`, one word is enough and the most relevant come first; use it for a question in prose.
    """
    db = request.db
    filters, most = request.filters(repo, user=user, machine=machine), _bounded(limit)
    hits = list(islice(_shown_hits(request, query, filters, any_word), most + 1))
    names = ("agent", "session_id", "agent_session_id", "title", "at", "kind", "turn", "snippet")
    return _listing(db, "hits", [_picked(hit, names) for hit in hits[:most]], len(hits) > most)


def session(request: Request, session: str) -> Json:
    """Sum up a session: its last prompts, its last reply, and the files that it and its subagents changed.

    `session` is a session's id, the start of one, or `last`. `SESSION:N` sums up only its Nth turn.
    """
    db = request.db
    work = sessions.find_work(db, session)
    prompts = [p for p in prompts_of(db, work.session.id) if not work.turn or p.seq == work.turn.seq]
    replies = last_messages(db, own_stretch(work), ["reply"], 1)
    summary = _picked(work.session, (*_SESSION, *_ORIGINS)) | {
        "subagents": len(stretches_of(db, work)) - 1,
        "prompts": [
            _picked(with_reply(db, p), ("at", "text", "turn", "in_reply_to")) for p in prompts[-_MAX_PROMPTS:]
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
    return summary | _listing(db, "files", files)


def report(
    request: Request,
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
    db = request.db
    filters = request.filters(repo, since=since, until=until, user=user, machine=machine)
    found = reports.report_on(db, revisions, by, filters)
    entries = [entry for entry in found.entries if request.scope.has_session(entry.session.id)]
    found = reports.grouped(db, entries, found.by, filters._replace(limit=MAX_ITEMS))
    groups = [_picked(group, group.json_fields()) for group in found.groups.items]
    return {"total": found.total.json_fields()} | _listing(db, "groups", groups, found.groups.more)


TOOLS = (who, blame, conflicts, check, search, session, report)


def _why_nobody(db: Store, path: str, found: list[BlameLine], first: int) -> str:
    if first > len(found):
        return f"The file has only {counted(len(found), 'line')}." if found else "The file is empty."
    if any(line.touch for line in found):
        return "No agent is known to have written these lines. Agents wrote others in this file."
    if touches.change_ids_to(db, path, Filters(limit=1)).items:
        return (
            "Agents changed this file, but their lines are gone or their text was not recorded. "
            "`who` lists the changes."
        )
    return "No recorded session has changed this file. It may be a person's, or older than the history."


def _shown_hits(request: Request, query: str, filters: Filters, any_word: bool) -> Iterator[Hit]:
    """A snippet is cut from masked text. What matches only inside a secret is no hit, or a search for ever
    longer beginnings would spell the secret out.
    """
    db, terms = request.db, terms_of(query)
    for offset in range(0, _MAX_CANDIDATES, MAX_ITEMS):
        page = index.search(db, terms, filters._replace(limit=MAX_ITEMS, offset=offset), any_word)
        for hit, whole in page:
            if not request.scope.has_session(hit.session_id):
                continue
            request.masker.study(db, [hit.session_id])
            text = request.masker.data(whole, hit.kind)
            matches = [text == whole or bool(spans_in(text, [term])) for term in terms]
            if any(matches) if any_word else all(matches):
                yield with_snippet(hit, text, terms)
        if len(page) < MAX_ITEMS:
            return


def _listing(db: Store, name: str, items: list[Json], more: bool = False) -> Json:
    answer = {name: items, "more": more}
    if not items and not is_known_agent(db, None):
        answer["note"] = "The store is empty. `touchlog scan` reads the agents' transcripts."
    return answer


def _picked(item: object, names: Iterable[str]) -> Json:
    """What another machine recorded also says whose it is."""
    fields = as_json(item)
    if fields.get("is_local") is False:
        names = (*names, "user", "machine")
    return {name: fields[name] for name in names if fields[name] is not None}


def _bounded(limit: int) -> int:
    if limit < 0:
        raise InputError("limit must not be negative", "0 gives as many as an answer can hold")
    return min(limit or MAX_ITEMS, MAX_ITEMS)
