"""The shape of agents.yaml. docs/agents.md explains every key."""

import os
import re
import shlex
import string
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from touchlog_adapters.editors import in_every_editor
from touchlog_adapters.events import Op, ToolKind

Icon = Literal[
    "file", "edit", "terminal", "search", "web", "todo", "question", "task", "thinking", "mcp", "default"
]
Role = Literal["user", "assistant"]

_ICONS: dict[str, Icon] = {
    "read": "file",
    "edit": "edit",
    "shell": "terminal",
    "search": "search",
    "web": "web",
    "todo": "todo",
    "question": "question",
    "task": "task",
    "thinking": "thinking",
    "mcp": "mcp",
    "other": "default",
}
_KINDS = {icon: kind for kind, icon in _ICONS.items()}
_LOOKS = {"icon", "renderer", "summary"}
_EXTENDED_LISTS = ("system_tags", "injected_messages", "mcp_prefixes")
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}|\$(\w+)")
_PROMPT_PLACEHOLDERS = ("prompt", "prompt_file", "prompt_folder")
# Each format's own placeholders. It must have the first.
_PLACEHOLDERS: dict[str, tuple[str, ...]] = {
    "prompt_format": _PROMPT_PLACEHOLDERS,
    "interactive_format": _PROMPT_PLACEHOLDERS,
    "resume_format": ("session_id",),
    "stdin_format": (),
}


class ToolSpec(Struct, frozen=True, omit_defaults=True):
    """The lists name keys of the call's input; the first that is present counts."""

    kind: ToolKind = "other"
    icon: Icon = "default"
    renderer: str | None = None
    summary: list[str] = []
    modifies: bool = False
    op: Op | None = None
    path: list[str] = []
    from_path: list[str] = []
    content: list[str] = []
    old: list[str] = []
    new: list[str] = []
    everywhere: list[str] = []
    loose: bool = False
    dry_run: list[str] = []
    patch: list[str] = []
    command: list[str] = []
    workdir: list[str] = []


class TagPattern(Struct, frozen=True):
    regex: str

    def __post_init__(self) -> None:
        try:
            re.compile(self.regex)
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None


class HookSpec(Struct, frozen=True):
    """How an agent asks the guard before a call. docs/guard.md explains every key."""

    file: str
    settings: dict[str, Any] = {}
    plugin: str | None = None
    after_install: str | None = None
    denial: dict[str, Any] = {}
    needs_json: bool = False
    switched_off_by: dict[str, Any] = {}
    session_keys: list[str] = field(default_factory=lambda: ["session_id"])
    subagent_keys: list[str] = field(default_factory=lambda: ["agent_id"])
    tool_keys: list[str] = field(default_factory=lambda: ["tool_name"])
    input_keys: list[str] = field(default_factory=lambda: ["tool_input"])
    cwd_keys: list[str] = field(default_factory=lambda: ["cwd"])
    foreign_keys: list[str] = []
    event_tools: dict[str, ToolSpec] = {}

    def __post_init__(self) -> None:
        if bool(self.settings) == bool(self.plugin):
            raise ValueError("a hook needs either `settings` or `plugin`")
        if self.settings and not self.denial:
            raise ValueError("a hook with `settings` needs a `denial`")


class AgentSpec(Struct, frozen=True):
    display_name: str = ""
    format: str | None = None
    git_ai_tool: str | None = None

    folders: list[str] = []
    files: list[str] = []
    folder_setting: str | None = None
    settings_file: str | None = None
    project_settings_file: str | None = None
    roles: dict[str, Role] = {}
    system_tags: list[str | TagPattern] = []
    injected_messages: list[TagPattern] = []
    mcp_prefixes: list[str] = []
    tools: dict[str, ToolSpec] = {}

    command: str | None = None
    detection_command: str | None = None
    preference: int | None = None
    run_args: list[str] = []
    inline_prompt_flag: str = ""
    prompt_format: str = "{command} {run_args} {inline_prompt_flag} {prompt}"
    interactive_format: str = "{command} {run_args} {prompt}"
    prompt_modes: tuple[Literal["once", "interactive"], ...] = ("once", "interactive")
    stdin_format: str | None = None
    resume_format: str | None = None
    not_resumable: list[str] = []
    instructions_file: str | None = None
    skills_folder: str | None = None
    mcp_config_path: str | None = None
    mcp_config_format: Literal["global", "project"] | None = None
    command_folders: list[str] = []
    ignore_files: list[str] = []

    hook: HookSpec | None = None

    @property
    def places(self) -> list[str]:
        """Its folders and files, with their variables still in them."""
        return in_every_editor([*self.folders, *self.files])

    def __post_init__(self) -> None:
        for key in ("command", "detection_command", *_PLACEHOLDERS):
            if (value := getattr(self, key)) is None:
                continue
            try:
                words = shlex.split(value)
                if not words or not words[0]:
                    raise ValueError("it is empty")
                if key in _PLACEHOLDERS:
                    _check_format(words, _PLACEHOLDERS[key])
            except ValueError as error:
                raise ValueError(f"{key} is no command line: {error}") from None
        if any("\0" in text for text in (self.command or "", self.inline_prompt_flag, *self.run_args)):
            raise ValueError("a command line cannot hold a NUL character")


