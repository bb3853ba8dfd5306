"""The project around a folder, and the settings in its `.touchlog/`."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from touchlog.settings.config import Config
from touchlog_adapters.yamlfile import load_yaml

FOLDER = ".touchlog"
_PROJECT_KEYS = ("cli", "mcp_servers")


@dataclass(frozen=True)
class Project:
    cwd: Path
    root: Path
    """What `@{path}` may read, and where `!{command}` runs."""
    folder: Path | None
    """The nearest `.touchlog/`. The two files are the nearest of their names, and can lie further up."""
    config_file: Path | None
    agents_file: Path | None
    config: Config
    ignored_keys: list[str]
    """Settings in `config_file` that only the user's own config can make."""


def find_project(cwd: Path) -> Project:
    cwd = Path(os.path.realpath(cwd))
    upwards = [cwd, *cwd.parents]
    folders = [parent / FOLDER for parent in upwards if os.path.isdir(parent / FOLDER)]

    def nearest(name: str) -> Path | None:
        return next((folder / name for folder in folders if os.path.isfile(folder / name)), None)

    config_file = nearest("config.yaml")
    data = load_yaml(config_file, Config) if config_file else {}
    return Project(
        cwd=cwd,
        root=next(filter(_is_root, upwards), cwd),
        folder=folders[0] if folders else None,
        config_file=config_file,
        agents_file=nearest("agents.yaml"),
        config=msgspec.convert({key: data[key] for key in _PROJECT_KEYS if key in data}, Config),
        ignored_keys=[key for key in data if key not in _PROJECT_KEYS],
    )


def _is_root(folder: Path) -> bool:
    # A repository of dotfiles must not open the whole home folder to every download below it.
    if Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(folder):
        return False
    return os.path.isdir(folder / FOLDER) or os.path.exists(folder / ".git")
