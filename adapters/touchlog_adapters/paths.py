"""Paths as transcripts give them. The disk is never asked: the file may be long gone.

One file has many spellings on Windows. Each becomes the one that the session's own folder uses, so that
`D:\\src\\a.py`, `\\\\?\\D:\\src\\a.py` and Git Bash's `/d/src/a.py` are all `D:/src/a.py`.
"""

import functools
import ntpath
import posixpath
import re
from urllib.parse import unquote

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\[^\\/]+[\\/]")
_EXTENDED = re.compile(r"[\\/]{2}[?.][\\/](?:(?P<share>UNC[\\/])|(?=[A-Za-z]:))")
_IN_WSL = re.compile(r"[\\/]{2}wsl(?:\$|\.localhost)[\\/][^\\/]+", re.IGNORECASE)
_MOUNTED_DRIVE = re.compile(r"(?:/mnt|/cygdrive)?/([A-Za-z])(?:/|$)")
_WSL_DRIVE = re.compile(r"/mnt/[a-z](?:/|$)")
_DRIVE_IN_URL = re.compile(r"/[A-Za-z]:/")


def absolute(path: object, cwd: str | None = None) -> str | None:
    """Return the normalized absolute form of a path or `file://` URL, or None if it cannot be known."""
    if not isinstance(path, str) or not path or "\0" in path:
        return None
    return _absolute(path, cwd)


@functools.lru_cache(maxsize=64)  # nearly every record names the same folder
def _absolute(path: str, cwd: str | None) -> str | None:
    path = _plain(_of_url(path) if path.startswith("file://") else path)
    cwd = cwd and _plain(cwd)
    if cwd and is_windows(cwd):
        if drive := _MOUNTED_DRIVE.match(path):
            return _on_windows(f"{drive[1]}:/{path[drive.end() :]}")
        if not path.startswith("/") or path.startswith("//"):
            return _on_windows(ntpath.join(cwd, path))
    elif not path.startswith("/"):
        if _WINDOWS.match(path):
            path = _on_windows(path)
            is_mounted = cwd and _WSL_DRIVE.match(cwd) and path[1] == ":"
            return f"/mnt/{path[0].lower()}{path[2:]}".rstrip("/") if is_mounted else path
        if not cwd:
            return None
        path = f"{cwd}/{path}"
    # normpath keeps exactly two leading slashes.
    return "/" + posixpath.normpath(path).lstrip("/")


def is_windows(path: str) -> bool:
    """Tell whether an absolute path is on a drive or a network share."""
    return path.startswith("//") or _WINDOWS.match(path) is not None


def _of_url(url: str) -> str:
    path = "/" + unquote(url.removeprefix("file://").partition("/")[2])
    return path[1:] if _DRIVE_IN_URL.match(path) else path


def _plain(path: str) -> str:
    """Drop the prefixes by which Windows allows long paths, and reaches the files of WSL."""
    if path[1:2] not in ("\\", "/"):
        return path
    if extended := _EXTENDED.match(path):
        path = ("\\\\" if extended["share"] else "") + path[extended.end() :]
    if distribution := _IN_WSL.match(path):
        return path[distribution.end() :].replace("\\", "/") or "/"
    return path


def _on_windows(path: str) -> str:
    path = ntpath.normpath(path).replace("\\", "/")
    return path[0].upper() + path[1:]
