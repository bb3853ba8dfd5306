"""What an agent may learn: the work in the project in which it started the server."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from touchlog.errors import InputError, NotFoundError
from touchlog.model import Filters, Json
from touchlog.queries.inputs import absolute, file_lines, repository
from touchlog.queries.repositories import recognize
from touchlog.store.connection import Store
from touchlog.store.places.aliases import repository_path
from touchlog.store.reading.scope import last_among, repository_as_recorded, sessions_at_home
from touchlog.store.reading.selection import sessions_matching, sessions_named, with_subagents
from touchlog.text.plain import short_path, storable
from touchlog.trees import is_absolute, nearest_folder, work_tree_at
from touchlog_adapters.nesting import is_under

WITHHELD = "This session began in another project, so its words are left out."
_REMEDY = "the user can start the server with `touchlog mcp --all-projects`"
_SESSION_FIELDS = ("session_id", "session", "id")
# All that is told of another project's session that changed a file here. Numbers stay too.
_FACTS = """agent agent_session_id session_id id at path from_path op via confidence status user machine
    destroyed_by restore"""
_FACT_FIELDS = frozenset(_FACTS.split())


class _Above(NamedTuple):
    """What the objects around a part of an answer say of it."""

    session: str = ""
    is_about_file: bool = False


class Scope:
    """No bounds, as `--all-projects` asks for."""

    repo_filter: str | None = None

    def has_session(self, session: str) -> bool:
        return True

    def has_path(self, path: str) -> bool:
        return True

    def admitted(self, arguments: Json) -> Json:
        """A tool's arguments, of which none leads out of the scope."""
        return arguments

    def confined(self, answer: Json) -> Json:
        """An answer without what lies outside the scope."""
        return answer


class Project(Scope):
    """A repository with all its work trees and clones or, outside git, one folder."""

    def __init__(self, db: Store, folder: str) -> None:
        recognize(db, folder)
        self._db, self._tree = db, work_tree_at(folder)
        self._top = self.repo_filter = storable(self._tree.real if self._tree else folder)
        place = repository_path(db, self._top)
        self._repo = place.repo if place else None
        folders = {self._top, storable(self._tree.repo if self._tree else os.path.realpath(folder))}
        self._sessions = set(with_subagents(db, list(sessions_at_home(db, self._repo, folders))))
        self._has_path = functools.cache(self._lies_inside)

    def has_session(self, session: str) -> bool:
        return session in self._sessions

    def has_path(self, path: str) -> bool:
        return self._has_path(path)

    def admitted(self, arguments: Json) -> Json:
        return {name: value and ARGUMENTS[name](self, value) for name, value in arguments.items()}

    def confined(self, answer: Json) -> Json:
        return self._confined(answer, _Above()) or {}

    def _confined(self, item: Json, above: _Above) -> Json | None:
        """Another project's session appears only where it changed a file of this one, and says nothing."""
        sessions = sessions_of(item)
        session, path, origin = next(iter(sessions), above.session), item.get("path"), item.get("from_path")
        if path and not self._is_ours(path, session):
            return None
        if origin and is_absolute(origin) and not self._is_ours(origin, session):
            item = {name: value for name, value in item.items() if name != "from_path"}
        above = _Above(session, above.is_about_file or bool(path))
        if not all(map(self.has_session, sessions)):
            facts = {name: value for name, value in item.items() if _is_fact(name, value)}
            return facts | {"note": WITHHELD} if above.is_about_file else None
        return {name: self._within(value, above) for name, value in item.items()}

    def _within(self, value: Any, above: _Above) -> Any:
        if isinstance(value, list):
            return [kept for item in value if (kept := self._within(item, above)) is not None]
        return self._confined(value, above) if isinstance(value, dict) else value

    def _is_ours(self, path: str, session: str) -> bool:
        if self._repo and repository_as_recorded(self._db, session, path) == self._repo:
            return True
        return self._has_path(path)

    def _lies_inside(self, path: str) -> bool:
        """Links are followed. A submodule is inside, and any other nested repository is not."""
        real = os.path.realpath(path) if path.startswith("/") else path
        place = repository_path(self._db, path)
        if place and place.repo == self._repo:
            is_led_away = is_under(path, place.root) and not is_under(real, os.path.realpath(place.root))
            if not (is_led_away and path.startswith("/")):
                return True
        tree = work_tree_at(nearest_folder(real))
        if tree and self._tree:
            return is_under(tree.git_dir or "", self._tree.git_dir or "")
        return not (tree or place or self._tree) and is_under(real, os.path.realpath(self._top))

    def _path(self, path: str) -> str:
        for name in {absolute(path), file_lines(path).path}:
            recognize(self._db, name)
            if not self._has_path(name):
                raise self._refusal(path)
        return path

    def _paths(self, paths: list[str]) -> list[str]:
        return list(map(self._path, paths))

    def _repository(self, name: str) -> str | None:
        """Two repositories can have one name, so a name only has to fit this one."""
        folder = repository(name)
        if is_absolute(folder):
            return self._path(name)
        is_ours = sessions_matching(self._db, list(self._sessions), Filters(repo=folder))
        if not is_ours and folder != os.path.basename(self._top):
            raise self._refusal(name)
        return None

    def _session(self, name: str) -> str:
        """By its whole id. An error is the same whether or not another project has such a session."""
        name, turn = storable(name.strip()), ""
        if not self._named(name) and (split := re.fullmatch(r"(.+)(:(?:\d{1,9}|last))", name)):
            name, turn = split.groups()
        if len(found := self._named(name)) > 1:
            raise NotFoundError(f"{name!r} fits several sessions", "give more of the id")
        if not found:
            raise NotFoundError(f"no session of {short_path(self._top)} is called {name!r}", _REMEDY)
        return found[0] + turn

    def _named(self, name: str) -> list[str]:
        if name == "last":
            return last_among(self._db, self._sessions)
        return [one for one in sessions_named(self._db, name, -1) if name and self.has_session(one)]

    def _refusal(self, what: str) -> InputError:
        return InputError(f"{what} is not part of {short_path(self._top)}, which this server is for", _REMEDY)

    def _anything(self, value: Any) -> Any:
        return value


_NARROWING = "query any_word limit start_line end_line revisions by since until user machine"
ARGUMENTS: dict[str, Callable[[Project, Any], Any]] = {
    "path": Project._path,
    "paths": Project._paths,
    "repo": Project._repository,
    "session": Project._session,
    **dict.fromkeys(_NARROWING.split(), Project._anything),
}
"""How each argument is checked. A tool with any other cannot be served."""


def _is_fact(name: str, value: object) -> bool:
    return name in _FACT_FIELDS or isinstance(value, int | float)


def sessions_of(item: Json) -> list[str]:
    """Those whose words an object of an answer may hold."""
    return [session for name in _SESSION_FIELDS if isinstance(session := item.get(name), str)]
