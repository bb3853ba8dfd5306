"""The header and the messages, which both of Gemini CLI's formats share.

Every row is keyed by Gemini's own id. So a message that is written again with more in it, or that lies
in several files of one session, is stored once.
"""

import re
from pathlib import PureWindowsPath

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters.agents.gemini import project, prompts, results
from touchlog_adapters.agents.gemini.records import (
    Message,
    Record,
    ToolCall,
    change_of,
    is_synthetic,
    texts_of,
)
from touchlog_adapters.calls import Call, Result, replacements
from touchlog_adapters.events import ExactText, Touch
from touchlog_adapters.parser import Parser
from touchlog_adapters.values import as_text, as_time

_IMPORTED = "Imported session from "
_SESSION_ID = re.compile(rb'\s*\{[^{]*?"sessionId"\s*:\s*"([\w-]+)"')


class State(Struct):
    session: str = ""
    is_subagent: bool = False
    project_hash: str = ""
    cwd: str | None = None
    model: str | None = None
    response: str | None = None
    """The id of the model's latest message."""
    copied_until: int = 0
    """When the session was forked. The copies keep their times."""
    is_copying: bool = False
    """The copies follow the notice of the fork in one run. Past that, an early time is a wrong clock."""
    has_history: bool = False
    opening: tuple[str, int] | None = None
    """The id of the history's first message, and a checksum of how it begins."""
    repeating: bool = False
    """The lines being read are the history, written again under new ids."""


class Conversation(Parser[State]):
    state_type = State

    def begin(self, header: Record) -> None:
        state, at = self.state, as_time(header.start_time)
        state.session = header.session_id or self.path.stem
        state.project_hash = header.project_hash or ""
        state.is_subagent = header.kind == "subagent"
        if self.path.parent.parent.name == "chats":
            self.facts(state.session, at, parent=self.path.parent.name)
        elif state.is_subagent and self.path.name.startswith("session-"):
            # Before 0.36 a subagent's file lay among the others, and bore the id of its parent.
            parent, name = state.session, f"subagent-{at}"
            state.session = f"{parent}/{name}"
            self.facts(state.session, at, parent=parent, agent_session_id=name)
        self._place(
            project.with_hash(header.directories or [], state.project_hash)
            or project.recorded_root(self.path, state.project_hash, self.side_file)
        )
        self.name(header.summary, as_time(header.last_updated))

    def name(self, summary: str | None, at: int | None = None) -> None:
        if summary and not self.state.is_subagent:  # a subagent's summary is its answer
            self.facts(self.state.session, at, title=summary)

    def locate(self, message: Message) -> None:
        """Look for the working folder in a message, if no side file has told it."""
        if not self.state.cwd and self.state.project_hash:
            self._place(project.mentioned_root(message, self.state.project_hash))

    def predates_fork(self, message: Message) -> bool:
        at = as_time(message.timestamp)
        return at is not None and at <= self.state.copied_until

    def report(self, message: Message) -> None:
        at = as_time(message.timestamp)
        key = message.id or f"{message.type}/{at}"
        role = self.adapter.normalize_role(message.type)
        if self.state.is_copying and self.predates_fork(message):
            self.tally.records_since_output = 0
        elif role == "user":
            typed = prompts.typed_in(message, self.adapter)
            if typed and typed.output:
                self.shell_command(self.state.session, key, at, typed.text.removeprefix("!"), typed.output)
            elif typed:
                session = self.state.session
                self.message(session, key, at, typed.kind, typed.text, asks=typed.starts_turn, verbatim=True)
        elif role == "assistant":
            if message.id != self.state.response:  # a new request, so the calls of the one before are over
                self.state.response = message.id
                self.give_up(self.state.session, at)
            self._response(message, key, at)
        elif message.type in ("info", "warning", "error"):
            self._notice(as_text(message.content) or "", key, at)
        else:
            self.unknown(message.type)

    def _place(self, cwd: str | None) -> None:
        if cwd:
            self.state.cwd = cwd
            self.facts(self.state.session, cwd=cwd)

    def _notice(self, text: str, key: str, at: int | None) -> None:
        if key.startswith("import-") and text.startswith(_IMPORTED):
            self.state.copied_until, self.state.is_copying = at or 0, True
            origin = self._session_in(text.removeprefix(_IMPORTED))
            self.facts(self.state.session, at, forked_from=origin)
        else:
            self.message(self.state.session, key, at, "notice", text, verbatim=True)

    def _session_in(self, path: str) -> str | None:
        """A fork names only its origin's file. Nothing is opened but Gemini's own sessions beside it."""
        name = PureWindowsPath(path).name  # it splits at both kinds of slash
        if not name.startswith("session-") or not (data := self.side_file(self.path.with_name(name))):
            return None
        header = _SESSION_ID.match(data)
        return header[1].decode() if header else None

    def _response(self, message: Message, key: str, at: int | None) -> None:
        state = self.state
        if message.model and message.model != state.model:
            state.model = message.model
            self.facts(state.session, at, model=message.model)
        thoughts = ("\n".join(filter(None, (t.subject, t.description))) for t in message.thoughts or [])
        self.message(state.session, f"{key}/thoughts", at, "thinking", "\n\n".join(thoughts), verbatim=True)
        if not is_synthetic(message):
            reply = "".join(texts_of(message.content))
            self.message(state.session, f"{key}/reply", at, "reply", reply, verbatim=True)
        if tokens := message.tokens:
            sent, cached, output, thought, tool = self.counts(
                *map(tokens.get, ("input", "cached", "output", "thoughts", "tool"))
            )
            counts = (sent - cached + tool, output + thought, cached, 0)
            self.usage(state.session, key, at, message.model, counts)
        for number, call in enumerate(message.tool_calls or []):
            self._call(call, call.id or f"{key}/{number}", at)

    def _call(self, record: ToolCall, call_id: str, at: int | None) -> None:
        """A call's own time is that of its end, so it starts with its message."""
        state, tool = self.state, record.name or "unknown"
        call = self.call(state.session, call_id, at, tool, record.args, state.cwd, wait=False)
        if record.agent_id and record.agent_id != state.session:
            self.facts(record.agent_id, at, parent=state.session, parent_call_id=call_id)
        if record.status in results.ENDED:
            spec = self.adapter.tool(tool)
            result = results.result_of(record, is_command=bool(spec.command))
            if spec.modifies and result.status == "ok":
                result.touches = self._edits(call, result, record)
            self.finish(call, result)
            self.take(call_id)
        else:
            self.remember(call_id, Call(call.session, call.key, tool, None, call.cwd))

    def _edits(self, call: Call, result: Result, record: ToolCall) -> list[Touch]:
        touches = self.touches(call, result)
        if len(touches) > 1:
            return touches
        touch = results.refined(touches[0] if touches else None, change_of(record), result.output)
        asked = replacements(self.adapter.tool(call.tool), call.input)
        if touch and touch.op == "create" and not touch.exact and asked:
            touch = replace(touch, exact=ExactText(after=asked[0].new))  # nothing was matched, loosely or not
        return [touch] if touch else []
