"""Put the guard into agents' settings, and take it out again."""

import json
import operator
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from touchlog.errors import InputError, TouchlogError
from touchlog.guard.json_edits import Document, Keys
from touchlog.launch.active import is_installed
from touchlog.launch.rewrites import Rewrite, apply_all, read_text
from touchlog.relay import NO_DECISION
from touchlog.settings import addresses
from touchlog.text.plain import short_path
from touchlog_adapters import Adapter
from touchlog_adapters.hooks import plugin_for, settings_for
from touchlog_adapters.spec import HookSpec, expand

_OURS = re.compile(r"\btouchlog['\"]? hook run\b")


class HookStatus(NamedTuple):
    agent: str
    path: str
    installed: bool
    state: Literal["installed", "outdated", "switched off", "not installed", "unreadable"]
    problem: str | None = None


def hook_of(agent: Adapter) -> HookSpec:
    if not agent.spec.hook:
        cause = f"the guard does not support {agent.display_name}"
        raise InputError(cause, "`touchlog hook status` lists the agents that it does")
    return agent.spec.hook


def file_of(agent: Adapter) -> str:
    if not (path := expand(hook_of(agent).file, os.environ)):
        raise TouchlogError(f"{hook_of(agent).file} is not an absolute path", "check its variables")
    return str(path)


def is_present(agent: Adapter) -> bool:
    """An editor or a desktop app puts no program on PATH, but leaves its settings or transcripts."""
    places = filter(None, (expand(place, os.environ) for place in agent.spec.places))
    return is_installed(agent) or os.path.exists(file_of(agent)) or any(place.exists() for place in places)


def command_for(agent: Adapter) -> str:
    """It names no version, so an agent that asks for trust asks once. A touchlog that has been removed must
    not block calls, and neither the project's PYTHONPATH nor its files may change what is run.
    """
    places = [
        f"{name}={shlex.quote(path)}" for name in addresses.VARIABLES if (path := addresses.override(name))
    ]
    program = shlex.join([sys.executable, "-E", "-P", "-m", "touchlog", "hook", "run", agent.id])
    otherwise = f"echo '{NO_DECISION}'" if hook_of(agent).needs_json else "true"
    return " ".join([*places, program, f"2>/dev/null || {otherwise}"])


def install(agents: Sequence[Adapter]) -> list[Adapter]:
    """Return those whose files have changed. If one cannot be changed, none is."""
    return _carry_out({agent: _rewrite(agent, command_for(agent)) for agent in agents})


def uninstall(agents: Sequence[Adapter]) -> list[Adapter]:
    return _carry_out({agent: _rewrite(agent, None) for agent in agents})


def status_of(agent: Adapter) -> HookStatus:
    path = file_of(agent)
    try:
        is_current = not _rewrite(agent, command_for(agent)).changes
        is_there = _rewrite(agent, None).changes
    except TouchlogError as error:
        return HookStatus(agent.id, path, False, "unreadable", error.cause)
    if is_there and (switch := _switch_against(hook_of(agent), path)):
        problem = f"{short_path(path)} switches all hooks off, with {switch}."
        return HookStatus(agent.id, path, True, "switched off", problem)
    if is_there and not is_current:
        problem = f"{short_path(path)} differs from what `touchlog hook install {agent.id}` would write now."
        return HookStatus(agent.id, path, True, "outdated", problem)
    return HookStatus(agent.id, path, is_there, "installed" if is_there else "not installed")


def _switch_against(hook: HookSpec, path: str) -> str | None:
    """The setting, as JSON, by which the agent's file keeps it from running any hook."""

    switch = hook.switched_off_by
    is_set = switch and _holds(Document(read_text(path) or "").data, switch, same=operator.eq)
    return json.dumps(switch) if is_set else None


def _carry_out(rewrites: dict[Adapter, Rewrite]) -> list[Adapter]:
    needed = {agent: rewrite for agent, rewrite in rewrites.items() if rewrite.changes}
    apply_all(list(needed.values()))
    return list(needed)


def _rewrite(agent: Adapter, command: str | None) -> Rewrite:
    """What the agent's file must become to run this command, or none of ours."""
    hook, path = hook_of(agent), file_of(agent)
    try:
        before = read_text(path)
        is_ours = _OURS.search(before or "")
        if not command and not is_ours:
            return Rewrite(path, before, before)
        if not hook.plugin:
            return Rewrite(path, before, _settings(hook, before or "", command, os.path.islink(path)))
        if before and not is_ours:
            raise ValueError("touchlog did not write it")
        return Rewrite(path, before, command and plugin_for(hook, command))
    except (ValueError, RecursionError) as error:
        cause = f"cannot use {short_path(path)}: {error}"
        raise TouchlogError(cause, "nothing was changed; put the file right and try again") from None


def _settings(hook: HookSpec, text: str, command: str | None, is_link: bool) -> str | None:
    """None if the file is to go, because nothing of the user's is left in it."""
    document = Document(text)
    if command and len(_entries(document)) == 1 and _holds(document.data, settings_for(hook, command)):
        return text
    while entries := _entries(document):
        _remove(document, entries[0])
    if command:
        document.merge(settings_for(hook, command))
        return document.text
    is_bare = "/" not in document.text and _holds(hook.settings, document.data)
    return None if is_bare and not is_link and document.text != text else document.text


def _entries(document: Document) -> list[Keys]:
    """The objects in lists that run the guard. A rule of the user's that only mentions it is none."""
    found = document.find(lambda text: _OURS.search(text) is not None)
    return [
        keys[:-1]
        for keys in found
        if len(keys) > 2 and isinstance(keys[-2], int) and isinstance(keys[-1], str)
    ]


def _remove(document: Document, keys: Keys) -> None:
    """What held only this entry goes with it, such as a matcher and the name of the event."""
    while len(keys) > 1:
        is_list_of_group = isinstance(keys[-2], int)
        if len(document.value_at(keys[:-1])) > 1 and not is_list_of_group:
            break
        keys = keys[:-1]
    document.remove(keys)


def _holds(whole: object, part: object, same: Callable[[object, object], bool] = lambda _, __: True) -> bool:
    """Whether merging `part` would bring nothing new. `same` compares plain values."""
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(k in whole and _holds(whole[k], part[k], same) for k in part)
    if isinstance(part, list):
        return isinstance(whole, list) and all(element in whole for element in part)
    return same(whole, part)
