"""All known agents: the bundled ones, plug-ins, and what the user's agents.yaml adds."""

import functools
import glob
import importlib
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.editors import in_every_editor
from touchlog_adapters.errors import ConfigError, UnknownAgentError
from touchlog_adapters.folder_settings import NamedFolder
from touchlog_adapters.spec import AgentSpec, expand, overlay, with_kinds
from touchlog_adapters.yamlfile import line_of, load_yaml, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

DEFAULT_AGENT = "claude-code"
ENTRY_POINT_GROUP = "touchlog.adapters"

_INHERITED = ("roles", "system_tags", "injected_messages", "mcp_prefixes", "tools")
_OUTLINE = ("format", "folders", "files", "folder_setting", "settings_file", "project_settings_file")

Entry = dict[str, Any]
"""An agent's part of an agents.yaml, with only the keys that the file sets."""


class Place(NamedTuple):
    """Where an agent keeps sources: a folder with all below it, or the files that match a glob."""

    agent: str
    path: str
    is_folder: bool


class Registry:
    """A bundled agent's code is imported, and most of its data checked, only when it is first asked for."""

    def __init__(self, overrides: Sequence[Path] = (), environ: Mapping[str, str] | None = None) -> None:
        """Load the agents. Each of `overrides` is an agents.yaml, laid over those before it."""
        self.failures: dict[str, str] = {}
        """The agents that failed to load, each with the reason."""
        self._environ = dict(os.environ if environ is None else environ)
        self._layers: list[dict[str, Entry]] = []
        self._plugins: dict[str, type[Adapter]] = {}
        self._adapters: dict[str, Adapter] = {}
        self._outlines = {name: agent.outline for name, agent in _bundled().items()}
        self._load_plugins()
        formats = list(self._outlines)
        for path in overrides:
            layer = load_yaml(path, dict[str, AgentSpec])
            self._add(layer)
            for name in layer:
                _check_format(path, name, self._outlines[name], formats)
        # What a user or a plug-in has changed may be wrong, and that must be known from the start.
        changed = {name for layer in self._layers for name in layer}
        broken = []
        for name, outline in self._outlines.items():
            try:
                if name in changed or outline.get("format") in changed:
                    self.get(name)
            except Exception as error:
                self._failed(name, error)
                broken.append(name)
        for name in broken:
            del self._outlines[name]

    @property
    def problems(self) -> list[str]:
        """Plug-ins that failed to load, with the reason."""
        return list(self.failures.values())

    @property
    def ids(self) -> list[str]:
        return list(self._outlines)

    def reads_transcripts(self, agent_id: str) -> bool:
        """An agent without a format can only be launched."""
        adapter = self._adapters.get(agent_id)
        return bool(adapter.parsers) if adapter else agent_id in _bundled()

    def __iter__(self) -> Iterator[Adapter]:
        return map(self.get, self._outlines)

    def __contains__(self, agent_id: object) -> bool:
        return agent_id in self._outlines

    def get(self, agent_id: str) -> Adapter:
        if agent_id not in self._adapters:
            if agent_id not in self:
                raise UnknownAgentError(f"unknown agent {agent_id!r}", f"use one of: {', '.join(self.ids)}")
            self._adapters[agent_id] = self._build(agent_id)
        return self._adapters[agent_id]

    def get_or_default(self, agent_id: str | None) -> Adapter:
        if agent_id is not None and agent_id not in self:
            warnings.warn(f"unknown agent {agent_id!r}; using {DEFAULT_AGENT}", stacklevel=2)
        return self.get(agent_id if agent_id and agent_id in self else DEFAULT_AGENT)

    def places(self) -> list[Place]:
        """Where each agent keeps its sources, whether or not they exist."""
        escaped = {name: glob.escape(value) for name, value in self._environ.items()}
        found = [
            Place(name, str(path), is_folder)
            for name, outline in self._outlines.items()
            for is_folder, key in ((True, "folders"), (False, "files"))
            for template in in_every_editor(outline.get(key, ()))
            if (path := expand(template, self._environ if is_folder else escaped))
        ]
        return list(dict.fromkeys(found))

    def named_folders(self) -> list[NamedFolder]:
        """One for each agent whose own settings can move its transcripts."""
        return [
            NamedFolder(
                name, key, outline.get("settings_file"), outline.get("project_settings_file"), self._environ
            )
            for name, outline in self._outlines.items()
            if (key := outline.get("folder_setting"))
        ]

    def route(self, path: str | os.PathLike[str], places: Sequence[Place] | None = None) -> Adapter | None:
        """Return the adapter that reads a path. Of two folders that hold it, the inner one decides."""
        path = os.fspath(path)
        holders = [
            place
            for place in (self.places() if places is None else places)
            if (path.startswith(f"{place.path}/") if place.is_folder else Path(path).match(place.path))
        ]
        holders.sort(key=lambda place: -len(place.path))
        adapters = (self.get(place.agent) for place in holders)
        return next((adapter for adapter in adapters if adapter.parser_for(path)), None)

    def _add(self, layer: dict[str, Entry]) -> None:
        self._layers.append(layer)
        self._outlines = overlay(self._outlines, layer)

    def _build(self, name: str) -> Adapter:
        entry = self._entry(name)
        format_name = entry.get("format", name)
        adapter = self._class_of(format_name) or Adapter
        if (own := self._class_of(name)) and issubclass(own, adapter):
            adapter = own  # a fork of another agent, with code for what it does otherwise
        return adapter(name, msgspec.convert(with_kinds(entry), AgentSpec))

    def _entry(self, name: str, heirs: tuple[str, ...] = ()) -> Entry:
        entry = _bundled_entry(name) if name in _bundled() else {}
        for layer in self._layers:
            entry = overlay(entry, layer.get(name, {}))
        if (format_name := entry.get("format", name)) not in (name, *heirs):
            base = self._entry(format_name, (name, *heirs))
            entry = overlay({key: base[key] for key in _INHERITED if key in base}, entry)
        return entry

    def _class_of(self, name: str) -> type[Adapter] | None:
        if name in self._plugins or name not in _bundled():
            return self._plugins.get(name)
        return _adapter_in(f"touchlog_adapters.agents.{_bundled()[name].file.parent.name}")

    def _load_plugins(self) -> None:
        for entry_point in _entry_points(tuple(sys.path)):
            try:
                plugin = entry_point.load()
                if not (isinstance(plugin, type) and issubclass(plugin, Adapter)):
                    raise TypeError(f"{entry_point.value} is not a subclass of Adapter")
                defaults = msgspec.to_builtins(plugin.defaults)
                msgspec.convert(defaults, AgentSpec)
            except (Exception, SystemExit) as error:
                self._failed(entry_point.name, error)
            else:
                self._plugins[entry_point.name] = plugin
                self._add({entry_point.name: with_kinds(defaults)})

    def _failed(self, name: str, error: BaseException) -> None:
        self.failures[name] = f"adapter {name} failed to load: {type(error).__name__}: {error}"


