"""Tool calls, from their start to their end, which may come long after their first result."""

from msgspec.structs import replace

from touchlog_adapters import shell, terminals
from touchlog_adapters.agents.copilot import edits, shells
from touchlog_adapters.agents.copilot.records import Data
from touchlog_adapters.agents.copilot.state import MAX_ENTRIES, State
from touchlog_adapters.bounded import keep_recent
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Touch
from touchlog_adapters.parser import Parser
from touchlog_adapters.values import as_dict, as_text

# Calls that already have a result, but may get a better one, are remembered under these prefixes.
_IN_SHELL = "in shell "
_ABORTED = "aborted "
_MAX_KEPT_OUTPUT = 20_000


class Tools(Parser[State]):
    def start_call(self, session: str, key: str, at: int | None, data: Data) -> None:
        tool, cwd = as_text(data.tool_name) or "unknown", self.state.cwd
        if self.adapter.tool(tool).command and (shell_id := _shell_id(data.arguments)):
            cwd = self.state.shell_folders.get(shell_id, cwd)
        call_id = as_text(data.tool_call_id) or key
        self.call(session, call_id, at, tool, data.arguments, cwd, key=key, shared=True)

    def note_permission(self, data: Data) -> None:
        """Take a request for permission, or its answer."""
        call_id = as_text(data.tool_call_id) or as_text(as_dict(data.permission_request).get("toolCallId"))
        self._clear_refusal(call_id)
        approved = str(as_dict(data.result).get("kind")).startswith("approved")
        if call_id and call_id in self.unfinished.calls and not approved:
            self.state.unapproved.append(call_id)

    def complete_call(self, at: int | None, data: Data) -> None:
        call_id = as_text(data.tool_call_id)
        refused = self._clear_refusal(call_id)
        call = self.take(call_id) or self.take(f"{_ABORTED}{call_id}")
        if not call:
            return
        returned, error = as_dict(data.result), as_dict(data.error)
        output = as_text(returned.get("content")) or ""
        spec = self.adapter.tool(call.tool)
        if not data.success:
            refused = refused or error.get("code") in ("denied", "rejected")
            reason = as_text(error.get("message")) or as_text(data.error) or output
            self.finish(call, Result("denied" if refused else "failed", at, reason))
        elif spec.command:
            self._command_returned(call, shells.report_of(output, data.shell_execution, at))
        else:
            result = Result("ok", at, output)
            if spec.modifies or data.file_edits:
                details = as_text(returned.get("detailedContent")) or ""
                result.touches = edits.refined(self.touches(call, result), data.file_edits, details)
            if spec.kind == "shell" and (shell_id := _shell_id(call.input)):
                report = shells.report_of(output, data.shell_execution, at)
                result.touches = self._typed(shell_id, call, report)
                self._shell_read(shell_id, report)
            self.finish(call, result)

    def note_shell_end(self, at: int | None, data: Data) -> None:
        """A notification gives the exit code. The call stays open for the output, which is read next."""
        kind = as_dict(data.kind)
        if call := self.unfinished.calls.get(f"{_IN_SHELL}{_shell_id(kind)}"):
            self.finish(call, shells.ended(kind.get("exitCode"), at, call.output))

    def abort_calls(self, at: int | None, subagent: str | None = None) -> None:
        """An aborted call usually gets no completion."""
        for call_id, call in list(self.unfinished.calls.items()):
            if not call_id.startswith((_IN_SHELL, _ABORTED)) and subagent in (None, call.session):
                refused = self._clear_refusal(call_id)
                self.finish(call, Result("denied" if refused else "failed", at, interrupted=not refused))
                self.take(call_id)
                self.remember(f"{_ABORTED}{call_id}", call)

    def drop_calls(self, at: int | None) -> None:
        """Neither calls nor shells outlast a run, and the next one uses the shells' ids again."""
        self.give_up(None, at)
        self.unfinished.calls.clear()
        self.state.unapproved.clear()
        self.state.shell_folders.clear()

    def _clear_refusal(self, call_id: str | None) -> bool:
        """Return whether the call lacked a permission that it had asked for."""
        if call_id is None or call_id not in self.state.unapproved:
            return False
        self.state.unapproved.remove(call_id)
        return True

    def _command_returned(self, call: Call, report: shells.Report) -> None:
        result, shell_id = report.result, _shell_id(call.input)
        self.finish(call, result)
        if report.running_in:
            running = replace(call, output=result.output[-_MAX_KEPT_OUTPUT:])
            self.remember(f"{_IN_SHELL}{report.running_in}", running)
        elif shell_id and result.exit_code is not None:
            self.take(f"{_IN_SHELL}{shell_id}")  # whatever ran in that shell before is over
            self._move_shell(shell_id, call, report)

    def _typed(self, shell_id: str, call: Call, report: shells.Report) -> list[Touch]:
        """What a call did by typing into a running command that is itself a shell."""
        running = self.unfinished.calls.get(f"{_IN_SHELL}{shell_id}")
        text = as_text(as_dict(call.input).get("input"))
        if not text or not running or not running.cwd:
            return []
        if not terminals.opens_shell(self.adapter.tool_command(running.tool, running.input)):
            return []
        touches, running.cwd = terminals.typed_into(
            running.cwd, text.replace("{enter}", "\n"), report.result.output
        )
        return touches

    def _shell_read(self, shell_id: str, report: shells.Report) -> None:
        """Reading from a shell, writing to it or stopping it tells of the command that runs there."""
        call = self.take(f"{_IN_SHELL}{shell_id}")
        if not call:
            return
        output = report.result.output
        if not output.startswith(call.output):  # it is not the whole output over again
            output = f"{call.output}\n{output}".strip("\n")
        if report.result.status == "unknown":
            self.remember(f"{_IN_SHELL}{shell_id}", replace(call, output=output[-_MAX_KEPT_OUTPUT:]))
        else:
            self.finish(call, replace(report.result, output=output))
            self._move_shell(shell_id, call, report)

    def _move_shell(self, shell_id: str, call: Call, report: shells.Report) -> None:
        if report.keeps_folder and (command := self.adapter.tool_command(call.tool, call.input)):
            outcome = shell.Outcome(report.result.exit_code, report.result.output)
            folder = shell.final_cwd(command, call.cwd, outcome)
            keep_recent(self.state.shell_folders, shell_id, folder, MAX_ENTRIES)


def _shell_id(fields: object) -> str | None:
    shell_id = as_dict(fields).get("shellId")
    return None if shell_id is None else str(shell_id)
