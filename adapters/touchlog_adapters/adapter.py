"""An adapter: an agent's dialect, and the parsers of its format."""

import re
from collections.abc import Mapping
from fnmatch import translate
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

    defaults: ClassVar[Mapping[str, Any]] = {}
    """A plug-in's own entry of agents.yaml."""

    def __init__(self, agent_id: str, spec: AgentSpec) -> None:
        super().__init__(agent_id, spec)
        self._routes = [
            (pattern.count("/") + 1, re.compile(translate(pattern)).match, parser)
            for pattern, parser in self.parsers.items()
        ]

    def parser_for(self, path: str) -> type[Parser[Any]] | None:
        """Return the parser for a file in one of the agent's folders, or None if it is no source."""
        for depth, matches, parser in self._routes:
            if matches("/".join(path.rsplit("/", depth)[-depth:])):
                return parser
        return None
