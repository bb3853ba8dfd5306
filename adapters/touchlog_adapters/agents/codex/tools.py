"""Codex's tool calls. A call, its output and an event with the details may come in any combination."""

import zlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from touchlog_adapters import jsontext, shell, terminals
from touchlog_adapters.agents.codex import outputs, scripts
from touchlog_adapters.agents.codex.records import Payload
from touchlog_adapters.agents.codex.reports import Report
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.patches import patch_touches
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_list, as_text

_RANDOM_ID_LENGTH = 16
_AWAITS_REPORT = "subagent "
_MAX_RUNNING = 100
_KEPT_OUTPUT = 8000


class State(Struct):
    session: str = ""
    cwd: str | None = None
    model: str | None = None
    provider: str | None = None
    service_tier: str | None = None
    turn: str | None = None
    goal: int = 0
    """A checksum of the objective that was last set."""
    is_reviewing: bool = False
    last_at: int | None = None
    forked: bool = False
    copying: bool = False
    is_imported: bool = False
    own_from_ordinal: int = 0
    commands_have_events: bool = False
    running: dict[str, str] = {}
    """The call behind each process that has not ended."""
    terminals: dict[str, str | None] = {}
    """The processes that can be typed into. A shell that waits for a command has its folder."""
    last_call: str = ""
    said: dict[str, int] = {}
    """How often each text came since `last_call`, by its hash."""
    last_total: list[int] = []
    usage_is_recorded: bool = False


