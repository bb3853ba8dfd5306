"""Where touchlog keeps its own files."""

from pathlib import Path

from touchlog.errors import TouchlogError
from touchlog.settings import addresses


def config_file() -> Path:
    return Path(addresses.override("TOUCHLOG_CONFIG") or _user_folder("config") / "config.yaml")


def agents_file() -> Path:
    return config_file().with_name("agents.yaml")


def store_file() -> Path:
    return Path(addresses.store_path())


def log_file() -> Path:
    return _user_folder("log") / "touchlog.log"


def run_folder() -> Path:
    return Path(addresses.run_path())


def socket_file() -> Path:
    return Path(addresses.socket_path())


def make_folder(folder: Path) -> None:
    """Create a folder, and any missing above it, for this user alone."""
    try:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
            missing.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise TouchlogError(f"cannot create {folder}: {error.strerror}", "check its permissions") from None


def check_socket_folder() -> None:
    if not addresses.is_trusted(addresses.socket_path()):
        cause = f"{socket_file().parent} is not a folder of yours"
        raise TouchlogError(cause, "remove it, or set TOUCHLOG_SOCKET")


def _user_folder(kind: str) -> Path:
    import platformdirs

    folder: Path = getattr(platformdirs.PlatformDirs("touchlog"), f"user_{kind}_path")
    return folder
