"""What touchlog knows about coding agents: where they write, in which format, and what their tools do.

The names below are the public Python API; docs/adapters.md shows how to use them. Each is imported when
it is first used, so that a quick command can import one small module of this package and no more.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from touchlog_adapters.adapter import Adapter
    from touchlog_adapters.calls import Call, Result
    from touchlog_adapters.errors import AdapterError, ConfigError, UnknownAgentError, UnsupportedFormatError
    from touchlog_adapters.events import Edit, ExactText, Touch
    from touchlog_adapters.formats import DatabaseParser, DocumentParser, LineParser
    from touchlog_adapters.parser import NoState, Tokens
    from touchlog_adapters.registry import Registry
    from touchlog_adapters.values import as_time

__all__ = [
    "Adapter",
    "AdapterError",
    "Call",
    "ConfigError",
    "DatabaseParser",
    "DocumentParser",
    "Edit",
    "ExactText",
    "LineParser",
    "NoState",
    "Registry",
    "Result",
    "Tokens",
    "Touch",
    "UnknownAgentError",
    "UnsupportedFormatError",
    "as_time",
]

_NAMES_BY_MODULE = {
    "adapter": ("Adapter",),
    "calls": ("Call", "Result"),
    "errors": ("AdapterError", "ConfigError", "UnknownAgentError", "UnsupportedFormatError"),
    "events": ("Edit", "ExactText", "Touch"),
    "formats": ("DatabaseParser", "DocumentParser", "LineParser"),
    "parser": ("NoState", "Tokens"),
    "registry": ("Registry",),
    "values": ("as_time",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
