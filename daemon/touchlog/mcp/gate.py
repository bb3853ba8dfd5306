"""The one way to a tool. It checks the arguments, and confines, masks and bounds what comes back."""

import json
import threading
from collections.abc import Callable, Iterator
from typing import Any

from touchlog.errors import TouchlogError
from touchlog.mcp.scope import Project, Scope, sessions_of
from touchlog.mcp.tools import MAX_ITEMS, Request
from touchlog.model import Json
from touchlog.queries.inputs import here
from touchlog.store.opening import reading
from touchlog.store.reading.masker import StoreMasker
from touchlog.text.plain import safe, safe_lines, shorten

MAX_TEXT = 500
MAX_CHARACTERS = 20_000
"""Answers are small, because they fill a model's context."""
_MASKED_TEXT = 8 * MAX_TEXT  # what lies beyond cannot come to be shown

Tool = Callable[..., Json]


class Gate:
    def __init__(self, all_projects: bool = False) -> None:
        self._folder = None if all_projects else here()
        self._masker = StoreMasker()
        self._lock = threading.Lock()
        """Calls come on several threads, and share the masker."""

    def call(self, tool: Tool, arguments: Json, meta: object = None) -> Json:
        """An error is raised again with only its masked words."""
        with self._lock:
            try:
                return self._answer(tool, arguments, meta)
            except TouchlogError as error:
                raise TouchlogError(shorten(safe(self._masker.text(str(error))), 2 * MAX_TEXT)) from None

    def _answer(self, tool: Tool, arguments: Json, meta: object) -> Json:
        with reading() as db:
            scope = Project(db, self._folder) if self._folder else Scope()
            request = Request(db, scope, self._masker, meta)
            answer = scope.confined(tool(request, **scope.admitted(arguments)))
            self._masker.study(db, set(_sessions_in(answer)))
        answer = self._masker.data(_each_text(answer, lambda text: shorten(text, _MASKED_TEXT)))
        return _bounded(_each_text(answer, lambda text: shorten(safe_lines(text), MAX_TEXT)))


def _sessions_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from sessions_of(value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _sessions_in(item)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change) for name, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _bounded(answer: Json) -> Json:
    """The answer's last list is its main one, and gives way."""
    name = next((name for name in reversed(answer) if isinstance(answer[name], list)), None)
    if name is None:
        return answer
    room, kept = MAX_CHARACTERS - _size(answer | {name: []}), []
    for item in answer[name][:MAX_ITEMS]:
        if (room := room - _size(item)) < 0:
            break
        kept.append(item)
    return answer | {name: kept, "more": answer.get("more", False) or len(kept) < len(answer[name])}


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False))
