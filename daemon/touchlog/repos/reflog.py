"""What happened to a work tree's HEAD, read from its reflog so that git need not be installed."""

import math
import os
import re
from typing import NamedTuple

_TAIL = 2**17  # some 700 entries
_ENTRY = re.compile(rb"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*> (\d+) [-+]\d+\t?(.*)$", re.MULTILINE)


class Entry(NamedTuple):
    sha: str
    at: int
    """In milliseconds, but git rounds it down to a second."""
    is_commit: bool
    """Anything else, such as a checkout, a merge or a reset, may have rewritten files."""


def entries(root: str) -> list[Entry] | None:
    """The latest entries, the oldest first. None if the work tree keeps no reflog as a file."""
    try:
        log = os.path.join(git_dir_of(root), "logs", "HEAD")
        if not os.path.isfile(log):
            return None
        return [
            Entry(sha.decode(), int(seconds) * 1000, message.startswith(b"commit"))
            for _, sha, seconds, message in _ENTRY.findall(_tail(log))
        ]
    except OSError:
        return None


def begun_at(git_dir: str) -> float:
    """Since when this copy of a repository is known to have existed, in milliseconds."""
    try:
        with open(f"{git_dir}/logs/HEAD", "rb") as file:
            first = _ENTRY.match(file.readline(_TAIL))
    except OSError:
        first = None
    return int(first[3]) * 1000 if first else math.inf


def git_dir_of(root: str) -> str:
    """The git folder that is the work tree's own, and holds its HEAD and its index."""
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        return os.path.join(root, os.fsdecode(_tail(git_dir)).removeprefix("gitdir:").strip())
    return git_dir


def _tail(path: str) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - _TAIL, 0))
        return file.read(_TAIL)
