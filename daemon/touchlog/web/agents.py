"""How each agent is shown: its name, its colour, and what its adapter says of its tools."""

import functools
import zlib

from touchlog.settings.known_agents import current_registry
from touchlog_adapters import Adapter, AdapterError, Registry
from touchlog_adapters.spec import AgentSpec

_COLOURS = 14  # .agent-0 to .agent-13 in base.css


class Agents:
    def __init__(self, registry: Registry, problem: str | None = None) -> None:
        self._registry = registry
        self.ids = [adapter.id for adapter in registry]
        self.problem = problem
        """Why the user's agents.yaml is not in use."""

    def adapter(self, agent: str) -> Adapter:
        """The store outlives plug-ins, so an agent that is no longer known gets the defaults."""
        return self._registry.get(agent) if agent in self._registry else Adapter(agent, AgentSpec())

    def name(self, agent: str) -> str:
        return self.adapter(agent).display_name

    def colour(self, agent: str) -> str:
        """A CSS class."""
        place = self.ids.index(agent) if agent in self.ids else zlib.crc32(agent.encode())
        return f"agent-{place % _COLOURS}"


def load_agents() -> Agents:
    """If the user's agents.yaml is wrong, the bundled agents are shown, with what is wrong."""
    try:
        return _shown(current_registry(), None)
    except AdapterError as error:
        return _shown(None, str(error))


@functools.lru_cache(maxsize=1)
def _shown(registry: Registry | None, problem: str | None) -> Agents:
    return Agents(registry or Registry(), problem)
