"""The settings in force in one folder: the user's, and as much of the project's as is trusted."""

import os
from dataclasses import dataclass
from pathlib import Path

from touchlog.launch import trust
from touchlog.launch.project import Project, find_project
from touchlog.settings import locations
from touchlog.settings.config import Config, McpServer, load_config
from touchlog_adapters import Registry


@dataclass(frozen=True)
class Workspace:
    project: Project
    user_config: Config
    registry: Registry
    distrusted: dict[Path, str]

    def warnings(self) -> list[str]:
        """What the person may expect to count, but does not."""
        found = [
            f"{path} {reason}, so it starts no programs; read it, then run `touchlog trust`."
            for path, reason in self.distrusted.items()
        ]
        if keys := ", ".join(self.project.ignored_keys):
            found.append(f"{self.project.config_file}: a project cannot set {keys}; use your own config.")
        return found + self.registry.problems

    def mcp_servers(self) -> dict[str, tuple[McpServer, Path]]:
        """Each server with the folder that it runs in."""
        project = self.project
        # `python -m` and `npx` load code from where they run, so the user's servers stay out of the
        # project unless their `cwd` asks for it.
        servers = {
            name: (server, project.root / os.path.expanduser(server.cwd or "~"))
            for name, server in self.user_config.mcp_servers.items()
        }
        if project.config_file and project.config_file not in self.distrusted:
            owner = project.config_file.parent.parent
            for name, server in project.config.mcp_servers.items():
                servers[name] = (server, owner / os.path.expanduser(server.cwd or "."))
        return servers


def open_workspace(cwd: Path) -> Workspace:
    project = find_project(cwd)
    distrusted = trust.distrusted(project)
    layers = [locations.agents_file(), *filter(None, [project.agents_file])]
    registry = Registry(layers)  # loading runs nothing, and a malformed file should fail, trusted or not
    if project.agents_file in distrusted:
        registry = Registry(layers[:1])
    return Workspace(project, load_config(), registry, distrusted)
