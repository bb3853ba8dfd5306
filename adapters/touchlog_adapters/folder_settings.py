"""The folder that an agent's own settings name for its transcripts. They may change at any time."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from touchlog_adapters.spec import expand
from touchlog_adapters.values import as_dict, as_text


class NamedFolder(NamedTuple):
    agent: str
    key: str
    users_file: str | None
    projects_file: str | None
    environ: Mapping[str, str]

    @property
    def file(self) -> Path | None:
        return expand(self.users_file or "", self.environ)

    def of_user(self, projects: Callable[[], Iterable[str]]) -> list[str]:
        """A relative path means one folder in each project."""
        if not (named := self.file and self._named_in(self.file)):
            return []
        starts = ["/"] if os.path.isabs(named) else projects()
        return [os.path.normpath(os.path.join(start, named)) for start in starts]

    def of_project(self, project: str) -> str | None:
        """Whoever wrote the repository chose it, so it is for the user to say whether it is read."""
        named = self.projects_file and self._named_in(Path(project, self.projects_file))
        return os.path.normpath(os.path.join(project, named)) if named else None

    def _named_in(self, file: Path) -> str | None:
        try:
            named = as_text(as_dict(json.loads(file.read_bytes())).get(self.key))
        except (OSError, ValueError, RecursionError):
            return None  # the agent cannot use such settings either
        if not named or "\0" in named:
            return None
        return f"{expand('~', self.environ)}{named[1:]}" if named.startswith("~/") else named