class ToolRecords(LineParser[State]):
    state_type = State

    def finish(self, call: Call, result: Result) -> None:
        """Codex records only the branch that a session began on. git's own words tell the later ones."""
        super().finish(call, result)
        command = "Switched to " in result.output and self.adapter.tool_command(call.tool, call.input)
        if command and (branch := outputs.branch_after(command, result, call.cwd, self.state.cwd)):
            self.facts(call.session, result.at, branch=branch)

    def _call(self, item: Payload, at: int | None, tool: str, arguments: Any) -> None:
        if item.type == "function_call" and isinstance(arguments, str):
            arguments = jsontext.value_in(arguments)
        if isinstance(item.namespace, str) and item.namespace.startswith("mcp__"):
            tool = f"{item.namespace.rstrip('_')}__{tool.lstrip('_')}"
        argv = as_list(as_dict(arguments).get("command"))
        if len(argv) == 2 and argv[0] in ("apply_patch", "applypatch"):
            tool = "apply_patch"
            cwd = absolute(arguments.get("workdir") or ".", self.state.cwd)
            arguments = argv[1]
        else:
            cwd = self.state.cwd
        if call_id := as_text(item.call_id) or as_text(item.id):
            # Other providers number their calls anew in each response; such an id is too short to be random.
            is_unique = len(call_id) >= _RANDOM_ID_LENGTH and ":" not in call_id
            key = call_id if is_unique else f"{call_id}/{zlib.crc32(ascii(arguments).encode()):x}"
            self.state.last_call, self.state.said = key, {}
            self.call(self.state.session, call_id, at, tool, arguments, cwd, key=key)

    def _output(self, item: Payload, at: int | None) -> None:
        call = self.take(item.call_id)
        if not call:
            return  # an event has already told its end
        tool = self.adapter.tool(call.tool)
        result, process = outputs.parse_output(item.output, at, bool(tool.command or tool.patch))
        if call.tool == "write_stdin":
            target, text = (as_dict(call.input).get(name) for name in ("session_id", "chars"))
            if process or result.exit_code is not None:
                result.touches = self._typed(str(target), as_text(text) or "", result.output)
            self._polled(str(target), result)
            result.status = "ok" if process else result.status
        elif tool.command and (process or result.output.startswith("aborted")):
            # Esc does not kill a command, so its end may still be reported.
            call.output = result.output[-_KEPT_OUTPUT:]
            self.remember(item.call_id, call)
            if process and len(self.state.running) < _MAX_RUNNING:
                self.state.running[process] = item.call_id
                self._opened(process, self.adapter.tool_command(call.tool, call.input), call.cwd)
        elif call.tool == "exec":
            result.touches = self._script_terminals(call, item.output)
            if not self.state.commands_have_events:
                self._script(call, item.output, at)
        elif call.tool == "spawn_agent":
            spawned = as_dict(jsontext.value_in(result.output))
            self._spawned(spawned.get("agent_id"), item.call_id, at)
            if name := as_text(spawned.get("task_name") or spawned.get("agent_id")):
                self.remember(_AWAITS_REPORT + name, call)
        self.finish(call, result)

    def _reported(self, report: Report, at: int | None) -> None:
        """The first report is the output of the call that began the subagent, and a later one a notice."""
        if call := self.take(_AWAITS_REPORT + report.subagent):
            self.finish(call, Result("failed" if report.has_failed else "ok", at, report.text))
        else:
            key = f"{self.state.last_call}/report/{zlib.crc32(ascii(report).encode()):x}"
            self.message(self.state.session, key, at, "notice", report.text, verbatim=True)

    def _turn_ended(self, at: int | None) -> None:
        """A command that nobody waited for has no known end, unless one is still reported."""
        for call in map(self.unfinished.calls.get, self.state.running.values()):
            if call and not call.has_ended:
                self.finish(call, Result("unknown", at, call.output, interrupted=True))
        self.give_up(None, at)

    def _opened(self, process: str, command: str | None, cwd: str | None) -> None:
        folder = cwd if terminals.opens_shell(command) else None
        keep_recent(self.state.terminals, process, folder, _MAX_RUNNING)

    def _typed(self, process: str, text: str, output: str) -> list[Touch]:
        if not (folder := self.state.terminals.get(process)):
            return []
        touches, self.state.terminals[process] = terminals.typed_into(folder, text, output)
        return touches

    def _script_terminals(self, script: Call, output: object) -> list[Touch]:
        """Follow the processes that a script starts, and return what it did by typing into one."""
        source, known = as_text(script.input) or "", self.state.terminals
        if typed := scripts.typed_by(source, output):
            # A computed process is known only if there is no other.
            process = typed[0] or (next(iter(known)) if len(known) == 1 else "")
            touches = self._typed(process, typed[1], scripts.last_output(output))
            if not known.get(process) and process not in scripts.processes_in(output):
                known.pop(process, None)
            return touches
        if "exec_command" in source and (processes := scripts.processes_in(output)):
            commands = [arguments for arguments, _ in scripts.commands_in(source, output, None)]
            only = commands[0] if len(commands) == len(processes) == 1 else {}
            for process in processes:
                self._opened(process, only.get("cmd"), absolute(only.get("workdir") or ".", script.cwd))
        return []

    def _polled(self, process: str, poll: Result) -> None:
        """Without events, the end of a slow command shows only in the output of a later poll."""
        call_id = self.state.running.get(process)
        if not call_id or not (call := self.unfinished.calls.get(call_id)):
            self.state.running.pop(process, None)
        elif poll.exit_code is None:
            call.output = (call.output + poll.output)[-_KEPT_OUTPUT:]
        else:
            del self.state.running[process]
            self.state.terminals.pop(process, None)
            self.answer(call_id, outputs.ended(poll.exit_code, call.output + poll.output, poll.at))

    def _script(self, script: Call, output: object, at: int | None) -> None:
        for n, (arguments, result) in enumerate(scripts.commands_in(as_text(script.input) or "", output, at)):
            # A patch that worked has an event of its own.
            if "apply_patch" not in arguments["cmd"]:
                call_id = f"{script.key}/{n}"
                call = self.call(
                    script.session, call_id, at, "exec_command", arguments, script.cwd, wait=False
                )
                self.finish(call, result)

    def _command_ended(self, event: Payload, envelope: Payload, at: int | None) -> None:
        state = self.state
        call_id = as_text(event.call_id or event.id) or ""
        command = shell.command_line([str(word) for word in as_list(event.command)])
        if event.source == "user_shell":
            self.shell_command(state.session, call_id, at, command, event.aggregated_output)
            return
        if not state.terminals.get(str(event.process_id)):  # what ended a shell is still to be read
            state.terminals.pop(str(event.process_id), None)
        state.commands_have_events |= call_id.startswith("exec-")
        call = self._call_behind(call_id, envelope, at, "exec_command", {"cmd": command}, event.cwd)
        if not call:
            return
        state.running = {process: other for process, other in state.running.items() if other != call_id}
        call.cwd = absolute(event.cwd) or call.cwd
        output = as_text(event.aggregated_output) or ""
        if event.status == "declined" or not isinstance(event.exit_code, int):
            self.finish(call, Result("denied" if event.status == "declined" else "failed", at, output))
        elif not output and event.source == "agent" and not call_id.startswith("exec-"):
            self.remember(call_id, call)  # some releases empty the event's output; the call's own follows
        else:
            self.finish(call, outputs.ended(event.exit_code, output, at))

    def _files_changed(self, event: Payload, envelope: Payload, at: int | None) -> None:
        call_id = as_text(event.call_id or event.id) or ""
        arguments = {"files": ", ".join(as_dict(event.changes))}
        call = self._call_behind(call_id, envelope, at, "apply_patch", arguments, None)
        if not call:
            return
        if event.success is False or event.status not in ("completed", None):
            self.finish(call, Result("denied" if event.status == "declined" else "failed", at))
        else:
            touches = outputs.change_touches(event.changes, call.cwd) if event.changes else None
            self.finish(call, Result("ok", at, exit_code=0, touches=touches and _overwrites(touches, call)))

    def _mcp_call_ended(self, event: Payload, envelope: Payload, at: int | None) -> None:
        asked = as_dict(event.invocation) or {"server": event.server, "tool": event.tool}
        tool, arguments = (
            f"mcp__{asked.get('server')}__{asked.get('tool')}",
            asked.get("arguments", event.arguments),
        )
        call_id = as_text(event.call_id or event.id) or ""
        if call := self._call_behind(call_id, envelope, at, tool, arguments, None):
            self.finish(call, outputs.mcp_result(event, at))

    def _call_behind(
        self, call_id: str, envelope: Payload, at: int | None, tool: str, arguments: object, cwd: object
    ) -> Call | None:
        """Return the call that an event ends. What a script ran has no call record, and is given one."""
        if not call_id.startswith("exec-"):
            return self.take(call_id)
        state = self.state
        started = envelope.started_at_ms if isinstance(envelope.started_at_ms, int) else at
        # A command that outlived its turn belongs under the prompt of that turn.
        late = started and envelope.turn_id and envelope.turn_id != state.turn
        seq = started * 1000 + 999 if started and late else None
        folder = absolute(cwd) or state.cwd
        return self.call(state.session, call_id, started, tool, arguments, folder, seq=seq, wait=False)

    def _spawned(self, child: object, call_id: object, at: int | None) -> None:
        if isinstance(child, str):
            self.facts(child, at, parent_call_id=as_text(call_id))


def _overwrites(touches: list[Touch], call: Call) -> list[Touch]:
    """An event tells only of the addition where a patch deletes a file and adds it again."""
    patch = as_text(call.input) or ""
    if "*** Delete File: " not in patch:
        return touches
    deleted = {touch.path for touch in patch_touches(patch, call.cwd) if touch.op == "delete"}
    return [replace(t, op="modify") if t.op == "create" and t.path in deleted else t for t in touches]
