"""The lines of `events.jsonl`."""

import re
import zlib
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

from msgspec import Struct

from touchlog_adapters.agents.copilot.records import BOOKKEEPING, Data, Event, decode_data, decode_event
from touchlog_adapters.agents.copilot.state import MAX_ENTRIES, Speaker, State
from touchlog_adapters.agents.copilot.tokens import Counts, StoredRequest, counts_of, stored_requests
from touchlog_adapters.agents.copilot.tools import Tools
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.events import Kind, Message, SessionFacts
from touchlog_adapters.formats import LineParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.pictures import is_picture, with_picture
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_dict, as_list, as_text, as_time

_TYPE = re.compile(rb'\{"type":\s*"([\w.]+)"')
_STORE_LAG = 1000  # ms between an event and the row of its request
_FORKED_FROM = re.compile(r"Forked from .*?\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b", re.DOTALL)


class Entry(Struct):
    """An event, with the session that it belongs to."""

    session: str
    speaker: Speaker
    key: str
    at: int | None
    data: Data


class Transcript(Tools, LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        if "vscodeVersion" in as_dict(record.get("data")):  # the editor's extension has the same events
            return False
        return "parentId" in record and "data" in record and str(record.get("type")) in _HANDLERS

    def needs(self, head: bytes) -> bool:
        kind = _TYPE.match(head)
        return not kind or kind[1].decode() not in BOOKKEEPING

    def decode(self, line: bytes) -> tuple[Event, Data | None]:
        """Both steps are taken here, so that damage within `data` is mended like any other."""
        event = decode_event(line)
        return event, decode_data(event.data) if event.type in _HANDLERS else None

    def handle(self, record: tuple[Event, Data | None]) -> None:
        event, data = record
        if data is None:
            if event.type in BOOKKEEPING or event.ephemeral:
                self.pass_over()
            else:
                self.unknown(event.type)
            return
        state, at = self.state, as_time(event.timestamp)
        if not state.session:
            named = self.path.parent.name if self.path.name == "events.jsonl" else self.path.stem
            state.session = (event.type == "session.start" and as_text(data.session_id)) or named
        if at is not None and at < state.copies_before:
            self._pass_copy(event, data)
            return
        state.copies_before = 0
        session, speaker = self._enter(event, data, at)
        key = event.id or f"{event.type}/{at}/{zlib.crc32(event.data)}"
        _HANDLERS[event.type](self, Entry(session, speaker, key, at, data))

    def _pass_copy(self, event: Event, data: Data) -> None:
        """A fork begins with its origin's events, older than its own start. Its totals include theirs."""
        self.tally.records_since_output = 0
        if event.type == "session.shutdown":
            self._settle(data)
        elif event.type == "session.usage_record":
            self.state.meter.itemized = True

    def _enter(self, event: Event, data: Data, at: int | None) -> tuple[str, Speaker]:
        """Releases without `agentId` name a subagent only by the call that started it."""
        state = self.state
        call_id = as_text(data.tool_call_id if event.type == "subagent.started" else data.parent_tool_call_id)
        agent_id = event.agent_id or call_id
        if not agent_id:
            return state.session, state.main
        session = f"{state.session}/{agent_id}"
        if agent_id not in state.subagents:
            keep_recent(state.subagents, agent_id, Speaker(), MAX_ENTRIES)
            # With the least weight: `subagent.started` knows better if another subagent is the parent.
            self.events.append(SessionFacts(session, 0, agent_session_id=agent_id, parent=state.session))
            self.facts(session, at, cwd=state.cwd, repo=state.repo, branch=state.branch)
        return session, state.subagents[agent_id]

    def _start(self, entry: Entry) -> None:
        self.state.copies_before = as_time(entry.data.start_time) or 0
        self._resume(entry)

    def _resume(self, entry: Entry) -> None:
        self.agent_version = as_text(entry.data.copilot_version) or self.agent_version
        self.drop_calls(entry.at)
        self.state.meter.start_run()
        context = as_dict(entry.data.context)
        self._place(entry, context.get("cwd"), context.get("gitRoot"), context.get("branch"))
        self._use_model(entry, entry.data.selected_model)

    def _shutdown(self, entry: Entry) -> None:
        self._count_stored(entry)
        self.abort_calls(entry.at)
        self.drop_calls(entry.at)
        for model, counts in self._settle(entry.data).items():
            self.usage(entry.session, f"{entry.key}/{model}", entry.at, model, counts, shared=True)

    def _settle(self, shutdown: Data) -> dict[str, Counts]:
        metrics = as_dict(shutdown.model_metrics)
        totals = {model: counts_of(as_dict(used).get("usage"), self) for model, used in metrics.items()}
        return self.state.meter.settle(totals)

    def _context_changed(self, entry: Entry) -> None:
        self._place(entry, entry.data.cwd, entry.data.git_root, entry.data.branch)

    def _model_changed(self, entry: Entry) -> None:
        self._use_model(entry, entry.data.new_model)

    def _info(self, entry: Entry) -> None:
        if entry.data.info_type == "fork" and (origin := _FORKED_FROM.match(str(entry.data.message))):
            self.facts(entry.session, entry.at, forked_from=origin[1], copied_until=entry.at)

    def _subagent_started(self, entry: Entry) -> None:
        call_id = as_text(entry.data.tool_call_id)
        call = self.unfinished.calls.get(call_id or "")
        parent, title = call.session if call else None, as_text(entry.data.agent_display_name)
        self.facts(entry.session, entry.at, parent=parent, parent_call_id=call_id, title=title)
        self._use_model(entry, entry.data.model)

    def _skill_invoked(self, entry: Entry) -> None:
        self.state.skill_invoked |= entry.data.trigger == "user-invoked"

    def _user_message(self, entry: Entry) -> None:
        state, data = self.state, entry.data
        source = as_text(data.source) or "user"
        # `command-` is the person at a remote control. In a subagent, whoever gives it work stands in.
        senders = ("user", "command-") if entry.session == state.session else ("user", "agent-")
        if source.startswith(senders) and not data.is_autopilot_continuation:
            has_image = any(is_picture(as_dict(one).get("mimeType")) for one in as_list(data.attachments))
            text = with_picture(as_text(data.content) or "", has_image)
            kind: Kind = "command" if state.skill_invoked and text.startswith("/") else "prompt"
            state.skill_invoked = False
            self.message(entry.session, entry.key, entry.at, kind, text, asks=True, shared=True)

    def _user_command(self, entry: Entry) -> None:
        if command := as_text(as_dict(entry.data.arguments).get("command")):
            self._say(entry, "command", f"!{command}")
            if isinstance(said := self.events[-1], Message):
                self.state.shell_command = (
                    as_text(entry.data.tool_call_id) or "",
                    said.key,
                    said.seq,
                    said.at,
                )

    def _assistant_message(self, entry: Entry) -> None:
        data, meter = entry.data, self.state.meter
        self._use_model(entry, data.model)
        self._think(entry, data.reasoning_text)
        self._say(entry, "reply", data.content)
        if not meter.itemized:
            (output,) = self.counts(data.output_tokens)
            meter.output += output
            self._count(entry, None, (0, output, 0, 0))
            self._count_stored(entry)

    def _count_stored(self, entry: Entry) -> None:
        """Count the input of the requests so far, which a run that never shuts down records nowhere else."""
        state = self.state
        if state.meter.itemized or entry.at is None:
            return
        while self._stored and (request := self._stored[0]).at <= entry.at + _STORE_LAG:
            self._stored.popleft()
            session = (
                f"{state.session}/{request.agent_id}"
                if request.agent_id in state.subagents
                else state.session
            )
            counts = state.meter.take(request)
            self.usage(session, f"stored/{request.id}", request.at, request.model, counts)

    @cached_property
    def _stored(self) -> deque[StoredRequest]:
        if self.path.parent.parent.name != "session-state":
            return deque()
        database = self.path.parents[2] / "session-store.db"
        return deque(
            stored_requests(self.side_files, database, self.state.session, self.state.meter.last_stored)
        )

    def _reasoning(self, entry: Entry) -> None:
        self._think(entry, entry.data.content)

    def _task_complete(self, entry: Entry) -> None:
        self._say(entry, "reply", entry.data.summary)

    def _usage_record(self, entry: Entry) -> None:
        self.state.meter.itemized = True
        self._count(entry, as_dict(entry.data.usage).get("model"), counts_of(entry.data.usage, self))

    def _compacted(self, entry: Entry) -> None:
        data = entry.data
        if data.success:
            summary = as_text(data.summary_content) or "Conversation compacted"
            self._say(entry, "notice", inside("summary", summary) or summary)
        if self.state.meter.itemized:  # the one request that gets no record of its own
            used = data.compaction_tokens_used
            self._count(entry, as_dict(used).get("model"), counts_of(used, self))

    def _error(self, entry: Entry) -> None:
        self._say(entry, "notice", entry.data.message)

    def _abort(self, entry: Entry) -> None:
        self.abort_calls(entry.at, None if entry.session == self.state.session else entry.session)
        self._say(entry, "notice", "Interrupted")

    def _call_started(self, entry: Entry) -> None:
        self.start_call(entry.session, entry.key, entry.at, entry.data)

    def _call_completed(self, entry: Entry) -> None:
        if (command := self.state.shell_command) and command[0] == entry.data.tool_call_id:
            output = as_text(as_dict(entry.data.result).get("content")) or ""
            self.events.append(
                Message(entry.session, *command[1:], "command", "", shared=True, output=output)
            )
        self._use_model(entry, entry.data.model)
        self.complete_call(entry.at, entry.data)

    def _permission(self, entry: Entry) -> None:
        self.note_permission(entry.data)

    def _notification(self, entry: Entry) -> None:
        self.note_shell_end(entry.at, entry.data)

    def _place(self, entry: Entry, cwd: object, repo: object, branch: object) -> None:
        state = self.state
        if folder := absolute(cwd):
            state.cwd, state.repo, state.branch = folder, absolute(repo), as_text(branch)
            self.facts(entry.session, entry.at, cwd=state.cwd, repo=state.repo, branch=state.branch)

    def _use_model(self, entry: Entry, model: object) -> None:
        if (name := as_text(model)) and name != entry.speaker.model:
            entry.speaker.model = name
            self.facts(entry.session, entry.at, model=name)

    def _think(self, entry: Entry, reasoning: object) -> None:
        if (text := as_text(reasoning)) and (checksum := zlib.crc32(text.encode())) != entry.speaker.thought:
            entry.speaker.thought = checksum
            self._say(entry, "thinking", text)

    def _say(self, entry: Entry, kind: Kind, text: object) -> None:
        key = f"{entry.key}/{kind}"
        self.message(entry.session, key, entry.at, kind, as_text(text) or "", shared=True, verbatim=True)

    def _count(self, entry: Entry, model: object, counts: Counts) -> None:
        name = as_text(model) or entry.speaker.model or self.state.main.model
        self.usage(entry.session, entry.key, entry.at, name, counts, shared=True)


_HANDLERS: dict[str | None, Callable[[Transcript, Entry], None]] = {
    "abort": Transcript._abort,
    "assistant.message": Transcript._assistant_message,
    "assistant.reasoning": Transcript._reasoning,
    "assistant.turn_end": Transcript._count_stored,
    "permission.completed": Transcript._permission,
    "permission.requested": Transcript._permission,
    "session.compaction_complete": Transcript._compacted,
    "session.context_changed": Transcript._context_changed,
    "session.error": Transcript._error,
    "session.info": Transcript._info,
    "session.model_change": Transcript._model_changed,
    "session.resume": Transcript._resume,
    "session.shutdown": Transcript._shutdown,
    "session.start": Transcript._start,
    "session.task_complete": Transcript._task_complete,
    "session.usage_record": Transcript._usage_record,
    "skill.invoked": Transcript._skill_invoked,
    "skill.invoked_ref": Transcript._skill_invoked,
    "subagent.started": Transcript._subagent_started,
    "system.notification": Transcript._notification,
    "tool.execution_complete": Transcript._call_completed,
    "tool.execution_start": Transcript._call_started,
    "tool.user_requested": Transcript._user_command,
    "user.message": Transcript._user_message,
}
