"""The records of a Qwen Code session: linked as Claude Code's are, with the parts of Gemini's API."""

from typing import Any

import msgspec
from msgspec import Struct

from touchlog_adapters.agents.qwen import results
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Kind, Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.notifications import notification_in
from touchlog_adapters.paths import absolute
from touchlog_adapters.pictures import has_picture, with_picture
from touchlog_adapters.values import as_dict, as_list, as_text, as_time, joined_text

_TYPED = (None, "mid_turn_user_message", "realtime_message")
_BOOKKEEPING = frozenset(
    """agent_bootstrap agent_launch_prompt agent_retry agent_session_ready at_command attribution_snapshot
    background_task_completed branch_checkpoint cron file_history_snapshot goal_runtime goal_state
    goal_turn_end managed_session_commit_v1 managed_session_event_v1 managed_session_header_v1
    omni_recall rewind session_artifact_event session_artifact_snapshot session_model session_source
    session_sources_snapshot turn_result user_text_elements""".split()  # noqa: SIM905
)
_TELEMETRY_COUNTS = (
    "input_token_count",
    "output_token_count",
    "cached_content_token_count",
    "total_token_count",
)
_MESSAGE_COUNTS = ("promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount", "totalTokenCount")


class State(Struct):
    session: str = ""
    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    has_telemetry: bool = False
    """Telemetry has every request, also those that leave no message, so messages' tokens are repeats."""
    expands_command: bool = False
    """The next user message is what a slash command expanded to."""


class Record(Struct, rename="camel"):
    type: str
    uuid: str
    session_id: str
    subtype: str | None = None
    timestamp: Any = None
    version: Any = None
    cwd: Any = None
    git_branch: Any = None
    agent_id: str | None = None
    forked_from: Any = None
    provenance: Any = None
    model: Any = None
    message: Any = None
    usage_metadata: Any = None
    tool_call_result: Any = None
    system_payload: Any = None

    @property
    def at(self) -> int | None:
        return as_time(self.timestamp)

    @property
    def parts(self) -> list[dict[str, Any]]:
        return [as_dict(part) for part in as_list(as_dict(self.message).get("parts"))]

    @property
    def payload(self) -> dict[str, Any]:
        return as_dict(self.system_payload)


_DECODER = msgspec.json.Decoder(Record)


