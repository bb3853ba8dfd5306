"""All known agents: the bundled ones, plug-ins, and what the user's agents.yaml adds."""

import functools
import glob
import importlib
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.errors import ConfigError, UnknownAgentError
from touchlog_adapters.spec import AgentSpec, expand, overlay, with_kinds
from touchlog_adapters.yamlfile import line_of, load_yaml, suggest

DEFAULT_AGENT = "claude-code"
ENTRY_POINT_GROUP = "touchlog.adapters"

_INHERITED = ("roles", "system_tags", "injected_messages", "mcp_prefixes", "tools")


class Place(NamedTuple):
    """Where an agent keeps sources: a folder with all below it, or the files that match a glob."""

    agent: str
    path: str
    is_folder: bool


class Registry:
    def __init__(self, overrides: Sequence[Path] = (), environ: Mapping[str, str] | None = None) -> None:
        """Load the agents. Each of `overrides` is an agents.yaml, laid over those before it."""
        self.problems: list[str] = []
        """Plug-ins that failed to load, with the reason."""
        self._environ = dict(os.environ if environ is None else environ)
        entries = {agent.id: agent.entry for agent in _bundled()}
        formats = {agent.id: _adapter_in(agent.package) for agent in _bundled()}
        for name, plugin, defaults in self._plugins():
            formats[name] = plugin
            entries = overlay(entries, {name: defaults})
        for path in overrides:
            layer = load_yaml(path, dict[str, AgentSpec])
            entries = overlay(entries, layer)
            for name in layer:
                _check_format(path, name, entries[name], list(formats))
        self._adapters: dict[str, Adapter] = {}
        for name, entry in entries.items():
            format_name = entry.get("format", name)
            if format_name != name:
                base = entries[format_name]
                entry = overlay({key: base[key] for key in _INHERITED if key in base}, entry)
                entries[name] = entry
            adapter = formats.get(format_name, Adapter)
            if name in formats and issubclass(formats[name], adapter):
                adapter = formats[name]  # a fork of another agent, with code for what it does otherwise
            try:
                spec = msgspec.convert(with_kinds(entry), AgentSpec)
                self._adapters[name] = adapter(name, spec)
            except Exception as error:
                self.problems.append(f"adapter {name} failed to load: {type(error).__name__}: {error}")

    def __iter__(self) -> Iterator[Adapter]:
        return iter(self._adapters.values())

    def __contains__(self, agent_id: object) -> bool:
        return agent_id in self._adapters

    def get(self, agent_id: str) -> Adapter:
        if agent_id not in self._adapters:
            known = ", ".join(self._adapters)
            raise UnknownAgentError(f"unknown agent {agent_id!r}", f"use one of: {known}")
        return self._adapters[agent_id]

    def get_or_default(self, agent_id: str | None) -> Adapter:
        if agent_id is not None and agent_id not in self:
            warnings.warn(f"unknown agent {agent_id!r}; using {DEFAULT_AGENT}", stacklevel=2)
        return self._adapters.get(agent_id or DEFAULT_AGENT) or self._adapters[DEFAULT_AGENT]

    def places(self) -> list[Place]:
        """Where each agent keeps its sources, whether or not they exist."""
        escaped = {name: glob.escape(value) for name, value in self._environ.items()}
        found = [
            Place(adapter.id, str(path), is_folder)
            for adapter in self
            for is_folder, templates in ((True, adapter.spec.folders), (False, adapter.spec.files))
            for template in templates
            if (path := expand(template, self._environ if is_folder else escaped))
        ]
        return list(dict.fromkeys(found))

    def route(self, path: str | os.PathLike[str], places: Sequence[Place] | None = None) -> Adapter | None:
        """Return the adapter that reads a path. Of two folders that hold it, the inner one decides."""
        path = os.fspath(path)
        holders = [
            place
            for place in (self.places() if places is None else places)
            if (path.startswith(f"{place.path}/") if place.is_folder else Path(path).match(place.path))
        ]
        holders.sort(key=lambda place: -len(place.path))
        adapters = (self._adapters[place.agent] for place in holders)
        return next((adapter for adapter in adapters if adapter.parser_for(path)), None)

    def _plugins(self) -> Iterator[tuple[str, type[Adapter], dict[str, Any]]]:
        from importlib.metadata import entry_points

        for entry_point in entry_points(group=ENTRY_POINT_GROUP):
            try:
                plugin = entry_point.load()
                if not (isinstance(plugin, type) and issubclass(plugin, Adapter)):
                    raise TypeError(f"{entry_point.value} is not a subclass of Adapter")
                defaults = msgspec.to_builtins(plugin.defaults)
                msgspec.convert(defaults, AgentSpec)
            except (Exception, SystemExit) as error:
                cause = f"{type(error).__name__}: {error}"
                self.problems.append(f"adapter {entry_point.name} failed to load: {cause}")
            else:
                yield entry_point.name, plugin, with_kinds(defaults)


class _Bundled(NamedTuple):
    id: str
    package: str
    entry: dict[str, Any]


@functools.cache
def _bundled() -> list[_Bundled]:
    folder = Path(__file__).with_name("agents")
    common = load_yaml(folder / "common.yaml", AgentSpec)
    return [
        _Bundled(name, f"touchlog_adapters.agents.{path.parent.name}", with_kinds(overlay(common, entry)))
        for path in sorted(folder.glob("*/agent.yaml"))
        for name, entry in load_yaml(path, dict[str, AgentSpec]).items()
    ]


def _adapter_in(package: str) -> type[Adapter]:
    members = vars(importlib.import_module(package)).values()
    classes = (member for member in members if isinstance(member, type) and member.__module__ == package)
    return next(member for member in classes if issubclass(member, Adapter))


def _check_format(path: Path, name: str, entry: dict[str, Any], formats: list[str]) -> None:
    if "format" in entry and entry["format"] not in formats:
        cause = f"{path}:{line_of(path, name, 'format')}: unknown format {entry['format']!r}"
        raise ConfigError(cause, suggest(entry["format"], formats))
    # An agent without a format can still be launched; it has no transcripts to read.
    if "format" not in entry and name not in formats and ("folders" in entry or "command" not in entry):
        cause = f"{path}:{line_of(path, name)}: the new agent {name!r} needs a `format`"
        raise ConfigError(cause, suggest(name, formats))