def placeholders(word: str) -> list[str]:
    """The names in braces in one word of a format. `{{` and `}}` stand for the braces themselves."""
    fields = [part for part in string.Formatter().parse(word) if part[1] is not None]
    if any(style or conversion for _, _, style, conversion in fields):
        raise ValueError(f"{word} has more than a name in braces; write a literal brace twice")
    return [name or "" for _, name, _, _ in fields]


def _check_format(words: list[str], own: tuple[str, ...]) -> None:
    known = ("command", "run_args", "inline_prompt_flag", *own)
    for word in words:
        for name in placeholders(word):
            if name not in known:
                raise ValueError(f"unknown placeholder {{{name}}}; use {', '.join(known)}")
            if name in ("command", "run_args") and word != f"{{{name}}}":
                raise ValueError(f"{{{name}}} must be a word of its own")
    if words[0] != "{command}" and placeholders(words[0]):
        raise ValueError("it must begin with {command} or a program")
    if own and not any(own[0] in placeholders(word) for word in words):
        raise ValueError(f"it needs {{{own[0]}}}")


def overlay(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Lay one file's data over another's: mappings merge, tags and prefixes add up, the rest is replaced."""
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            value = overlay(_with_wildcards(base[key], value) if key == "tools" else base[key], value)
        elif key in _EXTENDED_LISTS and isinstance(value, list):
            value = base.get(key, []) + value
        merged[key] = value
    return merged


def _with_wildcards(tools: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """An entry that changes only how a tool looks keeps what a wildcard says that it does."""
    restyled = [name for name, tool in over.items() if name not in tools and tool.keys() <= _LOOKS]
    return tools | {name: tools[pattern] for name in restyled if (pattern := best_pattern(name, tools))}


def best_pattern(name: str, patterns: Iterable[str]) -> str | None:
    return max((pattern for pattern in patterns if fnmatchcase(name, pattern)), key=len, default=None)


def with_kinds(entry: dict[str, Any]) -> dict[str, Any]:
    """Give each of an agent's tools the kind and the icon that it leaves out."""
    tools = {}
    for name, tool in entry.get("tools", {}).items():
        implied = "shell" if tool.get("command") else "edit" if tool.get("modifies") else None
        kind = tool.get("kind") or implied or _KINDS[tool.get("icon", "default")]
        tools[name] = {"kind": kind, "icon": _ICONS[kind]} | tool
    return entry | {"tools": tools}


def expand(template: str, environ: Mapping[str, str]) -> Path | None:
    """Fill in `~`, `$NAME` and `${NAME:-default}`. None if a variable is unset or the path is relative."""
    values: list[str] = []

    def hold(match: re.Match[str]) -> str:
        """Values are put in last, so that a `$` in one is not taken for a variable."""
        value = environ.get(match[1] or match[3])
        if not value:
            return "\0unset\0" if match[2] is None else match[2]
        values.append(value)
        return f"\0{len(values) - 1}\0"

    changed = 1
    while changed:
        template, changed = _VARIABLE.subn(hold, template)
    if "\0unset\0" in template:
        return None
    path = re.sub("\0(\\d+)\0", lambda match: values[int(match[1])], template)
    if path == "~" or path.startswith("~/"):
        path = (environ.get("HOME") or os.path.expanduser("~")) + path[1:]
    return Path(os.path.normpath(path)) if os.path.isabs(path) else None


def variables(template: str) -> list[str]:
    return re.findall(r"\$\{?(\w+)", template)
