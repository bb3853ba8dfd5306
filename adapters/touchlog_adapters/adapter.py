"""An adapter: an agent's dialect, and the parsers of its format."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase, translate
from typing import Any, ClassVar

from touchlog_adapters.dialect import Dialect
from touchlog_adapters.parser import Parser
from touchlog_adapters.spec import AgentSpec


class Adapter(Dialect):
    """Subclasses set `parsers`; everything else has a default."""

    version: ClassVar[int] = 1
    """Raise it when the same records give other events: what still exists is then read again."""

    parsers: ClassVar[Mapping[str, type[Parser[Any]]]] = {}
    """Patterns for the end of a path, such as `chats/*.json`, with their parsers. The first wins."""

    ignored_folders: ClassVar[frozenset[str]] = frozenset()
    """Names of folders that hold no source, and need not be searched."""

    searched_folders: ClassVar[tuple[str, ...]] = ()
    """If the sources lie among much else: patterns for the only folders that have any, from the top down."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    """A plug-in's own entry of agents.yaml."""

    def __init__(self, agent_id: str, spec: AgentSpec) -> None:
        super().__init__(agent_id, spec)
        self._routes = [
            (pattern.count("/") + 1, re.compile(translate(pattern)).match, parser)
            for pattern, parser in self.parsers.items()
        ]

    def searches(self, names: Sequence[str]) -> bool:
        """Whether sources can be in or below a folder, given its path below one of the agent's `folders`."""
        if not self.ignored_folders.isdisjoint(names):
            return False
        patterns = [pattern.split("/") for pattern in self.searched_folders]
        return not patterns or any(
            len(names) <= len(pattern) and all(map(fnmatchcase, names, pattern)) for pattern in patterns
        )

    def parser_for(self, path: str) -> type[Parser[Any]] | None:
        """Return the parser for a file in one of the agent's folders, or None if it is no source."""
        for depth, matches, parser in self._routes:
            if matches("/".join(path.rsplit("/", depth)[-depth:])):
                return parser
        return None
