"""Paths as transcripts give them. The disk is never asked: the file may be long gone."""

import ntpath
import posixpath
import re
from urllib.parse import unquote

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]")


def absolute(path: object, cwd: str | None = None) -> str | None:
    """Return the normalized absolute form of a path or `file://` URL, or None if it cannot be known."""
    if not isinstance(path, str) or not path or "\0" in path:
        return None
    if path.startswith("file://"):
        path = "/" + unquote(path.removeprefix("file://").partition("/")[2])
    if not path.startswith("/"):
        if _WINDOWS.match(path) or (cwd and _WINDOWS.match(cwd)):
            return ntpath.normpath(ntpath.join(cwd or "", path)).replace("\\", "/")
        if not cwd:
            return None
        path = f"{cwd}/{path}"
    # normpath keeps exactly two leading slashes.
    return "/" + posixpath.normpath(path).lstrip("/")
