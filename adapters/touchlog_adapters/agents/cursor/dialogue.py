"""What the transcripts and the CLI's store have in common: the model's own view of a chat, in order."""

from typing import Any, TypeVar

from msgspec import Struct

from touchlog_adapters import shell
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.parser import Parser
from touchlog_adapters.values import as_dict, as_text, first_of


class Scene(Struct):
    cwd: str | None = None
    shell_moved: bool = False
    shell_cwd: str | None = None
    """Where a `cd` has left the shell, which lives on between commands. None if that is not known."""
    stamp: int | None = None
    """The time of the latest prompt. Replies and calls have none of their own."""


D = TypeVar("D", bound=Scene)


class Dialogue(Parser[D]):
    @property
    def now(self) -> int:
        return self.state.stamp or self.modified_at

    def folder_for(self, tool: str) -> str | None:
        in_shell = self.state.shell_moved and self.adapter.tool(tool).command
        return self.state.shell_cwd if in_shell else self.state.cwd

    def finish(self, call: Call, result: Result) -> None:
        super().finish(call, result)
        command = self.adapter.tool_command(call.tool, call.input)
        ran = result.exit_code is not None or result.status == "unknown"
        if command and ran and not first_of(call.input, self.adapter.tool(call.tool).workdir):
            folder = shell.final_cwd(command, call.cwd, shell.Outcome(result.exit_code, result.output))
            if folder != call.cwd:
                self.state.shell_moved, self.state.shell_cwd = True, folder
                self.move_shell(call.session, folder)


def unwrapped(tool: str, arguments: Any) -> tuple[str, Any]:
    """Return the call inside a wrapper. A server's tool must not pass for one of Cursor's own."""
    wrapper = as_dict(arguments)
    if tool not in ("CallDynamicTool", "CallMcpTool") or not (inner := as_text(wrapper.get("toolName"))):
        return tool, arguments
    server = as_text(first_of(wrapper, ["namespace", "server"])) or (
        "unknown" if tool == "CallMcpTool" else "cursor"
    )
    return inner if server == "cursor" else f"mcp_{server}_{inner}", wrapper.get("arguments")
