"""Notice projects that the daemon may not read. The guard then sees no work there, and lets every call pass.

macOS keeps a launchd agent out of ~/Documents, ~/Desktop and ~/Downloads, which the user's shell may read.
Only the daemon itself can therefore find out.
"""

import os
import sys
from collections.abc import Iterable

from touchlog.ingest.problems import Problem
from touchlog.model import Filters
from touchlog.service.complaints import Complaints
from touchlog.store.clock import now_ms
from touchlog.store.connection import Store
from touchlog.store.reading.sessions import recent_sessions
from touchlog.text.plain import short_path

_RECENT_FOR = 14 * 86_400_000  # milliseconds
_MAX_SESSIONS = 200
_complaints = Complaints()
_closed: set[str] = set()
"""Those that have been met, so that `status` also knows of the folders which only a hook has named."""


def check_projects(db: Store) -> list[Problem]:
    """Of the folders that agents have lately worked in."""
    recent = Filters(since=now_ms() - _RECENT_FOR, limit=_MAX_SESSIONS, is_local=True)
    return check_folders({session.cwd for session in recent_sessions(db, recent)} | _closed.copy())


def check_folders(folders: Iterable[str | None]) -> list[Problem]:
    """One problem for each outermost closed folder. The log hears of each once."""
    closed = {_outermost_closed(folder) for folder in folders if folder and _is_closed(folder)}
    problems = [_problem(folder) for folder in sorted(closed)]
    _closed.update(closed)
    for problem in problems:
        _complaints.add("folder closed", f"{short_path(problem.subject)}: {problem.reason}")
    return problems


def _is_closed(folder: str) -> bool:
    """`stat` and `access` succeed all the same, so it must be opened."""
    try:
        os.scandir(folder).close()
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return False


def _outermost_closed(folder: str) -> str:
    """The home folder and those above it are never the one to name."""
    home = os.path.expanduser("~") + "/"
    while not home.startswith((parent := os.path.dirname(folder)).rstrip("/") + "/") and _is_closed(parent):
        folder = parent
    return folder


def _problem(folder: str) -> Problem:
    cause = "the daemon may not read it, so the guard lets every call there pass"
    remedy = (
        f"give it access (on macOS, add {os.path.realpath(sys.executable)} under System Settings >"
        " Privacy & Security > Full Disk Access) and restart it, or move the projects elsewhere"
    )
    return Problem("access", folder, cause, remedy)
