"""The lines of a Codex rollout, in all three layouts: bare, legacy and paginated."""

import re
import zlib
from typing import Any

from touchlog_adapters.agents.codex import prompts, records
from touchlog_adapters.agents.codex.records import Payload, Record
from touchlog_adapters.agents.codex.reports import report_in
from touchlog_adapters.agents.codex.tools import ToolRecords
from touchlog_adapters.calls import Result
from touchlog_adapters.events import Kind
from touchlog_adapters.parser import Tokens
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import inside
from touchlog_adapters.values import as_count, as_dict, as_list, as_text, as_time, joined_text

_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME_PREFIX = 13  # the characters of a UUIDv7 that hold its time
_COPY_PAUSE = 1000  # ms; a fork writes its copies in one burst
_MAX_SAID = 500
_TURN_STARTS = ("task_started", "turn_started")
_IMPORTED_TURN = "external-import-turn-"
"""The work of such a turn was done by another agent, whose own transcript has it."""
_REVIEW_EDGES = {
    "entered_review_mode": True,
    "EnteredReviewMode": True,
    "exited_review_mode": False,
    "ExitedReviewMode": False,
}
_INPUT_TOKENS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens")
_NOTICES = {"turn_aborted": "Turn interrupted", "thread_rolled_back": "Turns rolled back"}


