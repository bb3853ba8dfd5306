"""Tool calls, from their first result to their end, which may come long after."""

import msgspec
from msgspec.structs import replace

from touchlog_adapters import shell
from touchlog_adapters.agents.claude_code import edits, prompts, results
from touchlog_adapters.agents.claude_code.records import Block, Details, Record
from touchlog_adapters.agents.claude_code.state import State, subagent_name
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.notifications import Notification
from touchlog_adapters.parser import Parser
from touchlog_adapters.values import as_dict, as_text, first_of

_NO_DETAILS = Details()
_MAX_BACKGROUND = 100
_MAX_SCHEDULED = 20
_SCHEDULERS = ("ScheduleWakeup", "CronCreate")
_POLLS = ("TaskOutput", "BashOutput")
_STOPS = ("TaskStop", "KillShell", "KillBash")


class Tools(Parser[State]):
    def start_call(self, block: Block, record: Record, session: str, at: int | None) -> None:
        state, call_id, tool = self.state, block.id or "", block.name or ""
        # Other providers behind the same API number their calls anew in each response.
        key = call_id if call_id.startswith("toolu_") else f"{record.uuid}/{call_id}"
        # An MCP server stays where it was started, wherever the shell goes.
        is_server = tool.startswith("mcp__") and self.adapter.tool(tool).modifies
        cwd = state.first_cwd if is_server else state.cwd
        self.call(session, call_id, at, tool, block.input, cwd, key=key, shared=True)
        if tool in _SCHEDULERS and (prompt := as_text(as_dict(block.input).get("prompt"))):
            state.scheduled = [*state.scheduled[1 - _MAX_SCHEDULED :], prompts.checksum(prompt)]

    def complete_call(self, block: Block, record: Record, session: str, at: int | None, alone: bool) -> None:
        """A record's details belong to its result only if that is `alone` in it."""
        call_id = block.tool_use_id or ""
        call = self.unfinished.calls.get(call_id)
        kind = self.adapter.tool_kind(call.tool) if call else None
        details = record.tool_use_result
        if not (alone and isinstance(details, Details)) or kind in ("read", "search", "web"):
            details = _NO_DETAILS
        result = results.result_of(block, record, details, at)
        if result.status == "ok" and kind in ("edit", None):
            result.details = edits.change_of(details, record.tool_result_write_kind)
        if kind == "task":
            result.output = results.subagent_report(self.adapter.strip_tags(result.output))
        if call and kind == "shell":
            self._command_returned(call_id, call, result, details)
        else:
            self.answer(call_id, result)
        if call and result.status == "unknown":
            self.remember(call_id, call)
            if task := results.task_of(result, details):
                keep_recent(self.state.background, task, call_id, _MAX_BACKGROUND)
        if call and call.tool in _POLLS + _STOPS and result.status == "ok":
            task = first_of(call.input, ["task_id", "bash_id", "shell_id"])
            self._task_ended(task, results.stopped(at) if call.tool in _STOPS else results.polled(result))
        if agent_id := as_text(details.agent_id):
            parent = session if "/" in session and call and call.tool in ("Agent", "Task") else None
            child = subagent_name(session.partition("/")[0], agent_id)
            self.facts(child, at, parent=parent, parent_call_id=call_id)

    def note_notification(self, notified: Notification) -> str:
        """Return a report that no call waits for, such as that of a subagent which was given more work."""
        started_by = self.state.background.pop(str(notified.task), None)
        if call := self.take(started_by) or self.take(notified.call_id):
            self.finish(call, notified.result)
        return "" if call else notified.result.output

    def touches(self, call: Call, result: Result) -> list[Touch]:
        tool = self.adapter.tool(call.tool)
        if not tool.modifies:
            return super().touches(call, result)
        # A result that came before its call may have been saved as plain data meanwhile.
        change = msgspec.convert(result.details or {}, edits.Change)
        needed = call
        if tool.path and tool.old and change.hunks and change.before != "":
            # Comparing the input's texts is slow, and the hunks make it needless.
            needed = replace(call, input={tool.path[0]: self.adapter.tool_path(call.tool, call.input)})
        touches = super().touches(needed, result)
        return [edits.refined(touches[0], tool, call, result, change)] if len(touches) == 1 else touches

    def _command_returned(self, call_id: str, call: Call, result: Result, details: Details) -> None:
        command = self.adapter.tool_command(call.tool, call.input)
        if command and details.bash_edit_diff:
            result.touches = results.with_seen_changes(self.touches(call, result), command, details)
        self.answer(call_id, result)
        if result.status != "unknown" and command and self.state.cwd != call.cwd:
            # The calls of one response are written together and run one after another.
            outcome = shell.Outcome(result.exit_code, result.output)
            if shell.final_cwd(command, call.cwd, outcome) != call.cwd:
                self.move_shell(call.session, self.state.cwd)

    def _task_ended(self, task: object, result: Result | None) -> None:
        if result and (call := self.take(self.state.background.pop(str(task), None))):
            self.finish(call, result)