class Transcript(LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return "sessionId" in record and "uuid" in record and "parts" in as_dict(record.get("message"))

    def decode(self, line: bytes) -> Record:
        return _DECODER.decode(line)

    def handle(self, record: Record) -> None:
        self.agent_version = as_text(record.version) or self.agent_version
        self._enter(record)
        role = self.adapter.normalize_role(record.type)
        if origin := as_text(as_dict(record.forked_from).get("sessionId")):
            self.facts(self.state.session, record.at, forked_from=origin)
            self.tally.records_since_output = 0
        elif record.subtype in _BOOKKEEPING:
            self.pass_over()
        elif record.subtype == "notification":
            self.pass_over()
            self._notified(record)
        elif role == "user" and record.subtype in _TYPED:
            self._user(record)
        elif role == "assistant":
            self._assistant(record)
        elif record.type == "tool_result":
            self._results(record)
        else:
            self._system(record)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        tool, touches = self.adapter.tool(call.tool), super().touches(call, result)
        return [results.refined(touch, tool, call, result) for touch in touches] if tool.modifies else touches

    def _enter(self, record: Record) -> None:
        """Note the record's session and place. A subagent's records bear the id of the main session."""
        session = _subagent(record.session_id, record.agent_id) if record.agent_id else record.session_id
        if session != self.state.session:
            self.state = State(session, has_telemetry=bool(record.agent_id))
            if record.agent_id:
                self._describe_subagent(record)
        state = self.state
        cwd, branch = absolute(record.cwd) or state.cwd, as_text(record.git_branch) or state.branch
        if (cwd, branch) != (state.cwd, state.branch) and not record.forked_from:
            state.cwd, state.branch = cwd, branch
            self.facts(session, record.at, cwd=cwd, branch=branch)

    def _describe_subagent(self, record: Record) -> None:
        meta = self.side_json(self.path.with_suffix(".meta.json"))
        caller = as_text(meta.get("parentAgentId"))
        self.facts(
            self.state.session,
            record.at,
            agent_session_id=record.agent_id,
            parent=_subagent(record.session_id, caller) if caller else record.session_id,
            parent_call_id=as_text(meta.get("toolUseId")),
            title=as_text(meta.get("description")),
        )

    def _user(self, record: Record) -> None:
        is_expansion, self.state.expands_command = self.state.expands_command, False
        if not is_expansion and record.provenance in (None, "real_user"):
            self.give_up(self.state.session, record.at)
            typed = as_text(record.payload.get("displayText")) or joined_text(record.parts)
            self._say(
                record, "prompt", with_picture(self.adapter.typed_text(typed), has_picture(record.parts))
            )

    def _assistant(self, record: Record) -> None:
        state, at = self.state, record.at
        state.expands_command = False
        if (model := as_text(record.model)) and model != state.model:
            state.model = model
            self.facts(state.session, at, model=model)
        for n, part in enumerate(record.parts):
            key = f"{record.uuid}/{n}"
            if called := as_dict(part.get("functionCall")):
                tool, arguments = str(called["name"]), called.get("args")
                call_id = str(called.get("id") or tool)
                if tool == "tool_call" and (hidden := as_text(as_dict(arguments).get("name"))):
                    tool, arguments = hidden, as_dict(arguments).get("arguments")  # a tool that is not listed
                self.call(state.session, call_id, at, tool, arguments, state.cwd, key=key)
            elif text := as_text(part.get("text")):
                self.message(state.session, key, at, "thinking" if part.get("thought") else "reply", text)
        if not state.has_telemetry:
            self._usage(record, state.session, state.model, as_dict(record.usage_metadata), _MESSAGE_COUNTS)

    def _results(self, record: Record) -> None:
        answers = [answer for part in record.parts if (answer := as_dict(part.get("functionResponse")))]
        outcome = as_dict(record.tool_call_result) if len(answers) == 1 else {}
        for answer in answers:
            if call := self.take(call_id := str(answer.get("id") or answer.get("name"))):
                tool, response = self.adapter.tool(call.tool), as_dict(answer.get("response"))
                result = results.result_of(response, outcome, bool(tool.command), record.at)
                self.finish(call, result)
                if result.status == "unknown" and tool.kind == "task":
                    self.remember(call_id, call)  # the subagent works on in the background

    def _notified(self, record: Record) -> None:
        for n, part in enumerate(record.parts):
            if notified := notification_in(as_text(part.get("text")) or "", record.at):
                if call := self.take(notified.call_id):
                    self.finish(call, notified.result)
                else:
                    key, report = f"{record.uuid}/{n}", notified.result.output
                    self.message(self.state.session, key, record.at, "notice", report)

    def _system(self, record: Record) -> None:
        session, payload = self.state.session, record.payload
        if record.subtype == "ui_telemetry":
            self.pass_over()
            self._telemetry(record, as_dict(payload.get("uiEvent")))
        elif record.subtype == "slash_command":
            if payload.get("phase") == "invocation" and not payload.get("hiddenInvocation"):
                self.state.expands_command = bool(payload.get("sentToModel"))
                self._say(
                    record, "command", as_text(payload.get("rawCommand")) or "", self.state.expands_command
                )
        elif record.subtype == "custom_title":
            field = "title" if payload.get("titleSource") == "auto" else "custom_title"
            self.facts(session, record.at, **{field: as_text(payload.get("customTitle"))})
        elif record.subtype == "chat_compression":
            self._say(record, "notice", "Conversation compacted")
        elif record.subtype == "parent_session":
            self.facts(session, record.at, parent=as_text(payload.get("parentSessionId")))
        else:
            self.unknown("/".join(filter(None, (record.type, record.subtype))))

    def _telemetry(self, record: Record, event: dict[str, Any]) -> None:
        """Subagents' requests are here too. Those without a file of their own count as the session's."""
        if not str(event.get("event.name")).endswith(".api_response"):
            return
        self.state.has_telemetry = True
        session, model = self.state.session, as_text(event.get("model"))
        if agent_id := as_text(event.get("subagent_id")):
            folder = self.path.parent.parent / "subagents" / self.path.stem
            if f"agent-{agent_id}.jsonl" in self.side_files.names(folder):
                session = _subagent(record.session_id, agent_id)
                self.facts(session, record.at, model=model)
        self._usage(record, session, model, event, _TELEMETRY_COUNTS)

    def _usage(
        self, record: Record, session: str, model: str | None, counts: dict[str, Any], names: tuple[str, ...]
    ) -> None:
        """Some providers count thinking as output and others apart from it. The total has it either way."""
        given, made, cached, total = self.counts(*map(counts.get, names))
        self.usage(
            session, record.uuid, record.at, model, (given - cached, max(made, total - given), cached, 0)
        )

    def _say(self, record: Record, kind: Kind, text: str, asks: bool = False) -> None:
        self.message(self.state.session, record.uuid, record.at, kind, text, asks=asks)


def _subagent(session: str, agent_id: str) -> str:
    """A subagent is named after the call that began it, and calls' ids repeat across sessions."""
    return f"{session}/{agent_id}"
