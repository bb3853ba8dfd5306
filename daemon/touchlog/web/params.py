"""Read a request's query as the command line reads its options."""

import os
import re
from collections.abc import Collection

from starlette.requests import Request

from touchlog.errors import TouchlogError
from touchlog.store.connection import Store
from touchlog.store.selection import Filters, is_known_agent
from touchlog.times import TIME_FORMS, parse_time
from touchlog.web.agents import load_agents

_YES, _NO = ("1", "true"), ("0", "false")


class BadRequestError(TouchlogError):
    """A value in the query is wrong."""


def text(request: Request, name: str) -> str:
    value = request.query_params.get(name, "")
    if "\0" in value:
        raise BadRequestError(f"`{name}` holds a NUL character", "remove it")
    return value


def number(request: Request, name: str, default: int, least: int = 0, most: int = 10**12) -> int:
    if not (value := text(request, name)):
        return default
    if not re.fullmatch(r"-?[0-9]{1,18}", value) or not least <= int(value) <= most:
        raise BadRequestError(f"`{name}` is {value!r}", f"use a whole number from {least} to {most:,}")
    return int(value)


def choice(request: Request, name: str, choices: Collection[str], default: str = "") -> str:
    value = text(request, name)
    if value and value not in choices:
        raise BadRequestError(f"`{name}` is {value!r}", f"use one of: {', '.join(choices)}")
    return value or default


def flag(request: Request, name: str) -> bool:
    return choice(request, name, _YES + _NO) in _YES


def path(request: Request) -> str:
    """The viewer's own working folder means nothing to its visitors, so a path must be absolute."""
    value = text(request, "path")
    if not (absolute := _absolute(value)):
        raise BadRequestError(f"`path` is {value!r}", "give a path that begins with / or ~/")
    return absolute


def filters(request: Request, db: Store) -> Filters:
    """`agent`, `repo`, `since` and `until`."""
    agent, repo = text(request, "agent"), text(request, "repo")
    if agent and not is_known_agent(db, agent) and agent not in (known := load_agents().ids):
        raise BadRequestError(f"unknown agent {agent!r}", f"use one of: {', '.join(known)}")
    since, until = _time(request, "since"), _time(request, "until", end=True)
    return Filters(agent or None, _absolute(repo) or repo or None, since, until)


def _absolute(value: str) -> str | None:
    value = os.path.expanduser(value)
    return "/" + os.path.normpath(value).lstrip("/") if value.startswith("/") else None


def _time(request: Request, name: str, end: bool = False) -> int | None:
    if not (value := text(request, name).strip()):
        return None
    if (moment := parse_time(value, end)) is None:
        raise BadRequestError(f"`{name}` is {value!r}, which is not a time", f"use {TIME_FORMS}")
    return moment
