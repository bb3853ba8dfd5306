"""Speak with an agent's hook: what to install, what an event is about to do, and how to deny it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from touchlog_adapters import jsontext, shell
from touchlog_adapters.calls import Call, edit_touches, home_of
from touchlog_adapters.dialect import Dialect, command_in
from touchlog_adapters.events import Touch
from touchlog_adapters.paths import absolute
from touchlog_adapters.spec import HookSpec, ToolSpec
from touchlog_adapters.values import as_dict, as_list, as_text, first_of

_AGENTS = Path(__file__).with_name("agents")
_DENIAL_FOR_PLUGINS = {"reason": "$reason"}


class Effects(NamedTuple):
    """What a call would do if it succeeded."""

    touches: list[Touch]
    reaches: list[shell.Reach]
    discards: list[shell.Discard]
    sweeps: list[shell.Selection]


class HookEvent(NamedTuple):
    """A call that an agent is about to make."""

    session: str
    """The agent's own id for it. For a subagent, most agents give the parent's."""
    subagent: str | None
    tool: ToolSpec
    input: Any
    cwd: str | None

    def effects(self) -> Effects:
        cwd = absolute(first_of(self.input, self.tool.workdir), self.cwd) or self.cwd
        if command := command_in(self.tool, self.input):
            return Effects(
                shell.touches(command, cwd, shell.Outcome(exit_code=0), home_of(cwd)),
                shell.reaches(command, cwd),
                shell.discards(command, cwd, home=home_of(cwd)),
                shell.sweeps(command, cwd, home_of(cwd)),
            )
        if not self.tool.modifies or first_of(self.input, self.tool.dry_run):
            return Effects([], [], [], [])
        return Effects(edit_touches(self.tool, Call(self.session, "", "", self.input, cwd)), [], [], [])


def read_event(agent: Dialect, hook: HookSpec, text: str) -> HookEvent | None:
    """None unless it is this agent's event about a call. Raises ValueError if it is not JSON."""
    event = as_dict(jsontext.loads(text.removeprefix("\ufeff")))
    session, name = _text_in(event, hook.session_keys), _text_in(event, hook.tool_keys)
    if not session or not name or any(map(event.get, hook.foreign_keys)):
        return None
    arguments = first_of(event, hook.input_keys)
    if isinstance(arguments, str):
        with suppress(ValueError):  # it is JSON within JSON, or else a bare patch
            arguments = jsontext.loads(arguments)
    tool = hook.event_tools.get(name) or agent.tool(name)
    cwd = absolute(_text_in(event, hook.cwd_keys))
    return HookEvent(session, _text_in(event, hook.subagent_keys), tool, arguments, cwd)


def denial(hook: HookSpec, reason: str) -> str:
    """What the hook prints to deny a call."""
    return json.dumps(_filled(hook.denial or _DENIAL_FOR_PLUGINS, "$reason", reason)) + "\n"


def settings_for(hook: HookSpec, command: str) -> dict[str, Any]:
    return as_dict(_filled(hook.settings, "$command", command))


def plugin_for(hook: HookSpec, command: str) -> str:
    """The JavaScript file for an agent that has plug-ins in place of hooks."""
    parts = [(_AGENTS / name).read_text(encoding="utf-8") for name in ("ask_guard.js", hook.plugin) if name]
    return "\n".join(parts).replace("$command", json.dumps(command))


def _text_in(event: dict[str, Any], keys: list[str]) -> str | None:
    """The first text under one of the keys, alone or in a list."""
    values = (value for key in keys for value in as_list(event.get(key)) or [event.get(key)])
    return next(filter(None, map(as_text, values)), None)


def _filled(template: object, placeholder: str, value: str) -> object:
    if isinstance(template, dict):
        return {key: _filled(item, placeholder, value) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, placeholder, value) for item in template]
    return value if template == placeholder else template
