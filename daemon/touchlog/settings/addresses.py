"""Where the store and the socket lie, as plain text. The quickest commands can afford no more than `os`."""

import os
import stat
import sys

VARIABLES = ("TOUCHLOG_SOCKET", "TOUCHLOG_DB", "XDG_DATA_HOME")
"""Those that move the socket."""
_MAX_SOCKET_PATH = 100  # macOS allows 103 bytes


def override(variable: str) -> str | None:
    value = os.environ.get(variable)
    return os.path.abspath(os.path.expanduser(value)) if value else None


def store_path() -> str:
    return os.path.realpath(override("TOUCHLOG_DB") or f"{_data_folder()}/touchlog/touchlog.db")


def run_path() -> str:
    """The folder lies beside the store, because cron and a login shell do not agree on a runtime folder."""
    return f"{store_path()}.run"


def socket_path() -> str:
    if chosen := override("TOUCHLOG_SOCKET"):
        return chosen
    beside = f"{run_path()}/socket"
    if len(name := os.fsencode(beside)) <= _MAX_SOCKET_PATH:
        return beside
    import zlib

    return f"/tmp/touchlog-{os.getuid()}/{zlib.crc32(name):08x}{zlib.adler32(name):08x}.socket"


def is_trusted(socket: str) -> bool:
    """Anyone can create a folder in /tmp first, and listen there in the daemon's place."""
    folder = os.path.dirname(socket)
    if override("TOUCHLOG_SOCKET") or not os.path.lexists(folder):
        return True
    info = os.lstat(folder)
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.getuid()


def _data_folder() -> str:
    """The same as platformdirs gives."""
    chosen = os.environ.get("XDG_DATA_HOME", "")
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return chosen if os.path.isabs(chosen) else os.path.expanduser(usual)
