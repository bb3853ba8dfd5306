"""Rewrite a settings file without ever leaving half of it."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from touchlog.settings import locations


def replace_file(path: Path, data: bytes) -> None:
    """An existing file keeps its permissions, and a symlink to it stays one. A new file is private."""
    path = Path(os.path.realpath(path))
    locations.make_folder(path.parent)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        with suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(path.stat().st_mode))
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
