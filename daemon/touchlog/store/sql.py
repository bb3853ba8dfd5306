"""Pieces of SQL that several queries share. A session is called `s`, a record `r` and a touch `t`."""

import json
import os
from collections.abc import Iterable

TOUCH_JOINS = "CROSS JOIN record r ON r.id = t.record CROSS JOIN session s ON s.id = r.session"
"""From a touch to its call and its session."""
OWN = "r.source > 0"
"""A record that was read on this machine. One from another store has minus its owner as its source."""
HOME = "LEFT JOIN placement p ON p.session = s.id AND p.is_home"
PROJECT = "coalesce(p.repo, s.repo, s.cwd)"
"""With `HOME`: the id of a session's repository or, where that is not known, its top folder."""
IS_MAIN = "(s.parent IS NULL OR NOT EXISTS (SELECT 1 FROM session WHERE id = s.parent AND visible))"
"""No subagent, or one whose parent is not in the store."""
TITLE = "(SELECT title FROM sessions WHERE id = s.id)"

_TEMPORARY = ("/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/tmp", "/private/var/folders")


def among(parameter: str) -> str:
    """A test against a list of any length, which is passed as `listed(values)`."""
    return f"IN (SELECT value FROM json_each({parameter}))"


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def iso(milliseconds: str) -> str:
    """A time as the views write it."""
    return f"strftime('%Y-%m-%dT%H:%M:%fZ', {milliseconds} / 1000.0, 'unixepoch')"


def under(path: str, folder: str) -> str:
    """A path that is the folder or lies below it. `0` is the character after `/`."""
    top = f"rtrim({folder}, '/')"
    return f"({path} = {folder} OR ({path} >= {top} || '/' AND {path} < {top} || '0'))"


def scratch(path: str) -> str:
    """A path in a temporary folder, outside the session's project."""
    folders = {*_TEMPORARY, os.path.normpath(os.environ.get("TMPDIR") or "/tmp").replace("'", "''")} - {"/"}
    temporary = " OR ".join(f"instr({path}, '{folder}/') = 1" for folder in sorted(folders))
    own = " OR ".join(f"coalesce(instr({path}, s.{name} || '/') = 1, 0)" for name in ("cwd", "repo"))
    return f"(({temporary}) AND NOT ({own}))"


def is_temporary() -> str:
    """A touch of a temporary file. One that was moved out of the project is none."""
    return f"({scratch('t.path')} AND {scratch('coalesce(t.from_path, t.path)')})"
