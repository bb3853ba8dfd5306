"""Tell cheaply whether a source has changed."""

import os
import stat
from typing import NamedTuple


class Stat(NamedTuple):
    signature: int
    """Never 0, and the same in every process."""
    size: int
    modified_at: int
    """In milliseconds since the epoch."""


def stat_source(path: str, is_database: bool = False) -> Stat:
    """Raises OSError, also for a pipe or device: opening one could block for ever."""
    info = os.stat(path)
    if not stat.S_ISREG(info.st_mode):
        raise OSError(0, "not a regular file")
    size, modified, changed = info.st_size, info.st_mtime_ns, info.st_ctime_ns
    if not is_database:
        signature = hash((info.st_ino, size, modified, changed)) or 1
        return Stat(signature, size, modified // 10**6)
    # Our own connection creates an empty log and can change its ctime, so neither may count as a change.
    log_size = log_modified = 0
    try:
        log = os.stat(f"{path}-wal")
        log_size, log_modified = log.st_size, log.st_mtime_ns if log.st_size else 0
    except FileNotFoundError:
        pass
    signature = hash((info.st_ino, size, modified, log_size, log_modified)) or 1
    return Stat(signature, size + log_size, max(modified, log_modified) // 10**6)