class Rollout(ToolRecords):
    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        enveloped = record.get("type") in ("session_meta", "response_item") and "payload" in record
        return enveloped or record.get("record_type") == "state"

    def decode(self, line: bytes) -> Record:
        return records.decode_record(line)

    def needs(self, head: bytes) -> bool:
        return not re.search(rb'"type": ?"compacted"', head[:200])

    def handle(self, record: Record) -> None:
        state, kind, payload = self.state, record.type, record.payload
        if payload is None or kind in records.IGNORED:
            self.pass_over()
            return
        if (
            payload.type == "message"
            and kind == "response_item"
            and not state.copying
            and not report_in(payload)
        ):
            return  # what the model saw mixes in injected text, so messages come from the events
        at = as_time(record.timestamp) or state.last_at
        if kind == "session_meta":
            self._meta(payload, at)
        elif not state.session:  # the first line is lost, but the file is named after the thread
            match = _ID_IN_NAME.search(self.path.name)
            state.session = match[0] if match else self.path.name.partition(".")[0]
        if payload.type in _TURN_STARTS or kind == "turn_context":
            state.is_imported = str(payload.turn_id).startswith(_IMPORTED_TURN)
        copied = state.is_imported or (state.forked and self._is_copy(record, payload, at))
        state.last_at = at
        if copied:
            self.tally.records_since_output = 0
            if payload.type == "token_count":
                self._is_new_total(as_dict(payload.info))
        elif kind == "response_item":
            self._item(payload, at)
        elif kind == "event_msg":
            self._event(payload.item or payload if payload.type == "item_completed" else payload, payload, at)
        elif kind == "turn_context":
            self._context(payload, at)
        elif kind == "token_usage_record":
            state.usage_is_recorded = True
            self._usage(as_text(payload.response_id), as_dict(payload.usage), at)
        elif kind == "compacted":
            self._say("notice", "Conversation compacted", at)
        elif kind == "bare_item":
            self._bare_item(payload, at)
        elif kind != "session_meta":
            self.unknown(kind)

    def _meta(self, meta: Payload, at: int | None) -> None:
        state = self.state
        if state.session:
            if meta.id != state.session:  # the source's own first line, at the head of a copy
                state.forked = state.copying = True
                state.last_at = at
            return
        state.session = str(meta.id)
        state.cwd, state.provider = absolute(meta.cwd), as_text(meta.model_provider)
        state.forked = bool(meta.forked_from_id)
        state.own_from_ordinal = as_count(meta.subagent_history_start_ordinal)
        state.commands_have_events = meta.history_mode == "paginated"
        if (base := as_dict(meta.history_base)).get("thread_id") == meta.id:
            # The thread goes on in this file, perhaps with the very words that began the one before.
            state.last_call = f"segment {meta.timestamp} {base.get('end_ordinal_exclusive')}"
        self.agent_version = as_text(meta.cli_version)
        spawn = as_dict(as_dict(as_dict(meta.source).get("subagent")).get("thread_spawn"))
        parent = as_text(meta.parent_thread_id or spawn.get("parent_thread_id"))
        git = as_dict(meta.git)
        self.facts(
            state.session,
            at,
            cwd=state.cwd,
            branch=as_text(git.get("branch")),
            remote=as_text(git.get("repository_url")),
            parent=parent,
            forked_from=None if parent else as_text(meta.forked_from_id),
            title=as_text(meta.agent_path) if parent else None,
        )

    def _is_copy(self, record: Record, payload: Payload, at: int | None) -> bool:
        """Copies get new times and no end marker, but their turn ids are older than the fork's own id."""
        state = self.state
        if state.own_from_ordinal and isinstance(record.ordinal, int):
            return record.ordinal < state.own_from_ordinal
        starts_turn = record.type == "turn_context" or payload.type in _TURN_STARTS
        if starts_turn and _is_uuid7(payload.turn_id) and _is_uuid7(state.session):
            state.turn = payload.turn_id
            state.copying = payload.turn_id[:_TIME_PREFIX] < state.session[:_TIME_PREFIX]
        elif state.copying and not state.turn and (at or 0) - (state.last_at or 0) > _COPY_PAUSE:
            state.copying = False
        return state.copying

    def _context(self, context: Payload, at: int | None) -> None:
        state = self.state
        state.service_tier = as_text(context.service_tier) or state.service_tier
        cwd, model = absolute(context.cwd) or state.cwd, as_text(context.model) or state.model
        if (cwd, model) != (state.cwd, state.model):
            state.cwd, state.model = cwd, model
            self.facts(state.session, at, cwd=cwd, model=model)

    def _item(self, item: Payload, at: int | None) -> None:
        kind = item.type
        if kind in ("function_call_output", "custom_tool_call_output", "tool_search_output"):
            self._output(item, at)
        elif kind in ("function_call", "custom_tool_call"):
            self._call(item, at, str(item.name), item.arguments if kind == "function_call" else item.input)
        elif kind == "reasoning":
            if item.summary or item.content:
                self._say("thinking", joined_text(item.summary) or joined_text(item.content), at)
        elif kind in ("message", "agent_message"):
            if report := report_in(item):
                self._reported(report, at)
        elif kind == "local_shell_call":
            self._call(item, at, "local_shell", item.action)
        elif kind == "tool_search_call":
            self._call(item, at, "tool_search", item.arguments)
        elif kind == "web_search_call":
            key = self._key("web_search", repr(item.action))
            call = self.call(self.state.session, key, at, "web_search", item.action, None, wait=False)
            self.finish(call, Result("failed" if item.status == "failed" else "ok", at))
        elif kind not in records.IGNORED_ITEMS:
            self.unknown(f"response_item/{kind}")

    def _bare_item(self, item: Payload, at: int | None) -> None:
        """The oldest rollouts have no events."""
        if item.type != "message":
            self._item(item, at)
        elif role := self.adapter.normalize_role(item.role):
            texts = [joined_text([block]) for block in as_list(item.content)]
            for text in texts:
                if text.startswith("<environment_context>"):
                    self._context(Payload(cwd=inside("cwd", text)), at)
            text = "\n".join(filter(None, map(self.adapter.strip_tags, texts)))
            self._say("prompt" if role == "user" else "reply", text, at)

    def _event(self, event: Payload, envelope: Payload, at: int | None) -> None:
        """Take a legacy event, or the item that stands for it in a paginated rollout."""
        state, kind = self.state, event.type
        if kind == "token_count":
            info = as_dict(event.info)
            if self._is_new_total(info) and not state.usage_is_recorded:
                self._usage(None, as_dict(info.get("last_token_usage")), at)
        elif kind in ("agent_message", "AgentMessage", "Plan"):
            self._say("reply", joined_text(event.message or event.content or event.text), at, kind)
        elif kind in ("user_message", "UserMessage"):
            self._prompt(event, at)
        elif kind == "thread_goal_updated":
            self._goal(event, at)
        elif kind in ("mcp_tool_call_end", "McpToolCall"):
            self._mcp_call_ended(event, envelope, at)
        elif kind in ("exec_command_end", "CommandExecution"):
            self._command_ended(event, envelope, at)
        elif kind in ("patch_apply_end", "FileChange"):
            self._files_changed(event, envelope, at)
        else:
            self._thread_event(event, at)

    def _thread_event(self, event: Payload, at: int | None) -> None:
        state, kind = self.state, event.type
        if kind in (*_TURN_STARTS, "task_complete", "turn_complete", "turn_aborted"):
            self._turn_ended(at)
        if kind in _TURN_STARTS:
            state.turn, state.usage_is_recorded = as_text(event.turn_id), False
        elif kind == "thread_settings_applied":
            settings = as_dict(event.thread_settings)
            state.service_tier = as_text(settings.get("service_tier"))
            state.provider = as_text(settings.get("model_provider_id")) or state.provider
        elif kind in _REVIEW_EDGES:
            state.is_reviewing = _REVIEW_EDGES[kind]
        elif kind in _NOTICES or kind == "error":
            self._say("notice", as_text(event.message) or _NOTICES.get(kind, ""), at)
        elif kind == "thread_name_updated":
            self.facts(state.session, at, title=as_text(event.thread_name))
        elif kind in ("collab_agent_spawn_end", "SubAgentActivity", "sub_agent_activity"):
            if event.kind in ("started", None):
                self._spawned(event.new_thread_id or event.agent_thread_id, event.call_id or event.id, at)
        elif kind not in records.IGNORED_EVENTS:
            self.unknown(f"event_msg/{kind}")

    def _prompt(self, event: Payload, at: int | None) -> None:
        state = self.state
        key = self._key("prompt", prompts.text_of(event), event.type or "")
        # Some releases announce a review's request twice.
        is_repeated = state.is_reviewing and key.endswith("/2")
        if not is_repeated and (text := prompts.typed_in(event, self.adapter)):
            self.message(state.session, key, at, "prompt", text, verbatim=True)
        else:
            self.retract(state.session, key, at)

    def _goal(self, event: Payload, at: int | None) -> None:
        """`/goal` leaves no message. The same event reports progress, and a goal that the model sets."""
        state, goal = self.state, as_dict(event.goal)
        objective = as_text(goal.get("objective")) or ""
        known, state.goal = state.goal, zlib.crc32(objective.encode())
        is_inherited = not known and goal.get("tokensUsed")
        if known != state.goal and not event.goal_turn and not is_inherited:
            self._say("prompt", objective, at, "goal")

    def _is_new_total(self, info: dict[str, Any]) -> bool:
        """The same count is announced again whenever the rate limits change."""
        total = as_dict(info.get("total_token_usage"))
        counts = [as_count(total.get("input_tokens")), as_count(total.get("output_tokens"))]
        if not total or counts == self.state.last_total:
            return False
        self.state.last_total = counts
        return True

    def _usage(self, key: str | None, used: dict[str, Any], at: int | None) -> None:
        state, output = self.state, used.get("output_tokens")
        sent, read, written = self.counts(*map(used.get, _INPUT_TOKENS))
        key = key or self._key("usage", f"{sent} {output}")
        fresh = sent - read - written
        tokens = Tokens(
            fresh, output, read, written, service_tier=state.service_tier, provider=state.provider
        )
        self.usage(state.session, key, at, state.model, tokens)

    def _say(self, kind: Kind, text: str, at: int | None, channel: str = "") -> None:
        self.message(self.state.session, self._key(kind, text.strip(), channel), at, kind, text)

    def _key(self, kind: str, text: str, channel: str = "") -> str:
        """Name a record by its content and the call before it: a migration changes all but those.

        Each channel counts for itself, so that a message announced in both layouts gets one key.
        """
        said = self.state.said
        content = f"{kind}/{zlib.crc32(text.encode()):x}/{len(text)}"
        if len(said) >= _MAX_SAID:
            self.state.last_call += "+"
            said.clear()
        count = said[content + channel] = said.get(content + channel, 0) + 1
        return f"{self.state.last_call}/{content}/{count}"


def _is_uuid7(value: object) -> bool:
    return isinstance(value, str) and len(value) == 36 and value[14] == "7"
