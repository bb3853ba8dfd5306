"""Run `who`, `files`, `sessions` and `status` without click, whose import takes longer than they do.

Only well-formed command lines are read here. Anything else, `--help` and every mistake included, is left
to click, which ends in the same functions.
"""

from typing import NamedTuple

from touchlog.model import Filters
from touchlog.queries.paging import DEFAULT_LIMIT

_FLAGS = ("--json", "--all", "--subagents")
_FILTERS = ("--agent", "--repo", "--since", "--until", "--user", "--machine")


class _Words(NamedTuple):
    arguments: list[str]
    flags: set[str]
    filters: dict[str, str]
    """By their names without the dashes."""
    limit: int | None


def run(command: str, words: list[str]) -> int | None:
    """Return the exit code, or None if the command line is for click."""
    if command == "status" and words in ([], ["--json"]):
        from touchlog.cli.daemon_status import report_status

        return report_status(as_json=bool(words))
    if command == "status" or not (given := _read(words)):
        return None
    from touchlog.cli import lists

    as_json, others = "--json" in given.flags, given.flags - {"--json"}
    match command, given.arguments:
        case "who", [path] if not others:
            lists.who(path, _filters(given, DEFAULT_LIMIT), as_json)
        case "sessions", [] if not others:
            lists.sessions(_filters(given, DEFAULT_LIMIT), as_json)
        case "files", [session]:
            lists.files(session, "--subagents" in others, _filters(given, None), as_json)
        case _:
            return None
    return 0


def _read(words: list[str]) -> _Words | None:
    arguments, flags, filters, limit = [], set(), {}, None
    rest = iter(words)
    for word in rest:
        name, equals, attached = word.partition("=")
        if word in _FLAGS:
            flags.add(word)
        elif name in (*_FILTERS, "--limit") or word == "-n":
            if (value := attached if equals else next(rest, None)) is None:
                return None
            if name in _FILTERS:
                filters[name.removeprefix("--")] = value
            elif value.isdecimal() and len(value) < 10:
                limit = int(value)
            else:
                return None
        elif word.startswith("-"):
            return None
        else:
            arguments.append(word)
    return _Words(arguments, flags, filters, limit)


def _filters(given: _Words, default_limit: int | None) -> Filters:
    from touchlog.queries.inputs import filters_of
    from touchlog.store.opening import reading

    filters = Filters()
    if given.filters:
        with reading() as db:
            filters = filters_of(db, **given.filters)
    limit = default_limit if given.limit is None else given.limit
    return filters._replace(limit=limit or None, temporary="--all" in given.flags)
