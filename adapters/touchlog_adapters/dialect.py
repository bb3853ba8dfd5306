"""An agent's own words for roles, injected text and tools, as agents.yaml gives them."""

import re
from typing import Any

import msgspec

from touchlog_adapters import shell
from touchlog_adapters.events import ToolKind
from touchlog_adapters.pictures import has_picture, with_picture
from touchlog_adapters.spec import AgentSpec, Icon, Role, ToolSpec, best_pattern
from touchlog_adapters.tags import TagStripper
from touchlog_adapters.values import as_dict, as_text, first_of, joined_text

_SUMMARY_LENGTH = 200
_PATCHED_FILE = re.compile(r"\n\*\*\* (?:Add|Update|Delete) File: (.+)")
_ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant"}


class Dialect:
    """The part of an adapter that its parsers use."""

    def __init__(self, agent_id: str, spec: AgentSpec) -> None:
        self.id = agent_id
        self.spec = spec
        self.display_name = spec.display_name or agent_id
        self._roles = _ROLES | {name.lower(): role for name, role in spec.roles.items()}
        self._stripper = TagStripper(spec.system_tags)
        self._injected = [re.compile(pattern.regex, re.DOTALL) for pattern in spec.injected_messages]
        self._tools = dict(spec.tools)

    def normalize_role(self, role: object) -> Role | None:
        return self._roles.get(role.lower()) if isinstance(role, str) else None

    def strip_tags(self, text: str) -> str:
        return self._stripper.strip(text)

    def is_injected(self, text: str) -> bool:
        """Whether all of a user's message is a program's, even the words outside its tags."""
        text = text.lstrip()
        return any(pattern.match(text) for pattern in self._injected)

    def typed_text(self, text: str) -> str:
        """What the person wrote of a user's message, which may be nothing."""
        return "" if self.is_injected(text) else self.strip_tags(text)

    def prompt_in(self, content: object) -> str:
        """What the person sent in a message's content, which is a text or a list of blocks."""
        return with_picture(self.typed_text(joined_text(content)), has_picture(content))

    def tool(self, name: str) -> ToolSpec:
        """An exact name beats a wildcard, a longer wildcard a shorter one, and both the MCP prefixes."""
        if name not in self._tools:
            if pattern := best_pattern(name, self.spec.tools):
                self._tools[name] = self.spec.tools[pattern]
            else:
                is_mcp = name.startswith(tuple(self.spec.mcp_prefixes))
                self._tools[name] = ToolSpec(kind="mcp", icon="mcp") if is_mcp else ToolSpec()
        return self._tools[name]

    def tool_kind(self, name: str) -> ToolKind:
        return self.tool(name).kind

    def tool_icon(self, name: str) -> Icon:
        return self.tool(name).icon

    def modifying_tools(self) -> list[str]:
        return [name for name, tool in self.spec.tools.items() if tool.modifies]

    def tool_path(self, name: str, arguments: object) -> str | None:
        """The path that a call names, as it was given."""
        return as_text(first_of(arguments, self.tool(name).path))

    def tool_command(self, name: str, arguments: object) -> str | None:
        """The shell command that a call runs."""
        return command_in(self.tool(name), arguments)

    def tool_summary(self, name: str, arguments: object) -> str:
        tool = self.tool(name)
        text = (
            (tool.summary and _describe(first_of(arguments, tool.summary)))
            or (tool.command and self.tool_command(name, arguments))
            or (
                tool.patch
                and ", ".join(_PATCHED_FILE.findall(f"\n{as_text(first_of(arguments, tool.patch))}"))
            )
            or self.tool_path(name, arguments)
            or _describe(arguments)
            or name
        )
        line = " ".join(text[: 2 * _SUMMARY_LENGTH].split())
        return line if len(line) <= _SUMMARY_LENGTH else line[: _SUMMARY_LENGTH - 1] + "…"

    def ui_config(self) -> dict[str, Any]:
        """What a viewer needs to show this agent's sessions, as plain data."""
        return {
            "id": self.id,
            "display_name": self.display_name,
            "system_tags": msgspec.to_builtins(self.spec.system_tags),
            "mcp_prefixes": list(self.spec.mcp_prefixes),
            "tools": {
                name: {"icon": t.icon, "renderer": t.renderer, "modifies": t.modifies, "path": list(t.path)}
                for name, t in self.spec.tools.items()
            },
        }


def command_in(tool: ToolSpec, arguments: object) -> str | None:
    command = first_of(arguments, tool.command)
    if isinstance(command, list):
        return shell.command_line([str(word) for word in command])
    return as_text(command)


def _describe(value: object) -> str | None:
    """The first text in a value, with a count if the value is a list."""
    if isinstance(value, list) and value:
        first = _describe(value[0])
        return f"{first} (+{len(value) - 1} more)" if first and len(value) > 1 else first
    if isinstance(value, dict):
        texts = [item for key, item in as_dict(value).items() if key != "id" and as_text(item)]
        return texts[0] if texts else None
    return as_text(value)
