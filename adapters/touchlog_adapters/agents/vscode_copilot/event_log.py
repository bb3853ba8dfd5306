"""The extension's log of events, which counts where the editor's chat is not at hand, as on a remote host.

It has no results, and calls an edit a success even if its text was not found. So its touches are `likely`.
"""

from typing import Any

from msgspec import Struct

from touchlog_adapters.agents.vscode_copilot import tools
from touchlog_adapters.agents.vscode_copilot.uris import path_of
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.events import Kind, Status, Touch
from touchlog_adapters.formats import LineParser
from touchlog_adapters.paths import absolute
from touchlog_adapters.values import as_dict, as_text, as_time


class State(Struct):
    session: str | None = None
    cwd: str | None = None
    """Unknown after a `cd`, because the terminal stays open between commands."""


class EventLog(LineParser[State]):
    state_type = State

    @classmethod
    def recognizes(cls, record: dict[str, Any]) -> bool:
        return record.get("type") == "session.start" and "vscodeVersion" in as_dict(record.get("data"))

    def handle(self, record: dict[str, Any]) -> None:
        kind, data, at = record.get("type"), as_dict(record.get("data")), as_time(record.get("timestamp"))
        session, key = self.state.session or self.path.stem, str(record.get("id") or at)

        def say(said: Kind, field: str) -> None:
            self.message(session, f"{key}/{field}", at, said, as_text(data.get(field)) or "")

        if kind == "session.start":
            self._begin(data, at)
        elif kind == "user.message":
            self.give_up(session, at)
            say("prompt", "content")
        elif kind == "assistant.message":
            say("thinking", "reasoningText")
            say("reply", "content")
        elif kind == "tool.execution_start":
            tool, arguments = str(data["toolName"]), data.get("arguments")
            self.call(session, str(data["toolCallId"]), at, tool, arguments, self.state.cwd, key=key)
            if tools.changes_folder(self.adapter.tool_command(tool, arguments) or ""):
                self.state.cwd = None
        elif kind == "tool.execution_complete":
            if call := self.take(data.get("toolCallId")):
                self.finish(call, Result(self._status(call) if data.get("success") else "failed", at))
        elif kind not in ("assistant.turn_start", "assistant.turn_end"):
            self.unknown(kind)

    def touches(self, call: Call, result: Result) -> list[Touch]:
        if self.adapter.tool(call.tool).modifies:
            return tools.asked_touches(self.adapter, call, result.status)
        return super().touches(call, result)

    def _status(self, call: Call) -> Status:
        """Of a call that the log calls a success."""
        tool = self.adapter.tool(call.tool)
        return "unknown" if tool.modifies or tool.command else "ok"

    def _begin(self, data: dict[str, Any], at: int | None) -> None:
        self.agent_version = as_text(data.get("copilotVersion"))
        cwd = absolute(as_dict(data.get("context")).get("cwd"))
        if not cwd and self.path.parent.name == "transcripts":
            cwd = path_of(self.side_json(self.path.parent.parent.parent / "workspace.json").get("folder"))
        self.state = State(as_text(data.get("sessionId")), cwd)
        self.facts(self.state.session or self.path.stem, at, cwd=cwd)
