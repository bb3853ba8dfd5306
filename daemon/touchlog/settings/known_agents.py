"""The agents as the user's agents.yaml describes them now, for code that is handed no registry."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from touchlog.settings import locations

if TYPE_CHECKING:
    from touchlog_adapters import Registry


def current_registry() -> "Registry":
    """Loaded at the first call, which takes time, and again only when the file has changed."""
    path = locations.agents_file()
    try:
        info = path.stat()
    except OSError:
        return _load(path, None)
    return _load(path, (info.st_mtime_ns, info.st_size))


@functools.lru_cache(maxsize=1)
def _load(path: Path, _version: object) -> "Registry":
    from touchlog_adapters import Registry

    return Registry([path])
