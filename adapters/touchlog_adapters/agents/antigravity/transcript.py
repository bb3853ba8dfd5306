"""The steps of an Antigravity conversation. A result has no call id: it is a step that follows its call."""

import re
from typing import Any

from msgspec import Struct

from touchlog_adapters import jsontext
from touchlog_adapters.agents.antigravity import results
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.tags import inside, is_slash_command
from touchlog_adapters.values import as_count, as_dict, as_list, as_text, as_time

_FULL_LOG = "transcript_full.jsonl"
_BOOKKEEPING = (
    "CHECKPOINT",
    "CONVERSATION_HISTORY",
    "EPHEMERAL_MESSAGE",
    "KNOWLEDGE_ARTIFACTS",
    "KNOWLEDGE_GENERATION",
)
_RESULT_TYPES = {
    "ask_question": "ASK_QUESTION",
    "generate_image": "GENERATE_IMAGE",
    "grep_search": "GREP_SEARCH",
    "invoke_subagent": "INVOKE_SUBAGENT",
    "list_dir": "LIST_DIRECTORY",
    "multi_replace_file_content": "CODE_ACTION",
    "read_url_content": "READ_URL_CONTENT",
    "replace_file_content": "CODE_ACTION",
    "run_command": "RUN_COMMAND",
    "search_web": "SEARCH_WEB",
    "view_file": "VIEW_FILE",
    "write_to_file": "CODE_ACTION",
}
_JSON_STARTS = frozenset('"[{tfn-0123456789')
_MODEL = re.compile(r"`Model Selection` from .{1,100}? to (.{1,100}?)\. No need")
_SUBAGENT = re.compile(r'"conversationId":\s*"([\w-]+)"(?:[^{}\[]*"workspaceUris":\s*\[\s*"([^"]+)")?')


class State(Struct):
    has_full_log: bool = False
    """This is the short log, and the full one lies beside it."""
    has_cwd: bool = False
    waiting: dict[int, str] = {}
    """The ids of the last response's open calls, by the step at which each result is due."""


class Transcript(LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return {"step_index", "source", "type", "created_at"} <= record.keys()

    @property
    def _session(self) -> str:
        is_in_place = self.path.parent.parent.name == ".system_generated"
        return self.path.parents[2].name if is_in_place else f"{self.path.parent.name}/{self.path.stem}"

    def handle(self, step: dict[str, Any]) -> None:
        kind, at, text = step.get("type"), as_time(step.get("created_at")), results.text_of(step)
        index = as_count(step.get("step_index"))
        key = f"{at}/{index}"  # going back in a conversation reuses the steps' numbers
        if kind in _BOOKKEEPING or self._is_superseded():
            self.pass_over()
        elif kind == "USER_INPUT":
            self._end_waiting(at)
            self._user(text, key, at)
        elif kind == "PLANNER_RESPONSE":
            self._end_waiting(at)
            self._response(step, key, index, at)
        elif kind == "SYSTEM_MESSAGE":
            if (ended := results.ended_task(text, at)) and (call := self.take(ended[0])):
                self.finish(call, ended[1])
        elif kind == "ERROR_MESSAGE":
            if text.startswith("Error invalid tool call") and (call := self._caller(index, None)):
                self.finish(call, Result("failed", at, text))
            else:
                self.message(self._session, key, at, "notice", text)
        elif step.get("source") == "MODEL":
            self._result(step, index, at)
        elif step.get("source") != "USER_EXPLICIT":  # those are the person's own edits and commands
            self.unknown(kind)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        tool = self.adapter.tool(call.tool)
        if tool.command and results.is_cut(self.adapter.tool_command(call.tool, call.input)):
            return []
        touches = super().touches(call, result)
        return [results.refined(touch, call, result) for touch in touches] if tool.modifies else touches

    def _is_superseded(self) -> bool:
        """The short log has the same steps as the full one, with long values cut."""
        if not self.state.has_full_log and self.path.name == "transcript.jsonl":
            self.state.has_full_log = _FULL_LOG in self.side_files.names(self.path.parent)
        return self.state.has_full_log

    def _user(self, text: str, key: str, at: int | None) -> None:
        if model := _MODEL.search(text.rpartition("</USER_REQUEST>")[2]):
            self.facts(self._session, at, model=model[1])
        before, _, _ = text.partition("<USER_REQUEST>")
        if request := self.adapter.strip_tags(inside("USER_REQUEST", text) or ""):
            is_command = is_slash_command(request)
            self.message(self._session, key, at, "command" if is_command else "prompt", request, asks=True)
        else:  # the person approved a plan, or commented on it
            self.message(self._session, key, at, "command", before, asks=True)

    def _response(self, step: dict[str, Any], key: str, index: int, at: int | None) -> None:
        session = self._session
        self.message(
            session, f"{key}/thinking", at, "thinking", as_text(step.get("thinking")) or "", verbatim=True
        )
        self.message(session, key, at, "reply", as_text(step.get("content")) or "", verbatim=True)
        for n, called in enumerate(as_list(step.get("tool_calls")), 1):
            call_id = self.state.waiting[index + n] = f"{key}/{n}"
            call = self.call(
                session, call_id, at, str(called["name"]), _decoded(as_dict(called.get("args"))), None
            )
            if call.cwd and not self.state.has_cwd:  # the log names no folder but those of its commands
                self.state.has_cwd = True
                self.facts(session, at, cwd=call.cwd)

    def _result(self, step: dict[str, Any], index: int, at: int | None) -> None:
        kind = str(step.get("type"))
        if not (call := self._caller(index, kind)):
            if kind not in ("GENERIC", *_RESULT_TYPES.values()):
                self.unknown(kind)
            return
        result = results.result_of(step, at)
        self.finish(call, result)
        if task := results.started_task(result):
            self.remember(task, call)
        for child, folder in _SUBAGENT.findall(result.output) if kind == "INVOKE_SUBAGENT" else ():
            self.facts(child, parent=self._session, parent_call_id=call.key, cwd=absolute(folder))

    def _caller(self, index: int, result_type: str | None) -> Call | None:
        """The call that is due at this step, or else the first one that has such results. Steps get lost."""
        waiting = self.state.waiting
        for due in sorted(waiting, key=lambda due: (due != index, due)):
            call = self.unfinished.calls.get(waiting[due])
            expected = call and _RESULT_TYPES.get(call.tool)
            fits = result_type == expected or (not expected and result_type not in _RESULT_TYPES.values())
            if fits or result_type in (None, "GENERIC"):
                return self.take(waiting.pop(due))
        return None

    def _end_waiting(self, at: int | None) -> None:
        """Early releases log no results, and later ones drop some."""
        for call in filter(None, map(self.take, self.state.waiting.values())):
            self.finish(call, Result("unknown", at))
        self.state.waiting = {}


def _decoded(arguments: dict[str, Any]) -> dict[str, Any]:
    """The short log has each value as JSON in a string, so that its texts begin with a quote."""
    starts = {value[:1] if isinstance(value, str) else "" for value in arguments.values()}
    if '"' not in starts or not starts <= _JSON_STARTS:
        return arguments
    return {name: _loaded(value) for name, value in arguments.items()}


def _loaded(value: str) -> Any:
    try:
        return jsontext.loads(value)
    except ValueError:
        return value  # it was cut
