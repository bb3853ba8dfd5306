"""config.yaml. docs/configuration.md explains every setting."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from touchlog.settings import locations
from touchlog_adapters import ConfigError, Registry
from touchlog_adapters.spec import expand
from touchlog_adapters.yamlfile import line_of, load_yaml, suggest


class AgentSettings(Struct, frozen=True):
    enabled: bool = True
    folders: list[str] = []


class LogSettings(Struct, frozen=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"
    max_bytes: Annotated[int, Meta(ge=1024)] = 5_000_000
    backups: Annotated[int, Meta(ge=1, le=100)] = 3


class ConflictSettings(Struct, frozen=True):
    window_minutes: Annotated[int, Meta(ge=1, le=10**7)] = 60
    command: list[str] = []


class JournalSettings(Struct, frozen=True):
    days: Annotated[int, Meta(ge=1, le=10**5)] = 14
    max_mb: Annotated[int, Meta(ge=1, le=10**7)] = 1000


class McpServer(Struct, frozen=True):
    command: str
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None


_Dollars = Annotated[float, Meta(ge=0, le=10**6)]


class Price(Struct, frozen=True):
    """In US dollars for a million tokens, or those of another model."""

    like: str | None = None
    input: _Dollars | None = None
    output: _Dollars | None = None
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    cache_write_1h: _Dollars | None = None


Share = Literal["paths", "diffs", "prompts"]
"""Each level shares all that those before it do."""


class SyncSettings(Struct, frozen=True):
    url: Annotated[str, Meta(min_length=1)]
    repos: list[Annotated[str, Meta(min_length=1)]]
    share: Share = "paths"
    machine: str | None = None


class Config(Struct, frozen=True):
    agents: dict[str, AgentSettings] = {}
    exclude: list[str] = []
    store_text: bool = True
    store_diffs: bool = True
    max_output_chars: Annotated[int, Meta(ge=0)] = 2000
    retention_days: Annotated[int, Meta(ge=1, le=10**5)] | None = None
    observe: bool | Literal["named"] = "named"
    journal: JournalSettings = JournalSettings()
    conflicts: ConflictSettings = ConflictSettings()
    log: LogSettings = LogSettings()
    cli: str | None = None
    allowed_commands: list[str] = []
    prices: dict[str, Price] = {}
    mcp_servers: dict[str, McpServer] = {}
    sync: SyncSettings | None = None


def load_config(path: Path | None = None) -> Config:
    """Read the user's config.yaml, or another. Folders come back absolute."""
    path = path or locations.config_file()
    data = load_yaml(path, Config)
    data["exclude"] = _folders(path, data.get("exclude", []), "exclude")
    for name, agent in data.get("agents", {}).items():
        agent["folders"] = _folders(path, agent.get("folders", []), "agents", name, "folders")
    for model, price in data.get("prices", {}).items():
        given = {name for name, value in price.items() if value is not None}
        if given != {"like"} and ("like" in given or not given >= {"input", "output"}):
            cause = f"{path}:{line_of(path, 'prices', model)}: the price of {model!r} is not clear"
            raise ConfigError(cause, "give either `input` and `output`, or only `like`")
    return msgspec.convert(data, Config)


def load_registry(config: Config | None = None) -> Registry:
    """Load the agents with the user's agents.yaml, and check that the config names no others."""
    registry = Registry([locations.agents_file()])
    for name in config.agents if config else ():
        if name not in registry:
            path, known = locations.config_file(), registry.ids
            line = line_of(path, "agents", name)
            raise ConfigError(f"{path}:{line}: unknown agent {name!r}", suggest(name, known))
    return registry


def _folders(path: Path, folders: list[str], *keys: str) -> list[str]:
    expanded = []
    for folder in folders:
        full = None if "\0" in folder else expand(folder, os.environ)
        if not full:
            cause = f"{path}:{line_of(path, *keys, folder)}: {folder!r} is not an absolute path"
            raise ConfigError(cause, "begin it with /, ~/ or a variable that is set")
        expanded.append(str(full))
    return expanded
