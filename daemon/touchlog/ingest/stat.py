"""Tell cheaply whether a source has changed."""

import os
import stat
from typing import NamedTuple


class Stat(NamedTuple):
    signature: int
    """Never 0, and the same in every process."""
    size: int
    modified_at: int


def stat_source(path: str, is_database: bool = False) -> Stat:
    """Raises OSError, also for a pipe or device: opening one could block for ever."""
    info = os.stat(path)
    if not stat.S_ISREG(info.st_mode):
        raise OSError(0, "not a regular file")
    size, modified = info.st_size, info.st_mtime_ns
    if not is_database:
        return Stat(hash((info.st_ino, size, modified, info.st_ctime_ns)) or 1, size, modified // 10**6)
    # Our own connection creates an empty log and can change its ctime, so neither may count as a change.
    log = (0, 0)
    try:
        wal = os.stat(f"{path}-wal")
        log = (wal.st_size, wal.st_mtime_ns) if wal.st_size else log
    except FileNotFoundError:
        pass
    signature = hash((info.st_ino, size, modified, *log)) or 1
    return Stat(signature, size + log[0], max(modified, log[1]) // 10**6)
