"""Read paths, filters and line numbers as users give them, alike in every interface."""

import os
import re
from typing import NamedTuple

from touchlog.errors import InputError
from touchlog.model import Filters
from touchlog.queries.repositories import recognize
from touchlog.queries.times import TIME_FORMS, parse_time
from touchlog.store.connection import Store
from touchlog.store.owners import known_names, this_store
from touchlog.store.reading.selection import is_known_agent
from touchlog.text.plain import storable
from touchlog.trees import is_absolute

_MAX_NAMES = 20


class LineSpan(NamedTuple):
    """Lines count from 1."""

    first: int = 1
    last: int | None = None


class FileLines(NamedTuple):
    path: str
    span: LineSpan | None


def absolute(path: str) -> str:
    """Relative to the folder as the shell spells it, which is how agents record it."""
    if recorded := rooted(path):
        return recorded
    here = os.environ.get("PWD", "")
    if ".." not in path.split("/") and os.path.realpath(here) == os.getcwd():
        path = os.path.join(here, path)
    return "/" + os.path.abspath(path).lstrip("/")


def here() -> str:
    try:
        return absolute(".")
    except FileNotFoundError:  # the working folder has been removed
        return "/"


def rooted(path: str) -> str | None:
    """A path that needs no working folder, as the store spells it. It may be from Windows."""
    if "\0" in path:
        raise InputError("a path cannot hold a NUL character", "check the path")
    path = os.path.expanduser(path)
    if path.startswith("/"):
        return "/" + os.path.normpath(path).lstrip("/")
    windows = path.replace("\\", "/")
    return os.path.normpath(windows) if is_absolute(windows) and windows[0] != "/" else None


FILTER_NAMES = ("agent", "repo", "since", "until", "user", "machine")
"""In the order in which `filters_of` takes them."""


def filters_of(
    db: Store,
    agent: str | None = None,
    repo: str | None = None,
    since: str | None = None,
    until: str | None = None,
    user: str | None = None,
    machine: str | None = None,
) -> Filters:
    """An empty value is none."""
    folder = repository(repo) if repo else None
    if folder and is_absolute(folder):
        recognize(db, folder)
    filters = Filters(
        _agent(db, agent) if agent else None,
        folder,
        moment(since, "since") if since and since.strip() else None,
        moment(until, "until", end=True) if until and until.strip() else None,
        user=_owner(db, "user", user) if user and user.strip() else None,
        machine=_owner(db, "machine", machine) if machine and machine.strip() else None,
    )
    if filters.since is not None and filters.until is not None and filters.since >= filters.until:
        raise InputError(f"`since` is {since!r}, which is not before `until`, {until!r}", "swap them")
    return filters


def repository(value: str) -> str:
    """A folder if it looks like one or is one, else a repository's name or its remote."""
    is_remote = re.match(r"[\w-]+(\.[\w-]+)+/", value) is not None
    is_folder = rooted(value) or value.startswith(".") or ("/" in value and not is_remote)
    return storable(absolute(value) if is_folder or os.path.isdir(value) else value)


def moment(text: str, name: str, end: bool = False) -> int:
    """In milliseconds since the epoch. With `end`, a whole day counts up to its end."""
    if (found := parse_time(text, end)) is None:
        raise InputError(f"`{name}` is {text!r}, which is not a time", f"use {TIME_FORMS}")
    return found


def line_span(text: str) -> LineSpan:
    if match := re.fullmatch(r"(\d{0,9})(?:([,-])(\+?)(\d{0,9}))?", text, re.ASCII):
        first, comma, plus, last = match.groups()
        start = int(first or 1)
        end = int(last) + (start - 1 if plus else 0) if last else None if comma else start
        if (first or (last and comma == ",")) and start >= 1 and (end is None or end >= start):
            return LineSpan(start, end)
    raise InputError(f"{text!r} is not a range of lines", "use 12, 12,40 or 12,+5")


def file_lines(text: str) -> FileLines:
    """`FILE`, `FILE:LINE`, `FILE:FIRST-LAST`, or `FILE:LINE:COLUMN` as compilers print it.

    A file whose own name ends like that is taken as it is.
    """
    match = re.fullmatch(r"(.+?):(\d+(?:[,-]\+?\d*)?)(?::\d+)?:?", text, re.ASCII | re.DOTALL)
    if not match or os.path.lexists(absolute(text)):
        return FileLines(absolute(text), None)
    return FileLines(absolute(match[1]), line_span(match[2]))


def agent_names() -> list[str]:
    from touchlog.settings.config import load_registry

    return [adapter.id for adapter in load_registry()]


def _owner(db: Store, kind: str, name: str) -> str:
    """A `user` or a `machine`, in any case of letters. `me` is this store's."""
    known, name = known_names(db, kind), name.strip()
    alike = [one for one in known if one.casefold() == name.casefold()]
    if name in known or len(alike) == 1:
        return name if name in known else alike[0]
    if name == "me":
        return str(getattr(this_store(db), kind))
    raise InputError(f"unknown {kind} {name!r}", f"use `me`, or one of: {', '.join(known[:_MAX_NAMES])}")


def _agent(db: Store, name: str) -> str:
    """The store is asked first, because loading the adapters takes time."""
    if not (name.isprintable() and is_known_agent(db, name)) and name not in (known := agent_names()):
        raise InputError(f"unknown agent {name!r}", f"use one of: {', '.join(known)}")
    return name
