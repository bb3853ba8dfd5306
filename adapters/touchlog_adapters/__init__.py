"""What touchlog knows about coding agents: where they write, in which format, and what their tools do.

The names below are the public Python API; docs/adapters.md shows how to use them.
"""

from touchlog_adapters.adapter import Adapter
from touchlog_adapters.calls import Call, Result
from touchlog_adapters.errors import AdapterError, ConfigError, UnknownAgentError, UnsupportedFormatError
from touchlog_adapters.events import Touch
from touchlog_adapters.formats import DatabaseParser, DocumentParser, LineParser
from touchlog_adapters.parser import NoState
from touchlog_adapters.registry import Registry
from touchlog_adapters.values import as_time

__all__ = [
    "Adapter",
    "AdapterError",
    "Call",
    "ConfigError",
    "DatabaseParser",
    "DocumentParser",
    "LineParser",
    "NoState",
    "Registry",
    "Result",
    "Touch",
    "UnknownAgentError",
    "UnsupportedFormatError",
    "as_time",
]
