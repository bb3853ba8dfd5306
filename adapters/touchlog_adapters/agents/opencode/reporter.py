"""From sessions, messages and parts to events. Any of them may be reported again as it changes."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from touchlog_adapters.agents.opencode import results, snapshots
from touchlog_adapters.agents.opencode.records import Message, Part, Session, start_of
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Kind, Touch
from touchlog_adapters.parser import Parser, S
from touchlog_adapters.pictures import is_picture, with_picture
from touchlog_adapters.values import as_dict, as_text

_CONTENT = ("text", "reasoning", "tool")
_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry")
_KNOWN_PARTS = (*_CONTENT, *_BOOKKEEPING, "compaction", "subtask")
_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-\d\d-\d\dT")
_ULID = re.compile(r"[0-7][0-9A-HJKMNP-TV-Z]{25}")
_ONE_QUOTED_ARGUMENT = re.compile(r'"((?>(?:[^"\\]|\\"?)*))"')


class Reporter(Parser[S]):
    """What the parsers of all layouts share."""

    def report_session(self, session: Session) -> None:
        self.facts(
            session.id,
            session.created,
            cwd=session.directory,
            repo=_repo(session.worktree),
            parent=session.parent,
            forked_from=session.forked_from,
        )
        if session.title and not _PLACEHOLDER_TITLE.match(session.title):
            self.facts(session.id, session.updated, title=session.title)

    def report_message(self, message: Message, concurrent: snapshots.Concurrent | None = None) -> None:
        """Report a message with its parts. Snapshots count only where other sessions can be seen."""
        self.report_request(message)
        if self.adapter.normalize_role(message.role) == "user":
            self._user_parts(message, message.id, message.seq, is_whole=True)
        else:
            ended = []
            for n, (key, part) in enumerate(_keyed_content(message)):
                try:
                    ended += self._assistant_part(message, part, key, message.seq + n)
                except Exception as error:
                    message.damage.append(error)
            if concurrent:
                # An unreadable step of another session might explain anything.
                with suppress(ValueError, TypeError, LookupError):
                    snapshots.add_observed(self.adapter, message, ended, concurrent)
            for call, result in ended:
                self.finish(call, result)
        if not message.is_open:  # an open one is read many times, and must be counted once
            self._count_losses(message)

    def report_part(self, message: Message, key: str, seq: int) -> None:
        """Report a message's one known part, whose place among the others cannot be counted."""
        if self.adapter.normalize_role(message.role) == "user":
            self._user_parts(message, key, seq, is_whole=False)
        elif message.parts[0].get("type") in _CONTENT:
            for call, result in self._assistant_part(message, message.parts[0], key, seq):
                self.finish(call, result)
        self._count_losses(message)

    def report_request(self, message: Message) -> None:
        """Report what a message says apart from its parts. `step-finish` parts only repeat the tokens."""
        session = message.session
        if self.adapter.normalize_role(message.role) is None:
            self.unknown(f"message/{message.role}")
        if message.model or message.root:
            model = None if message.is_summary else message.model
            self.facts(session, message.created, model=model, repo=_repo(message.root))
        self.usage(session, message.id, message.created, message.model, message.tokens)
        if message.error and (at := message.completed):
            self.message(session, f"{message.id}/error", at, "notice", message.error, seq=at * 1000 + 999)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        touches = super().touches(call, result)
        if (tool := self.adapter.tool(call.tool)).modifies:
            return [results.refined(touch, tool, call, result) for touch in touches]
        return touches

    def _user_parts(self, message: Message, key: str, seq: int, is_whole: bool) -> None:
        def say(kind: Kind, text: str, starts_turn: bool = False) -> None:
            self.message(message.session, key, message.created, kind, text, asks=starts_turn, seq=seq)

        by_type = {str(part.get("type")): part for part in message.parts}
        has_image = is_whole and any(is_picture(part.get("mime")) for part in message.parts)
        if typed := [text for part in message.parts if part.get("type") == "text" and (text := _own(part))]:
            say("prompt", with_picture(_unquoted("\n".join(typed)), has_image))
        elif subtask := by_type.get("subtask"):
            command = as_text(subtask.get("command"))
            say(
                "command",
                f"/{command}" if command else as_text(subtask.get("prompt")) or "",
                starts_turn=True,
            )
        elif compaction := by_type.get("compaction"):
            if compaction.get("auto"):
                say("notice", "Conversation compacted")
            else:
                say("command", "/compact")
        elif has_image:
            say("prompt", with_picture("", has_image))

    def _assistant_part(self, message: Message, part: Part, key: str, seq: int) -> list[tuple[Call, Result]]:
        """Report a part. If it is a call that has ended, return that with its result, to be finished."""
        session, at = message.session, start_of(part, message)
        if part["type"] != "tool":
            prose: Kind = "notice" if message.is_summary else "reply"
            kind: Kind = prose if part["type"] == "text" else "thinking"
            self.message(session, key, at, kind, _own(part), seq=seq, verbatim=True)
            return []
        tool, state, call_id = str(part["tool"]), part["state"], str(part["callID"])
        arguments, metadata = state.get("input"), as_dict(state.get("metadata"))
        if state["status"] == "pending":  # the input is still arriving
            return []
        command = self.adapter.tool_command(tool, arguments)
        if command and _run_by_the_person(message, part):
            self.shell_command(session, key, at, command, state.get("output"), seq)
            return []
        call = self.call(session, call_id, at, tool, arguments, message.cwd, key=key, seq=seq, wait=False)
        child = as_text(metadata.get("sessionId") or metadata.get("sessionID"))
        if child and self.adapter.tool(tool).kind == "task":
            self.facts(child, at, parent_call_id=call_id)
        if not (result := results.result_of(tool, state, is_shell=command is not None)):
            if state["status"] != "running":
                self.unknown(f"status/{state['status']}")
            elif message.is_abandoned:
                return [(call, Result("unknown", at, touches=[]))]
            return []
        result.touches = self.touches(call, result)
        return [(call, result)]

    def _count_losses(self, message: Message) -> None:
        for error in message.damage:
            self.failed(error)
        for part in message.parts:
            if part.get("type") not in _KNOWN_PARTS:
                self.unknown(f"part/{part.get('type')}")


def _keyed_content(message: Message) -> Iterator[tuple[str, Part]]:
    """The keys leave out the parts' ids, which are lost when 2.x takes over the sessions of 1.x."""
    seen: Counter[str] = Counter()
    for part in message.parts:
        if part.get("type") in _CONTENT:
            name = str(part.get("callID") or part["type"])
            seen[name] += 1
            yield f"{message.id}/{name}/{seen[name]}", part


def _own(part: Part) -> str:
    """A part's text, unless opencode or a plug-in wrote it."""
    return "" if part.get("synthetic") or part.get("ignored") else as_text(part.get("text")) or ""


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around an argument that has a space in it."""
    match = _ONE_QUOTED_ARGUMENT.fullmatch(prompt.strip())
    return match[1].replace('\\"', '"') if match and " " in match[1] else prompt


def _run_by_the_person(message: Message, part: Part) -> bool:
    """A `!` command is filed as the assistant's: under an id of opencode's own, in no step, with no code."""
    in_step = any(other.get("type") == "step-start" for other in message.parts)
    has_code = "exit" in as_dict(part["state"].get("metadata"))
    return bool(part.get("byUser") or (_ULID.fullmatch(str(part["callID"])) and not in_step and not has_code))


def _repo(worktree: str | None) -> str | None:
    """Outside a repository, opencode calls the root folder the work tree."""
    return None if worktree == "/" else worktree
