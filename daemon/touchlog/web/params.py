"""Read a request's query as the command line reads its options."""

import os
import re
from collections.abc import Collection

from starlette.requests import Request

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters, Work
from touchlog.queries.files import File, find_file
from touchlog.queries.inputs import FILTER_NAMES, LineSpan, file_lines, filters_of, line_span, rooted
from touchlog.queries.projects import work_trees
from touchlog.queries.sessions import find_work
from touchlog.store.connection import Store
from touchlog.store.reading.files import last_session_at
from touchlog.store.reading.sessions import main_session_of, recent_sessions
from touchlog.text.plain import short_path
from touchlog.trees import find_tree

_YES, _NO = ("1", "true"), ("0", "false")


def text(request: Request, name: str) -> str:
    value = request.query_params.get(name, "")
    if "\0" in value:
        raise InputError(f"`{name}` holds a NUL character", "remove it")
    return value


def number(request: Request, name: str, default: int, least: int = 0, most: int = 10**12) -> int:
    if not (value := text(request, name)):
        return default
    if not re.fullmatch(r"-?[0-9]{1,18}", value) or not least <= int(value) <= most:
        raise InputError(f"`{name}` is {value!r}", f"use a whole number from {least} to {most:,}")
    return int(value)


def choice(request: Request, name: str, choices: Collection[str], default: str = "") -> str:
    value = text(request, name)
    if value and value not in choices:
        raise InputError(f"`{name}` is {value!r}", f"use one of: {', '.join(choices)}")
    return value or default


def flag(request: Request, name: str) -> bool:
    return choice(request, name, _YES + _NO) in _YES


def path(request: Request) -> str:
    """The viewer's own working folder means nothing to its visitors, so a path must be absolute."""
    value = text(request, "path")
    if not (absolute := rooted(value)):
        raise InputError(f"`path` is {value!r}", "give a path that begins with / or ~/")
    return absolute


def work(db: Store, name: str) -> Work:
    """A viewer that was started outside any project takes `last` for the latest session of all."""
    try:
        return find_work(db, name)
    except NotFoundError:
        first, colon, turn = name.partition(":")
        latest = recent_sessions(db, Filters(limit=1))
        if first != "last" or find_tree(os.getcwd()) or not latest:
            raise
        return find_work(db, main_session_of(db, latest[0].id).id + colon + turn)


def file(request: Request, db: Store) -> tuple[File, LineSpan | None]:
    """`path` may be `FILE:LINE`. With `of`, a session's id, it is a path just as that session recorded it."""
    given, session = text(request, "path"), text(request, "of") or None
    lines = line_span(text(request, "line")) if text(request, "line") else None
    if last_session_at(db, given) and (session or not rooted(given)):
        return find_file(db, given, session), lines
    target = file_lines(path(request))
    return find_file(db, target.path, session), lines or target.span


def work_tree(request: Request, db: Store) -> str:
    """The one around `path`. Git is run only in those that `work_trees` offers."""
    real = os.path.realpath(path(request))
    tree = find_tree(real if os.path.isdir(real) else os.path.dirname(real))
    if not tree or tree.real not in work_trees(db):
        cause = f"{short_path(real)} is in no work tree in which agents are known to have worked"
        raise NotFoundError(cause, "start the viewer in it")
    return tree.real


def filters(request: Request, db: Store) -> Filters:
    """`agent`, `project`, `repo`, `since`, `until`, `user`, `machine` and `all`."""
    given = filters_of(db, *(text(request, name) for name in FILTER_NAMES))
    return given._replace(temporary=flag(request, "all"), project=text(request, "project") or None)