@functools.lru_cache(maxsize=1)
def _entry_points(_search_path: tuple[str, ...]) -> "list[EntryPoint]":
    """Looking for them opens a file of every installed package, so a process does it once."""
    from importlib.metadata import entry_points

    return list(entry_points(group=ENTRY_POINT_GROUP))


class _Bundled(NamedTuple):
    file: Path
    outline: Entry
    """As much of its entry as says where its sources lie."""


@functools.cache
def _bundled() -> dict[str, _Bundled]:
    return {
        name: _Bundled(file, outline)
        for file in sorted(Path(__file__).with_name("agents").glob("*/agent.yaml"))
        for name, outline in load_yaml(file, dict[str, AgentSpec], only=_OUTLINE).items()
    }


@functools.cache
def _bundled_entry(name: str) -> Entry:
    return with_kinds(overlay(_common_entry(), load_yaml(_bundled()[name].file, dict[str, AgentSpec])[name]))


@functools.cache
def _common_entry() -> Entry:
    return load_yaml(Path(__file__).with_name("agents") / "common.yaml", AgentSpec)


def _adapter_in(package: str) -> type[Adapter]:
    members = vars(importlib.import_module(package)).values()
    classes = (member for member in members if isinstance(member, type) and member.__module__ == package)
    return next(member for member in classes if issubclass(member, Adapter))


def _check_format(path: Path, name: str, entry: Entry, formats: list[str]) -> None:
    if "format" in entry and entry["format"] not in formats:
        cause = f"{path}:{line_of(path, name, 'format')}: unknown format {entry['format']!r}"
        raise ConfigError(cause, suggest(entry["format"], formats))
    # An agent without a format can still be launched; it has no transcripts to read.
    if "format" not in entry and name not in formats and ("folders" in entry or "command" not in entry):
        cause = f"{path}:{line_of(path, name)}: the new agent {name!r} needs a `format`"
        raise ConfigError(cause, suggest(name, formats))
