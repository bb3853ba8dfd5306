"""Which agent `launch` starts when none is named."""

import math
import os
import shlex
import shutil
from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.launch.workspace import Workspace, open_workspace
from touchlog.settings import locations
from touchlog_adapters import Adapter, UnknownAgentError
from touchlog_adapters.yamlfile import line_of


def active_agent(cwd: Path) -> Adapter:
    return choose_agent(open_workspace(cwd))


def is_installed(adapter: Adapter) -> bool:
    """Whether its program is on PATH. Nothing is run to find out."""
    command = adapter.spec.detection_command or adapter.spec.command
    return command is not None and shutil.which(os.path.expanduser(shlex.split(command)[0])) is not None


def choose_agent(workspace: Workspace, name: str | None = None) -> Adapter:
    """The agent of that name, else the project's, else the user's, else the most preferred one installed."""
    if name is not None:
        return workspace.registry.get(name)
    project = workspace.project
    for path, chosen in (
        (project.config_file, project.config.cli),
        (locations.config_file(), workspace.user_config.cli),
    ):
        if path and chosen:
            try:
                return workspace.registry.get(chosen)
            except UnknownAgentError as error:
                raise UnknownAgentError(f"{path}:{line_of(path, 'cli')}: {error}") from None
    candidates = sorted((adapter for adapter in workspace.registry if adapter.spec.command), key=_rank)
    if not candidates:
        raise TouchlogError("no agent has a `command`", "give one in agents.yaml")
    return next(filter(is_installed, candidates), candidates[0])


def _rank(adapter: Adapter) -> float:
    return math.inf if adapter.spec.preference is None else adapter.spec.preference
