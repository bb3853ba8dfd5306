"""Where touchlog keeps its own files."""

import os
import stat
import zlib
from pathlib import Path

from touchlog.errors import TouchlogError

_MAX_SOCKET_PATH = 100  # macOS allows 103 bytes


def config_file() -> Path:
    return _override("TOUCHLOG_CONFIG") or _user_folder("config") / "config.yaml"


def agents_file() -> Path:
    return config_file().with_name("agents.yaml")


def store_file() -> Path:
    return Path(os.path.realpath(_override("TOUCHLOG_DB") or _user_folder("data") / "touchlog.db"))


def log_file() -> Path:
    return _user_folder("log") / "touchlog.log"


def run_folder() -> Path:
    """It lies beside the store, because cron and a login shell do not agree on a runtime folder."""
    store = store_file()
    return store.with_name(f"{store.name}.run")


def socket_file() -> Path:
    if override := _override("TOUCHLOG_SOCKET"):
        return override
    beside = run_folder() / "socket"
    name = os.fsencode(beside)
    if len(name) <= _MAX_SOCKET_PATH:
        return beside
    return Path(f"/tmp/touchlog-{os.getuid()}", f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.socket")


def make_folder(folder: Path) -> None:
    """Create a folder, and any missing above it, for this user alone."""
    try:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
            missing.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise TouchlogError(f"cannot create {folder}: {error.strerror}", "check its permissions") from None


def check_socket_folder() -> None:
    """Anyone can create a folder in /tmp first, and listen there in the daemon's place."""
    folder = socket_file().parent
    if _override("TOUCHLOG_SOCKET") or not os.path.lexists(folder):
        return
    info = folder.lstat()
    if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.getuid():
        raise TouchlogError(f"{folder} is not a folder of yours", "remove it, or set TOUCHLOG_SOCKET")


def _override(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def _user_folder(kind: str) -> Path:
    import platformdirs

    folder: Path = getattr(platformdirs.PlatformDirs("touchlog"), f"user_{kind}_path")
    return folder
