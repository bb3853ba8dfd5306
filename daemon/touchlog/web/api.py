"""The JSON API. Its lists hold the same objects as the command line's; docs/api.md describes it."""

from collections.abc import Callable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from touchlog.errors import InputError, NoDaemonError
from touchlog.history.commits import Credit
from touchlog.launch.active import active_agent, is_installed
from touchlog.model import Filters, Item, Page
from touchlog.queries import check as claims
from touchlog.queries import conflicts as clashes
from touchlog.queries import sessions as queries
from touchlog.queries import worktree
from touchlog.queries.blame import NotedBlame, changes_behind, from_notes, within
from touchlog.queries.commits import credited_commits
from touchlog.queries.conversation import Conversation
from touchlog.queries.files import find_file, guarded_blame, has_blame, unknown_file
from touchlog.queries.inputs import LineSpan, file_lines
from touchlog.queries.paging import DEFAULT_LIMIT
from touchlog.queries.reports import GROUPINGS, report_on
from touchlog.queries.repositories import list_repositories
from touchlog.queries.search import search as find_text
from touchlog.queries.touches import change_ids_in, change_ids_to, latest_change_ids, read_touches
from touchlog.service import client
from touchlog.store.connection import Store
from touchlog.web import params
from touchlog.web.export import session_document
from touchlog.web.live import PATIENCE
from touchlog.web.reading import reading
from touchlog.web.responses import json_response, link, long_json_response


def sessions(request: Request) -> Response:
    return _listed(request, queries.list_sessions)


def session(request: Request) -> Response:
    with reading() as db:
        work = params.work(db, request.path_params["id"])
        document = session_document(Conversation(db, work, params.flag(request, "all")))
    return long_json_response(document)


def touches(request: Request) -> Response:
    name = params.text(request, "session")
    path = params.text(request, "path") and params.path(request)
    if name and path:
        raise InputError("`session` and `path` do not go together", "give one of them")

    def query(db: Store, filters: Filters) -> Page[int]:
        if name:
            return change_ids_in(db, params.work(db, name), filters, subagents=False)
        if not path:
            return latest_change_ids(db, filters)
        target = file_lines(path)
        if target.span and has_blame(db, find_file(db, target.path)):
            found, more = changes_behind(db, target.path, target.span, filters)
            return Page([touch.id for touch in found], more)
        return change_ids_to(db, path, filters)

    return _listed(request, query, read_touches)


def conflicts(request: Request) -> Response:
    window, paths = _window(request), _paths(request)
    return _listed(request, lambda db, filters: clashes.conflicts(db, filters, paths, window))


def notices(request: Request) -> Response:
    window, paths = _window(request), _paths(request)
    return _listed(request, lambda db, filters: clashes.notices(db, filters, paths, window))


def check(request: Request) -> Response:
    window, asker = _window(request), params.text(request, "as")
    with reading() as db:
        return json_response(claims.check(db, [params.path(request)], asker, window))


def search(request: Request) -> Response:
    if not (words := params.text(request, "q").strip()):
        raise InputError("`q` is missing", "give the words to search for")
    any_word = params.flag(request, "any")
    return _listed(request, lambda db, filters: find_text(db, words, filters, any_word).hits)


def report(request: Request) -> Response:
    revisions, by = params.text(request, "range"), params.choice(request, "by", GROUPINGS)
    return _listed(request, lambda db, filters: report_on(db, revisions, by, filters).groups)


def commit(request: Request) -> Response:
    """`limit` counts commits, and each gives an object for every turn behind it."""
    revisions = params.text(request, "range") or "HEAD"

    def query(db: Store, filters: Filters) -> Page[Credit]:
        commits = credited_commits(db, revisions, filters)
        return Page([credit for one in commits.items for credit in one.credits], commits.more)

    return _listed(request, query)


def blame(request: Request) -> Response:
    with reading() as db:
        file, span = params.file(request, db)
        if (lines := guarded_blame(db, file)) is None:
            raise unknown_file(file.recorded)
        lines = within(lines, span or LineSpan())
        noted = from_notes(db, file.here, lines) if file.here else NotedBlame({}, [])
    return json_response(list(map(noted.json_of, lines)))


def dirty(request: Request) -> Response:
    with reading() as db:
        return json_response(worktree.dirty(db, params.work_tree(request, db), [params.path(request)]))


def repos(_request: Request) -> Response:
    with reading() as db:
        return json_response(list_repositories(db, "/"))


def status(_request: Request) -> Response:
    try:
        return json_response(client.request("status", timeout=PATIENCE))
    except NoDaemonError:
        return json_response({"running": False})


def cli_adapter(_request: Request) -> Response:
    adapter = active_agent(Path.cwd())
    return json_response(
        {
            "success": True,
            "adapter_name": adapter.id,
            "display_name": adapter.display_name,
            "command": adapter.spec.command,
            "prompt_format": adapter.spec.prompt_format,
            "is_installed": is_installed(adapter),
        }
    )


def _window(request: Request) -> int:
    """In minutes; 0 stands for the configured one."""
    return params.number(request, "window", 0, 1, 10**7)


def _paths(request: Request) -> list[str]:
    return [params.path(request)] if params.text(request, "path") else []


def _listed(
    request: Request,
    query: Callable[[Store, Filters], Page[Item]],
    read: Callable[[list[Item]], object] = iter,
) -> Response:
    """`read` turns the page's items into those of the answer."""
    limit, offset = params.number(request, "limit", DEFAULT_LIMIT), params.number(request, "offset", 0)
    with reading() as db:
        found = query(db, params.filters(request, db)._replace(limit=limit or None, offset=offset))
    following = request.url.path + link(request, offset=offset + limit)
    return long_json_response(
        read(found.items), {"Link": f'<{following}>; rel="next"'} if found.more else None
    )
