"""The steps of an Antigravity conversation. A result has no call id: its step's number follows its call's.

Steps are written as they end, so a result can stand before its call, or after later responses.
"""

import re
from operator import itemgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import jsontext
from touchlog_adapters.agents.antigravity import results
from touchlog_adapters.bounded import keep_recent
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
_MAX_OVERDUE = 100
_JSON_STARTS = frozenset('"[{tfn-0123456789')
_MODEL = re.compile(r"`Model Selection` from .{1,100}? to (.{1,100}?)\. No need")
_SUBAGENT = re.compile(r'"conversationId":\s*"([\w-]+)"(?:[^{}\[]*"workspaceUris":\s*\[\s*"([^"]+)")?')


class State(Struct):
    has_full_log: bool = False
    """This is the short log, and the full one lies beside it."""
    has_cwd: bool = False
    waiting: dict[int, str] = {}
    """The ids of the last response's open calls, by the step at which each result is due."""
    overdue: dict[int, str] = {}
    """Those of earlier responses, which only the result at that very step can still end."""
    next_step: int = 0
    """The first step after the last response or prompt that has not been seen."""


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
        self.state.next_step += index == self.state.next_step
        if kind in _BOOKKEEPING or self._is_superseded():
            self.pass_over()
        elif kind == "USER_INPUT":
            self._move_on(index, at)
            self.unfinished.results.clear()  # the person may have gone back, and their numbers be used anew
            self._user(text, key, at)
        elif kind == "PLANNER_RESPONSE":
            self._move_on(index, at)
            self._response(step, key, index, at)
            for number, result in self._early_results():
                self.state.next_step += number == self.state.next_step
                self._result(number, result)
        elif kind == "SYSTEM_MESSAGE":
            if (ended := results.ended_task(text, at)) and (call := self.take(ended[0])):
                self.finish(call, ended[1])
        elif kind == "ERROR_MESSAGE":
            if text.startswith("Error invalid tool call"):
                self._result(index, Result("failed", at, text, details=kind))
            else:
                self.message(self._session, key, at, "notice", text)
        elif step.get("source") == "MODEL":
            self._result(index, replace(results.result_of(step, at), details=str(kind)))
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

    def _result(self, index: int, result: Result) -> None:
        """`result.details` is the step's type. It waits if an earlier step, perhaps its call, is missing."""
        if call := self._caller(index, result, may_have_shifted=index < self.state.next_step):
            self._finish(call, index, result)
        else:
            keep_recent(self.unfinished.results, str(index), result, _MAX_OVERDUE)

    def _early_results(self) -> list[tuple[int, Result]]:
        early, self.unfinished.results = self.unfinished.results, {}
        return sorted(((int(index), result) for index, result in early.items()), key=itemgetter(0))

    def _move_on(self, index: int, at: int | None) -> None:
        """A response or a prompt has come. Early releases log no results, and later ones drop some steps."""
        state = self.state
        for number, result in self._early_results():
            if number > index:
                self.unfinished.results[str(number)] = result
            elif call := self._caller(number, result, may_have_shifted=True):
                self._finish(call, number, result)
            else:
                self._without_call(number, result)
        for due, call_id in state.waiting.items():
            if call := self.unfinished.calls.get(call_id):
                self.finish(call, Result("unknown", at))
                keep_recent(state.overdue, due, call_id, _MAX_OVERDUE)
        state.overdue = {due: call_id for due, call_id in state.overdue.items() if due < index}
        state.waiting, state.next_step = {}, index + 1

    def _caller(self, index: int, result: Result, may_have_shifted: bool) -> Call | None:
        """The call that is due at this step, or else the first one that has such results. Steps get lost."""
        waiting, overdue = self.state.waiting, self.state.overdue
        candidates = [(calls, index) for calls in (waiting, overdue) if index in calls]
        candidates += [(waiting, due) for due in waiting if may_have_shifted]
        for calls, due in candidates:
            call = self.unfinished.calls.get(calls[due])
            if call and _fits(call, result) and (due == index or not _names_another_file(call, result)):
                return self.take(calls.pop(due))
        return None

    def _finish(self, call: Call, index: int, result: Result) -> None:
        self.finish(call, result)
        if task := results.started_task(result):
            self.remember(task, call)
        elif result.status == "unknown":  # the step is written again when it ends
            self.remember(call.key, call)
            keep_recent(self.state.overdue, index, call.key, _MAX_OVERDUE)
        for child, folder in _SUBAGENT.findall(result.output) if call.tool == "invoke_subagent" else ():
            self.facts(child, parent=self._session, parent_call_id=call.key, cwd=absolute(folder))

    def _without_call(self, index: int, result: Result) -> None:
        """The step with the call is lost. An edit's result still says what was changed."""
        key = f"{result.at}/{index}"
        if edit := results.edit_behind(result):
            tool, arguments = edit[0], {"TargetFile": absolute(edit[1])}
            self.finish(self.call(self._session, key, result.at, tool, arguments, None, wait=False), result)
        elif result.details == "ERROR_MESSAGE":
            self.message(self._session, key, result.at, "notice", result.output)
        elif result.details not in ("GENERIC", *_RESULT_TYPES.values()):
            self.unknown(result.details)


def _fits(call: Call, result: Result) -> bool:
    expected, kind = _RESULT_TYPES.get(call.tool), result.details
    if kind in ("GENERIC", "ERROR_MESSAGE"):
        return True
    return bool(kind == expected) if expected else kind not in _RESULT_TYPES.values()


def _names_another_file(call: Call, result: Result) -> bool:
    edit, asked = results.edit_behind(result), absolute(as_dict(call.input).get("TargetFile"))
    return edit is not None and (absolute(edit[1]) or "").casefold() != (asked or "").casefold()


def _decoded(arguments: dict[str, Any]) -> dict[str, Any]:
    """The short log has each value as JSON in a string, so that its texts begin with a quote."""
    starts = {value[:1] if isinstance(value, str) else "" for value in arguments.values()}
    if '"' not in starts or not starts <= _JSON_STARTS:
        return arguments
    return {name: jsontext.value_in(value) for name, value in arguments.items()}
