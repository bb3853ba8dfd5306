"""What an export may hold."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from touchlog.model import Call, Session, Touch
from touchlog.queries.conversation import Conversation, Piece
from touchlog.repos.ignored import LEFT_OUT, Ignored
from touchlog.store.connection import Store
from touchlog.store.reading.masker import masker_for
from touchlog.store.writing.policy import request_of
from touchlog.text.masking import calls
from touchlog.web.agents import load_agents
from touchlog_adapters import shell
from touchlog_adapters.paths import absolute

_FILE_OF_MATCH = re.compile(r"(?m)^([^\n:]{1,500}):")
_MOST_MATCHES = 1000


class Censor:
    """Masks an export, and leaves out the text of the files that git ignores."""

    def __init__(self, db: Store, conversations: list[Conversation]) -> None:
        self._masker = masker_for(db, [conversations[0].session.id])
        self._changing: set[tuple[str, int]] = set()
        self._showing: set[tuple[str, int]] = set()
        """Calls, by their session and seq."""
        self._files: set[str] = set()
        ignored = Ignored(db)
        for conversation in conversations:
            self._note(db, conversation, ignored)

    def __call__(self, value: Any) -> Any:
        return self._masker.data(self._without_ignored(value))

    def _note(self, db: Store, conversation: Conversation, ignored: Ignored) -> None:
        session, changed, named = conversation.session, set(), set()
        for piece in conversation.pieces():
            changed |= {(t.seq, path) for t in piece.touches if t.diff for path in (t.path, t.from_path)}
            for call in piece.entries:
                if isinstance(call, Call):
                    named |= {(call.seq, path) for path in _files_named(call, session)}
        self._files |= ignored.among(db, session.id, (path for _, path in changed | named))
        self._changing |= {(session.id, seq) for seq, path in changed if path in self._files}
        self._showing |= {(session.id, seq) for seq, path in changed | named if path in self._files}

    def _without_ignored(self, value: Any) -> Any:
        if isinstance(value, Touch) and value.diff and self._files & {value.path, value.from_path}:
            return value._replace(diff=None)
        if isinstance(value, Call) and (call := (value.session_id, value.seq)) in self._showing:
            if call in self._changing or value.kind == "edit":
                value = value._replace(input=None, summary=value.summary if value.kind == "edit" else None)
            return value._replace(output=LEFT_OUT)
        if isinstance(value, Piece):
            return Piece(*map(self._without_ignored, value))
        if isinstance(value, dict):
            return {name: self._without_ignored(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(self._without_ignored, value))
        return map(self._without_ignored, value) if isinstance(value, Iterator) else value


def _files_named(call: Call, session: Session) -> Iterator[str | None]:
    """Those that it reads or edits, that its command prints, and in which it finds lines."""
    cwd = call.cwd or session.cwd
    arguments = request_of(call.kind or "", cwd, call.input).input
    if call.kind in ("read", "edit"):
        yield from (absolute(path, cwd) for path in calls.paths_in(arguments))
    words, folders = calls.printed_words(arguments), {cwd}
    command = load_agents().adapter(session.agent).tool_command(call.tool, arguments) if words else None
    for program in shell.programs(command, cwd, os.path.expanduser("~")) if command else ():
        if program.name in calls.PRINTERS:
            folders.add(program.cwd)
            operands = program.operands[program.name in calls.FILTERS :]
            given = (absolute(word, program.cwd) for word in operands)
            yield from (path for path in given if path and not os.path.isdir(path))  # it may be gone by now
    if words or call.kind == "search":
        words += calls.paths_in(arguments) + _FILE_OF_MATCH.findall(call.output or "")
    for path in filter(None, {absolute(word, folder) for word in words for folder in folders}):
        matches = islice(glob.iglob(path), _MOST_MATCHES) if "*" in path and "\0" not in path else [path]
        yield from filter(os.path.isfile, matches)
